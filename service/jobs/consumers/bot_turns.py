"""Plays bots' turns, including those for a player whose deadline has passed."""

from collections.abc import Sequence
from datetime import datetime
from functools import partial

import structlog
from sqlmodel import col

from engines.catalogue import GameUnavailableError
from engines.errors import MoveError
from engines.turns import write_turn
from service.context import AppContext
from service.games.core.aggregate import GameAggregate, load_game
from service.games.core.holds import mark_row_held
from service.games.play.timeouts import play_missed_turn
from service.games.play.turns import apply_turn
from service.jobs.consumers.bot_runner import choose_turn_in_process, choose_turn_in_subprocess
from service.jobs.queue.batches import MAX_ATTEMPTS, describe_failure, handle_batch
from service.jobs.queue.leases import LeaseHolder, build_claim
from service.store.database import TRANSIENT_DATABASE_ERRORS
from service.store.models.jobs import BotTurnRow
from service.store.models.queues import Queue
from service.unit_of_work import UnitOfWork

log = structlog.get_logger()


class BotTurnConsumer:
    """Consumes Queue.BOTS in this process, or Queue.SEARCHES with a subprocess for each turn."""

    def __init__(self, context: AppContext, queue: Queue) -> None:
        self._context, self._queue = context, queue
        self._leases = LeaseHolder(context, BotTurnRow)
        self._claim = build_claim(BotTurnRow, col(BotTurnRow.queue) == queue, [col(BotTurnRow.id)])

    def play_bot_turn(self) -> int:
        """Play the oldest due turn, holding no lock while it is computed. Returns the row count, 0 or 1."""
        with self._context.database.begin_concurrent() as session:
            rows = self._leases.claim_rows(session, self._claim, 1)
        for row in rows:
            # Another thread may be free to take the next row.
            self._context.notifier.notify_queue(self._queue)
            with self._leases.renew_leases(rows):
                handler = partial(_apply_bot_turn, self._choose_turn(row))
            handle_batch(self._context, self._leases.select_leased_rows([row.id]), handler, _mark_dead_letter)
        return len(rows)

    def close(self) -> None:
        self._leases.close()

    def _choose_turn(self, row: BotTurnRow) -> str:
        """The turn's notation, or "" if the row is obsolete or the bot failed."""
        choose_turn = choose_turn_in_subprocess if self._queue is Queue.SEARCHES else choose_turn_in_process
        try:
            with self._context.database.open_read_session() as session:
                aggregate = load_game(session, row.game_id)
            now = self._context.clock()
            if aggregate and (seat := aggregate.current_seat) and _is_turn_pending(aggregate, row, now):
                return choose_turn(aggregate.game.kind, aggregate.get_view(seat), seat.bot or "normal")
        except TRANSIENT_DATABASE_ERRORS:
            raise
        except Exception:
            log.exception("bot turn failed", game=row.game_id)
        return ""


def _is_turn_pending(aggregate: GameAggregate, row: BotTurnRow, now: datetime) -> bool:
    game = aggregate.game
    if game.status != "running" or game.prompted_turn != row.turn:
        return False
    return aggregate.get_human_player(aggregate.current_seat) is None or (
        game.deadline is not None and game.deadline <= now
    )


def _apply_bot_turn(chosen_notation: str, uow: UnitOfWork, rows: Sequence[BotTurnRow]) -> None:
    [row] = rows
    aggregate = load_game(uow.session, row.game_id)
    if not aggregate or not (seat := aggregate.current_seat) or not _is_turn_pending(aggregate, row, uow.now):
        row.mark_finished("dropped", uow.now, "The game had moved on.")
        return

    def submit_turn(notation: str) -> None:
        if aggregate.get_human_player(seat):
            play_missed_turn(uow, aggregate, seat, notation)
        else:
            apply_turn(uow, aggregate, seat, [[notation]], "bot")

    try:
        submit_turn(chosen_notation)
        row.mark_finished("done", uow.now, "A bot played.")
    except MoveError:
        log.exception("bot failed", game=row.game_id)
        submit_turn(write_turn(aggregate.engine, aggregate.engine.sample(aggregate.get_view(seat))))
        row.mark_finished("done", uow.now, "The bot failed, so a plain legal move was played.")
    # For the move-to-mail metric, which excludes mail that is held for quiet hours.
    for mail in uow.queued_emails:
        if mail.due_at == uow.now:
            mail.caused_at = row.created_at


def _mark_dead_letter(uow: UnitOfWork, row: BotTurnRow, error: Exception) -> None:
    if isinstance(error, GameUnavailableError):
        mark_row_held(uow, row, error)
        return
    row.failures += MAX_ATTEMPTS
    row.mark_finished("parked", uow.now, describe_failure(error))
