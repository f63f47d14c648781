"""The faults of a drill. Each disables one component for a while, then restores it as a supervisor would."""

import time
from contextlib import suppress
from datetime import timedelta

from sqlalchemy import update
from sqlmodel import col

from service.context import get_current_time
from service.store.models.games import Game
from tests.support.daemon import wait_until

ROUND_TIMEOUT_SECONDS = 180


def _wait_random_interval(drill):
    time.sleep(drill.rng.uniform(0.5, 2.5))


def _set_fault_name(name, injected_fault):
    injected_fault.__name__ = name
    return injected_fault


def make_kill_fault(name):
    def inject_fault(drill):
        drill.service.kill_process(name)
        _restart_processes(drill, [name])

    return _set_fault_name(f"kill -9 {name}", inject_fault)


def make_round_start_fault(*names):
    """Kills the processes that run a scheduler as soon as one has stored a tournament's next round."""

    def inject_fault(drill):
        tournaments = drill.tournaments
        round_count = tournaments.count_later_rounds()
        wait_until(lambda: tournaments.count_later_rounds() > round_count, "a round", ROUND_TIMEOUT_SECONDS)
        for name in names:
            drill.service.kill_process(name)
        tournaments.interrupted_round_count += tournaments.has_unstarted_games()
        _restart_processes(drill, names)

    return _set_fault_name("kill -9 at a round's start", inject_fault)


def _restart_processes(drill, names):
    if not {"web", "up"}.isdisjoint(names):
        _expire_all_deadlines(drill)
    _wait_random_interval(drill)
    for name in names:
        drill.service.start_process(name)


def _expire_all_deadlines(drill):
    """Called while no move can be received. A wrongful timeout would appear in the game log."""
    soon = get_current_time() + timedelta(seconds=0.2)
    with drill.database.begin_exclusive() as session:
        statement = update(Game).where(col(Game.next_timer_at).is_not(None))
        session.exec(statement.values(deadline=soon, next_timer_at=soon, reminders_sent=2))


def _make_fault(name, inject, recover):
    def inject_fault(drill):
        inject()
        _wait_random_interval(drill)
        recover()

    return _set_fault_name(name, inject_fault)


def make_smtp_faults(smtp):
    return [
        _make_fault("SMTP down", smtp.stop, smtp.start),
        _make_fault("SMTP slow", lambda: smtp.inject_delay(1.5), smtp.clear_faults),
        _make_fault(
            "SMTP deferring", lambda: smtp.inject_rejection("451 4.3.0 try later"), smtp.clear_faults
        ),
        _make_fault("SMTP hanging up after DATA", smtp.inject_disconnect, smtp.clear_faults),
    ]


def make_receiver_fault(receiver):
    def inject_fault(_drill):
        receiver.pending_rejection_count = 2
        wait_until(lambda: receiver.pending_rejection_count <= 0, "two webhooks", ROUND_TIMEOUT_SECONDS)

    return _set_fault_name("webhook receiver answering 503", inject_fault)


def make_redis_faults(redis):
    return [
        _make_fault("Redis stopped", redis.kill, redis.start),
        _make_fault("Redis frozen", redis.suspend_process, redis.resume_process),
        _set_fault_name("Redis emptied", lambda drill: redis.flush_all()),
    ]


def make_postgres_faults(postgres):
    return [
        _make_fault("PostgreSQL restarted", postgres.stop, postgres.start),
        _make_fault("PostgreSQL crashed", lambda: postgres.stop(crash=True), postgres.start),
    ]


def make_full_disk_fault(directory, on_recovery=lambda: None):
    """`directory` must be on a small file system of its own."""

    def inject_fault(drill):
        with (directory / "filler").open("wb", buffering=0) as filler, suppress(OSError):
            while True:
                filler.write(bytes(1 << 20))
        time.sleep(2)
        _wait_random_interval(drill)
        (directory / "filler").unlink()
        on_recovery()

    return _set_fault_name("full disk", inject_fault)
