"""Alembic's entry point. `service.store.schema` passes it a connection that is already in a transaction."""

from typing import Any, Literal

from alembic import context
from sqlalchemy import TypeDecorator

from service.store.metadata import METADATA


def render_plain_type(kind: str, item: Any, _context: Any) -> str | Literal[False]:
    """Write migrations in SQLAlchemy's own types, so that they never change with the models."""
    return f"sa.{item.impl!r}" if kind == "type" and isinstance(item, TypeDecorator) else False


context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=METADATA,
    render_as_batch=True,
    render_item=render_plain_type,
)
context.run_migrations()
