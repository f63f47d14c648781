"""The dependencies that every process is given."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from gettext import NullTranslations
from typing import Protocol

from sqlalchemy.exc import DBAPIError
lazy import structlog

from service.links import LinkBuilder
from service.settings import Settings
from service.store.database import Database, is_deadlock
from service.store.locks import NamedLock
from service.store.models.queues import Queue
from service.tokens import TokenSigner
from service.unit_of_work import Subscribers, UnitOfWork
lazy from service.store.row_locks import UnlockedWriteError, reject_unlocked_writes

MAX_DEADLOCK_RETRIES = 5


class QueueNotifier(Hashable, Protocol):
    def notify_queue(self, queue: Queue) -> None:
        """Signal that `queue` has due rows. Never raises: the scheduler tick repeats a lost signal."""


def get_current_time() -> datetime:
    return datetime.now(UTC)


@dataclass(frozen=True)
class AppContext:
    settings: Settings
    database: Database
    tokens: TokenSigner
    notifier: QueueNotifier
    subscribers: Subscribers
    clock: Callable[[], datetime] = get_current_time
    # For readers of the source language. `load_translations` has the other languages.
    translations: NullTranslations = field(default_factory=NullTranslations)

    @cached_property
    def links(self) -> LinkBuilder:
        return LinkBuilder(self.settings, self.tokens)

    def run_transaction[Result](
        self, operation: Callable[[UnitOfWork], Result], *, exclusive: bool = False
    ) -> Result:
        """Run `operation` in a transaction that is concurrent with those on other games, unless `exclusive`.

        `operation` calls `row_locks.lock_rows` on each game and player before it loads and modifies them.
        It is rolled back and run again after a deadlock, and exclusively if it modified an unlocked row,
        so its side effects outside the database belong in `uow.commit_callbacks`.
        """
        deadlock_count, shared = 0, not (exclusive or self.database.is_sqlite)
        while True:
            try:
                with self._begin_unit_of_work(NamedLock.GLOBAL, shared=shared) as uow:
                    if shared:
                        reject_unlocked_writes(uow.session)
                    return operation(uow)
            except UnlockedWriteError:
                shared = False
            except DBAPIError as error:
                deadlock_count += 1
                if not is_deadlock(error) or deadlock_count > MAX_DEADLOCK_RETRIES:
                    raise
                structlog.get_logger().warning("deadlock", attempt=deadlock_count)

    def begin_transaction(self, lock: NamedLock = NamedLock.GLOBAL) -> AbstractContextManager[UnitOfWork]:
        """Hold `lock` exclusively. The default waits for every command in progress, and blocks new ones."""
        return self._begin_unit_of_work(lock, shared=False)

    @contextmanager
    def _begin_unit_of_work(self, lock: NamedLock, *, shared: bool) -> Iterator[UnitOfWork]:
        with self.database.begin_locked(lock, shared=shared) as session:
            uow = UnitOfWork(session, self.clock(), self.settings, self.links, self.subscribers)
            yield uow
        for callback in uow.commit_callbacks:
            callback()
        for queue in uow.queues_to_notify:
            self.notifier.notify_queue(queue)
