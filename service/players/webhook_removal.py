"""Deleting a player's webhooks."""

from sqlalchemy import delete, true
from sqlmodel import col, select

from service.store.models.jobs import WebhookRow
from service.store.models.players import Player
from service.store.models.webhooks import Webhook
from service.unit_of_work import UnitOfWork


def delete_webhooks(uow: UnitOfWork, player: Player, webhook_id: int | None = None) -> None:
    """Delete the webhook `webhook_id` of `player`, or by default all of them, with their deliveries."""
    for model, id_column in (WebhookRow, col(WebhookRow.webhook_id)), (Webhook, col(Webhook.id)):
        is_selected = true() if webhook_id is None else id_column == webhook_id
        uow.session.exec(delete(model).where(col(model.player_id) == player.id, is_selected))
    remaining_id = uow.session.exec(select(Webhook.id).where(Webhook.player_id == player.id)).first()
    player.has_webhooks = True if remaining_id else None
