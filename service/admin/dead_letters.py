"""Retrying or dropping a dead-lettered queue row."""

from service.errors import CommandError
from service.games.core import clocks
from service.jobs.consumers.deliveries import find_game_awaiting_email
from service.store.models.jobs import QUEUE_SOURCES, BotTurnRow
from service.store.models.queues import InboxRow, OutboxRow, Queue, QueueRow
from service.unit_of_work import UnitOfWork


def _check_dead_lettered(row: QueueRow) -> None:
    if row.state != "parked":
        raise CommandError(f"That mail is no longer parked: it is {row.state}.")


def _get_queue(row: QueueRow) -> Queue:
    if isinstance(row, BotTurnRow):
        return Queue(row.queue)
    return next(queue for queue, (model, _) in QUEUE_SOURCES.items() if isinstance(row, model))


def retry_row(uow: UnitOfWork, row: QueueRow) -> str:
    _check_dead_lettered(row)
    if isinstance(row, InboxRow) and not row.payload:
        raise CommandError("That mail was erased with its writer's account. Drop it.")
    row.reset_for_retry(uow.now)
    uow.queues_to_notify.add(_get_queue(row))
    return f"Mail {row.id} was put back in its queue."


def drop_row(uow: UnitOfWork, row: QueueRow) -> str:
    _check_dead_lettered(row)
    row.mark_finished("dropped", uow.now, f"{row.status_detail} The operator dropped it.")
    if isinstance(row, OutboxRow) and row.clock_paused_at and (game := find_game_awaiting_email(uow, row)):
        # The row has paused the turn clock since `clock_paused_at`, so that time is credited.
        clocks.extend_deadline(game, max(uow.now, row.clock_paused_at) - row.clock_paused_at)
    return f"Mail {row.id} was dropped."
