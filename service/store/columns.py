"""Column types that behave identically on PostgreSQL and SQLite."""

from datetime import UTC, datetime, timedelta
from typing import Any

import orjson
from sqlalchemy import JSON, BigInteger, Dialect, Index, Integer, String, TypeDecorator, text
from sqlmodel import Field

from engines.messages import Message, Text, load_text

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)

# SQLite auto-increments only a column declared as INTEGER.
BigId = BigInteger().with_variant(Integer(), "sqlite")


class UtcTimestamp(TypeDecorator[datetime]):
    """An aware datetime as microseconds since 1970, so that `column + timedelta` works in both databases."""

    impl = BigInteger
    cache_ok = True

    def process_bind_param(self, value: datetime | timedelta | None, dialect: Dialect) -> int | None:
        if value is None:
            return None
        return (value if isinstance(value, timedelta) else value - _EPOCH) // _MICROSECOND

    def process_result_value(self, value: int | None, dialect: Dialect) -> datetime | None:
        return None if value is None else _EPOCH + int(value) * _MICROSECOND


def make_timestamp_field(**options: Any) -> Any:
    return Field(sa_type=UtcTimestamp, **options)


def make_enum_field(**options: Any) -> Any:
    """A Literal or StrEnum, stored as text so that a new value needs no migration."""
    return Field(sa_type=String, **options)


def make_json_field(**options: Any) -> Any:
    """JSON. Assign a new value to change it: a change in place is not saved."""
    column_type: Any = JSON(none_as_null=True)
    return Field(sa_type=column_type, **options)


def serialize_json(value: Any) -> str:
    return orjson.dumps(value, default=Message.to_json).decode()


def map_stored_name(stored_name: str, attribute_name: str) -> dict[str, Any]:
    """`sa_column_kwargs` for a column that keeps its released name under another attribute name."""
    return {"name": stored_name, "key": attribute_name}


def encode_text(text: Text) -> str:
    """For a string column that holds a `Text`."""
    return text if isinstance(text, str) else serialize_json(text)


def decode_text(stored: str) -> Text:
    return load_text(orjson.loads(stored)) if stored.startswith('{"code":') else stored


def make_big_id_field(**options: Any) -> Any:
    column_type: Any = BigId
    return Field(sa_type=column_type, **options)


def make_partial_index(name: str, condition: str, *columns: str, unique: bool = False) -> Index:
    """An index of the rows that match `condition`, so that it does not grow with finished rows."""
    return Index(name, *columns, unique=unique, info={"condition": condition})


def apply_index_condition(index: Index) -> None:
    """Only DDL needs the condition, and a dialect option imports its dialect, so it is set this late."""
    if condition := index.info.get("condition"):
        index.dialect_kwargs.update(postgresql_where=text(condition), sqlite_where=text(condition))
