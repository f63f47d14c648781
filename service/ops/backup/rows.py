"""Copying every table between a SQLite file and a database of either kind, in batches."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sqlalchemy import JSON, Connection, Table, Text, cast, column, func, select, text
from sqlmodel import col

from service.context import AppContext
from service.errors import CommandError
from service.store.database import Database
from service.store.metadata import METADATA
from service.store.models.mailboxes import MailboxGrant
from service.store.models.players import Player
from service.store.models.system import SystemState

# Called with the stage's name, the completed count and the total count.
ProgressCallback = Callable[[str, int, int], None]

BATCH_SIZE = 1000


@contextmanager
def open_scratch_database(path: Path) -> Iterator[Database]:
    database = Database(f"sqlite:///{path}")
    try:
        yield database
    finally:
        # Closing the last connection checkpoints the write-ahead log into the file.
        database.close()


@contextmanager
def open_snapshot_connection(database: Database) -> Iterator[Connection]:
    """Open a connection whose reads all see one snapshot, and block no writer."""
    level = {} if database.is_sqlite else {"isolation_level": "REPEATABLE READ"}
    with database.engine.execution_options(**level).connect() as connection:
        yield connection


def copy_rows(
    source: Connection, target: Connection, tables: Sequence[Table], progress: ProgressCallback
) -> None:
    """`tables` are in an order that their foreign keys allow."""
    total, done = sum(source.scalar(select(func.count()).select_from(table)) or 0 for table in tables), 0
    for table in tables:
        # Columns with no type, so that each value passes as it is stored.
        stored = [
            cast(each, Text) if isinstance(each.type, JSON) else column(each.name) for each in table.columns
        ]
        query = select(*stored).select_from(table).execution_options(yield_per=BATCH_SIZE)
        for rows in source.execute(query).partitions(BATCH_SIZE):
            _insert_rows(target, table, [tuple(row) for row in rows])
            progress("Copying rows", done := done + len(rows), total)
    set_last_ids(target, get_last_ids(source, tables))


def _insert_rows(target: Connection, table: Table, rows: list[tuple[Any, ...]]) -> None:
    quote = target.dialect.identifier_preparer.quote
    into = f"{quote(table.name)} ({', '.join(quote(each.name) for each in table.columns)})"
    if target.dialect.name == "sqlite":
        target.exec_driver_sql(f"INSERT INTO {into} VALUES ({', '.join('?' * len(table.columns))})", rows)
        return
    cursor: Any = target.connection.cursor()
    with cursor, cursor.copy(f"COPY {into} FROM STDIN") as copy:
        for row in rows:
            copy.write_row(row)


def _get_sequence_name(table: Table) -> Any:
    assert table.autoincrement_column is not None
    return func.pg_get_serial_sequence(f'"{table.name}"', table.autoincrement_column.name)


def get_last_ids(connection: Connection, tables: Sequence[Table]) -> dict[Table, int]:
    """The highest id that each table has issued, even if that row has since been deleted."""
    last_ids = {}
    for table in tables:
        if (key := table.autoincrement_column) is None:
            continue
        if connection.dialect.name == "sqlite":
            sequence_value = connection.scalar(
                text("SELECT seq FROM sqlite_sequence WHERE name = :name"), {"name": table.name}
            )
        else:
            sequence_value = connection.scalar(select(func.pg_sequence_last_value(_get_sequence_name(table))))
        last_ids[table] = max(sequence_value or 0, connection.scalar(select(func.max(key))) or 0)
    return last_ids


def set_last_ids(connection: Connection, ids: Mapping[Table, int]) -> None:
    for table, last in ids.items():
        if connection.dialect.name == "sqlite":
            connection.exec_driver_sql("DELETE FROM sqlite_sequence WHERE name = ?", (table.name,))
            connection.exec_driver_sql("INSERT INTO sqlite_sequence VALUES (?, ?)", (table.name, last))
        elif last:
            connection.execute(select(func.setval(_get_sequence_name(table), last)))


def require_no_players(connection: Connection) -> None:
    if connection.scalar(text(f"SELECT 1 FROM {Player.__tablename__} LIMIT 1")):
        raise CommandError(
            "This database already has players, so nothing was changed. "
            "Point CAMELPOST_DATA_DIR or DATABASE_URL at a new one."
        )


def import_database(context: AppContext, prepared: Database, progress: ProgressCallback) -> None:
    """Copy `prepared` atomically into a database that has no players. A service may be running on it."""
    # A backup has no grant, so a login made before the restore is kept.
    tables = [table for table in METADATA.sorted_tables if table.name != MailboxGrant.__tablename__]
    with context.database.begin_exclusive() as session, open_snapshot_connection(prepared) as source:
        target = session.connection()
        if not context.database.is_sqlite:
            # Webhooks store rows without the writer's lock.
            names = ", ".join(f'"{table.name}"' for table in tables)
            target.exec_driver_sql(f"LOCK TABLE {names} IN EXCLUSIVE MODE")
        require_no_players(target)
        stored = target.execute(
            select(col(SystemState.name), col(SystemState.value), col(SystemState.updated_at))
        )
        existing_states = [SystemState(name=name, value=value, updated_at=at) for name, value, at in stored]
        for table in reversed(tables):
            target.execute(table.delete())
        copy_rows(source, target, tables, progress)
        for existing_state in existing_states:
            if (imported_state := session.get(SystemState, existing_state.name)) is None:
                session.add(existing_state)
            elif existing_state.name == "key":
                # Its time stays: IMAP mail since the first install is still to be read.
                imported_state.value = existing_state.value
        if not context.database.is_sqlite:
            target.exec_driver_sql("ANALYZE")
