"""The outbox consumer: claims rows, renders each mail, sends it and records the result."""

import threading
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait

import structlog
from sqlalchemy import func
from sqlmodel import Session, col, select

from engines.catalogue import GameUnavailableError
from service.context import AppContext
from service.games.core.aggregate import GameAggregate, cache_games
from service.jobs.consumers.deliveries import Delivery, commit_deliveries
from service.jobs.consumers.relay_backoff import RelayBackoff
from service.jobs.queue.leases import LeaseHolder, build_claim
from service.jobs.queue.runner import STOP_TIMEOUT_SECONDS
from service.mail.outbound.content.composer import EmailComposer, ObsoleteEmailError
from service.mail.outbound.mime import serialize_email
from service.mail.outbound.transports.base import RelayUnavailableError, SendError, Transport
from service.store.database import TRANSIENT_DATABASE_ERRORS
from service.store.id_filter import build_id_filter
from service.store.locks import NamedLock
from service.store.models.queues import OutboxRow, Queue

MAX_CONNECTIONS = 24
BATCH_TIMEOUT_SECONDS = 0.05

_IS_PLAYER_IDLE = ~build_id_filter(OutboxRow.player_id, "busy_player_ids")
_CLAIM = build_claim(OutboxRow, _IS_PLAYER_IDLE, [OutboxRow.bulk, OutboxRow.due_at, OutboxRow.id])
# An unavailable relay is probed with a mail that it has not yet rejected, if there is one.
_PROBE_CLAIM = build_claim(OutboxRow, _IS_PLAYER_IDLE, [col(OutboxRow.status_detail) != "", OutboxRow.due_at])

log = structlog.get_logger()


