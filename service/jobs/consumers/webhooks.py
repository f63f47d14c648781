"""The webhook consumer. It shares no thread or lock with the mail, so a dead endpoint delays none."""

import threading
from collections.abc import Sequence
from functools import partial

import structlog

from engines.catalogue import GameUnavailableError
from service.context import AppContext
from service.games.core.holds import mark_row_held
from service.jobs.queue.batches import describe_failure, handle_batch
from service.jobs.queue.leases import LeaseHolder, build_claim
from service.store.database import TRANSIENT_DATABASE_ERRORS
from service.store.id_filter import build_id_filter
from service.store.models.jobs import WebhookRow
from service.store.models.players import Player
from service.store.models.queues import Queue
from service.store.models.webhooks import Webhook
from service.unit_of_work import UnitOfWork
from service.webhooks.attempts import record_attempt
from service.webhooks.client import DeliveryResult, HostResolver, post_request
from service.webhooks.formats import encode_notice
from service.webhooks.payloads import build_notice

WEBHOOK_CONCURRENCY = 6

# A row that the endpoint rejects must not block the others, so untried rows are first.
_CLAIM = build_claim(
    WebhookRow,
    ~build_id_filter(WebhookRow.player_id, "busy_player_ids"),
    [WebhookRow.failures, WebhookRow.id],
)

log = structlog.get_logger()


class WebhookConsumer:
    """Makes one request at a time for each player, so that no player's endpoints take every thread."""

    def __init__(self, context: AppContext, resolver: HostResolver) -> None:
        self._context, self._resolver = context, resolver
        self._leases, self._claim_lock = LeaseHolder(context, WebhookRow), threading.Lock()
        self._busy_player_ids: set[int | None] = set()

    def deliver_webhooks(self) -> int:
        """Deliver one due row, holding no lock during the request. Returns the row count, 0 or 1."""
        with self._claim_lock:
            with self._context.database.begin_concurrent() as session:
                rows = self._leases.claim_rows(
                    session, _CLAIM, 1, busy_player_ids=list(self._busy_player_ids)
                )
            self._busy_player_ids.update(row.player_id for row in rows)
        for row in rows:
            try:
                # Another thread may be free to take the next row.
                self._context.notifier.notify_queue(Queue.WEBHOOKS)
                with self._leases.renew_leases(rows):
                    handler = partial(_record_result, self._attempt_delivery(row))
                query = self._leases.select_leased_rows([row.id])
                handle_batch(self._context, query, handler, _drop_failed_row, claim=lambda _, leased: leased)
            finally:
                with self._claim_lock:
                    self._busy_player_ids.discard(row.player_id)
        return len(rows)

    def close(self) -> None:
        self._leases.close()

    def _attempt_delivery(self, row: WebhookRow) -> DeliveryResult | Exception | None:
        """Return None if `row` is obsolete."""
        context = self._context
        try:
            with context.database.open_read_session() as session:
                webhook, player = session.get(Webhook, row.webhook_id), session.get(Player, row.player_id)
                if not (webhook and player and player.status == "active"):
                    return None
                if webhook.disabled_at and row.event_type != "test":
                    return None
                notice = build_notice(context, session, player, row)
            if notice is None:
                return None
            request = encode_notice(webhook, notice, context.clock())
            return post_request(context.settings, webhook.url, request, self._resolver)
        except TRANSIENT_DATABASE_ERRORS:
            raise
        except Exception as error:
            if not isinstance(error, GameUnavailableError):
                log.exception("webhook failed", webhook=row.webhook_id)
            return error


def _record_result(
    result: DeliveryResult | Exception | None, uow: UnitOfWork, rows: Sequence[WebhookRow]
) -> None:
    [row] = rows
    if isinstance(result, Exception):
        _drop_failed_row(uow, row, result)
    elif result and (webhook := uow.session.get(Webhook, row.webhook_id, with_for_update=True)):
        record_attempt(uow, webhook, row, result)
        uow.commit_callbacks.append(
            partial(
                log.info, "webhook attempted", webhook=webhook.id, game=row.game_id, remark=row.status_detail
            )
        )
    else:
        row.mark_finished("dropped", uow.now, "It was obsolete.")


def _drop_failed_row(uow: UnitOfWork, row: WebhookRow, error: Exception) -> None:
    """Not dead-lettered: the player is also notified by mail, and a late notice is useless."""
    if isinstance(error, GameUnavailableError):
        mark_row_held(uow, row, error)
    else:
        row.mark_finished("dropped", uow.now, describe_failure(error))
