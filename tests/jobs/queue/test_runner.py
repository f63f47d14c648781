import threading

import pytest
from structlog.testing import capture_logs

from service.jobs.queue.runner import Job, JobRunner
from service.store.models.queues import Queue
from tests.support.daemon import wait_until


class RecordingLease:
    def __init__(self, calls, is_held=True):
        self.calls, self.is_held = calls, is_held

    def renew_lease(self):
        self.calls.append("renew")
        return self.is_held

    def release_lease(self):
        self.calls.append("release")


@pytest.fixture
def runner():
    runner = JobRunner()
    yield runner
    runner.stop_jobs()


def test_a_queue_is_drained_in_the_callers_thread_until_a_batch_is_empty(runner):
    row_counts, threads = [0, 1, 12], set()

    def process_batch():
        threads.add(threading.current_thread())
        return row_counts.pop()

    runner.add_jobs({Queue.INBOX: Job(process_batch)})
    runner.drain_queue(Queue.INBOX)
    assert (row_counts, threads) == ([], {threading.current_thread()})


@pytest.mark.parametrize("concurrency", [1, 2])
def test_notifications_beyond_the_concurrency_are_coalesced_into_one_batch(runner, concurrency):
    calls, unblocked = [], threading.Event()

    def process_batch():
        calls.append("batch")
        assert unblocked.wait(20)
        return 0

    runner.add_jobs({Queue.SEARCHES: Job(process_batch, concurrency=concurrency)})
    for _ in range(concurrency):
        expected_count = len(calls) + 1
        runner.notify_queue(Queue.SEARCHES)
        wait_until(lambda count=expected_count: len(calls) == count, "the batch to start")
    for _ in range(5):
        runner.drain_queue(Queue.SEARCHES, RecordingLease(calls))
    unblocked.set()
    runner.wait_until_idle()
    assert calls == ["batch"] * concurrency + ["batch", "release", "batch"]


def test_a_failed_batch_is_logged_and_runs_again_on_the_next_notification(runner):
    runner.add_jobs({Queue.INBOX: Job(lambda: 1 // 0)})
    with capture_logs() as logs:
        runner.drain_queue(Queue.INBOX)
        runner.drain_queue(Queue.INBOX)
    assert [entry["event"] for entry in logs] == ["drain failed"] * 2


def test_stop_waits_for_the_current_batch_and_starts_no_other(runner):
    calls, started, unblocked = [], threading.Event(), threading.Event()

    def process_batch():
        started.set()
        assert unblocked.wait(20)
        calls.append("batch")
        return 1

    runner.add_jobs({Queue.INBOX: Job(process_batch, close=lambda: calls.append("close"))})
    runner.notify_queue(Queue.INBOX)
    assert started.wait(20)
    threading.Timer(0.3, unblocked.set).start()
    runner.stop_jobs()
    runner.drain_queue(Queue.INBOX)
    assert calls == ["batch", "close"]


def test_serialized_jobs_do_not_overlap_until_the_timeout(runner, monkeypatch):
    calls, started, unblocked = [], threading.Event(), threading.Event()

    def block_batch():
        started.set()
        assert unblocked.wait(20)
        calls.append("inbox")
        return 0

    outbox_job = Job(lambda: calls.append("outbox") or 0, is_serialized=True)
    runner.add_jobs({Queue.INBOX: Job(block_batch, is_serialized=True), Queue.OUTBOX: outbox_job})
    runner.notify_queue(Queue.INBOX)
    assert started.wait(20)
    runner.drain_queue(Queue.OUTBOX)
    assert calls == ["outbox"]
    monkeypatch.setattr("service.jobs.queue.runner.SERIALIZATION_TIMEOUT_SECONDS", 20)
    threading.Timer(0.2, unblocked.set).start()
    runner.drain_queue(Queue.OUTBOX)
    assert calls == ["outbox", "inbox", "outbox"]


@pytest.mark.parametrize(
    ("is_held", "expected_calls"),
    [
        (True, [5, 1, "renew", 0, "release", 2, "renew", 0, "release", 0]),
        (True, [0, "release", 5, 0, "release", 0]),
        (False, [5, 5, 1, "renew"]),
    ],
)
def test_draining_ends_with_an_empty_batch_after_the_release_or_with_a_takeover(
    runner, is_held, expected_calls
):
    calls, row_counts = [], (call for call in expected_calls if isinstance(call, int))

    def process_batch():
        calls.append(next(row_counts, None))
        return calls[-1] or 0

    runner.add_jobs({Queue.INBOX: Job(process_batch, max_batch_size=5)})
    runner.drain_queue(Queue.INBOX, RecordingLease(calls, is_held))
    assert calls == expected_calls
