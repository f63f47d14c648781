"""INSERT … ON CONFLICT, which SQLAlchemy offers only per dialect."""

from sqlalchemy import Table
from sqlmodel import SQLModel
lazy from sqlalchemy.dialects import postgresql, sqlite

type DialectInsert = postgresql.Insert | sqlite.Insert


def build_insert(dialect_name: str, target: type[SQLModel] | Table) -> DialectInsert:
    return postgresql.insert(target) if dialect_name == "postgresql" else sqlite.insert(target)
