"""A game's append-only log, and rebuilding the game from it."""

import copy
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from sqlmodel import Session, col, select

from engines.message_rendering import Renderer
from engines.messages import UNTRANSLATED_CODE, Mention, Message, Parameter, Text, load_text
from engines.seats import who, whose
from engines.telling import Event
from engines.turns import replay_turns
from service.games.core.aggregate import GameAggregate
from service.store.deferred_writes import defer_insert
from service.store.models.games import ActionSource, GameLogEntry, LogEntryKind, Seat
from service.unit_of_work import UnitOfWork

MAX_RECENT_ENTRIES = 15


def append_entry(
    uow: UnitOfWork,
    aggregate: GameAggregate,
    kind: LogEntryKind,
    via: ActionSource,
    seat: Seat | None,
    events: Iterable[Event],
    **details: Any,
) -> None:
    game, number = aggregate.game, seat.number if seat else None
    serialized_events = [[event.text, event.marks] for event in events]
    values = {"game_id": game.id, "turn": game.turn, "kind": kind, "via": via, "seat": number, **details}
    defer_insert(uow.session, GameLogEntry, values | {"events": serialized_events, "created_at": uow.now})
    min_seen_turn = min((each.seen_turn for each in aggregate.seats if each.player_id), default=0)
    unseen = [entry for entry in game.recent_events[1 - MAX_RECENT_ENTRIES :] if entry[0] >= min_seen_turn]
    game.recent_events = [*unseen, [game.turn, number, serialized_events]]
    game.turn += 1


def load_entries(session: Session, game_id: int) -> Sequence[GameLogEntry]:
    return session.exec(
        select(GameLogEntry).where(GameLogEntry.game_id == game_id).order_by(col(GameLogEntry.turn))
    ).all()


def filter_effective_moves(entries: Iterable[GameLogEntry]) -> list[GameLogEntry]:
    """Return the moves in `entries` that no undo or rollback reverted."""
    moves: list[GameLogEntry] = []
    for entry in entries:
        if entry.kind == "move":
            moves.append(entry)
        elif entry.back_to is not None:
            moves = [move for move in moves if move.turn < entry.back_to]
    return moves


def find_handovers(entries: Iterable[GameLogEntry]) -> dict[int | None, int]:
    """Map each seat that an admin reassigned to the turn number of its latest reassignment."""
    return {entry.seat: entry.turn for entry in entries if (entry.kind, entry.via) == ("reseat", "admin")}


def format_previous_player_name(seat_number: int) -> Message:
    return Message("game.seat_name.previous", "Previous player (seat {number})", number=seat_number + 1)


def replace_seat_mentions(text: Text, seat_number: int) -> Text:
    """Replace the mentions of `seat_number`, which would be rendered as its current occupant."""
    if isinstance(text, str):
        # A plain string is untranslated, so the name in it is too.
        name = Renderer().render(format_previous_player_name(seat_number))
        return text.replace(who(seat_number), name).replace(whose(seat_number), f"{name}'s")
    if text.code == UNTRANSLATED_CODE:
        return Message(UNTRANSLATED_CODE, text=replace_seat_mentions(str(text.params["text"]), seat_number))
    message = copy.copy(text)
    message.params = {key: _replace_in_parameter(value, seat_number) for key, value in text.params.items()}
    return message


def _replace_in_parameter(value: Parameter, seat_number: int) -> Parameter:
    match value:
        case Mention(seat) if seat == seat_number:
            return format_previous_player_name(seat_number)
        case Message():
            return replace_seat_mentions(value, seat_number)
        case list() | tuple():
            return [_replace_in_parameter(item, seat_number) for item in value]
    return value


def resolve_reassigned_mentions(text: Text, turn: int, handovers: Mapping[int | None, int]) -> Text:
    """`text` describes the game at `turn`. `handovers` is from `find_handovers`."""
    for seat_number, handover_turn in handovers.items():
        if seat_number is not None and turn < handover_turn:
            text = replace_seat_mentions(text, seat_number)
    return text


def load_event_texts(entry: GameLogEntry, handovers: Mapping[int | None, int]) -> list[Text]:
    return [resolve_reassigned_mentions(load_text(text), entry.turn, handovers) for text, _ in entry.events]


def replay_moves(aggregate: GameAggregate, moves: Iterable[GameLogEntry]) -> Any:
    return replay_turns(aggregate.engine, aggregate.setup, (move.notation for move in moves))
