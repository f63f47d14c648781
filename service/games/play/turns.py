"""Applying a turn and starting the next, for replies, links, bots, plans and timeouts alike."""

from collections.abc import Sequence
from datetime import datetime

from engines.bots import SEARCH_SECONDS
from engines.catalogue import is_game_available
from engines.errors import MoveError
from engines.messages import Message, Text, to_message
from engines.turns import play_turn
from service.accounts.local_time import defer_past_quiet_hours
from service.games.core import clocks, events, game_log
from service.games.core.aggregate import GameAggregate
from service.games.play.endings import finish_game
from service.store.columns import decode_text
from service.store.models.games import ActionSource, Seat
from service.store.models.players import Player
from service.store.models.queues import Queue
from service.unit_of_work import UnitOfWork
lazy from service.store.models.jobs import BotTurnRow


def apply_turn(
    uow: UnitOfWork, aggregate: GameAggregate, seat: Seat, runs: Sequence[Sequence[str]], via: ActionSource
) -> list[Text]:
    """Apply `runs` for `seat`, and return the event texts. A MoveError leaves the game unchanged."""
    game = aggregate.game
    played = play_turn(aggregate.engine, aggregate.state, runs)
    if via != "bot":
        seat.moved_turn = game.turn
    if via in ("reply", "link", "api"):
        seat.seen_turn = game.turn
    if via == "timeout":
        seat.missed_turns += 1
    elif via != "bot" and seat.missed_turns:
        seat.missed_turns = 0
    if not seat.offers_draw and aggregate.get_human_player(seat):
        # A move declines any pending draw offer.
        for offering in (other for other in aggregate.seats if other.offers_draw):
            offering.offers_draw = False
    details = {"notation": played.notation, "revealed": played.revealed, "deadline": game.deadline}
    game_log.append_entry(uow, aggregate, "move", via, seat, played.events, **details)
    aggregate.save_state(played.state)
    event_texts = [event.text for event in played.events]
    uow.publish_event(events.MovePlayed(aggregate, seat, via, event_texts))
    if outcome := aggregate.engine.outcome(played.state):
        finish_game(uow, aggregate, outcome)
    else:
        begin_turn(uow, aggregate)
    return event_texts


def begin_turn(
    uow: UnitOfWork, aggregate: GameAggregate, *notes: Text, deadline: datetime | None = None
) -> None:
    """Start the turn of the seat to move, and invalidate its earlier tokens for moves.

    `deadline` defaults to a full turn duration.
    """
    game = aggregate.game
    # Without its engine the position cannot have changed, but a bot can still take over a seat.
    if is_game_available(aggregate.game.kind) or game.to_move is None:
        game.to_move = aggregate.engine.to_move(aggregate.state)
    game.prompted_turn, game.prompted_at = game.turn, uow.now
    if game.reminders_sent or game.grace_granted:
        game.reminders_sent, game.grace_granted = 0, False
    seat = aggregate.current_seat
    assert seat, "a game that is not over has someone to move"
    player = aggregate.get_human_player(seat)
    if player is None:
        clocks.set_deadline(game, None)
        enqueue_bot_turn(uow, aggregate)
        uow.publish_event(events.TurnStarted(aggregate, seat, None, uow.now, notes))
        return
    if seat.undo_used:
        seat.undo_used = False
    if seat.plan:
        if not (drop_reason := _execute_plan(uow, aggregate, seat, player)):
            return
        notes = (*notes, drop_reason)
    if game.teaching:
        _record_lessons(aggregate, seat)
    starts_at = uow.now if aggregate.is_immediate_turn(seat) else defer_past_quiet_hours(player, uow.now)
    if deadline:
        clocks.reschedule_deadline(game, deadline, uow.now)
    else:
        duration = clocks.get_remaining_vacation(player, uow.now) + clocks.get_turn_duration(game)
        clocks.set_deadline(game, starts_at + duration)
    uow.publish_event(events.TurnStarted(aggregate, seat, player, starts_at, notes))


def enqueue_bot_turn(uow: UnitOfWork, aggregate: GameAggregate) -> None:
    seat = aggregate.current_seat
    queue = Queue.SEARCHES if seat and seat.bot in SEARCH_SECONDS else Queue.BOTS
    uow.session.add(
        BotTurnRow(
            queue=queue,
            game_id=aggregate.game.id,
            turn=aggregate.game.prompted_turn,
            created_at=uow.now,
            due_at=uow.now,
        )
    )
    uow.queues_to_notify.add(queue)


def _execute_plan(uow: UnitOfWork, aggregate: GameAggregate, seat: Seat, player: Player) -> Message | None:
    """Return why the plan was dropped, or None if it was played."""
    plan, target = seat.plan, decode_text(seat.plan_target)
    seat.plan = seat.plan_target = ""
    try:
        # Compared as rendered, because format 0001 stored the target as a plain string.
        if str(aggregate.engine.aim(aggregate.get_view(seat), plan)) != str(target):
            return Message(
                "plan.target_changed",
                "Your plan '{text}' was dropped: it no longer points at {target}.",
                text=plan,
                target=to_message(target),
            )
        # The log entry stores this deadline, which an undo restores.
        clocks.set_deadline(aggregate.game, uow.now + clocks.get_turn_duration(aggregate.game))
        event_texts = apply_turn(uow, aggregate, seat, [[plan]], "plan")
    except MoveError as rejection:
        return Message(
            "plan.illegal", "Your plan '{text}' was dropped. {reason}", text=plan, reason=rejection.message
        )
    uow.publish_event(events.PlanPlayed(aggregate, player, event_texts))
    return None


def _record_lessons(aggregate: GameAggregate, seat: Seat) -> None:
    shown_lessons = seat.lessons or {}
    new_keys = [
        lesson.key
        for lesson in aggregate.engine.lessons(aggregate.get_view(seat))
        if lesson.key not in shown_lessons
    ]
    seat.lessons = shown_lessons | dict.fromkeys(new_keys, aggregate.game.turn)
