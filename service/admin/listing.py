"""Search, filters and keyset pagination for the dashboard's lists, newest first."""

from collections.abc import Iterable, Sequence
from email.utils import parseaddr
from typing import Any, NamedTuple

from sqlalchemy import BindParameter, ColumnElement, Integer, bindparam, func, literal, or_, union
from sqlmodel import Session, col, select

from service.store.models.audit import Announcement, AuditLogEntry
from service.store.models.games import Game, Seat
from service.store.models.players import Address, MemberMessage, Player
from service.store.models.queues import InboxRow, OutboxRow
from service.store.models.tournaments import Tournament

PAGE_SIZE = 25
# The queue tables have no search index, which would slow every move. One page scans this many rows.
MAX_MAIL_ROWS_SCANNED = 50_000
IS_BOUNCING = (col(Player.mail_stop) == "bounced") & col(Player.joined_at).is_not(None)


class Page[Row: (Tournament, Game, Player, AuditLogEntry, Announcement, MemberMessage, InboxRow, OutboxRow)](
    NamedTuple
):
    rows: Sequence[Row]
    # The `before` of the next page, if there may be one.
    next_cursor: int | None


def fetch_page[
    Row: (Tournament, Game, Player, AuditLogEntry, Announcement, MemberMessage, InboxRow, OutboxRow)
](session: Session, model: type[Row], before: int | None, *conditions: Any) -> Page[Row]:
    query = select(model).where(*conditions, *([col(model.id) < before] if before else []))
    rows = session.exec(query.order_by(col(model.id).desc()).limit(PAGE_SIZE + 1)).all()
    return Page(rows[:PAGE_SIZE], rows[PAGE_SIZE - 1].id if len(rows) > PAGE_SIZE else None)


def build_literal_equality(column: Any, value: str) -> ColumnElement[bool]:
    """Compare `column` with an inlined `value`, so that the planner can use a partial index."""
    return col(column) == literal(value, literal_execute=True)


def parse_id(search_text: str) -> int | None:
    digits = search_text.lower().removeprefix("game").strip(" #")
    return int(digits) if digits.isascii() and digits.isdigit() and len(digits) < 10 else None


def _extract_address(search_text: str) -> str:
    return (
        ((parseaddr(search_text)[1] if "<" in search_text else "") or search_text)
        .lower()
        .removeprefix("mailto:")
    )


def _build_player_search(search_text: str) -> Any:
    # Neither database can be relied on to fold the case of more than ASCII.
    spellings = (
        {search_text} if search_text.isascii() else {search_text, search_text.lower(), search_text.title()}
    )
    name_filter = or_(*(col(Player.name).icontains(each, autoescape=True) for each in spellings))
    if number := parse_id(search_text.lower().removeprefix("traveller")):
        name_filter |= col(Player.id) == number
    address_filter = col(Address.address).contains(_extract_address(search_text), autoescape=True)
    return union(select(Player.id).where(name_filter), select(Address.player_id).where(address_filter))


def _find_player_ids(session: Session, search_text: str) -> BindParameter[Any]:
    """The ids are inlined, because only their real number lets the planner choose the right index."""
    player_ids = session.scalars(_build_player_search(search_text)).all()
    return bindparam(None, player_ids, Integer, expanding=True, literal_execute=True)


def find_players(session: Session, search_text: str, show: str, before: int | None) -> Page[Player]:
    status_filter = {
        "bounced": IS_BOUNCING,
        "stopped": col(Player.mail_stop).is_not(None),
        "suspended": col(Player.status) == "suspended",
    }.get(show, col(Player.status) != "deleted")
    search_filters = [col(Player.id).in_(_build_player_search(search_text))] if search_text else []
    return fetch_page(session, Player, before, status_filter, *search_filters)


def find_audit_entries(session: Session, search_text: str, before: int | None) -> Page[AuditLogEntry]:
    """A number matches a game or player id. Other text matches an action, its detail or anyone involved."""
    if not search_text:
        return fetch_page(session, AuditLogEntry, before)
    if number := parse_id(search_text.lower().removeprefix("player")):
        conditions = [col(AuditLogEntry.game_id) == number, col(AuditLogEntry.player_id) == number]
    else:
        player_ids = _find_player_ids(session, search_text)
        conditions = [
            col(AuditLogEntry.action).icontains(search_text, autoescape=True),
            col(AuditLogEntry.detail).icontains(search_text, autoescape=True),
            col(AuditLogEntry.admin_id).in_(player_ids),
            col(AuditLogEntry.player_id).in_(player_ids),
            col(AuditLogEntry.recipient_id).in_(player_ids),
        ]
    return fetch_page(session, AuditLogEntry, before, or_(*conditions))


def find_games(
    session: Session,
    search_text: str,
    player_id: int | None,
    before: int | None,
    *filters: Any,
    by_deadline: bool = False,
) -> Page[Game]:
    """`by_deadline` selects only running games, with the earliest deadline first."""
    conditions = list(filters)
    if number := parse_id(search_text):
        conditions.append(Game.id == number)
    elif search_text:
        game_ids = select(Seat.game_id).where(col(Seat.player_id).in_(_find_player_ids(session, search_text)))
        conditions.append(col(Game.id).in_(game_ids))
    if player_id:
        conditions.append(col(Game.id).in_(select(Seat.game_id).where(Seat.player_id == player_id)))
    if not by_deadline:
        return fetch_page(session, Game, before, *conditions)
    # Deadlines change between two requests, so the cursor is an offset and not a key.
    offset, query = before or 0, select(Game).where(Game.status == "running", *conditions)
    query = query.order_by(col(Game.deadline).nulls_last(), col(Game.id)).offset(offset).limit(PAGE_SIZE + 1)
    games = session.exec(query).all()
    return Page(games[:PAGE_SIZE], offset + PAGE_SIZE if len(games) > PAGE_SIZE else None)


def find_mail[Mail: (InboxRow, OutboxRow)](
    session: Session, model: type[Mail], search_text: str, state: str, before: int | None
) -> Page[Mail]:
    conditions: list[Any] = []
    if search_text:
        address = col(InboxRow.sender) if model is InboxRow else col(OutboxRow.address)
        conditions.append(address.contains(_extract_address(search_text), autoescape=True))
    if state == "parked":
        return fetch_page(session, model, before, build_literal_equality(model.state, state), *conditions)
    if state == "waiting":
        return fetch_page(session, model, before, col(model.due_at).is_not(None), *conditions)
    if state:
        conditions.append(model.state == state)
    first_id, last_id = (
        session.scalar(select(aggregate(model.id))) or 0 for aggregate in (func.min, func.max)
    )
    min_id = min(before or last_id + 1, last_id + 1) - MAX_MAIL_ROWS_SCANNED
    page = fetch_page(session, model, before, col(model.id) >= min_id, *conditions)
    return page if page.next_cursor or min_id <= first_id else Page(page.rows, min_id)


def load_players_by_id(session: Session, ids: Iterable[int | None]) -> dict[int, Player]:
    players = session.exec(select(Player).where(col(Player.id).in_(set(filter(None, ids)))))
    return {player.id: player for player in players}
