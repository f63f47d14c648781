"""Computes the requested reviews, each in a low-priority subprocess."""

from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from typing import Any

import structlog
from sqlalchemy import true
from sqlmodel import col

from engines.catalogue import GameUnavailableError, get_game
from engines.messages import Message
from service.context import AppContext
from service.games.core.aggregate import load_game
from service.games.core.game_log import filter_effective_moves, load_entries
from service.games.core.holds import mark_row_held
from service.jobs.queue.batches import describe_failure, handle_batch
from service.jobs.queue.leases import LeaseHolder, build_claim
from service.jobs.queue.subprocesses import create_low_priority_pool
from service.reviews.requests import enqueue_review_mail, list_judged_steps
from service.store.database import TRANSIENT_DATABASE_ERRORS
from service.store.models.jobs import ReviewRow
from service.store.models.players import Player
from service.unit_of_work import UnitOfWork
lazy from engines import review
lazy from service.jobs.consumers import review_runner

# Wall time. On a busy machine the subprocess gets only a small share of a core.
SUBPROCESS_TIMEOUT_SECONDS = 3600
_FAILURE_MESSAGE = Message("review.failed", "We could not finish your review. To try again, reply 'review'.")
_CLAIM = build_claim(ReviewRow, true(), [col(ReviewRow.id)])

log = structlog.get_logger()


class ReviewConsumer:
    """Call `analyze_game` from one thread at a time."""

    def __init__(self, context: AppContext) -> None:
        self._context, self._leases = context, LeaseHolder(context, ReviewRow)
        self._pool: ProcessPoolExecutor | None = None
        self._is_closed = False

    def analyze_game(self) -> int:
        """Compute the oldest due review, holding no lock meanwhile. Returns the row count, 0 or 1."""
        with self._context.database.begin_concurrent() as session:
            rows = self._leases.claim_rows(session, _CLAIM, 1)
        for row in rows:
            try:
                with self._leases.renew_leases(rows):
                    handler = partial(_store_review, self._compute_review(row))
            except TRANSIENT_DATABASE_ERRORS:
                raise
            except Exception as error:
                if self._is_closed:
                    # The lease expires, and another process computes the review.
                    return 0
                if not isinstance(error, GameUnavailableError):
                    log.exception("review failed", game=row.game_id)
                handler = partial(_handle_failed_rows, error)
            handle_batch(self._context, self._leases.select_leased_rows([row.id]), handler, _mark_failed)
        return len(rows)

    def close(self) -> None:
        """Abort a review in progress, which would otherwise delay the process's exit."""
        self._is_closed = True
        if pool := self._pool:
            pool.kill_workers()
        self._leases.close()

    def _compute_review(self, row: ReviewRow) -> dict[str, Any]:
        with self._context.database.open_read_session() as session:
            aggregate, entries = load_game(session, row.game_id), load_entries(session, row.game_id or 0)
        seat = aggregate.find_seat(row.player_id or 0) if aggregate else None
        assert aggregate and seat and aggregate.is_over, "only a player of an ended game can request a review"
        # Raises GameUnavailableError here, because the subprocess could not pass it back.
        get_game(aggregate.game.kind)
        turns = [move.notation for move in filter_effective_moves(entries)]
        arguments = aggregate.setup, turns, seat.number, list_judged_steps(entries, seat)
        with create_low_priority_pool() as pool:
            future = pool.submit(review_runner.compute_review, *arguments, review.CPU_BUDGET_SECONDS)
            self._pool = pool
            try:
                # `close` may have run before `_pool` was set.
                if self._is_closed:
                    pool.kill_workers()
                return future.result(SUBPROCESS_TIMEOUT_SECONDS)
            except TimeoutError:
                pool.kill_workers()
                raise
            finally:
                self._pool = None


def _store_review(result: dict[str, Any], uow: UnitOfWork, rows: Sequence[ReviewRow]) -> None:
    [row] = rows
    aggregate = load_game(uow.session, row.game_id)
    assert aggregate, "a started game is never deleted"
    row.result = result
    row.mark_finished("done", uow.now, "The game was reviewed.")
    enqueue_review_mail(uow, aggregate, uow.session.get_one(Player, row.player_id))


def _handle_failed_rows(error: Exception, uow: UnitOfWork, rows: Sequence[ReviewRow]) -> None:
    for row in rows:
        _mark_failed(uow, row, error)


def _mark_failed(uow: UnitOfWork, row: ReviewRow, error: Exception) -> None:
    """The row is not parked for an admin, because its player can request it again."""
    if isinstance(error, GameUnavailableError):
        mark_row_held(uow, row, error)
        return
    row.mark_finished("dropped", uow.now, describe_failure(error))
    aggregate, player = load_game(uow.session, row.game_id), uow.session.get_one(Player, row.player_id)
    game = aggregate.game if aggregate else None
    uow.enqueue_email("answer", player, game, problems=[_FAILURE_MESSAGE], asked_for=True)
