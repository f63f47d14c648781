from concurrent.futures import ThreadPoolExecutor

from service.store.database import WrongDatabaseError
from service.store.group_commit import GroupCommitter
from tests.support.concurrency import Breakpoint
from tests.support.daemon import wait_until


def submit_during_a_write(submissions, compute_result):
    """Return the futures of `submissions`, and the rows of each write after the one that blocked them."""
    committer, pause, writes, futures = GroupCommitter(), Breakpoint(), [], []

    def write_rows(rows):
        pause.suspend_thread()
        writes.append(rows)
        return [compute_result(row) for row in rows]

    with ThreadPoolExecutor() as executor, pause.run_in_thread(committer.submit_rows, [], write_rows):
        for rows in submissions:
            futures.append(executor.submit(committer.submit_rows, rows, write_rows))
            wait_until(lambda: len(committer._submissions) == len(futures), "the submission")
        assert not any(future.done() for future in futures)
    return futures, writes[1:]


def test_overlapping_submissions_share_one_write_and_get_their_own_results():
    futures, writes = submit_during_a_write([[1], [2, 3], [4]], str)
    assert [future.result() for future in futures] == [["1"], ["2", "3"], ["4"]]
    assert writes == [[1, 2, 3, 4]]


def test_a_bad_row_fails_only_its_own_submission():
    (first, bad, last), _ = submit_during_a_write([["1"], ["x"], ["3"]], int)
    assert (first.result(), type(bad.exception()), last.result()) == ([1], ValueError, [3])


def test_an_outage_fails_the_whole_group_without_retries():
    def raise_outage(_):
        raise WrongDatabaseError

    futures, writes = submit_during_a_write([[1], [2]], raise_outage)
    assert [type(future.exception()) for future in futures] == [WrongDatabaseError] * 2
    assert writes == [[1, 2]]
