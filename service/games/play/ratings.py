"""Ratings per game kind, from games between humans only. docs/ratings.md gives the rules."""

import functools
from collections import Counter

from sqlmodel import Session, select
lazy from openskill.models import BradleyTerryFull

from engines.telling import rank_seats_last
from service.games.core.aggregate import GameAggregate
from service.games.core.events import GameFinished
from service.store.models.games import GameLogEntry, Seat
from service.store.models.players import Rating
from service.store.upsert import build_insert
from service.unit_of_work import UnitOfWork

INITIAL_RATING = 1000
SIGMA_MULTIPLIER = 3


@functools.cache
def _get_model() -> BradleyTerryFull:
    """A pairwise model. Plackett-Luce, the default, can reward rank 4 more than a tied rank 2."""
    return BradleyTerryFull()


def compute_display_rating(mu: float, sigma: float) -> float:
    """Return a lower bound on skill, which rises with `mu` and falls with `sigma`."""
    return INITIAL_RATING + 40 * (mu - SIGMA_MULTIPLIER * sigma)


def update_ratings(uow: UnitOfWork, event: GameFinished) -> None:
    """Runs in the transaction that finishes the game, and therefore exactly once."""
    aggregate = event.aggregate
    if not aggregate.game.rated:
        return
    rated_seats, ranks = _select_rated_seats(uow, aggregate)
    aggregate.game.rated = bool(rated_seats)
    if not rated_seats:
        return
    kind, players = aggregate.game.kind, list(filter(None, map(aggregate.get_owner, rated_seats)))
    # Do not recreate the rating row of a deleted account.
    stored_ratings = {
        player_id: _lock_rating(uow.session, player_id, kind)
        for player_id in sorted(player.id for player in players if player.status != "deleted")
    }
    ratings = [
        stored_ratings.get(player.id)
        or Rating(player_id=player.id, kind=kind, mu=_get_model().mu, sigma=_get_model().sigma)
        for player in players
    ]
    teams = [[_get_model().rating(rating.mu, rating.sigma)] for rating in ratings]
    new_ratings = _get_model().rate(teams, ranks=list(map(float, ranks)))
    for seat, rating, [new_rating] in zip(rated_seats, ratings, new_ratings, strict=True):
        if rating.player_id in stored_ratings:
            rating.mu, rating.sigma, rating.games = new_rating.mu, new_rating.sigma, rating.games + 1
            seat.rating = compute_display_rating(new_rating.mu, new_rating.sigma)


def _lock_rating(session: Session, player_id: int, kind: str) -> Rating:
    """Insert the rating if it is missing, and lock it. Calls in `player_id` order cannot deadlock."""
    upsert = build_insert(session.connection().dialect.name, Rating)
    upsert = upsert.values(player_id=player_id, kind=kind, mu=_get_model().mu, sigma=_get_model().sigma)
    # The update changes nothing, but locks and returns an existing row.
    upsert = upsert.on_conflict_do_update(index_elements=["player_id", "kind"], set_={"games": Rating.games})
    return session.scalars(upsert.returning(Rating), execution_options={"populate_existing": True}).one()


def _select_rated_seats(uow: UnitOfWork, aggregate: GameAggregate) -> tuple[list[Seat], tuple[int, ...]]:
    """Return the rated seats and their ranks. Both are empty unless two humans made a move."""
    human_move_counts: Counter[int | None] = Counter()
    bot_move_counts: Counter[int | None] = Counter()
    moves = select(GameLogEntry.seat, GameLogEntry.via).where(
        GameLogEntry.game_id == aggregate.game.id, GameLogEntry.kind == "move"
    )
    for number, via in uow.session.exec(moves):
        (bot_move_counts if via in ("bot", "timeout") else human_move_counts)[number] += 1
    rated_seats = [
        seat for seat in aggregate.seats if human_move_counts[seat.number] and aggregate.get_owner(seat)
    ]
    # Leaving counts as losing. Otherwise a bot could earn a rating, or a timeout could avoid a loss.
    departed_indexes = [
        index
        for index, seat in enumerate(rated_seats)
        if seat.substitution_reason or bot_move_counts[seat.number] > human_move_counts[seat.number]
    ]
    if len(rated_seats) < 2 or len(departed_indexes) == len(rated_seats):
        return [], ()
    return rated_seats, rank_seats_last([seat.rank or 0 for seat in rated_seats], departed_indexes)
