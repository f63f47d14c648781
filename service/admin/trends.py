"""Move counts and turn mail latency for each of the last TREND_DAYS days, in UTC."""

from datetime import date, datetime, timedelta
from math import ceil
from random import Random
from typing import NamedTuple
from weakref import WeakKeyDictionary

from sqlalchemy import func
from sqlmodel import Session, col, select

from service.admin.listing import build_literal_equality
from service.store.models.games import GameLogEntry
from service.store.models.queues import OutboxRow

TREND_DAYS = 14
# Latency percentiles are computed from a sample of at most this many outbox rows a day.
MAX_SAMPLE_SIZE = 200
_MIN_SAMPLE_SIZE = 10
_DAY = timedelta(days=1)
# Smaller counts are cheap to recompute, and stay correct when a demo or a restore adds past moves.
_MIN_MOVES_TO_CACHE = 5000
_MOVE_COUNT_CACHE: WeakKeyDictionary[object, dict[datetime, int]] = WeakKeyDictionary()
_DELAY_CACHE: WeakKeyDictionary[object, dict[datetime, DelayPercentiles | None]] = WeakKeyDictionary()


class DelayPercentiles(NamedTuple):
    median: timedelta
    p90: timedelta


def _list_day_starts(now: datetime) -> list[datetime]:
    today = now.replace(hour=0, minute=0, second=0, microsecond=0)
    return [today - days_ago * _DAY for days_ago in reversed(range(TREND_DAYS))]


def _is_completed(day: datetime, now: datetime) -> bool:
    """The margin is for a transaction that began before midnight."""
    return now - day > _DAY + timedelta(minutes=5)


def count_moves_by_day(session: Session, now: datetime) -> dict[date, int]:
    return {day.date(): _count_moves_on_day(session, day, now) for day in _list_day_starts(now)}


def _count_moves_on_day(session: Session, day: datetime, now: datetime) -> int:
    """The log is append-only, so the count of a completed day can be cached."""
    cache = _MOVE_COUNT_CACHE.setdefault(session.get_bind(), {})
    if day in cache:
        return cache[day]
    moves = (
        select(func.count())
        .select_from(GameLogEntry)
        .where(build_literal_equality(GameLogEntry.kind, "move"))
    )
    count = session.exec(
        moves.where(GameLogEntry.created_at >= day, GameLogEntry.created_at < day + _DAY)
    ).one()
    if count >= _MIN_MOVES_TO_CACHE and _is_completed(day, now):
        cache[day] = count
    return count


def compute_delays_by_day(session: Session, now: datetime) -> dict[date, DelayPercentiles | None]:
    """Measure from a move's arrival until the relay accepts the turn mail. Deferred mail is excluded."""
    return {day.date(): _compute_delays_on_day(session, day, now) for day in _list_day_starts(now)}


def _compute_delays_on_day(session: Session, day: datetime, now: datetime) -> DelayPercentiles | None:
    """From all turn mail sent on `day`, or from a random sample if there is much, which is then cached."""
    cache = _DELAY_CACHE.setdefault(session.get_bind(), {})
    if day in cache:
        return cache[day]
    finished_at = col(OutboxRow.finished_at)
    is_on_day = finished_at >= day, finished_at < day + _DAY
    query = select(OutboxRow.id, finished_at, col(OutboxRow.caused_at)).where(
        OutboxRow.kind == "turn", OutboxRow.state == "sent", col(OutboxRow.caused_at).is_not(None)
    )
    rows = session.exec(query.where(*is_on_day).order_by(finished_at).limit(MAX_SAMPLE_SIZE)).all()
    if is_sampled := len(rows) == MAX_SAMPLE_SIZE:
        last_row = session.exec(query.where(*is_on_day).order_by(finished_at.desc()).limit(1)).one()
        ids = range(rows[0][0], last_row[0] + 1)
        sampled_ids = Random(0).sample(ids, min(len(ids), MAX_SAMPLE_SIZE))
        sampled_rows = session.exec(query.where(col(OutboxRow.id).in_(sampled_ids))).all()
        # A restore skips millions of ids, so a sample of that day's range can miss every row.
        if len(sampled_rows) >= _MIN_SAMPLE_SIZE:
            rows = sampled_rows
    durations = sorted(
        sent_at - caused_at
        for _, sent_at, caused_at in rows
        if sent_at and caused_at and sent_at.date() == day.date()
    )
    percentiles = _compute_percentiles(durations) if durations else None
    if is_sampled and _is_completed(day, now):
        cache[day] = percentiles
    return percentiles


def _compute_percentiles(durations: list[timedelta]) -> DelayPercentiles:
    return DelayPercentiles(*(durations[ceil(len(durations) * quantile) - 1] for quantile in (0.5, 0.9)))
