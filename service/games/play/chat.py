"""Chat, private notes, nudges and muting."""

from datetime import timedelta

from sqlmodel import Session, col, select

from engines.messages import Message
from service.accounts import rate_limits
from service.accounts.relations import get_muted_player_ids, set_relation
from service.commands import SetRelation
from service.errors import CommandError
from service.games.core import clocks, events
from service.games.core.aggregate import GameAggregate
from service.i18n.translations import list_translations
from service.ids import MAX_ID
from service.sanitization import sanitize_line
from service.store.models.games import ChatMessage, Seat
from service.store.models.players import Player
from service.unit_of_work import UnitOfWork

MAX_LINE_LENGTH = 500
MAX_NOTE_LINES = 10
MAX_CHAT_MESSAGES = 30
MIN_NUDGE_INTERVAL = timedelta(days=1)


def _validate_line(text: str) -> str:
    line = sanitize_line(text)
    if len(line) > MAX_LINE_LENGTH:
        raise CommandError(
            Message(
                "chat.too_long",
                (
                    "A line may have {count} character, and that one has {length}.",
                    "A line may have {count} characters, and that one has {length}.",
                ),
                count=MAX_LINE_LENGTH,
                length=len(line),
            )
        )
    return line


def post_chat_message(uow: UnitOfWork, aggregate: GameAggregate, player: Player, text: str) -> Message:
    if not (line := _validate_line(text)):
        raise CommandError(Message("chat.empty", "Write your words after 'say', on the same line."))
    if not rate_limits.consume_quota(uow, rate_limits.CHAT_PER_PLAYER, player.id):
        raise CommandError(
            Message("chat.rate_limited", "You have said a lot in the last hour. Try again later.")
        )
    game = aggregate.game
    uow.session.add(
        ChatMessage(game_id=game.id, turn=game.turn, player_id=player.id, text=line, created_at=uow.now)
    )
    game.last_chat_turn = game.turn
    uow.publish_event(events.ChatPosted(aggregate, player, line))
    if aggregate.is_over:
        return Message("chat.sent", "Your words are passed on.")
    return Message("chat.queued", "Your words go to the others with their next turn mail.")


def list_chat_messages(
    session: Session, aggregate: GameAggregate, reader: Player, since_turn: int = 0
) -> list[tuple[Player, ChatMessage]]:
    """Return the latest lines since `since_turn`, oldest first, except from players muted by `reader`."""
    return list_chat_page(session, aggregate, reader, MAX_CHAT_MESSAGES, since_turn=since_turn)[0]


def list_chat_page(
    session: Session,
    aggregate: GameAggregate,
    reader: Player,
    page_size: int,
    *,
    since_turn: int = 0,
    before_id: int = MAX_ID,
) -> tuple[list[tuple[Player, ChatMessage]], bool]:
    """Return the last `page_size` lines with an id below `before_id`, and whether there are earlier ones."""
    if aggregate.game.last_chat_turn is None or aggregate.game.last_chat_turn < since_turn:
        return [], False
    is_not_muted = col(ChatMessage.player_id).not_in(get_muted_player_ids(session, reader.id))
    lines = (
        select(Player, ChatMessage)
        .join(ChatMessage)
        .where(ChatMessage.game_id == aggregate.game.id, ChatMessage.turn >= since_turn, is_not_muted)
        .where(ChatMessage.id < before_id)
    )
    rows = list(session.exec(lines.order_by(col(ChatMessage.id).desc()).limit(page_size + 1)))
    return rows[:page_size][::-1], len(rows) > page_size


def add_note(seat: Seat, text: str) -> Message:
    if not (line := _validate_line(text)):
        seat.note = ""
        return Message("note.cleared", "Your note is cleared.")
    lines = [*seat.note.splitlines(), line]
    if len(lines) > MAX_NOTE_LINES:
        raise CommandError(
            Message(
                "note.full",
                (
                    "Your note already has {count} line. Reply 'note clear' to empty it.",
                    "Your note already has {count} lines. Reply 'note clear' to empty it.",
                ),
                web="Your note is full. Clear it to write more.",
                count=MAX_NOTE_LINES,
            )
        )
    seat.note = "\n".join(lines)
    return Message("note.saved", "Your note is saved. Only you see it, in your turn mail.")


def send_nudge(uow: UnitOfWork, aggregate: GameAggregate, seat: Seat, player: Player) -> Message:
    current_player = aggregate.get_human_player(aggregate.current_seat)
    if aggregate.game.status != "running" or current_player is None or current_player is player:
        raise CommandError(
            Message(
                "nudge.no_recipient",
                "The game is not waiting for another person, so there is nobody to nudge.",
            )
        )
    if clocks.get_remaining_vacation(current_player, uow.now):
        raise CommandError(
            Message(
                "nudge.away",
                "{name} is away, and cannot be nudged until they are back.",
                name=current_player.name_text,
            )
        )
    if current_player.mail_stop:
        raise CommandError(
            Message(
                "nudge.unreachable",
                "We cannot reach {name} by mail. If you can, tell them yourself.",
                name=current_player.name_text,
            )
        )
    if seat.nudged_at and uow.now - seat.nudged_at < MIN_NUDGE_INTERVAL:
        raise CommandError(Message("nudge.rate_limited", "You can nudge once a day."))
    seat.nudged_at = uow.now
    uow.publish_event(events.PlayerNudged(aggregate, player, current_player))
    return Message("nudge.sent", "You nudged {name}.", name=current_player.name_text)


def update_relation(
    uow: UnitOfWork, aggregate: GameAggregate | None, player: Player, command: SetRelation
) -> Message:
    other = (
        uow.session.get(Player, command.other_id)
        if command.other_id
        else _find_player_by_name(aggregate, player, command.name)
    )
    if other is None or other is player:
        raise CommandError(Message("relation.no_such_player", "There is no such player."))
    set_relation(uow.session, player.id, command.kind, other.id, on=command.on)
    name = other.name_text
    if command.kind == "blocked":
        if not command.on:
            return Message("relation.unblocked", "{name} is no longer blocked.", name=name)
        return Message(
            "relation.blocked",
            "You will get no chat or nudges from {name}. They cannot invite you or join your games.",
            name=name,
        )
    if not command.on:
        return Message("relation.unmuted", "{name} is no longer muted.", name=name)
    return Message("relation.muted", "You will get no chat or nudges from {name}.", name=name)


def _find_player_by_name(aggregate: GameAggregate | None, player: Player, name: str) -> Player:
    if aggregate is None:
        raise CommandError(
            Message("relation.no_game", "Say that in reply to a mail about a game that you share.")
        )
    others = [other for other in aggregate.list_owners() if other is not player]
    normalized_name = sanitize_line(name).casefold()
    spellings = {
        other.id: [each.casefold() for each in list_translations(other.name_text)] for other in others
    }
    exact = [other for other in others if normalized_name in spellings[other.id]]
    matches = exact or [
        other for other in others if any(each.startswith(normalized_name) for each in spellings[other.id])
    ]
    if len(matches) == 1:
        return matches[0]
    text, names = name[:40], [other.name_text for other in others]
    if matches:
        raise CommandError(
            Message(
                "relation.ambiguous_name",
                "'{text}' fits more than one player. At this table: {names:comma}.",
                text=text,
                names=names,
            )
        )
    if names:
        raise CommandError(
            Message(
                "relation.unknown_name",
                "'{text}' fits no player. At this table: {names:comma}.",
                text=text,
                names=names,
            )
        )
    raise CommandError(
        Message("relation.no_opponents", "'{text}' fits no player. At this table: nobody else.", text=text)
    )
