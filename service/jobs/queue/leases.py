"""Leases, for queue rows whose processing is too slow to hold a database lock, such as an SMTP exchange.

A claim moves `due_at` forward by LEASE_DURATION, so the rows of a process that dies soon become due again.
"""

import secrets
import threading
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

import structlog
from sqlalchemy import ColumnElement, Executable, Integer, bindparam, update
from sqlmodel import Session, col, select
from sqlmodel.sql.expression import SelectOfScalar

from service.context import AppContext
from service.store.columns import UtcTimestamp
from service.store.database import TRANSIENT_DATABASE_ERRORS
from service.store.models.jobs import QUEUE_MODELS
from service.store.models.queues import QueueRow
from service.store.models.system import IS_ACTIVE

LEASE_DURATION = timedelta(seconds=15)
RENEWAL_INTERVAL_SECONDS = 5
# The subquery hides the value of `now`, for which PostgreSQL would plan each execution again.
NOW_PARAMETER = select(bindparam("now", type_=UtcTimestamp)).scalar_subquery()

log = structlog.get_logger()


def release_all_leases(context: AppContext) -> None:
    """Make every leased row due. Only for the sole process on a database, whose old leases are all stale."""
    with context.database.begin_exclusive() as session:
        for model in QUEUE_MODELS:
            leased = update(model).where(col(model.due_at).is_not(None), col(model.lease).is_not(None))
            session.exec(leased.values(due_at=context.clock(), lease=None))


def build_claim(model: type[QueueRow], condition: ColumnElement[bool], order: Iterable[Any]) -> Executable:
    """The statement for `LeaseHolder.claim_rows`. Build it once: that costs as much as running it."""
    # In a subquery, for the same reason as NOW_PARAMETER.
    max_rows = select(bindparam("max_rows", type_=Integer)).scalar_subquery()
    due = (
        select(model.id)
        .where(col(model.due_at) <= NOW_PARAMETER, IS_ACTIVE, condition)
        .order_by(*order)
        .limit(max_rows)
    )
    # A CTE runs once. PostgreSQL may rerun a subquery for each row, and so exceed its limit.
    chosen = due.with_for_update(skip_locked=True).cte("chosen")
    # An update of the table, because the ORM copies and analyses an update of `model` at each execution.
    table = model.get_table()
    claim = update(table).where(table.c.id.in_(select(chosen.c.id)))
    claim = claim.values(due_at=bindparam("expires_at"), lease=bindparam("token")).returning(table)
    return select(model).from_statement(claim)


class LeaseHolder[Row: QueueRow]:
    """One consumer's leases on rows of `model`. A thread renews them until `close`."""

    def __init__(self, context: AppContext, model: type[Row]) -> None:
        self.token = secrets.token_hex(8)
        self._context, self._model = context, model
        # The row ids of each open `renew_leases` block. Blocks in different threads may share a row.
        self._renewed_ids: dict[object, set[int]] = {}
        self._closed = threading.Event()
        threading.Thread(target=self._run_renewal_loop, name="leases", daemon=True).start()

    def claim_rows(self, session: Session, claim: Executable, max_rows: int, **parameters: Any) -> list[Row]:
        """Run a statement from `build_claim`, whose condition takes `parameters`. The order is undefined."""
        now = self._context.clock()
        parameters |= {"now": now, "expires_at": now + LEASE_DURATION, "token": self.token}
        return list(session.scalars(claim, parameters | {"max_rows": max_rows}))

    def lease_new_rows(self, rows: Iterable[Row]) -> None:
        """Instead of a claim, for rows that the caller's transaction inserts."""
        expires_at = self._context.clock() + LEASE_DURATION
        for row in rows:
            row.due_at, row.lease = expires_at, self.token

    def release_rows(self, rows: Iterable[Row]) -> None:
        """Make `rows` due again, without waiting for their leases to expire."""
        self._update_leased_rows([row.id for row in rows], due_at=self._context.clock(), lease=None)

    def select_leased_rows(self, row_ids: Collection[int]) -> SelectOfScalar[Row]:
        """A locking query for those of `row_ids` that are unfinished and still leased to this holder."""
        query = select(self._model).where(self._build_leased_filter(row_ids))
        return query.order_by(col(self._model.id)).with_for_update()

    @contextmanager
    def renew_leases(self, rows: Iterable[Row]) -> Iterator[None]:
        """Keep the leases on `rows` from expiring for the duration of the block."""
        key = object()
        self._renewed_ids[key] = {row.id for row in rows}
        try:
            yield
        finally:
            del self._renewed_ids[key]

    def close(self) -> None:
        self._closed.set()

    def _build_leased_filter(self, row_ids: Collection[int]) -> ColumnElement[bool]:
        model = self._model
        return col(model.id).in_(row_ids) & (col(model.lease) == self.token) & col(model.due_at).is_not(None)

    def _update_leased_rows(self, row_ids: Collection[int], **values: Any) -> None:
        with self._context.database.connect_autocommit() as connection:
            connection.execute(update(self._model).where(self._build_leased_filter(row_ids)).values(values))

    def _run_renewal_loop(self) -> None:
        while not self._closed.wait(RENEWAL_INTERVAL_SECONDS):
            if not (row_ids := set[int]().union(*self._renewed_ids.copy().values())):
                continue
            try:
                self._update_leased_rows(row_ids, due_at=self._context.clock() + LEASE_DURATION)
            except TRANSIENT_DATABASE_ERRORS:
                log.warning("database unreachable")
            except Exception:
                log.exception("lease renewal failed")
