"""Recording a delivery attempt: backoff, and disabling a webhook that keeps failing."""

from datetime import datetime, timedelta
from http import HTTPStatus

from sqlalchemy import ColumnElement, Update, update
from sqlmodel import col

from engines.messages import Message, join_texts
from service.accounts.local_time import defer_past_quiet_hours
from service.store.models.jobs import WebhookRow
from service.store.models.players import Player
from service.store.models.queues import Queue
from service.store.models.webhooks import Webhook
from service.unit_of_work import UnitOfWork
from service.webhooks.client import DeliveryResult
from service.webhooks.descriptions import describe_failure, describe_webhook
from service.webhooks.queueing import defer_for_player

# By the number of consecutive failures. The failure after the last delay disables the webhook.
RETRY_DELAYS = tuple(timedelta(minutes=minutes) for minutes in (0.5, 2, 10, 60, 180, 480, 720))


def record_attempt(uow: UnitOfWork, webhook: Webhook, row: WebhookRow, result: DeliveryResult) -> None:
    """The caller has locked `webhook` and `row`."""
    player = uow.session.get_one(Player, webhook.player_id)
    webhook.last_attempt_at = uow.now
    webhook.last_outcome, webhook.last_http_status = result.outcome, result.http_status
    status_detail = f"{result.outcome} {result.http_status or ''}".strip()
    if result.outcome == "delivered":
        row.mark_finished("sent", uow.now, status_detail)
        _end_backoff(uow, webhook, player)
        return
    row.failures += 1
    row.status_detail, row.lease = status_detail, None
    if row.event_type == "test" or webhook.disabled_at or row.failures > len(RETRY_DELAYS):
        row.mark_finished("refused", uow.now, status_detail)
    if row.event_type == "test":
        if row.mails_failure:
            summary = Message(
                "webhook.test_failed", "{notice} did not get its test.", notice=describe_webhook(webhook)
            )
            subject = Message("webhook.subject.test_failed", "A notice's test failed")
            _enqueue_failure_mail(uow, webhook, player, subject, summary, uow.now)
    elif webhook.disabled_at is None:
        _extend_backoff(uow, webhook, player, row, result)


def _end_backoff(uow: UnitOfWork, webhook: Webhook, player: Player) -> None:
    if webhook.retry_at and webhook.retry_at > uow.now:
        _reschedule_rows(
            uow, webhook, col(WebhookRow.due_at) > uow.now, defer_for_player(webhook, player, uow.now)
        )
        uow.queues_to_notify.add(Queue.WEBHOOKS)
    webhook.failure_count, webhook.retry_at, webhook.disabled_at = 0, None, None


def _extend_backoff(
    uow: UnitOfWork, webhook: Webhook, player: Player, row: WebhookRow, result: DeliveryResult
) -> None:
    """The backoff applies to every row of `webhook`, so a dead endpoint costs one attempt for each delay."""
    # Concurrent attempts of several workers count as one failure.
    if webhook.retry_at is None or webhook.retry_at <= uow.now:
        webhook.failure_count += 1
    if result.http_status == HTTPStatus.GONE or webhook.failure_count > len(RETRY_DELAYS):
        row.mark_finished("refused", uow.now, row.status_detail)
        _disable_webhook(uow, webhook, player)
        return
    requested_delay = min(timedelta(seconds=result.retry_after_seconds), RETRY_DELAYS[-1])
    webhook.retry_at = uow.now + max(RETRY_DELAYS[webhook.failure_count - 1], requested_delay)
    due_at = defer_for_player(webhook, player, webhook.retry_at)
    row.due_at = row.due_at and due_at
    _reschedule_rows(uow, webhook, col(WebhookRow.due_at) < due_at, due_at)


def _reschedule_rows(
    uow: UnitOfWork, webhook: Webhook, condition: ColumnElement[bool], due_at: datetime
) -> None:
    uow.session.exec(_build_waiting_update(webhook).where(condition).values(due_at=due_at))


def _build_waiting_update(webhook: Webhook) -> Update:
    """An UPDATE of the pending rows of `webhook`, except tests and rows that are being delivered."""
    return update(WebhookRow).where(
        col(WebhookRow.player_id) == webhook.player_id,
        col(WebhookRow.webhook_id) == webhook.id,
        col(WebhookRow.event_type) != "test",
        col(WebhookRow.due_at).is_not(None),
        col(WebhookRow.lease).is_(None),
    )


def _disable_webhook(uow: UnitOfWork, webhook: Webhook, player: Player) -> None:
    webhook.disabled_at, webhook.retry_at = uow.now, None
    uow.session.exec(_build_waiting_update(webhook).values(state="dropped", due_at=None, finished_at=uow.now))
    summary = Message(
        "webhook.disabled",
        "{notice} could not be delivered, so we turned it off.",
        notice=describe_webhook(webhook),
    )
    subject = Message("webhook.subject.disabled", "A notice was turned off")
    _enqueue_failure_mail(uow, webhook, player, subject, summary, defer_past_quiet_hours(player, uow.now))


def _enqueue_failure_mail(
    uow: UnitOfWork, webhook: Webhook, player: Player, subject: Message, summary: Message, due_at: datetime
) -> None:
    notes = [join_texts([summary, describe_failure(webhook)])]
    uow.enqueue_email(
        "notice", player, due_at=due_at, subject=subject, notes=notes, shows=[{"topic": "notices"}]
    )
