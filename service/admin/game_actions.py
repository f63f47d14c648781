"""Admin actions on a game. Each returns its audit detail, which contains no player's name."""

from datetime import timedelta

from sqlmodel import Session, col, select

from engines.messages import Mention, Message, Text, join_texts
from engines.telling import Event
from engines.wording import format_count
from service.accounts.local_time import defer_past_quiet_hours
from service.errors import CommandError
from service.games.core import clocks, game_log
from service.games.core.aggregate import GameAggregate
from service.games.core.notifications import notify_player, notify_players
from service.games.play.endings import close_without_result
from service.games.play.turns import begin_turn, enqueue_bot_turn
from service.games.setup import seating
from service.i18n.times import describe_duration
from service.players.stale_notices import drop_stale_notices
from service.sanitization import sanitize_line
from service.store.models.players import Player
from service.store.models.queues import OutboxRow, Queue
from service.unit_of_work import UnitOfWork

MAX_REASON_LENGTH = 200
_MIN_REPORTED_EXTENSION = timedelta(hours=1)

_TURN_RESENT = Message("admin.turn_resent", "The operator sent you this turn again.")
_PAUSED = Message("admin.game_paused", "The operator paused the game.")
_CLOCK_STOPPED = Message("admin.clock_stopped", "No clock runs. You will get a mail when it goes on.")
_STILL_PAUSED = Message("admin.still_paused", "The game is still paused.")
_RESUMED = Message("admin.game_resumed", "The operator resumed the game.")
_CANCELLED = Message("admin.game_cancelled", "The operator called the game off.")
_VOIDED = Message("admin.game_voided", "The operator voided the game.")
_EXTENSION_DROPPED = Message(
    "admin.extension_dropped", "The extra time of the turn that was cancelled no longer applies."
)
_UNRATED_BY_ROLLBACK = Message(
    "admin.unrated_by_rollback", "A card had been drawn, so it is no longer rated."
)


def check_in_progress(aggregate: GameAggregate, action: str) -> None:
    if aggregate.game.status == "forming":
        raise CommandError(f"This game has not started, so it cannot be {action}.")
    if aggregate.is_over:
        raise CommandError(f"This game is over, so it cannot be {action}.")


def check_admin_not_seated(aggregate: GameAggregate, admin: Player, action: str) -> None:
    if aggregate.find_seat(admin.id):
        raise CommandError(f"You play in this game, so only another admin can {action}.")


def _check_running(aggregate: GameAggregate) -> None:
    if aggregate.game.status != "running":
        raise CommandError(f"This game is {aggregate.game.status}, so it is nobody's turn.")


def _parse_reason(reason: str) -> str:
    if len(reason := sanitize_line(reason)) > MAX_REASON_LENGTH:
        raise CommandError(
            f"The reason may have {MAX_REASON_LENGTH} characters, and that one has {len(reason)}."
        )
    return reason


def _append_reason(notice: Message, reason: str) -> Message:
    """`reason` is a parameter, so that braces in it are not expanded as seat placeholders."""
    return (
        Message("admin.notice_with_reason", "{notice} {reason}", notice=notice, reason=reason)
        if reason
        else notice
    )


def find_last_turn_email(session: Session, aggregate: GameAggregate) -> OutboxRow | None:
    """Return the latest "turn" row for the current player and turn, in any state."""
    mover = aggregate.get_human_player(aggregate.current_seat)
    mails = select(OutboxRow).where(
        OutboxRow.game_id == aggregate.game.id,
        OutboxRow.kind == "turn",
        col(OutboxRow.turn) >= aggregate.game.prompted_turn,
    )
    return max(
        (mail for mail in session.exec(mails) if mover and mail.player_id == mover.id),
        key=lambda mail: mail.id,
        default=None,
    )


