"""Prometheus metrics. They are read from the database, so every process reports the same values."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from sqlalchemy import ColumnElement, func, literal_column
from sqlmodel import Session, col, select

from service.jobs.scheduler.outages import load_system_state
from service.store.models.games import Game, GameLogEntry
from service.store.models.jobs import QUEUE_SOURCES, BotTurnRow, WebhookRow
from service.store.models.players import Player
from service.store.models.queues import InboxRow, OutboxRow, QueueRow

RECENT_WINDOW = timedelta(minutes=15)
# Quantiles use only the latest emails, which bounds the cost of a scrape.
MAX_SAMPLE_SIZE = 1000
QUANTILES = (0.5, 0.95, 0.99)
# Spelled as in the indexes' conditions, since a database cannot match a bound value to that.
_DEAD_LETTER_STATE: Any = literal_column("'parked'")
_MOVE: Any = literal_column("'move'")


def _make_gauge(name: str, description: str, labels: Iterable[str], values: Mapping[Any, float]) -> Metric:
    gauge = GaugeMetricFamily(f"camelpost_{name}", description, labels=list(labels))
    for key, value in values.items():
        gauge.add_metric(key if isinstance(key, tuple) else [str(key)], value)
    return gauge


@dataclass
class MetricsCollector(Collector):
    """Every query is answered from an index, and only the count of games grows with history."""

    session: Session
    now: datetime

    def collect(self) -> Iterator[Metric]:
        yield from self._collect_game_metrics()
        yield from self._collect_queue_metrics()
        yield from self._collect_mail_metrics()
        system_state = load_system_state(self.session)
        heartbeats = {
            component: system_state[component].updated_at
            for component in ("web", "worker", "sweep", "imap", "ses")
            if component in system_state
        }
        ages = {component: self._compute_age_seconds(at) for component, at in heartbeats.items()}
        yield _make_gauge("heartbeat_age_seconds", "Time since a component's last heartbeat.", ["part"], ages)
        held = "relay" in system_state and bool(system_state["relay"].value)
        yield _make_gauge(
            "outbox_held", "1 while the relay is unreachable or rejects all mail.", [], {(): held}
        )

    def _compute_age_seconds(self, timestamp: datetime | None) -> float:
        return max((self.now - timestamp).total_seconds(), 0) if timestamp else 0

    def _collect_game_metrics(self) -> Iterator[Metric]:
        kinds = col(Game.status), col(Game.kind)
        games = self.session.exec(select(*kinds, func.count()).group_by(*kinds))
        counts = {(status, kind): count for status, kind, count in games}
        yield _make_gauge("games", "Games by state and kind.", ["status", "kind"], counts)
        recent = select(func.count()).where(
            GameLogEntry.created_at > self.now - RECENT_WINDOW, GameLogEntry.kind == _MOVE
        )
        moves = self.session.exec(recent).one()
        yield _make_gauge("recent_moves", "Turns played in the last 15 minutes.", [], {(): moves})

    def _collect_queue_metrics(self) -> Iterator[Metric]:
        depths, ages = {}, {}
        for queue, (model, condition) in QUEUE_SOURCES.items():
            # Mail that is held for quiet hours is not late. Mail that was deferred after an attempt is.
            late: ColumnElement[bool] = (
                (col(model.due_at) <= self.now)
                | col(model.lease).is_not(None)
                | (col(model.status_detail) != "")
            )
            since = func.min(func.coalesce(OutboxRow.clock_paused_at, OutboxRow.created_at))
            query: Any = select(func.count(), since if model is OutboxRow else func.min(model.created_at))
            if model is WebhookRow:
                # The backoff of a player's own endpoint is no backlog, and must not alert the operator.
                query, late = select(func.count(), func.min(col(model.due_at))), col(model.due_at) <= self.now
            query = query.where(col(model.due_at).is_not(None), late, condition)
            depths[queue], oldest = self.session.exec(query).one()
            ages[queue] = self._compute_age_seconds(oldest)
        yield _make_gauge("queue_depth", "Rows that are due and not yet done.", ["queue"], depths)
        yield _make_gauge("queue_oldest_seconds", "How long the oldest of them has waited.", ["queue"], ages)
        dead_letter_counts = {
            "inbox": self._count_dead_letters(InboxRow) + self._count_dead_letters(BotTurnRow),
            "outbox": self._count_dead_letters(OutboxRow),
        }
        yield _make_gauge("parked", "Rows that failed, and wait for an admin.", ["queue"], dead_letter_counts)

    def _count_dead_letters(self, model: type[QueueRow]) -> int:
        return self.session.exec(select(func.count()).where(col(model.state) == _DEAD_LETTER_STATE)).one()

    def _collect_mail_metrics(self) -> Iterator[Metric]:
        reason, finished = col(Player.mail_stop), col(OutboxRow.finished_at)
        stopped = dict(
            self.session.exec(select(reason, func.count()).where(reason.is_not(None)).group_by(reason)).all()
        )
        yield _make_gauge("unreachable_players", "Players whose mail is stopped.", ["reason"], stopped)
        sent = select(finished, OutboxRow.caused_at).where(
            finished > self.now - RECENT_WINDOW,
            OutboxRow.state == "sent",
            OutboxRow.kind == "turn",
            col(OutboxRow.caused_at).is_not(None),
        )
        latest = self.session.exec(sent.order_by(finished.desc()).limit(MAX_SAMPLE_SIZE))
        delays = sorted((end - start).total_seconds() for end, start in latest if end and start)
        quantiles = {quantile: delays[int(quantile * len(delays))] for quantile in QUANTILES if delays}
        description = "From a move's arrival to the next turn mail at the relay, in the last 15 minutes."
        yield _make_gauge("move_to_mail_seconds", description, ["quantile"], quantiles)
