"""Listing a player's webhooks, and enqueueing deliveries to them."""

import secrets
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from sqlmodel import Session, col, select

from service.accounts.local_time import defer_past_quiet_hours
from service.store.models.players import Player
from service.store.models.queues import Queue, WebhookEventType
from service.unit_of_work import UnitOfWork
lazy from service.store.models.jobs import WebhookRow
lazy from service.store.models.webhooks import Webhook


def list_webhooks(session: Session, player: Player) -> Sequence[Webhook]:
    """Runs no query for a player who has none."""
    if not player.has_webhooks:
        return ()
    return session.exec(select(Webhook).where(Webhook.player_id == player.id).order_by(col(Webhook.id))).all()


def defer_for_player(webhook: Webhook, player: Player, earliest: datetime) -> datetime:
    """Quiet hours hold a chat notice, but not a signed one, whose reader is a program."""
    return earliest if webhook.format == "signed" else defer_past_quiet_hours(player, earliest)


def enqueue_delivery(
    uow: UnitOfWork, webhook: Webhook, event_type: WebhookEventType, due_at: datetime, **columns: Any
) -> None:
    uow.session.add(
        WebhookRow(
            webhook_id=webhook.id,
            player_id=webhook.player_id,
            event_type=event_type,
            message_id=f"msg_{secrets.token_hex(16)}",
            created_at=uow.now,
            due_at=due_at,
            **columns,
        )
    )
    uow.queues_to_notify.add(Queue.WEBHOOKS)