def resend_turn(uow: UnitOfWork, aggregate: GameAggregate) -> str:
    _check_running(aggregate)
    player = aggregate.get_human_player(aggregate.current_seat)
    if player is None:
        enqueue_bot_turn(uow, aggregate)
        return "The bot was asked to move again."
    if player.bot_name:
        raise CommandError(f"{player.display_name} gets no mail. It finds its turn through the API.")
    if player.status != "active":
        raise CommandError(f"{player.display_name} is suspended, and gets no mail. Reinstate them first.")
    if player.mail_stop:
        raise CommandError(
            f"Mail to {player.display_name} is stopped. Start it again, which resends their turns."
        )
    last_email = find_last_turn_email(uow.session, aggregate)
    if last_email and (
        last_email.state == "parked" or (last_email.state == "waiting" and last_email.lease is None)
    ):
        # The unsent row pauses the turn clock, and only sending that row credits the paused time.
        last_email.reset_for_retry(uow.now)
        uow.queues_to_notify.add(Queue.OUTBOX)
    else:
        uow.enqueue_email("turn", player, aggregate.game, [_TURN_RESENT])
    return "The turn was sent again."


def extend_turn_deadline(uow: UnitOfWork, aggregate: GameAggregate, duration: timedelta) -> str:
    _check_running(aggregate)
    game = aggregate.game
    if game.deadline is None or aggregate.current_seat is None:
        raise CommandError("A bot is to move, so no clock is running.")
    clocks.reschedule_deadline(game, max(game.deadline, uow.now) + duration, uow.now)
    notice = Message(
        "admin.deadline_extended",
        "The operator extended {player:possessive} deadline by {duration}.",
        you="The operator extended your deadline by {duration}.",
        player=Mention(aggregate.current_seat.number),
        duration=duration,
    )
    notify_players(uow, aggregate, notice)
    return f"The deadline was extended by {describe_duration(duration)}."


def pause_game(uow: UnitOfWork, aggregate: GameAggregate, reason: str = "") -> str:
    _check_running(aggregate)
    reason = _parse_reason(reason)
    event_text = _append_reason(_PAUSED, reason)
    game_log.append_entry(uow, aggregate, "pause", "admin", None, [Event(event_text)])
    # `deadline` is kept, so that `resume_game` can compute the remaining time.
    aggregate.game.status, aggregate.game.next_timer_at = "paused", None
    notify_players(uow, aggregate, event_text, _CLOCK_STOPPED)
    return f"The game was paused. {reason}".strip()


def resume_game(uow: UnitOfWork, aggregate: GameAggregate) -> str:
    game = aggregate.game
    if game.status != "paused":
        raise CommandError("This game is not paused.")
    paused_at = [e.created_at for e in game_log.load_entries(uow.session, game.id) if e.kind == "pause"][-1]
    adjusted_deadline = game.deadline and game.deadline + (uow.now - paused_at)
    drop_stale_notices(uow, [aggregate], _CLOCK_STOPPED.code)
    game_log.append_entry(uow, aggregate, "resume", "admin", None, [Event(_RESUMED)])
    game.status, undo_used = "running", bool(aggregate.current_seat and aggregate.current_seat.undo_used)
    restart_turn(uow, aggregate, _RESUMED)
    if aggregate.current_seat:
        aggregate.current_seat.undo_used = undo_used
    if adjusted_deadline and game.deadline and adjusted_deadline > game.deadline:
        clocks.set_deadline(game, adjusted_deadline)
    return "The game was resumed, with a full clock for the player to move."


