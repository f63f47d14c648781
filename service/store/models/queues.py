"""The inbox, the outbox and what all queues share.

A row is pending while `due_at` is set, and a lease postpones `due_at`.
"""

from datetime import datetime
from enum import StrEnum
from typing import Any, Literal

from sqlalchemy import Index
from sqlmodel import Field

from service.store.columns import (
    make_big_id_field,
    make_enum_field,
    make_json_field,
    make_partial_index,
    make_timestamp_field,
    map_stored_name,
)
from service.store.models.base import Model

MailKind = Literal[
    "turn", "problem", "reminder", "board", "start", "result", "receipt", "answer", "notice",
    "confirm", "invitation", "signin", "digest", "announcement",
    "welcome", "member_message", "correspondence", "entry", "standings", "review",
]  # fmt: skip
# "held": it needs a game package that is unavailable.
RowState = Literal["waiting", "held", "done", "ignored", "sent", "dropped", "refused", "parked"]
WebhookFormat = Literal["signed", "discord", "slack", "ntfy"]
WebhookTopic = Literal["turns", "results", "rounds"]
WebhookEventType = Literal["game.turn", "game.finished", "tournament.round", "tournament.finished", "test"]
FailureCause = Literal[
    "unknown_mailbox",
    "mailbox_unavailable",  # full, disabled, greylisting, or receiving too much mail
    "sender_rejected",  # our login, quota, IP address or domain
    "suppressed",  # the provider discards mail to the address
    "message_rejected",  # its size or content
    "transient",  # any other 4xx reply, or expiry in a queue
    "unclassified",
]


class Queue(StrEnum):
    INBOX = "inbox"
    BOTS = "bots"
    # Hard and expert bots have their own queue, so that a fast bot never waits for a search.
    SEARCHES = "searches"
    OUTBOX = "outbox"
    WEBHOOKS = "webhooks"
    REVIEWS = "reviews"


class QueueRow(Model):
    id: int = make_big_id_field(default=None, primary_key=True)
    state: RowState = make_enum_field(default="waiting")
    # No foreign keys: an inbound mail's claims are stored before they are checked.
    player_id: int | None = None
    game_id: int | None = None
    created_at: datetime = make_timestamp_field()
    due_at: datetime | None = make_timestamp_field(default=None)
    lease: str | None = None
    failures: int = 0
    finished_at: datetime | None = make_timestamp_field(default=None)
    # For the operator: the parse result, why it was ignored, or the SMTP reply. Never a move or a hand.
    status_detail: str = Field(default="", sa_column_kwargs=map_stored_name("remark", "status_detail"))

    def mark_finished(self, state: RowState, now: datetime, status_detail: str) -> None:
        self.state, self.due_at, self.finished_at, self.status_detail = state, None, now, status_detail

    def reset_for_retry(self, now: datetime) -> None:
        self.state, self.due_at, self.finished_at, self.lease, self.failures = "waiting", now, None, None, 0


def make_queue_indexes(table_name: str, *claim_order: str) -> tuple[Any, ...]:
    return (
        make_partial_index(f"ix_{table_name}_waiting", "due_at IS NOT NULL", *claim_order),
        make_partial_index(f"ix_{table_name}_parked", "state = 'parked'", "id"),
        make_partial_index(f"ix_{table_name}_finished", "finished_at IS NOT NULL", "finished_at"),
        Index(f"ix_{table_name}_game", "game_id"),
        Index(f"ix_{table_name}_player", "player_id"),
    )


class InboxRow(QueueRow, table=True):
    __tablename__ = "inbound"
    __table_args__ = (
        *make_queue_indexes("inbound", "id"),
        make_partial_index("ix_inbound_fingerprint", "fingerprint IS NOT NULL", "fingerprint", unique=True),
        make_partial_index("ix_inbound_nonce", "nonce IS NOT NULL", "nonce", unique=True),
        {"sqlite_autoincrement": True},
    )

    kind: Literal["mail", "order", "reports"] = make_enum_field()
    # The ingress channel: raw, mailgun, imap, page and so on.
    source: str
    sender: str = ""
    # A duplicate has the same fingerprint, or the same provider's nonce, and is not stored.
    fingerprint: str | None = None
    nonce: str | None = None
    payload: dict[str, Any] = make_json_field()
    # "unplayed_move": it held or may have held a move, and none was played.
    outcome: Literal["unplayed_move"] | None = make_enum_field(default=None)
    # A serialized CommandResult, which the submitting web request polls for.
    report: dict[str, Any] | None = make_json_field(default=None)


class OutboxRow(QueueRow, table=True):
    """The recipient and data of an email, which is rendered at send time."""

    __tablename__ = "outbound"
    __table_args__ = (
        *make_queue_indexes("outbound", "bulk", "due_at"),
        make_partial_index("ix_outbound_reply_signature", "reply_signature IS NOT NULL", "reply_signature"),
        make_partial_index("ix_outbound_bounced", "bounce_cause IS NOT NULL", "finished_at"),
        {"sqlite_autoincrement": True},
    )

    kind: MailKind = make_enum_field()
    turn: int | None = None
    request_id: int | None = None
    # The recipient. Set before sending only for mail to an address that is not yet the player's.
    address: str | None = None
    # A serialized OutboxPayload.
    data: dict[str, Any] = make_json_field(default_factory=dict)
    # Reminders, digests and announcements are sent after all other due email.
    bulk: bool = False
    # For a turn's first email and its final reminder: any delay after this time extends the deadline.
    clock_paused_at: datetime | None = make_timestamp_field(
        default=None, sa_column_kwargs=map_stored_name("clock_from", "clock_paused_at")
    )
    deferrals: int = 0
    # Attempts in which the relay got the whole message and gave no reply.
    unconfirmed_count: int | None = None
    # Of the relay's latest rejection, and when it first gave that reply.
    reply_signature: str | None = None
    rejected_at: datetime | None = make_timestamp_field(default=None)
    # Set when a bounce arrives after the relay accepted the mail.
    bounce_cause: FailureCause | None = make_enum_field(default=None)
    inbound_id: int | None = make_big_id_field(default=None)
    # When the move that led to this mail arrived.
    caused_at: datetime | None = make_timestamp_field(default=None)
