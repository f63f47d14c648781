"""Building the AppContext from the settings, and rejecting unsafe configurations."""

import fcntl
import os
import secrets
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
lazy from tempfile import NamedTemporaryFile

import click
from sqlalchemy import exc
from sqlmodel import Session, select

from service.context import AppContext, QueueNotifier, get_current_time
from service.settings import MIN_SECRET_KEY_LENGTH, Settings, SettingsError, is_loopback
from service.store.database import Database, WrongDatabaseError
from service.store.models.queues import Queue
from service.store.models.system import SystemState, set_system_state
from service.store.schema import get_stored_revision, list_known_revisions, migrate_database
from service.tokens import TokenSigner, compute_key_fingerprint
lazy from camelpost.subscriptions import SUBSCRIBERS
lazy from camelpost.termination import exit_on_termination_signal
lazy from service.ops.backup.snapshots import take_pre_migration_snapshot
lazy from service.store.models.players import Player
lazy from worker.notifier import CeleryQueueNotifier  # Celery is slow to import.

# The database may be unreachable or corrupt, or may deny access to its tables.
DATABASE_ERRORS = (exc.DBAPIError, exc.TimeoutError, WrongDatabaseError)


class NullQueueNotifier:
    """For commands that run alongside `camelpost up`, whose scheduler finds new rows within two seconds."""

    def notify_queue(self, queue: Queue) -> None:
        pass


class _LazySubscribers(Mapping[type, Sequence[Any]]):
    """Imports the subscribers at the first event. The pipe and most commands publish none."""

    def __getitem__(self, event_type: type) -> Sequence[Any]:
        return SUBSCRIBERS[event_type]

    def __iter__(self) -> Iterator[type]:
        return iter(SUBSCRIBERS)

    def __len__(self) -> int:
        return len(SUBSCRIBERS)


def open_database(settings: Settings) -> Database:
    """The database is closed when the command ends, which checkpoints and removes SQLite's WAL file."""
    database = _create_database(settings)
    if command_context := click.get_current_context(silent=True):
        command_context.call_on_close(database.close)
    return database


def _create_database(settings: Settings) -> Database:
    if (file := settings.sqlite_file) is None:
        return Database(str(settings.database_url), settings.read_pool_size, settings.write_pool_size)
    # Never opened here if it exists: closing it would drop the locks that SQLite holds in this process.
    if not file.exists():
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        # It holds every hand and seed, and SQLite gives its other files the same mode.
        file.touch(mode=0o600)
    return Database(f"sqlite:///{file}")


