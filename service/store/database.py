"""Connections and transactions, for PostgreSQL and SQLite."""

import os
import select
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Any

import orjson
from sqlalchemy import Connection, Engine, event, exc, make_url
from sqlalchemy.engine import ExceptionContext
from sqlmodel import Session, create_engine
lazy import structlog
lazy from psycopg import RawCursor

from service.store.columns import serialize_json
from service.store.deferred_writes import write_deferred_rows
from service.store.locks import NamedLock, acquire_lock
from service.store.poolers import (
    IDLE_TRANSACTION_TIMEOUT,
    apply_local_settings,
    install_pooler_detection,
    is_pooled_connection,
)


class WrongDatabaseError(Exception):
    """This process has opened another database than the installation's, so it must acknowledge nothing."""


# The database is down, locked, full or the wrong one. The row being processed is never the cause.
TRANSIENT_DATABASE_ERRORS = (
    exc.OperationalError,
    exc.InterfaceError,
    exc.InternalError,
    exc.TimeoutError,
    WrongDatabaseError,
)

# A long job sleeps this long between transactions, so that waiting commands can acquire its locks.
BATCH_PAUSE_SECONDS = 0.005

_DEADLOCK_SQLSTATE = "40P01"
# An unresponsive server is detected after 20 s. The operating system's default takes hours.
_TIMEOUTS = {
    "connect_timeout": 5,
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "tcp_user_timeout": 20_000,
}
_JSON_OPTIONS: dict[str, Any] = {
    "json_serializer": serialize_json,
    "json_deserializer": orjson.loads,
}


def is_deadlock(error: BaseException | None) -> bool:
    """Return whether PostgreSQL aborted the transaction to resolve a deadlock, which is not an outage."""
    return isinstance(error, exc.DBAPIError) and getattr(error.orig, "sqlstate", None) == _DEADLOCK_SQLSTATE


class Database:
    """On PostgreSQL, reads and writes have separate connection pools, and neither pool overflows.

    A thread may therefore begin a transaction while it has a read session open. It must not hold two
    connections of one pool, which deadlocks when the pool is exhausted.
    """

    def __init__(self, url: str, read_pool_size: int = 2, write_pool_size: int = 2) -> None:
        self.is_sqlite = url.startswith("sqlite")
        # Set whenever this process finds the database down, locked, full or replaced.
        self.error_event = threading.Event()
        self._writer_lock: AbstractContextManager[Any] = nullcontext()
        if self.is_sqlite:
            self.engine = _create_sqlite_engine(url, self.error_event)
            self.write_engine: Engine = self.engine.execution_options(writes=True)
            self._autocommit_engine: Engine = self.write_engine
            # SQLite waits for its write lock by polling, so threads of one process queue here instead.
            self._writer_lock = threading.Lock()
        else:
            self.engine = _create_postgres_engine(url, read_pool_size)
            self._autocommit_engine = _create_postgres_engine(url, write_pool_size)
            self.write_engine = self._autocommit_engine.execution_options(isolation_level="READ COMMITTED")
            event.listen(self._autocommit_engine, "handle_error", self._record_error)
        event.listen(self.engine, "handle_error", self._record_error)

    def _record_error(self, context: ExceptionContext) -> None:
        error = context.sqlalchemy_exception
        if isinstance(error, TRANSIENT_DATABASE_ERRORS) and not is_deadlock(error):
            self.error_event.set()

    def close(self) -> None:
        """Close the pooled connections. New ones are opened on demand."""
        self.engine.dispose()
        self.write_engine.dispose()

    def open_read_session(self) -> Session:
        """Changes to the rows that it loads are never written."""
        return Session(self.engine, autoflush=False, expire_on_commit=False)

    @contextmanager
    def connect_autocommit(self) -> Iterator[Connection]:
        """A connection for one write statement, without the round trips of BEGIN and COMMIT."""
        with self._writer_lock, self._autocommit_engine.connect() as connection:
            # Behind a pooler, only a transaction can pin synchronous_commit.
            if is_pooled_connection(connection):
                connection.execution_options(isolation_level="READ COMMITTED")
            with connection.begin():
                apply_local_settings(connection)
                yield connection

    @contextmanager
    def begin_connection(self) -> Iterator[Connection]:
        """A transaction without an advisory lock, for statements such as claiming a queue row."""
        with self._writer_lock, self.write_engine.begin() as connection:
            apply_local_settings(connection)
            yield connection

    @contextmanager
    def begin_concurrent(self) -> Iterator[Session]:
        """`begin_connection` with an ORM session."""
        with self.begin_connection() as connection, Session(connection, expire_on_commit=False) as session:
            yield session
            session.flush()
            write_deferred_rows(session)

    @contextmanager
    def begin_locked(self, lock: NamedLock, *, shared: bool = False) -> Iterator[Session]:
        """A transaction that excludes only the other holders of `lock`, across all processes."""
        with self.begin_concurrent() as session:
            acquire_lock(session, lock, shared=shared)
            yield session

    def begin_shared(self) -> AbstractContextManager[Session]:
        """A transaction that runs concurrently with commands, but not with an exclusive transaction."""
        return self.begin_locked(NamedLock.GLOBAL, shared=True)

    def begin_exclusive(self) -> AbstractContextManager[Session]:
        """A transaction that excludes every command handler. Keep it short, and do no network I/O in it."""
        return self.begin_locked(NamedLock.GLOBAL)