def roll_back_game(uow: UnitOfWork, aggregate: GameAggregate, admin: Player, turn: int) -> str:
    """Restore the state before the move numbered `turn`."""
    check_in_progress(aggregate, "rolled back")
    check_admin_not_seated(aggregate, admin, "roll it back")
    game, moves = (
        aggregate.game,
        game_log.filter_effective_moves(game_log.load_entries(uow.session, aggregate.game.id)),
    )
    reverted_moves = [move for move in moves if move.turn >= turn]
    if not reverted_moves or reverted_moves[0].turn != turn:
        raise CommandError(f"No move stands at turn {turn}. It may have been taken back already.")
    event_text = Message(
        "admin.rolled_back",
        (
            "The operator rolled the game back by {count} move.",
            "The operator rolled the game back by {count} moves.",
        ),
        count=len(reverted_moves),
    )
    audit_detail = (
        f"The game was rolled back by {format_count(len(reverted_moves), 'move')}, to before turn {turn}."
    )
    if game.rated and any(move.revealed for move in reverted_moves):
        game.rated = False
        event_text = join_texts([event_text, _UNRATED_BY_ROLLBACK])
        audit_detail += " A card had been drawn, so it is no longer rated."
    # The restored turn keeps the deadline that it had, if that is later than a new one.
    is_same_seat = reverted_moves[0].seat == game.to_move
    kept_deadlines = [reverted_moves[0].deadline, game.deadline if is_same_seat else None]
    if _has_extra_time(uow, aggregate) and not (is_same_seat and game.status == "running"):
        event_text = join_texts([event_text, _EXTENSION_DROPPED])
        audit_detail += " The extra time of the turn that was cancelled no longer applies."
    game_log.append_entry(uow, aggregate, "rollback", "admin", None, [Event(event_text)], back_to=turn)
    aggregate.save_state(game_log.replay_moves(aggregate, moves[: -len(reverted_moves)]))
    for seat in aggregate.seats:
        timeout_count = sum(move.seat == seat.number and move.via == "timeout" for move in reverted_moves)
        seat.missed_turns = max(0, seat.missed_turns - timeout_count)
        # Plans and draw offers refer to the reverted position.
        if seat.plan and (player := aggregate.get_human_player(seat)):
            note = Message(
                "plan.rolled_back",
                "Your plan '{text}' was dropped: the game was rolled back.",
                text=seat.plan,
            )
            notify_player(uow, aggregate, player, note)
        seat.plan, seat.plan_target, seat.offers_draw = "", "", False
    restart_turn(uow, aggregate, event_text)
    if game.deadline:
        clocks.set_deadline(game, max(game.deadline, *filter(None, kept_deadlines), uow.now))
    return audit_detail


def _has_extra_time(uow: UnitOfWork, aggregate: GameAggregate) -> bool:
    """Return whether the current deadline was extended. A vacation does not count, since it carries over."""
    game, player = aggregate.game, aggregate.get_human_player(aggregate.current_seat)
    if not (player and game.deadline and game.prompted_at):
        return False
    starts_at = defer_past_quiet_hours(player, game.prompted_at)
    duration = clocks.get_turn_duration(game) + clocks.get_remaining_vacation(player, game.prompted_at)
    return game.deadline - starts_at - duration >= _MIN_REPORTED_EXTENSION


def restart_turn(uow: UnitOfWork, aggregate: GameAggregate, event_text: Text) -> None:
    """Send `event_text` to the current player in a turn mail, and to the other players in a notice."""
    game = aggregate.game
    if game.status == "paused":
        game.to_move, game.deadline = aggregate.engine.to_move(aggregate.state), None
        notify_players(uow, aggregate, event_text, _STILL_PAUSED)
    else:
        begin_turn(uow, aggregate, event_text)
        notify_players(
            uow, aggregate, event_text, exclude=[aggregate.get_human_player(aggregate.current_seat)]
        )


def void_game(uow: UnitOfWork, aggregate: GameAggregate, reason: str = "") -> str:
    if aggregate.is_over:
        raise CommandError("This game is over, so it cannot be voided.")
    reason = _parse_reason(reason)
    if aggregate.game.status == "forming":
        seating.cancel_game(uow, aggregate, _append_reason(_CANCELLED, reason))
        return f"The game was called off. {reason}".strip()
    close_without_result(uow, aggregate, "void", "admin", _append_reason(_VOIDED, reason))
    return f"The game was voided. {reason}".strip()
