"""The queues of bot turns, notices and reviews, and the list of all queues. The pipe needs none of them."""

from typing import Any

from sqlalchemy import ColumnElement, Index, true
from sqlmodel import col

from service.store.columns import make_enum_field, make_json_field
from service.store.models.queues import (
    InboxRow,
    OutboxRow,
    Queue,
    QueueRow,
    WebhookEventType,
    make_queue_indexes,
)


class BotTurnRow(QueueRow, table=True):
    """A turn to be played by a bot, for its own seat or for a player whose deadline has passed."""

    __tablename__ = "bot_turn"
    __table_args__ = (*make_queue_indexes("bot_turn", "queue", "id"), {"sqlite_autoincrement": True})

    queue: Queue = make_enum_field()
    # The row is obsolete once this is no longer the game's `prompted_turn`.
    turn: int


class WebhookRow(QueueRow, table=True):
    """An event to be posted to one webhook. Its payload is built at send time."""

    __tablename__ = "webhook_delivery"
    __table_args__ = (*make_queue_indexes("webhook_delivery", "due_at"), {"sqlite_autoincrement": True})

    webhook_id: int
    event_type: WebhookEventType = make_enum_field()
    # The `webhook-id` header. It is random, because a restored database reuses row ids.
    message_id: str
    turn: int | None = None
    tournament_id: int | None = None
    round: int | None = None
    # For a test that was requested by mail, whose player sees no page.
    mails_failure: bool = False


class ReviewRow(QueueRow, table=True):
    """A player's request for a review of a game. Once done, it caches the result until it is pruned."""

    __tablename__ = "review"
    __table_args__ = (
        *make_queue_indexes("review", "id"),
        Index("ix_review_game_player", "game_id", "player_id", unique=True),
        {"sqlite_autoincrement": True},
    )

    # An engines.review_result.Review.
    result: dict[str, Any] | None = make_json_field(default=None)

    @property
    def is_pending(self) -> bool:
        return self.state in ("waiting", "held")


# Each queue's row type, and the condition that selects its rows.
QUEUE_SOURCES: dict[Queue, tuple[type[QueueRow], ColumnElement[bool]]] = {
    Queue.INBOX: (InboxRow, true()),
    Queue.BOTS: (BotTurnRow, col(BotTurnRow.queue) == Queue.BOTS),
    Queue.SEARCHES: (BotTurnRow, col(BotTurnRow.queue) == Queue.SEARCHES),
    Queue.OUTBOX: (OutboxRow, true()),
    Queue.WEBHOOKS: (WebhookRow, true()),
    Queue.REVIEWS: (ReviewRow, true()),
}
QUEUE_MODELS = tuple(dict.fromkeys(model for model, _ in QUEUE_SOURCES.values()))
