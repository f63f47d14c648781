"""Runs a process's jobs, in the caller's thread for a Celery task or in a pool for a local notification."""

import threading
from collections import Counter
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Protocol

import structlog

from service.store.database import TRANSIENT_DATABASE_ERRORS
from service.store.models.queues import Queue

STOP_TIMEOUT_SECONDS = 8
# More than the sum of all jobs' `concurrency`, so that no queue waits for another's thread.
THREAD_COUNT = 16
# After this long, a serialized job runs concurrently with the batch that it was waiting for.
SERIALIZATION_TIMEOUT_SECONDS = 0.1

log = structlog.get_logger()


def _do_nothing() -> None:
    pass


@dataclass(frozen=True)
class Job:
    """`process_batch` claims, processes and commits one batch, and returns its row count."""

    process_batch: Callable[[], int]
    close: Callable[[], None] = _do_nothing
    # The maximum number of simultaneous `process_batch` calls in one process.
    concurrency: int = 1
    # A batch of this many rows indicates a backlog, which other processes may help with.
    max_batch_size: int = 1
    # Such jobs run one batch at a time between them: contention for the GIL nearly doubles their CPU time.
    is_serialized: bool = False


class DrainLease(Protocol):
    """Suppresses a queue's notifications, in every process, while this process is draining it."""

    def renew_lease(self) -> bool:
        """Return False if another process has taken over the queue."""

    def release_lease(self) -> None:
        """Called after an empty batch, and followed by one more, for the rows that were stored meanwhile."""


class JobRunner:
    """Also the in-process `QueueNotifier`. Notifications that arrive during a batch are coalesced."""

    def __init__(self) -> None:
        self._jobs: dict[Queue, Job] = {}
        self._executor = ThreadPoolExecutor(THREAD_COUNT, "job")
        self._condition = threading.Condition()
        self._serialization_lock = threading.Lock()
        self._thread_counts = Counter[Queue]()
        # The queues that were notified after their latest batch began.
        self._pending: dict[Queue, DrainLease | None] = {}

    def add_jobs(self, jobs: Mapping[Queue, Job]) -> None:
        self._jobs |= jobs

    def notify_queue(self, queue: Queue) -> None:
        """Drain `queue` in a pool thread."""
        with self._condition:
            self._pending.setdefault(queue, None)
            if self._acquire_thread_slot(queue):
                self._executor.submit(self._process_batches, queue)

    def drain_queue(self, queue: Queue, lease: DrainLease | None = None) -> None:
        """Drain `queue` in this thread, or leave it to the threads that are already draining it."""
        with self._condition:
            self._pending[queue] = lease
            if not self._acquire_thread_slot(queue):
                return
        self._process_batches(queue)

    def wait_until_idle(self, queue: Queue | None = None, timeout: float | None = None) -> None:
        """Wait until no thread is draining `queue`, or by default any queue."""
        counts = self._thread_counts
        with self._condition:
            self._condition.wait_for(lambda: not (counts[queue] if queue else counts.total()), timeout)

    def stop_jobs(self) -> None:
        """Stop the jobs in the order they were added, waiting up to STOP_TIMEOUT_SECONDS for each."""
        for queue in list(self._jobs):
            with self._condition:
                job = self._jobs.pop(queue)
            self.wait_until_idle(queue, STOP_TIMEOUT_SECONDS)
            job.close()
        self._executor.shutdown(wait=False)

    def _acquire_thread_slot(self, queue: Queue) -> bool:
        if queue not in self._jobs or self._thread_counts[queue] >= self._jobs[queue].concurrency:
            return False
        self._thread_counts[queue] += 1
        return True

    def _process_batch(self, job: Job) -> int:
        lock = self._serialization_lock
        is_locked = job.is_serialized and lock.acquire(timeout=SERIALIZATION_TIMEOUT_SECONDS)
        try:
            return job.process_batch()
        finally:
            if is_locked:
                lock.release()

    def _process_batches(self, queue: Queue) -> None:
        has_rows = is_released = False
        lease: DrainLease | None = None
        while True:
            with self._condition:
                if queue in self._pending:
                    has_rows, is_released, lease = True, False, self._pending.pop(queue) or lease
                job = self._jobs.get(queue)
                if job is None or not (has_rows or (lease and not is_released)):
                    self._thread_counts[queue] -= 1
                    self._condition.notify_all()
                    return
            try:
                is_released = not has_rows
                if lease and is_released:
                    lease.release_lease()
                row_count = self._process_batch(job)
                has_rows = row_count > 0
                # With no backlog, one process keeps up with the queue, and two would halve the batch size.
                if lease and 0 < row_count < job.max_batch_size and not lease.renew_lease():
                    has_rows, lease = False, None
            except Exception as error:
                # The rows are still due, so the next scheduler tick notifies the queue again.
                has_rows, lease, is_outage = False, None, isinstance(error, TRANSIENT_DATABASE_ERRORS)
                log.exception("database unreachable" if is_outage else "drain failed")
