"""Passes the mail of an inbox batch's moves to an idle sender, which saves a claim and reloading each game.

The rows are committed as leased outbox rows, so after a crash they are claimed like any other.
"""

from collections.abc import Mapping, Sequence
from functools import partial

from sqlalchemy import false, literal_column
from sqlmodel import col, select

from service.games.core.aggregate import GameAggregate
from service.jobs.consumers.outbox import OutboxSender
from service.jobs.queue.leases import NOW_PARAMETER
from service.store.models.queues import MailKind, OutboxRow, Queue
from service.unit_of_work import UnitOfWork

_MOVE_MAIL_KINDS: frozenset[MailKind] = frozenset({"turn", "receipt"})
# A row that a claim would return before the new ones. Ordered, so that it is an index scan.
_DUE_ROW_QUERY = (
    select(OutboxRow.id)
    .where(col(OutboxRow.bulk) == false(), col(OutboxRow.due_at) <= NOW_PARAMETER)
    .order_by(col(OutboxRow.due_at))
    .limit(literal_column("1"))
)


def hand_off_mail(
    uow: UnitOfWork,
    sender: OutboxSender,
    emails: Sequence[OutboxRow],
    aggregates: Mapping[int, GameAggregate],
) -> None:
    """Call it last in the transaction, with all `emails` that it enqueued. It hands off all or none."""
    if (
        emails
        and all(row.kind in _MOVE_MAIL_KINDS and row.due_at == uow.now for row in emails)
        and sender.can_send_at_once(emails)
        # Through the connection, because a query of the session would flush `emails`.
        and uow.session.connection().scalar(_DUE_ROW_QUERY, {"now": uow.now}) is None
    ):
        sender.lease_new_rows(emails)
        uow.queues_to_notify.discard(Queue.OUTBOX)
        uow.commit_callbacks.append(partial(sender.send_leased_rows, emails, aggregates))
