"""A backup is a consistent snapshot of either kind of database, as a gzipped SQLite file.

So the ordinary migrations bring an old backup up to date, and gzip's checksum shows any damage.
"""

import gzip
import os
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, NamedTuple

from sqlalchemy import MetaData

from service.errors import CommandError
from service.ops.backup.rows import (
    ProgressCallback,
    copy_rows,
    open_scratch_database,
    open_snapshot_connection,
)
from service.store.database import Database
from service.store.models.mailboxes import MailboxGrant
from service.store.schema import get_stored_revision, list_known_revisions, migrate_database

BACKUP_SUFFIX = ".sqlite3.gz"
TEMP_PREFIX = ".unfinished-"
_BLOCK_BYTES = 1 << 20
_NOT_A_BACKUP_MESSAGE = "That is not a file that 'camelpost backup' made, so nothing was changed."


class Backup(NamedTuple):
    """A temporary copy, migrated to the current schema."""

    database: Database
    created_at: datetime


def save_backup(database: Database, path: Path, now: datetime, progress: ProgressCallback) -> None:
    """Write `path` atomically. It contains every hand and address, so its mode is 0600."""
    if path.exists():
        raise CommandError(f"{path} already exists. Name a new file, or a directory.")
    if not path.parent.is_dir():
        raise CommandError(f"There is no directory {path.parent}.")
    with TemporaryDirectory(prefix=TEMP_PREFIX, dir=path.parent) as directory:
        compressed = Path(directory, path.name)
        compressed.touch(mode=0o600)
        with compressed.open("wb") as file:
            write_backup(database, file, now, progress, temp_parent=directory)
            os.fsync(file.fileno())
        compressed.rename(path)


def write_backup(
    database: Database,
    file: IO[bytes],
    now: datetime,
    progress: ProgressCallback,
    temp_parent: str | None = None,
) -> None:
    with TemporaryDirectory(dir=temp_parent) as directory:
        copy = Path(directory, "copy")
        _copy_database(copy, database, progress)
        with closing(sqlite3.connect(copy, isolation_level=None)) as connection:
            _erase_grants(connection)
            connection.execute("CREATE TABLE backup_made AS SELECT ? AS at", [now.isoformat()])
        with copy.open("rb") as uncompressed, gzip.GzipFile("", "wb", 3, file) as compressed:
            while block := uncompressed.read(_BLOCK_BYTES):
                compressed.write(block)
                progress("Compressing", uncompressed.tell(), copy.stat().st_size)
    file.flush()


def _erase_grants(connection: sqlite3.Connection) -> None:
    """A backup and the secret key together must not open the mailbox. An older schema lacks the table."""
    table_name = MailboxGrant.__tablename__
    if connection.execute("SELECT 1 FROM sqlite_master WHERE name = ?", [table_name]).fetchone():
        connection.execute("PRAGMA secure_delete=ON")
        connection.execute(f"DELETE FROM {table_name}")


def _copy_database(path: Path, database: Database, progress: ProgressCallback) -> None:
    if database.is_sqlite:
        with closing(database.engine.raw_connection()) as connection:
            connection.cursor().execute("VACUUM INTO ?", [str(path)])
        return
    with open_scratch_database(path) as copy:
        # The database's own format, which is not the code's between an upgrade and its migration.
        migrate_database(copy, get_stored_revision(database) or "head")
        schema = MetaData()
        schema.reflect(copy.engine, only=lambda name, _: name != "alembic_version")
        with open_snapshot_connection(database) as source, copy.begin_connection() as target:
            copy_rows(source, target, schema.sorted_tables, progress)


@contextmanager
def open_backup(file: IO[bytes], progress: ProgressCallback) -> Iterator[Backup]:
    """Raises CommandError if `file` is truncated, corrupt or not a backup."""
    with TemporaryDirectory(prefix="camelpost-") as directory:
        path = Path(directory, "copy")
        _extract_backup(file, path, progress)
        try:
            with closing(sqlite3.connect(path, isolation_level=None)) as connection:
                [created_at] = connection.execute("SELECT at FROM backup_made").fetchone()
                connection.execute("DROP TABLE backup_made")
        except sqlite3.DatabaseError:
            raise CommandError(_NOT_A_BACKUP_MESSAGE) from None
        with open_scratch_database(path) as copy:
            if get_stored_revision(copy) not in list_known_revisions():
                raise CommandError(
                    "That backup was made by a newer Camelpost. Upgrade this installation first."
                )
            migrate_database(copy)
            yield Backup(copy, datetime.fromisoformat(created_at))


def _extract_backup(file: IO[bytes], path: Path, progress: ProgressCallback) -> None:
    size = 0
    if file.seekable():
        size = file.seek(0, os.SEEK_END)
        file.seek(0)
    try:
        with gzip.GzipFile(mode="rb", fileobj=file) as compressed, path.open("wb") as uncompressed:
            while block := compressed.read(_BLOCK_BYTES):
                uncompressed.write(block)
                if size:
                    progress("Decompressing", file.tell(), size)
    except EOFError:
        raise CommandError("That backup is truncated, so nothing was changed. Copy it again.") from None
    except (gzip.BadGzipFile, zlib.error) as error:
        # `mtime` is None until a gzip header has been read.
        if isinstance(error, gzip.BadGzipFile) and compressed.mtime is None:
            raise CommandError(
                f"{_NOT_A_BACKUP_MESSAGE} If it is one that has been decompressed, gzip it again."
            ) from None
        raise CommandError("That backup is corrupt, so nothing was changed. Use another copy.") from None
