"""Tables for installation-wide state."""

from datetime import datetime
from typing import Literal

from sqlalchemy import exists
from sqlmodel import Field, Session, col

from service.store.columns import make_timestamp_field, map_stored_name
from service.store.models.base import Model
from service.store.upsert import build_insert

SystemStateKey = Literal[
    "key",  # the secret key's fingerprint
    "mode",  # "practice" or "real", since it was first served
    "web", "worker", "sweep",  # each component's last heartbeat
    "imap",  # when the mailbox was last read; the value is the latest error since, if any
    "ses",  # the same for the SES bucket
    "relay",  # the value is why sending is paused, or empty
    "web-start",  # when a web process last started, or reconnected to the database
    "clocks",  # the time up to which every outage has been credited to deadlines
    "pruned",
    "welcome",  # the value is the admin's text for the welcome mail
    "inactive",  # when this copy was restored; `camelpost activate` deletes it
    "proxy",  # the last sign-in request that did not match CAMELPOST_PROXIES
]  # fmt: skip


class SystemState(Model, table=True):
    """A key-value entry, such as the scheduler's last heartbeat."""

    __tablename__ = "fact"
    name: str = Field(primary_key=True)
    value: str = ""
    updated_at: datetime = make_timestamp_field(sa_column_kwargs=map_stored_name("at", "updated_at"))


# A condition of each query that takes rows from a queue, so it costs no round trip and cannot race a restore.
IS_ACTIVE = ~exists().where(col(SystemState.name) == "inactive")


def is_inactive(session: Session) -> bool:
    return session.get(SystemState, "inactive") is not None


def get_system_value(session: Session, name: SystemStateKey) -> str | None:
    return state.value if (state := session.get(SystemState, name)) else None


def set_system_state(session: Session, name: SystemStateKey, updated_at: datetime, value: str = "") -> None:
    values = {"value": value, "updated_at": updated_at}
    upsert = build_insert(session.connection().dialect.name, SystemState).values(name=name, **values)
    upsert = upsert.on_conflict_do_update(index_elements=["name"], set_=values)
    # RETURNING refreshes the row if this session has loaded it.
    session.scalars(upsert.returning(SystemState), execution_options={"populate_existing": True}).one()