class OutboxSender:
    """Sends each player's mail in order from one pool thread.

    A send that outlasts `batch_timeout` seconds continues in its thread, and a later batch commits it.
    A slow mailbox therefore delays no other player's mail.
    """

    def __init__(
        self, context: AppContext, transport: Transport, batch_timeout: float | None = BATCH_TIMEOUT_SECONDS
    ) -> None:
        self._context, self._transport, self._batch_timeout = context, transport, batch_timeout
        self._leases, self._backoff = LeaseHolder(context, OutboxRow), RelayBackoff(context)
        self._executor = ThreadPoolExecutor(MAX_CONNECTIONS, "smtp")
        # The sends that are not yet committed, keyed by player id.
        self._sends: dict[int | None, Future[list[Delivery]]] = {}
        self._has_quota = bool(context.settings.send_rate or context.settings.smtp_connections)
        self._batch_lock = threading.Lock()

    def send_emails(self) -> int:
        """Send one batch, and return its row count."""
        with self._batch_lock:
            self._commit_finished_sends()
            if rows := self.claim_rows():
                self._send_rows(rows, {})
        return len(rows)

    def can_send_at_once(self, rows: Sequence[OutboxRow]) -> bool:
        """Return whether `rows` would wait for no batch, send, relay outage or send limit."""
        is_batch_too_large = len({row.player_id for row in rows}) > MAX_CONNECTIONS
        return self._is_idle and not (is_batch_too_large or self._batch_lock.locked())

    def lease_new_rows(self, rows: Sequence[OutboxRow]) -> None:
        """For `rows` that are not yet inserted. Call `send_leased_rows` as soon as they are committed."""
        self._leases.lease_new_rows(rows)

    def send_leased_rows(self, rows: Sequence[OutboxRow], aggregates: Mapping[int, GameAggregate]) -> None:
        """`aggregates` are the games as just committed. Never raises: what fails is left to `send_emails`."""
        try:
            if self._try_sending(rows, aggregates):
                return
        except Exception:
            log.exception("hand-off failed")
        self._context.notifier.notify_queue(Queue.OUTBOX)

    def claim_rows(self) -> list[OutboxRow]:
        """Lease the rows that may be sent now, in sending order."""
        claim, max_rows = _CLAIM, MAX_CONNECTIONS - len(self._sends)
        if retry_at := self._backoff.retry_at:
            claim, max_rows = _PROBE_CLAIM, 0 if self._sends or self._context.clock() < retry_at else 1
        if not max_rows:
            return []
        database, busy_player_ids = self._context.database, list(self._sends)
        if self._has_quota:
            # All processes share the quota, so they count it one at a time.
            with database.begin_locked(NamedLock.SEND_QUOTA) as session:
                max_rows = min(max_rows, self._get_remaining_quota(session))
                rows = self._leases.claim_rows(session, claim, max_rows, busy_player_ids=busy_player_ids)
        else:
            with database.connect_autocommit() as connection, Session(connection) as session:
                rows = self._leases.claim_rows(session, claim, max_rows, busy_player_ids=busy_player_ids)
        return sorted(rows, key=lambda row: (row.bulk, row.id))

    def close(self) -> None:
        """Wait up to STOP_TIMEOUT_SECONDS for the sends in progress, then abort the rest."""
        try:
            wait(list(self._sends.values()), STOP_TIMEOUT_SECONDS)
            self._commit_finished_sends()
        except TRANSIENT_DATABASE_ERRORS:
            log.exception("database unreachable")
        finally:
            self._executor.shutdown(wait=False)
            self._transport.close()
            self._leases.close()

    @property
    def _is_idle(self) -> bool:
        return not (self._sends or self._backoff.retry_at or self._has_quota)

    def _try_sending(self, rows: Sequence[OutboxRow], aggregates: Mapping[int, GameAggregate]) -> bool:
        """Return False if a send failed, or if `rows` were released because another thread is sending."""
        if self._batch_lock.acquire(blocking=False):
            try:
                if self._is_idle:
                    return not any(delivery.error for delivery in self._send_rows(rows, aggregates))
            finally:
                self._batch_lock.release()
        self._leases.release_rows(rows)
        return False

    def _send_rows(
        self, rows: Sequence[OutboxRow], aggregates: Mapping[int, GameAggregate]
    ) -> list[Delivery]:
        """Return the deliveries that ended within the batch timeout."""
        futures = []
        try:
            for deliveries in self._render_deliveries(rows, aggregates):
                futures.append(self._executor.submit(self._send_deliveries, deliveries))
                self._sends[deliveries[0].row.player_id] = futures[-1]
        finally:
            for future in wait(futures, self._batch_timeout).not_done:
                future.add_done_callback(lambda _: self._context.notifier.notify_queue(Queue.OUTBOX))
            # Also if rendering raised, or the mail that was sent would be repeated when its lease expires.
            committed = self._commit_finished_sends()
        return committed

    def _get_remaining_quota(self, session: Session) -> int:
        """The row count that both CAMELPOST_SEND_RATE and CAMELPOST_SMTP_CONNECTIONS still allow."""
        settings = self._context.settings
        now, count = self._context.clock(), select(func.count()).select_from(OutboxRow)
        leased = count.where(col(OutboxRow.due_at) > now, col(OutboxRow.lease).is_not(None))
        # First, so that a mail that another process marks as sent meanwhile is not missed by both counts.
        leased_count = session.exec(leased).one()
        limits = [settings.smtp_connections] if settings.smtp_connections else []
        if rate := settings.send_rate:
            sent = count.where(col(OutboxRow.finished_at) > now - rate.period, OutboxRow.state == "sent")
            limits.append(rate.max_emails - session.exec(sent).one())
        return max(0, min(limits) - leased_count)

    def _render_deliveries(
        self, rows: Sequence[OutboxRow], aggregates: Mapping[int, GameAggregate]
    ) -> Iterator[list[Delivery]]:
        """Yield one player's deliveries at a time, so that sending overlaps with rendering."""
        rows_by_player = defaultdict(list)
        for row in rows:
            rows_by_player[row.player_id].append(row)
        with self._leases.renew_leases(rows), self._context.database.open_read_session() as session:
            cache_games(session, aggregates)
            composer = EmailComposer(session, self._context, self._context.clock(), rows)
            # Mails of one game kind run the same code, which then stays in the CPU's caches.
            for group in sorted(rows_by_player.values(), key=lambda group: composer.get_game_kind(group[0])):
                yield [_render_delivery(composer, row) for row in group]

    def _send_deliveries(self, deliveries: list[Delivery]) -> list[Delivery]:
        relay_error, sender = None, self._context.settings.address
        with self._leases.renew_leases(delivery.row for delivery in deliveries):
            for delivery in [delivery for delivery in deliveries if delivery.error is None]:
                try:
                    if relay_error:
                        raise relay_error
                    response = self._transport.send_message(sender, delivery.recipient, delivery.message)
                    delivery.smtp_response = response
                except RelayUnavailableError as error:
                    # The player's later mails are not attempted, so they are never DeliveryUnconfirmed.
                    delivery.error, relay_error = error, RelayUnavailableError(str(error))
                except Exception as error:
                    delivery.error = error
                    if not isinstance(error, SendError):
                        log.exception("sending failed", outbound=delivery.row.id)
                delivery.attempted_at = self._context.clock()
        return deliveries

    def _commit_finished_sends(self) -> list[Delivery]:
        finished = {player_id: future for player_id, future in self._sends.items() if future.done()}
        deliveries = [delivery for future in finished.values() for delivery in future.result()]
        # If this raises, the results stay in `_sends` for the next batch, and the mail is not sent again.
        commit_deliveries(self._context, self._leases, deliveries)
        for player_id in finished:
            del self._sends[player_id]
        self._backoff.record_batch(deliveries)
        return deliveries


def _render_delivery(composer: EmailComposer, row: OutboxRow) -> Delivery:
    try:
        outgoing_email = composer.compose_email(row)
        return Delivery(row, outgoing_email.recipient, serialize_email(outgoing_email))
    except TRANSIENT_DATABASE_ERRORS:
        raise
    except Exception as error:
        if not isinstance(error, ObsoleteEmailError | GameUnavailableError):
            log.exception("rendering failed", outbound=row.id)
        return Delivery(row, error=error)
