"""Deciding a pairing: by its game's result, by the closing date's rule, or by an admin."""

from collections.abc import Sequence

from engines.messages import Message, Text
from engines.telling import Event, Outcome, ranks_by
from engines.turns import get_points
from service.games.core import game_log
from service.games.core.aggregate import GameAggregate
from service.games.core.events import GameFinished
from service.store.models.games import ActionSource
from service.unit_of_work import UnitOfWork
lazy from service.games.play.endings import finish_game
lazy from service.store.models.tournaments import Decision, Pairing, Tournament
lazy from service.tournaments.aggregate import find_pairing
lazy from service.tournaments.formats.knockout import is_replay_required
lazy from service.tournaments.formats.results import compute_points

_CLOSED = Message(
    "tournament.log.closed", "The round's closing date came, so the score as it stood decided the game."
)


def list_seated_ids(pairing: Pairing) -> list[int]:
    """Return the entrant ids by seat number."""
    return [each for each in pairing.entrant_ids if each not in pairing.unseated_ids]


def record_game_result(uow: UnitOfWork, event: GameFinished) -> None:
    """A seat that a bot holds at the end counts as a forfeit, whatever the bot achieved."""
    aggregate = event.aggregate
    if not aggregate.game.tournament_id:
        return
    pairing = find_pairing(uow.session, aggregate.game.id)
    if pairing is None or pairing.decision:
        return
    if aggregate.game.status == "void":
        # The scheduler starts a new game for it.
        pairing.game_id, pairing.closes_at = None, None
        return
    ranks = [None if seat.substitution_reason else seat.rank for seat in aggregate.seats]
    is_forfeit = any(seat.substitution_reason in ("absent", "forfeited") for seat in aggregate.seats)
    record_decision(uow, pairing, "forfeit" if is_forfeit else "played", ranks)


def record_decision(
    uow: UnitOfWork, pairing: Pairing, decision: Decision, seat_ranks: Sequence[int | None]
) -> None:
    """`seat_ranks` is by seat number, with None for a forfeit. A knockout's first draw adds a replay."""
    ranks = dict(zip(list_seated_ids(pairing), seat_ranks, strict=True))
    pairing.decision = decision
    pairing.points = compute_points([ranks.get(each) for each in pairing.entrant_ids])
    if (
        is_replay_required(pairing.points, is_replay=pairing.is_replay)
        and uow.session.get_one(Tournament, pairing.tournament_id).format == "knockout"
    ):
        key = pairing.model_dump(include={"tournament_id", "round", "position"})
        uow.session.add(Pairing(**key, is_replay=True, entrant_ids=pairing.entrant_ids[::-1]))


def close_game(uow: UnitOfWork, pairing: Pairing, aggregate: GameAggregate) -> None:
    """Apply the closing date's rule: rank by the public score, with the seats that a bot holds last."""
    points = get_points(aggregate.engine, aggregate.state)
    ranks = [
        None if seat.substitution_reason else rank
        for seat, rank in zip(aggregate.seats, ranks_by(points), strict=True)
    ]
    record_decision(uow, pairing, "closing_date", ranks)
    end_unrated(uow, aggregate, ranks, "clock", _CLOSED)


def end_unrated(
    uow: UnitOfWork, aggregate: GameAggregate, ranks: Sequence[int | None], via: ActionSource, reason: Text
) -> None:
    """End a game that was not played out, with `ranks` by seat number."""
    aggregate.game.rated = False
    game_log.append_entry(uow, aggregate, "end", via, None, [Event(reason)])
    points = get_points(aggregate.engine, aggregate.state)
    finish_game(uow, aggregate, Outcome(reason, ranks_by(tuple(compute_points(ranks))), points, ()))