def _create_postgres_engine(url: str, pool_size: int) -> Engine:
    parsed_url = make_url(url).set(drivername="postgresql+psycopg")
    # libpq ignores PGOPTIONS once `options` is passed.
    operator_options = " ".join(parsed_url.normalized_query.get("options", [os.environ.get("PGOPTIONS", "")]))
    # Of two values for one parameter, the server uses the later.
    options = [
        f"-c idle_in_transaction_session_timeout={IDLE_TRANSACTION_TIMEOUT}",
        # A prepared statement keeps its plan, and one made while a table was small would scan all of it.
        "-c enable_seqscan=off",
        # A scan that is unavoidable then has a cost estimate that would trigger compilation.
        "-c jit=off",
        operator_options,
        # An acknowledged move must survive a crash, whatever the default of the server, database or role.
        "-c synchronous_commit=on",
    ]
    defaults = {name: value for name, value in _TIMEOUTS.items() if name not in parsed_url.query}
    engine = create_engine(
        parsed_url,
        # With the server's own placeholders, the driver need not rewrite each statement.
        connect_args={"options": " ".join(options), "cursor_factory": RawCursor} | defaults,
        paramstyle="numeric_dollar",
        pool_size=pool_size,
        max_overflow=0,
        # The most recently used connection has the statements prepared.
        pool_use_lifo=True,
        pool_events=[(_check_connection_alive, "checkout")],
        # Under READ COMMITTED, reads gain nothing from a transaction, and its ROLLBACK would make psycopg
        # discard every prepared statement.
        isolation_level="AUTOCOMMIT",
        skip_autocommit_rollback=True,
        hide_parameters=True,
        **_JSON_OPTIONS,
    )
    install_pooler_detection(engine, operator_options)
    return engine


def _check_connection_alive(connection: Any, *_: object) -> None:
    """An idle connection is readable only if the server has closed it. The check needs no round trip."""
    poller = select.poll()
    poller.register(connection, select.POLLIN)
    if poller.poll(0):
        raise exc.DisconnectionError


def _reject_replaced_file(engine: Engine, error_event: threading.Event) -> None:
    """SQLite keeps writing to a file that was moved or deleted, where a restart would not find the rows."""
    path = Path(str(engine.url.database))
    opened_id: tuple[int, int] | None = None
    is_logged = False

    def get_file_id() -> tuple[int, int] | None:
        try:
            status = path.stat()
        except OSError:
            return None
        return status.st_dev, status.st_ino

    def check_file(*_: object) -> None:
        nonlocal opened_id, is_logged
        current_id = get_file_id()
        opened_id = opened_id or current_id
        if current_id == opened_id:
            is_logged = False
            return
        cause = f"{path} was moved, deleted or replaced after this process opened it. Restart the process."
        if not is_logged:
            is_logged = True
            structlog.get_logger().error("wrong database", cause=cause)
        error_event.set()
        raise WrongDatabaseError(cause)

    # A new connection would create an empty file at `path`, so it is checked too.
    event.listen(engine, "do_connect", check_file)
    event.listen(engine, "begin", check_file)


def _create_sqlite_engine(url: str, error_event: threading.Event) -> Engine:
    engine = create_engine(url, connect_args={"timeout": 20}, hide_parameters=True, **_JSON_OPTIONS)
    _reject_replaced_file(engine, error_event)

    @event.listens_for(engine, "connect")
    def configure_connection(connection: Any, _record: Any) -> None:
        # The driver's own BEGIN comes too late for a transaction that reads before it writes.
        connection.isolation_level = None
        for pragma in ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON"):
            connection.execute(f"PRAGMA {pragma}")

    @event.listens_for(engine, "begin")
    def begin_transaction(connection: Connection) -> None:
        connection.exec_driver_sql(
            "BEGIN IMMEDIATE" if connection.get_execution_options().get("writes") else "BEGIN"
        )

    return engine
