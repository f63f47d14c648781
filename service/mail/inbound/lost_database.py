"""Detects reply tokens issued by a lost database, which a new, empty one must not acknowledge."""

from collections.abc import Iterable
from weakref import WeakSet

from sqlalchemy import literal, table
from sqlmodel import Session, select
lazy import structlog

from service.store.database import Database, WrongDatabaseError
from service.tokens import Purpose, parse_unverified_claims

# Games are never deleted, so a database that has one needs no further query.
_databases_with_games: WeakSet[Database] = WeakSet()


def _has_rows(session: Session, table_name: str) -> bool:
    """By name, so that the pipe need not define the table's model."""
    return session.exec(select(literal(1)).select_from(table(table_name)).limit(1)).first() is not None


def require_issuing_database(database: Database, tokens: Iterable[str]) -> None:
    """Raises WrongDatabaseError if `database` is too empty to have issued the reply tokens in `tokens`."""
    if database in _databases_with_games:
        return
    purposes = {claims.purpose for claims in map(parse_unverified_claims, tokens) if claims}
    if not purposes:
        return
    with database.open_read_session() as session:
        if _has_rows(session, "game"):
            _databases_with_games.add(database)
            return
        has_players = _has_rows(session, "player")
    # An admin's sign-in or an unregistered sender's email adds a player to an empty database, but no game.
    if has_players and Purpose.TURN not in purposes:
        return
    cause = (
        f"A reply token reached a database with no {'games' if has_players else 'players'}. "
        "Check CAMELPOST_DATA_DIR or DATABASE_URL, or restore a backup."
    )
    structlog.get_logger().error("wrong database", cause=cause)
    raise WrongDatabaseError(cause)
