"""Writing many rows with one statement, whose SQL is the same for any row count, so that it stays prepared.

PostgreSQL gets each table's rows as one JSON parameter. SQLite has no round trips to save, and uses
`executemany`. The keys of a row are attribute names.
"""

import functools
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from sqlalchemy import (
    JSON,
    Connection,
    Executable,
    Insert,
    Text,
    Update,
    bindparam,
    cast,
    column,
    func,
    select,
)

from service.store.columns import UtcTimestamp, serialize_json
from service.store.id_filter import build_id_filter
from service.store.models.base import Model
from service.store.upsert import DialectInsert, build_insert

type Rows = Sequence[Mapping[str, Any]]


class BulkWrite(NamedTuple):
    """An insert of rows that have the values `names` or, with `keys`, an update of those that match them."""

    model: type[Model]
    names: tuple[str, ...]
    # A subset of `names`. The first is an indexed integer.
    keys: tuple[str, ...] = ()

    @property
    def generates_ids(self) -> bool:
        return not self.keys and "id" not in self.names and "id" in self.model.get_table().c


def write_rows(connection: Connection, writes: Mapping[BulkWrite, Rows]) -> dict[BulkWrite, list[int]]:
    """Return the ids of each write that generates them, in the order of its rows.

    The writes run in no defined order, so no row may occur in two of them. At most one insert may omit a
    column that has a default, because those parameters' names would collide.
    """
    if connection.dialect.name == "postgresql":
        # Sorted, so that each combination is compiled and prepared once.
        ordered = sorted(writes, key=lambda write: (write.model.__name__, write.names))
        parameters: dict[str, Any] = {}
        for index, write in enumerate(ordered):
            parameters |= _build_json_parameters(connection, write, writes[write], index)
        statement, id_writes = _combine_writes(tuple(ordered))
        result = connection.execute(statement, parameters)
        return dict(zip(id_writes, map(sorted, result.one() if id_writes else ()), strict=True))
    ids = {}
    for write, rows in writes.items():
        prefix = "new_" if write.keys else ""
        result = connection.execute(
            _build_write("sqlite", write), [{prefix + name: row[name] for name in row} for row in rows]
        )
        if write.generates_ids:
            ids[write] = sorted(result.scalars())
    return ids


def insert_unique_rows(connection: Connection, model: type[Model], rows: Rows, key: str) -> dict[Any, int]:
    """Skip the rows that a unique index rejects, and return the others' ids by their column `key`."""
    write, dialect_name = BulkWrite(model, tuple(rows[0])), connection.dialect.name
    parameters = _build_json_parameters(connection, write, rows) if dialect_name == "postgresql" else rows
    return dict(connection.execute(_build_unique_insert(dialect_name, write, key), parameters).all())


def _build_json_parameters(
    connection: Connection, write: BulkWrite, rows: Rows, index: int = 0
) -> dict[str, Any]:
    copies, columns = [dict(row) for row in rows], write.model.get_table().columns
    for name in write.names:
        column_type = columns[name].type
        if isinstance(column_type, UtcTimestamp):
            for row in copies:
                row[name] = column_type.process_bind_param(row[name], connection.dialect)
        elif isinstance(column_type, JSON):
            for row in copies:
                row[name] = None if row[name] is None else serialize_json(row[name])
    ids = {f"ids_{index}": [row[write.keys[0]] for row in rows]} if write.keys else {}
    return {f"rows_{index}": serialize_json(copies), **ids}


def _build_recordset_columns(write: BulkWrite, index: int) -> dict[str, Any]:
    """The columns of a `rows` parameter. JSON is nested as text, since unpacking it would reject NUL."""
    types = {name: write.model.get_table().c[name].type for name in write.names}
    columns = [column(name, Text if isinstance(each, JSON) else each) for name, each in types.items()]
    rows = cast(bindparam(f"rows_{index}", type_=Text), JSON)
    recordset = func.json_to_recordset(rows).table_valued(*columns).render_derived(with_types=True)
    return {name: cast(recordset.c[name], each) for name, each in types.items()}


@functools.lru_cache(maxsize=128)
def _combine_writes(writes: tuple[BulkWrite, ...]) -> tuple[Executable, list[BulkWrite]]:
    """The statement selects one array of ids for each write of the list."""
    ctes = {write: _build_write("postgresql", write, index).cte() for index, write in enumerate(writes)}
    id_writes = [write for write in writes if write.generates_ids]
    id_arrays = (select(func.array_agg(ctes[write].c.id)).scalar_subquery() for write in id_writes)
    return select(*id_arrays).add_cte(*ctes.values()), id_writes


@functools.lru_cache(maxsize=128)
def _build_write(dialect_name: str, write: BulkWrite, index: int = 0) -> Insert | Update:
    statement = (_build_update if write.keys else _build_insert)(dialect_name, write, index)
    return statement.returning(write.model.get_table().c.id) if write.generates_ids else statement


@functools.cache
def _build_unique_insert(dialect_name: str, write: BulkWrite, key: str) -> Insert:
    table = write.model.get_table()
    return _build_insert(dialect_name, write, 0).on_conflict_do_nothing().returning(table.c[key], table.c.id)


def _build_insert(dialect_name: str, write: BulkWrite, index: int) -> DialectInsert:
    statement = build_insert(dialect_name, write.model.get_table())
    if dialect_name != "postgresql":
        return statement
    return statement.from_select(write.names, select(*_build_recordset_columns(write, index).values()))


def _build_update(dialect_name: str, write: BulkWrite, index: int) -> Update:
    table = write.model.get_table()
    statement = table.update()
    values: dict[str, Any] = {name: bindparam(f"new_{name}") for name in write.names}
    if dialect_name == "postgresql":
        values = _build_recordset_columns(write, index)
        # The planner expects 100 rows of any recordset, and might otherwise scan the whole primary key.
        statement = statement.where(build_id_filter(table.c[write.keys[0]], f"ids_{index}"))
    conditions = [table.c[name] == values.pop(name) for name in write.keys]
    return statement.where(*conditions).values(values)
