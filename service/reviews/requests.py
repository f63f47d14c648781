"""Requesting a review, and reading the cached result."""

from collections.abc import Sequence

from sqlmodel import Session, select

from engines.messages import Message
from engines.review_result import Review
from service.accounts import rate_limits
from service.errors import CommandError
from service.games.core.aggregate import GameAggregate
from service.games.core.game_log import filter_effective_moves, find_handovers, load_entries
from service.store.models.games import GameLogEntry, Seat
from service.store.models.jobs import ReviewRow
from service.store.models.players import Player
from service.store.models.queues import Queue
from service.unit_of_work import UnitOfWork

# A cached review does not count.
REVIEWS_PER_PLAYER = rate_limits.RateLimit("review-player", 10, rate_limits.DAY)
NOT_OVER_MESSAGE = Message("review.not_over", "A review is available once the game is over.")
_PERSONAL_SOURCES = ("reply", "link", "api", "plan")


def find_review_row(session: Session, game_id: int, player_id: int) -> ReviewRow | None:
    query = select(ReviewRow).where(ReviewRow.game_id == game_id, ReviewRow.player_id == player_id)
    return session.exec(query).first()


def load_review(row: ReviewRow | None) -> Review | None:
    return Review.model_validate(row.result) if row and row.result else None


def list_judged_steps(entries: Sequence[GameLogEntry], seat: Seat) -> list[int]:
    """Return the steps that the owner of `seat` chose, which excludes a bot's and a previous owner's."""
    handover_turn = find_handovers(entries).get(seat.number, 0)
    return [
        step
        for step, move in enumerate(filter_effective_moves(entries), start=1)
        if move.seat == seat.number and move.via in _PERSONAL_SOURCES and move.turn > handover_turn
    ]


def request_review(uow: UnitOfWork, aggregate: GameAggregate, seat: Seat, player: Player) -> bool:
    """If the review is cached, enqueue its mail and return True. Otherwise ensure that it is queued."""
    if not aggregate.is_over:
        raise CommandError(NOT_OVER_MESSAGE)
    row = find_review_row(uow.session, aggregate.game.id, player.id)
    if row and row.result:
        if not rate_limits.consume_quota(uow, rate_limits.RESENDS_PER_PLAYER, player.id):
            raise CommandError(
                Message("review.resend_limit", "That review has been sent already. Look in the spam folder.")
            )
        # This postpones pruning, which would otherwise race with the mail.
        row.finished_at = uow.now
        enqueue_review_mail(uow, aggregate, player)
        return True
    if row and row.is_pending:
        return False
    if not list_judged_steps(load_entries(uow.session, aggregate.game.id), seat):
        raise CommandError(
            Message("review.no_moves", "You made no move in this game, so there is nothing to review.")
        )
    if not rate_limits.consume_quota(uow, REVIEWS_PER_PLAYER, player.id):
        raise CommandError(
            Message(
                "review.rate_limited",
                "You have had today's {count} reviews. Ask for this one tomorrow.",
                count=REVIEWS_PER_PLAYER.max_count,
            )
        )
    row = row or ReviewRow(game_id=aggregate.game.id, player_id=player.id, created_at=uow.now)
    row.reset_for_retry(uow.now)
    row.created_at, row.status_detail = uow.now, ""
    uow.session.add(row)
    uow.queues_to_notify.add(Queue.REVIEWS)
    return False


def enqueue_review_mail(uow: UnitOfWork, aggregate: GameAggregate, player: Player) -> None:
    uow.enqueue_email("review", player, aggregate.game, asked_for=True)
