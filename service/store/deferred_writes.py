"""A session's frequent writes, collected into one `bulk.write_rows`. A flush takes a statement per table.

They are written by the next flush that has changes, or else just before the commit.
"""

import functools
from collections.abc import Iterable, Mapping
from typing import Any

from sqlalchemy import event
from sqlalchemy.orm import make_transient
from sqlalchemy.orm.attributes import instance_state
from sqlmodel import Session

from service.store.bulk import BulkWrite, write_rows
from service.store.models.base import Model

_INFO_KEY, _OBJECTS_KEY = "deferred_writes", "deferred_objects"


def defer_insert(session: Session, model: type[Model], values: Mapping[str, Any]) -> None:
    """Like `session.add(model(**values))`, without the cost of an ORM object, for an append-only table."""
    row = {**_get_default_values(model), **values}
    _add_write(session, BulkWrite(model, tuple(row)), row)


def defer_new_objects(session: Session, model: type[Model]) -> None:
    """Defer the unflushed new objects of `model`. Call it last: they leave the session.

    They get their ids when they are written, so `defer_insert` must not be used for the same `model`.
    """
    write = BulkWrite(model, tuple(_get_default_values(model)))
    for row in session.new:
        if type(row) is model:
            make_transient(row)
            values = vars(row)
            _add_write(session, write, {name: values[name] for name in write.names})
            session.info.setdefault(_OBJECTS_KEY, {}).setdefault(write, []).append(row)


def defer_changes(session: Session, locked_rows: Iterable[Model]) -> None:
    """Defer the unflushed changes to `locked_rows`. Call it last: they leave the session."""
    for row in locked_rows:
        state = instance_state(row)
        if not (state.modified and state.persistent) or row in session.deleted:
            continue
        keys, unmodified = _list_key_names(type(row)), state.unmodified
        names = [name for name in _list_field_names(type(row)) if name not in unmodified]
        if names and unmodified.issuperset(keys):
            values = {name: getattr(row, name) for name in (*keys, *names)}
            make_transient(row)
            _add_write(session, BulkWrite(type(row), tuple(values), keys), values)


@event.listens_for(Session, "after_flush")
def write_deferred_rows(session: Session, *_: object) -> None:
    if writes := session.info.pop(_INFO_KEY, None):
        ids = write_rows(session.connection(), writes)
        for write, objects in session.info.pop(_OBJECTS_KEY, {}).items():
            for row, row_id in zip(objects, ids[write], strict=True):
                vars(row)["id"] = row_id


def _add_write(session: Session, write: BulkWrite, values: Mapping[str, Any]) -> None:
    session.info.setdefault(_INFO_KEY, {}).setdefault(write, []).append(values)


@functools.cache
def _get_default_values(model: type[Model]) -> Mapping[str, Any]:
    """Every column but a generated id, so that all rows of `model` are one `BulkWrite`."""
    return {
        name: None if field.is_required() else field.get_default(call_default_factory=True)
        for name, field in model.model_fields.items()
        if name != "id"
    }


@functools.cache
def _list_field_names(model: type[Model]) -> tuple[str, ...]:
    return tuple(model.model_fields)


@functools.cache
def _list_key_names(model: type[Model]) -> tuple[str, ...]:
    return tuple(model.get_table().primary_key.columns.keys())
