"""Move preconditions, plans, undo and draw offers."""

from datetime import datetime

from engines.errors import MoveError
from engines.messages import Mention, Message
from engines.telling import Event
from service.errors import CommandError
from service.games.core import clocks, events, game_log
from service.games.core.aggregate import GameAggregate
from service.games.play.endings import finish_early
from service.games.play.turns import begin_turn
from service.store.columns import encode_text
from service.store.models.games import ActionSource, Seat
from service.unit_of_work import UnitOfWork

MAX_PLAN_LENGTH = 100


def check_running(aggregate: GameAggregate, seat: Seat) -> None:
    if aggregate.game.status == "forming":
        raise CommandError(Message("game.not_started", "This game has not started yet."))
    if aggregate.game.status == "paused":
        raise CommandError(
            Message("game.paused", "The operator has paused this game. You will get a mail when it goes on.")
        )
    if aggregate.is_over:
        raise CommandError(Message("game.over", "This game is over."))
    if seat.substitution_reason:
        raise CommandError(Message("game.seat_left", "You have left this game, and a bot plays your seat."))


def check_can_move(aggregate: GameAggregate, seat: Seat, turn: int) -> None:
    check_running(aggregate, seat)
    if not aggregate.is_waiting_for(seat):
        assert aggregate.current_seat
        name = aggregate.get_seat_name(aggregate.current_seat)
        if 0 < turn <= seat.moved_turn:
            raise CommandError(
                Message(
                    "game.turn_already_played",
                    "That turn has already been played, so nothing was played. The game waits for {name}.",
                    name=name,
                )
            )
        raise CommandError(
            Message(
                "game.not_your_turn",
                "It is not your turn, so nothing was played. The game waits for {name}.",
                name=name,
            )
        )
    if not aggregate.can_accept_move(seat, turn):
        raise CommandError(
            Message("game.stale_move", "That move was meant for an earlier position, so it was not played.")
        )


def check_plan_notation(aggregate: GameAggregate, text: str) -> None:
    if len(text) > MAX_PLAN_LENGTH or not aggregate.engine.is_notation(text):
        raise CommandError(
            Message(
                "plan.not_notation",
                "'{text}' is not a move, so it cannot be your plan.",
                text=text[:MAX_PLAN_LENGTH],
            )
        )


def set_plan(aggregate: GameAggregate, seat: Seat, text: str) -> Message:
    check_running(aggregate, seat)
    if not text:
        seat.plan = seat.plan_target = ""
        return Message("plan.cleared", "You now have no plan.")
    if aggregate.is_waiting_for(seat):
        raise CommandError(
            Message(
                "plan.own_turn", "It is your turn now, so send the move itself. A plan is for your next turn."
            )
        )
    check_plan_notation(aggregate, text)
    try:
        seat.plan_target = encode_text(aggregate.engine.aim(aggregate.get_view(seat), text))
    except MoveError as rejection:
        raise CommandError(rejection.message) from None
    seat.plan = text
    return Message("plan.saved", "We will play '{text}' at your next turn, if it is still legal.", text=text)


def undo_move(uow: UnitOfWork, aggregate: GameAggregate, seat: Seat, via: ActionSource) -> None:
    check_running(aggregate, seat)
    entries = game_log.load_entries(uow.session, aggregate.game.id)
    moves = game_log.filter_effective_moves(entries)
    handover_turn = game_log.find_handovers(entries).get(seat.number, 0)
    if not any(move.seat == seat.number and move.turn > handover_turn for move in moves):
        raise CommandError(Message("undo.no_move", "You have no move to take back."))
    last = moves[-1]
    if last.seat != seat.number or any(entry.back_to for entry in entries if entry.turn > last.turn):
        raise CommandError(
            Message("undo.too_late", "It is too late to take that back: the next player has moved.")
        )
    if seat.undo_used:
        raise CommandError(Message("undo.already_used", "You can take back a move once a turn."))
    if last.revealed:
        raise CommandError(Message("undo.card_drawn", "That move drew a card, so it cannot be taken back."))
    deadline = last.deadline and last.deadline + clocks.compute_paused_duration(
        e for e in entries if e.turn > last.turn
    )
    if last.via in ("timeout", "bot") or (deadline and deadline <= uow.now):
        raise CommandError(
            Message("undo.expired", "The time for that turn has run out, so it cannot be taken back.")
        )
    prompted_player = aggregate.get_human_player(aggregate.current_seat)
    undo_event = Event(
        Message(
            "game.log.undone",
            "{player} took back that move.",
            you="You took back that move.",
            player=Mention(seat.number),
        )
    )
    game_log.append_entry(uow, aggregate, "undo", via, seat, [undo_event], back_to=last.turn)
    aggregate.save_state(game_log.replay_moves(aggregate, moves[:-1]))
    seat.plan = seat.plan_target = ""
    note = Message("undo.done", "Your move is taken back. Your deadline stays as it was.")
    begin_turn(uow, aggregate, note, deadline=deadline and _add_vacation(uow, aggregate, seat, deadline))
    seat.undo_used = True
    uow.publish_event(events.MoveUndone(aggregate, seat, prompted_player))


def _add_vacation(uow: UnitOfWork, aggregate: GameAggregate, seat: Seat, deadline: datetime) -> datetime:
    player = aggregate.get_human_player(seat)
    if player and player.away_until and deadline <= player.away_until:
        # The vacation began after the move. Ending it early subtracts the remainder again.
        return deadline + clocks.get_remaining_vacation(player, uow.now)
    return deadline


def offer_draw(uow: UnitOfWork, aggregate: GameAggregate, seat: Seat, via: ActionSource) -> Message | None:
    """Record the offer of `seat`. The game is drawn once every human player has offered."""
    check_running(aggregate, seat)
    if aggregate.is_solo:
        raise CommandError(
            Message(
                "draw.solo_game",
                "Bots do not agree to draws. Play on, or reply 'resign'.",
                web="Bots do not agree to draws.",
            )
        )
    if all(
        other.offers_draw or other is seat for other in aggregate.seats if aggregate.get_human_player(other)
    ):
        finish_early(uow, aggregate, via, Message("draw.agreed", "The players agreed to a draw."))
        return None
    if seat.offers_draw:
        raise CommandError(Message("draw.already_offered", "Your offer of a draw already stands."))
    is_acceptance = any(other.offers_draw for other in aggregate.seats)
    seat.offers_draw = True
    uow.publish_event(events.DrawOffered(aggregate, seat))
    if is_acceptance:
        return Message("draw.accepted", "You agreed to the draw. It still needs everyone else's agreement.")
    return Message(
        "draw.offered",
        "You offered a draw. It needs everyone's agreement, and lapses if another player moves instead.",
    )


def withdraw_draw_offer(uow: UnitOfWork, aggregate: GameAggregate, seat: Seat) -> Message:
    check_running(aggregate, seat)
    if not seat.offers_draw:
        raise CommandError(Message("draw.no_offer", "You have no offer of a draw to withdraw."))
    seat.offers_draw = False
    uow.publish_event(events.DrawOfferWithdrawn(aggregate, seat))
    return Message("draw.withdrawn", "Your offer of a draw is withdrawn.")
