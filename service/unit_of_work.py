"""The transaction that handlers run in."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from sqlmodel import Session

from engines.messages import Text
from service.links import LinkBuilder
from service.settings import Settings
from service.store.models.queues import InboxRow, MailKind, OutboxRow, Queue
lazy from service.store.models.games import Game
lazy from service.store.models.players import PendingConfirmation, Player

# By event type, in call order.
type Subscribers = Mapping[type, Sequence[Callable[[UnitOfWork, Any], None]]]

_BULK_MAIL_KINDS: frozenset[MailKind] = frozenset({"reminder", "digest", "announcement", "welcome", "review"})


@dataclass
class UnitOfWork:
    """One transaction. The emails that it enqueues are sent only if it commits."""

    session: Session
    now: datetime
    settings: Settings
    links: LinkBuilder
    subscribers: Subscribers
    # The inbox row being processed, and the emails enqueued for it so far.
    inbound_row: InboxRow | None = None
    queued_emails: list[OutboxRow] = field(default_factory=list)
    queues_to_notify: set[Queue] = field(default_factory=set)
    commit_callbacks: list[Callable[[], None]] = field(default_factory=list)

    def publish_event(self, event: object) -> None:
        """Call the subscribers of `event` now. An exception in one of them fails the transaction."""
        for subscriber in self.subscribers.get(type(event), ()):
            subscriber(self, event)

    def enqueue_email(
        self,
        kind: MailKind,
        player: Player,
        game: Game | None = None,
        notes: Sequence[Text] = (),
        *,
        due_at: datetime | None = None,
        request: PendingConfirmation | None = None,
        **data: Any,
    ) -> OutboxRow:
        row = OutboxRow(
            kind=kind,
            player_id=player.id,
            game_id=game.id if game else None,
            turn=game.turn if game else None,
            request_id=request.id if request else None,
            data={"notes": list(notes), **data} if notes else data,
            bulk=kind in _BULK_MAIL_KINDS,
            created_at=self.now,
            due_at=due_at or self.now,
            inbound_id=self.inbound_row.id if self.inbound_row else None,
            # An email deferred for quiet hours is excluded from latency metrics.
            caused_at=self.inbound_row.created_at
            if self.inbound_row and (due_at or self.now) <= self.now
            else None,
        )
        # An outside bot gets no mail. Its row is never stored, so callers need no special case.
        if player.bot_name:
            return row
        self.session.add(row)
        self.queued_emails.append(row)
        self.queues_to_notify.add(Queue.OUTBOX)
        return row
