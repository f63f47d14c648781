"""Enqueueing one mail for many players with one statement, which keeps the exclusive lock short."""

from collections.abc import Mapping, Sequence
from typing import Any

from service.accounts.local_time import defer_past_quiet_hours
from service.store.bulk import BulkWrite, write_rows
from service.store.models.players import Player
from service.store.models.queues import MailKind, OutboxRow, Queue
from service.unit_of_work import UnitOfWork


def enqueue_bulk_mail(
    uow: UnitOfWork,
    kind: MailKind,
    players: Sequence[Player],
    data: Mapping[str, Any],
    request_ids: Mapping[int, int] | None = None,
) -> None:
    """`players` is not empty and has no outside bot. `request_ids` are confirmation ids by player id."""
    shared_values = {"kind": kind, "bulk": True, "created_at": uow.now, "data": data}
    rows = [
        shared_values
        | {
            "player_id": player.id,
            "request_id": request_ids[player.id] if request_ids else None,
            "due_at": defer_past_quiet_hours(player, uow.now),
        }
        for player in players
    ]
    write_rows(uow.session.connection(), {BulkWrite(OutboxRow, tuple(rows[0])): rows})
    uow.queues_to_notify.add(Queue.OUTBOX)
