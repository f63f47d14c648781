"""The job that consumes each queue.

A new queue needs a `Queue` member, a row type and a QUEUE_SOURCES entry in store/models/jobs.py, an entry
in `create_jobs`, and a task name in worker/notifier.py.
"""

from datetime import datetime

from service.context import AppContext
from service.jobs.consumers.bot_turns import BotTurnConsumer
from service.jobs.consumers.inbox import process_inbox_batch
from service.jobs.consumers.inbox_parsing import BATCH_SIZE
from service.jobs.consumers.outbox import MAX_CONNECTIONS, OutboxSender
from service.jobs.consumers.reviews import ReviewConsumer
from service.jobs.consumers.webhooks import WEBHOOK_CONCURRENCY, WebhookConsumer
from service.jobs.queue.runner import Job
from service.jobs.scheduler.outages import HEARTBEAT_INTERVAL, record_heartbeat
from service.store.models.queues import Queue
from service.webhooks.client import HostResolver, resolve_host


def create_jobs(
    context: AppContext, sender: OutboxSender, resolver: HostResolver = resolve_host
) -> dict[Queue, Job]:
    """In shutdown order: the outbox is last, so that it can send the mail of the others' final batches."""
    # Hard and expert bots have their own queue, so that a quick bot never waits for a search.
    bots, searches = BotTurnConsumer(context, Queue.BOTS), BotTurnConsumer(context, Queue.SEARCHES)
    webhooks, reviews = WebhookConsumer(context, resolver), ReviewConsumer(context)
    return {
        Queue.INBOX: _create_inbox_job(context, sender),
        Queue.BOTS: Job(bots.play_bot_turn, bots.close),
        Queue.SEARCHES: Job(searches.play_bot_turn, searches.close, concurrency=2),
        Queue.WEBHOOKS: Job(webhooks.deliver_webhooks, webhooks.close, concurrency=WEBHOOK_CONCURRENCY),
        Queue.REVIEWS: Job(reviews.analyze_game, reviews.close),
        Queue.OUTBOX: Job(
            sender.send_emails, sender.close, max_batch_size=MAX_CONNECTIONS, is_serialized=True
        ),
    }


def _create_inbox_job(context: AppContext, sender: OutboxSender) -> Job:
    last_heartbeat_at: datetime | None = None

    def process_inbox() -> int:
        """Also records the worker's heartbeat, which therefore shows that moves can be processed."""
        nonlocal last_heartbeat_at
        row_count, now = process_inbox_batch(context, sender), context.clock()
        if last_heartbeat_at is None or now - last_heartbeat_at >= HEARTBEAT_INTERVAL / 2:
            record_heartbeat(context, "worker")
            last_heartbeat_at = now
        return row_count

    return Job(process_inbox, max_batch_size=BATCH_SIZE, is_serialized=True)
