"""Reads pending inbox rows and parses them with no transaction open, which determines their locks."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

from sqlalchemy import literal_column
from sqlalchemy.orm import Bundle, load_only
from sqlmodel import Session, col, select
from sqlmodel.sql.expression import Select

from service import commands as c
from service.accounts.languages import get_player_language
from service.accounts.players import find_player
from service.context import AppContext
from service.games.queries.listings import Listing, load_listing
from service.mail.inbound.grammar.game_lines import parse_listing_reply
from service.mail.inbound.handlers.parsing import ParsedEmail, parse_email
from service.mail.inbound.message import InboundEmail
from service.store.commit_flush import SkipCommitFlush
from service.store.models.games import Game
from service.store.models.players import Player
from service.store.models.queues import InboxRow
from service.store.models.system import IS_ACTIVE
from service.tokens import Purpose

# Small enough that workers share a backlog, and that no game stays locked for long.
BATCH_SIZE = 24


class PendingRow(NamedTuple):
    """The columns of an inbox row that parsing and ordering need."""

    id: int
    kind: str
    sender: str
    player_id: int | None
    game_id: int | None
    payload: dict[str, Any]


# What verifying a token and choosing a language need.
_AUTHOR_FIELDS = ("address", "salt", "first_address_hash", "language")
IS_PENDING = col(InboxRow.due_at).is_not(None)
# The weakest row lock, held only while reading, skips the rows that other workers are processing.
CANDIDATES_QUERY: Select[Player, str, Any] = (
    select(Player, Game.kind, Bundle("row", *(getattr(InboxRow, name) for name in PendingRow._fields)))
    .select_from(InboxRow)
    .options(load_only(*(getattr(Player, name) for name in _AUTHOR_FIELDS)))
    .outerjoin(Game, col(Game.id) == InboxRow.game_id)
    .outerjoin(Player, col(Player.id) == InboxRow.player_id)
    .where(IS_PENDING, IS_ACTIVE, SkipCommitFlush())
    .order_by(col(InboxRow.id))
    # As a literal, since PostgreSQL would plan each execution again for a parameter.
    .limit(literal_column(str(BATCH_SIZE)))
    .with_for_update(of=InboxRow, read=True, key_share=True, skip_locked=True)
)


@dataclass(frozen=True, slots=True)
class ParsedRow:
    row: PendingRow
    # An exception is raised again in the transaction, so that it fails this row alone.
    content: c.CommandBatch | ParsedEmail | Exception
    # The existing game and player to lock.
    game_id: int | None
    player_id: int | None
    needs_exclusive_lock: bool


def parse_pending_rows(context: AppContext, query: Select[Player, str, Any]) -> list[ParsedRow]:
    """`query` is CANDIDATES_QUERY, optionally with more conditions."""
    with context.database.open_read_session() as session:
        # The joined players stay in the identity map, so verifying a token needs no query.
        candidates = [
            (PendingRow(*values), game_kind, player)
            for player, game_kind, values in session.exec(query).all()
        ]
        authors = [_find_author(context, session, row, player) for row, _, player in candidates]
    return [
        _parse_row(context, row, game_kind, *author)
        for (row, game_kind, _), author in zip(candidates, authors, strict=True)
    ]


def _find_author(
    context: AppContext, session: Session, row: PendingRow, claimed_player: Player | None
) -> tuple[Player | None, Purpose | None, Listing | None]:
    """Return the player that `row` acts for, and the purpose and listing of its token if it is valid."""
    if row.kind != "mail":
        return claimed_player, None, None
    if credential := context.links.verify_reply_token(session, row.payload.get("token", "")):
        claims, player = credential
        return (
            player,
            claims.purpose,
            load_listing(session, claims) if claims.purpose is Purpose.LISTING else None,
        )
    return find_player(session, row.sender), None, None


def _parse_row(
    context: AppContext,
    row: PendingRow,
    game_kind: str | None,
    player: Player | None,
    purpose: Purpose | None,
    listing: Listing | None,
) -> ParsedRow:
    content: c.CommandBatch | ParsedEmail | Exception
    try:
        if row.kind == "order":
            content = c.CommandBatch.model_validate(row.payload)
            is_exclusive = has_multi_game_command(content.commands)
        else:
            mail = InboundEmail.from_json(row.payload["mail"])
            token, language = row.payload.get("token", ""), get_player_language(context.settings, player)
            content = parse_email(context.settings, mail, token, purpose, game_kind, language)
            if listing and not (content.automation_reason or mail.reports):
                content = _parse_listing_reply(context, content, listing, language)
            # Without a valid token, commands that change anything are only stored for confirmation.
            is_exclusive = bool(mail.reports) or (bool(purpose) and has_multi_game_command(content.commands))
            # A listing's token names no game, so the row would lock none.
            is_exclusive |= listing is not None
    except Exception as error:
        content, is_exclusive = error, False
    game_id, player_id = row.game_id if game_kind else None, player.id if player else None
    return ParsedRow(row, content, game_id, player_id, is_exclusive)


def _parse_listing_reply(
    context: AppContext, parsed_email: ParsedEmail, listing: Listing, language: str | None
) -> ParsedEmail:
    def parse_part(part: InboundEmail, game_kind: str | None) -> list[c.Command]:
        purpose = Purpose.TURN if game_kind else Purpose.LISTING
        return list(
            parse_email(context.settings, part, parsed_email.token, purpose, game_kind, language).commands
        )

    return parsed_email._replace(commands=parse_listing_reply(parsed_email.mail, listing, parse_part))


def has_multi_game_command(commands: Iterable[c.Command]) -> bool:
    """Return whether a command can change an account, or any game but the one that it was sent about."""
    return any(
        isinstance(command, c.Rematch) or not (command.is_read_only or isinstance(command, c.GameCommand))
        for command in commands
    )