@contextmanager
def lock_data_directory(settings: Settings) -> Iterator[None]:
    """`camelpost up` takes over every lease of a SQLite database, so a second one would send mail twice."""
    if (file := settings.sqlite_file) is None:
        yield
        return
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    lock_path = file.with_name(f"{file.name}.lock")
    # The kernel releases the lock when the process ends, so a leftover file blocks nothing.
    with open(lock_path, "a", opener=lambda path, flags: os.open(path, flags, 0o600)) as lock_file:
        try:
            fcntl.flock(lock_file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise SettingsError(f"Another 'camelpost up' is running on {file}. Stop it first.") from None
        yield


def _require_sqlite_file(settings: Settings) -> None:
    if settings.sqlite_file and not settings.sqlite_file.exists():
        raise SettingsError(
            f"There is no database at {settings.sqlite_file}. "
            "Set CAMELPOST_DATA_DIR to the service's value, or create a database with 'camelpost up'."
        )


def open_existing_database(settings: Settings) -> Database:
    _require_sqlite_file(settings)
    if get_stored_revision(database := open_database(settings)) is None:
        raise SettingsError("The database is empty. Check that these are the service's settings.")
    return database


def open_existing_context(settings: Settings, notifier: QueueNotifier | None = None) -> AppContext:
    """Like `open_app_context`, but never creates a database, even where a setting names its location."""
    _require_sqlite_file(settings)
    return open_app_context(settings, notifier)


def describe_error(error: Exception) -> str:
    """Return the driver's error text on one line, without the SQL statement."""
    return " ".join(str(getattr(error, "orig", error)).split())


def open_app_context(
    settings: Settings,
    notifier: QueueNotifier | None = None,
    *,
    migrating: bool = False,
    any_key: bool = False,
    may_create: bool = False,
) -> AppContext:
    """A missing SQLite database is created only if `may_create`, or if a setting names its location.

    An existing database is migrated only when `migrating`, after a snapshot.
    """
    if not (may_create or settings.database_url or "data_dir" in settings.model_fields_set):
        _require_sqlite_file(settings)
    database, revisions = open_database(settings), list_known_revisions()
    stored = get_stored_revision(database)
    if stored is not None and stored not in revisions:
        raise SettingsError("The database was created by a newer Camelpost. Upgrade this installation.")
    if stored != revisions[0]:
        if not migrating and (stored or not database.is_sqlite):
            raise SettingsError("The database is not up to date. Run 'camelpost migrate'.")
        if stored:
            with exit_on_termination_signal():
                take_pre_migration_snapshot(settings, database)
        migrate_database(database)
    keys = _load_secret_keys(settings, database, any_key=any_key)
    return AppContext(
        settings, database, TokenSigner(keys), notifier or _create_notifier(settings), _LazySubscribers()
    )


def _create_notifier(settings: Settings) -> QueueNotifier:
    if settings.redis_url is None:
        return NullQueueNotifier()
    return CeleryQueueNotifier(settings.redis_url)


def _load_secret_keys(settings: Settings, database: Database, *, any_key: bool) -> list[str]:
    """Return the keys, oldest first. Only a new key takes the exclusive lock, to store its fingerprint."""
    # A query of the table, because the first ORM query configures every model, which the pipe never needs.
    columns = SystemState.get_table().c
    query = select(columns.value).where(columns.name == "key")
    with database.engine.connect() as connection:
        fingerprint = None if any_key else connection.scalar(query)
    if fingerprint:
        keys = _read_secret_keys(settings, fingerprint)
        if fingerprint == compute_key_fingerprint(keys[-1]):
            return keys
    with database.begin_exclusive() as session:
        stored_key = None if any_key else session.get(SystemState, "key")
        keys = _read_secret_keys(settings, stored_key.value if stored_key else None)
        created_at = stored_key.updated_at if stored_key else get_current_time()
        set_system_state(session, "key", created_at, compute_key_fingerprint(keys[-1]))
    return keys


def _read_secret_keys(settings: Settings, fingerprint: str | None) -> list[str]:
    """A wrong key would invalidate every link, so it is rejected."""
    key = (
        settings.secret_key.get_secret_value()
        if settings.secret_key
        else _load_key_file(settings, may_create=not fingerprint)
    )
    keys = [settings.old_secret_key.get_secret_value(), key] if settings.old_secret_key else [key]
    if fingerprint and fingerprint not in map(compute_key_fingerprint, keys):
        raise SettingsError(
            "This database was set up with another secret key. Set CAMELPOST_SECRET_KEY to that key, "
            "or CAMELPOST_OLD_SECRET_KEY if you are changing it. If it is lost, run 'camelpost backup', "
            "and restore that into a new database."
        )
    return keys


def _load_key_file(settings: Settings, *, may_create: bool) -> str:
    path = settings.data_dir / "secret.key"
    if not path.exists():
        if not may_create:
            raise SettingsError(f"{path} is missing. Restore it, or set CAMELPOST_SECRET_KEY to that key.")
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        # Written to a temporary file and renamed, so that a crash cannot leave an empty key.
        with NamedTemporaryFile("w", dir=path.parent, delete=False) as file:
            print(secrets.token_hex(32), file=file, flush=True)
            os.fsync(file.fileno())
        Path(file.name).rename(path)
    if len(key := path.read_text().strip()) < MIN_SECRET_KEY_LENGTH:
        raise SettingsError(f"{path} contains no key. Restore it, or set CAMELPOST_SECRET_KEY to that key.")
    return key


def validate_serving_settings(settings: Settings, *, single_process: bool) -> None:
    """`single_process` is True for `camelpost up`, and False for the Procfile's processes."""
    if not single_process and (settings.practice or not settings.redis_url or not settings.database_url):
        raise SettingsError(
            "Separate processes need SMTP_URL, REDIS_URL and DATABASE_URL. "
            "For one process, run 'camelpost up'."
        )
    hosts = settings.host, urlsplit(settings.site or "").hostname
    if settings.practice and (settings.proxies or not all(map(is_loopback, hosts))):
        raise SettingsError(
            "With no SMTP_URL all mail goes to the built-in mailbox, which must stay on this machine. "
            "Set SMTP_URL, or keep HOST and CAMELPOST_BASE_URL on loopback with no proxy."
        )


def _get_mode(settings: Settings) -> str:
    return "practice" if settings.practice else "real"


def check_mode(settings: Settings, session: Session) -> None:
    """Real players' mail must not go to the built-in mailbox, and practice players must get no real mail."""
    stored_mode = session.get(SystemState, "mode")
    if (
        stored_mode
        and stored_mode.value != _get_mode(settings)
        and session.exec(select(Player.id).limit(1)).first()
    ):
        raise SettingsError(
            "This database has sent real mail, so it needs SMTP_URL."
            if settings.practice
            else "This database holds practice games, whose players never agreed to real mail. "
            "Point CAMELPOST_DATA_DIR or DATABASE_URL at a new one."
        )


def check_and_record_mode(context: AppContext) -> None:
    with context.database.begin_exclusive() as session:
        check_mode(context.settings, session)
        set_system_state(session, "mode", context.clock(), _get_mode(context.settings))
