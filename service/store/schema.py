"""The schema's revision and migration entry points.

Alembic takes 9 MB and a sixth of a second to load, so only an upgrade loads it.
"""

from pathlib import Path

from sqlalchemy import Column, Connection, MetaData, PrimaryKeyConstraint, String, Table, inspect
lazy from alembic import command
lazy from alembic.config import Config

from service.store.database import Database
lazy from service.store.metadata import METADATA

MIGRATIONS_DIRECTORY = Path(__file__).with_name("migrations")
_VERSION_TABLE = Table(
    "alembic_version",
    MetaData(),
    Column("version_num", String(32), nullable=False),
    PrimaryKeyConstraint("version_num", name="alembic_version_pkc"),
)


def build_alembic_config() -> Config:
    config = Config()
    config.set_main_option("script_location", str(MIGRATIONS_DIRECTORY).replace("%", "%%"))
    return config


def list_known_revisions() -> list[str]:
    """Newest first. They are numbered in order, and each file's name begins with its number."""
    return sorted((file.name[:4] for file in MIGRATIONS_DIRECTORY.glob("versions/[0-9]*.py")), reverse=True)


def get_stored_revision(database: Database) -> str | None:
    with database.engine.connect() as connection:
        return _read_revision(connection)


def _read_revision(connection: Connection) -> str | None:
    return (
        connection.scalar(_VERSION_TABLE.select())
        if inspect(connection).has_table(_VERSION_TABLE.name)
        else None
    )


def migrate_database(database: Database, revision: str = "head") -> None:
    with database.begin_exclusive() as session:
        connection = session.connection()
        if revision == "head" and _read_revision(connection) is None:
            METADATA.create_all(connection, checkfirst=False)
            _VERSION_TABLE.create(connection, checkfirst=True)
            connection.execute(_VERSION_TABLE.insert().values(version_num=list_known_revisions()[0]))
            return
        config = build_alembic_config()
        config.attributes["connection"] = connection
        command.upgrade(config, revision)
