"""Publishes Celery tasks. A task may be lost, and publishing must never block the caller for long."""

import time
import uuid

import structlog
from celery import Celery
from kombu import Queue as BrokerQueue
from kombu.exceptions import KombuError
from redis import RedisError

from service.settings import REDIS_TLS_ADVICE, is_certificate_error
from service.store.models.queues import Queue
from worker.debouncer import BROKER_OPTIONS, NotificationDebouncer

TASK_NAMES = {
    Queue.INBOX: "camelpost.process_inbox",
    Queue.BOTS: "camelpost.play_bot_turn",
    Queue.SEARCHES: "camelpost.play_bot_turn",
    Queue.OUTBOX: "camelpost.send_emails",
    Queue.WEBHOOKS: "camelpost.deliver_webhooks",
    Queue.REVIEWS: "camelpost.analyze_game",
}
# After a Redis error, notifications are dropped for this long.
ERROR_BACKOFF_SECONDS = 2

log = structlog.get_logger()


class CeleryQueueNotifier:
    def __init__(self, redis_url: str) -> None:
        self.debouncer = NotificationDebouncer(redis_url)
        self._backoff_until = 0.0
        self.celery = Celery("camelpost", broker=redis_url, set_as_current=False)
        self.celery.conf.update(
            task_queues=[BrokerQueue(_get_broker_queue_name(queue)) for queue in Queue],
            task_default_queue=_get_broker_queue_name(Queue.INBOX),
            task_ignore_result=True,
            broker_connection_retry_on_startup=True,
            broker_connection_max_retries=None,
            broker_channel_error_retry=True,
            broker_transport_options=BROKER_OPTIONS,
        )

    def notify_queue(self, queue: Queue) -> None:
        if time.monotonic() < self._backoff_until:
            return
        try:
            if self.debouncer.try_acquire(queue):
                self._publish_task(queue)
        except (KombuError, RedisError, OSError) as error:
            self._backoff_until = time.monotonic() + ERROR_BACKOFF_SECONDS
            advice = REDIS_TLS_ADVICE if is_certificate_error(error) else None
            log.warning("broker unreachable", cause=type(error).__name__, advice=advice)

    def _publish_task(self, queue: Queue) -> None:
        """Publish a minimal message of Celery's protocol 2. `send_task` takes half as long again."""
        with self.celery.producer_pool.acquire(block=True) as producer:
            headers = {"task": TASK_NAMES[queue], "id": str(uuid.uuid4())}
            producer.publish(([queue.value], {}, {}), _get_broker_queue_name(queue), headers=headers)


def _get_broker_queue_name(queue: Queue) -> str:
    return f"camelpost.{queue}"
