"""Group commit: the rows that concurrent threads submit are written by one of them, in one statement."""

import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future

from service.store.database import TRANSIENT_DATABASE_ERRORS


class GroupCommitter[Row, Result]:
    def __init__(self) -> None:
        self._submissions: deque[tuple[Sequence[Row], Future[Sequence[Result]]]] = deque()
        self._lock = threading.Lock()

    def submit_rows(
        self, rows: Sequence[Row], write_rows: Callable[[Sequence[Row]], Sequence[Result]]
    ) -> Sequence[Result]:
        """Return the results for `rows` once they are committed.

        `write_rows` commits all its rows or none, and returns one result for each. It must be equivalent in
        all threads. If it fails for a group, each thread retries its own rows, so a bad row fails no other.
        """
        future = Future[Sequence[Result]]()
        self._submissions.append((rows, future))
        with self._lock:
            if not future.done():
                self._write_group(write_rows)
        return write_rows(rows) if future.cancelled() else future.result()

    def _write_group(self, write_rows: Callable[[Sequence[Row]], Sequence[Result]]) -> None:
        group = [self._submissions.popleft() for _ in range(len(self._submissions))]
        try:
            results = iter(write_rows([row for rows, _ in group for row in rows]))
            for rows, future in group:
                future.set_result([next(results) for _ in rows])
        except Exception as error:
            if len(group) == 1 or isinstance(error, TRANSIENT_DATABASE_ERRORS):
                for _, future in group:
                    future.set_exception(error)
        finally:
            for _, future in group:
                future.cancel()  # No effect on a future that is done.
