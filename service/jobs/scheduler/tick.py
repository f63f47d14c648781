"""The scheduler loop: each tick processes due timers and notifies every queue that has due rows."""

import threading
from collections.abc import Mapping
from datetime import timedelta

import structlog
from sqlmodel import col, select

from service.context import AppContext
from service.jobs.scheduler.imap_polling import run_imap_polling
from service.jobs.scheduler.outages import (
    HEARTBEAT_INTERVAL,
    get_healthy_until,
    load_system_state,
    prepare_deadline_processing,
    record_heartbeat,
)
from service.jobs.scheduler.package_holds import release_holds, start_holds
from service.jobs.scheduler.pruning import prune_batch
from service.jobs.scheduler.ses_polling import BucketPoller
from service.jobs.scheduler.timers import run_timers
from service.mail.inbound.imap.poller import ImapMailbox
from service.mail.oauth.grants import GrantStore
from service.mail.providers.ses.bucket import find_bucket
from service.players.announcements import resume_queueing
from service.store.database import TRANSIENT_DATABASE_ERRORS
from service.store.models.jobs import QUEUE_SOURCES
from service.store.models.queues import Queue
from service.store.models.system import SystemState
from service.tournaments.rounds import advance_tournaments

TICK_INTERVAL_SECONDS = 2
PRUNE_INTERVAL = timedelta(hours=1)

log = structlog.get_logger()


def run_scheduler(context: AppContext, stop_event: threading.Event) -> None:
    if url := context.settings.imap_url:
        threading.Thread(
            target=run_imap_polling,
            args=(context, ImapMailbox(url, tokens=GrantStore(context)), stop_event),
            daemon=True,
        ).start()
    if bucket := find_bucket(context.settings):
        poller = BucketPoller(context, bucket)
        threading.Thread(target=poller.run_polling, args=(stop_event,), daemon=True).start()
    while True:
        try:
            run_scheduler_tick(context)
        except TRANSIENT_DATABASE_ERRORS:
            log.warning("database unreachable", exc_info=True)
        except Exception:
            log.exception("scheduler tick failed")
        if stop_event.wait(TICK_INTERVAL_SECONDS):
            return


def run_scheduler_tick(context: AppContext) -> None:
    now = context.clock()
    with context.database.open_read_session() as session:
        system_state = load_system_state(session)
        due_queues = {
            queue
            for queue, (model, condition) in QUEUE_SOURCES.items()
            if session.exec(select(model.id).where(col(model.due_at) <= now, condition).limit(1)).first()
        }
    # A worker records its heartbeat when notified, which also shows that the broker works.
    if _is_older_than(context, system_state, "worker", HEARTBEAT_INTERVAL):
        due_queues.add(Queue.INBOX)
    for queue in due_queues:
        context.notifier.notify_queue(queue)
    if _is_older_than(context, system_state, "sweep", HEARTBEAT_INTERVAL):
        record_heartbeat(context, "sweep")
        start_holds(context, system_state)
    if "inactive" in system_state:
        return
    release_holds(context, system_state)
    healthy_until = None
    if prepare_deadline_processing(context, system_state):
        healthy_until = get_healthy_until(context.settings, system_state)
        run_timers(context, TICK_INTERVAL_SECONDS, healthy_until)
    advance_tournaments(context, healthy_until)
    resume_queueing(context)
    if _is_older_than(context, system_state, "pruned", PRUNE_INTERVAL) and not prune_batch(context):
        record_heartbeat(context, "pruned")


def _is_older_than(
    context: AppContext, system_state: Mapping[str, SystemState], name: str, age: timedelta
) -> bool:
    return name not in system_state or context.clock() - system_state[name].updated_at >= age
