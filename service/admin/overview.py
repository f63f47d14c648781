"""Overview queries: game counts, queue depths, component health and current problems."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from sqlalchemy import case, func
from sqlmodel import Session, col, select

from engines.catalogue import get_games
from service.admin.listing import IS_BOUNCING, build_literal_equality
from service.jobs.scheduler.outages import HEARTBEAT_TIMEOUT, load_system_state
from service.jobs.scheduler.timers import FAILURE_RETRY_DELAY
from service.mail.redaction import redact_text
from service.settings import Settings
from service.store.models.games import Game
from service.store.models.jobs import BotTurnRow
from service.store.models.players import Player
from service.store.models.queues import InboxRow, OutboxRow

# Bot turns and expired deadlines are normally processed within seconds.
STALL_THRESHOLD = timedelta(minutes=15)
LATE_QUEUE_THRESHOLD = timedelta(minutes=1)
MAX_PREVIEW_ROWS = 5
# Longer than the longest delay between redeliveries, so a lasting block stays visible.
UNDELIVERED_SHOWN_FOR = timedelta(days=2)


class QueueDepth(NamedTuple):
    waiting: int
    oldest: datetime | None
    # Not yet due: mail for someone in their quiet hours.
    scheduled: int

    def is_late(self, now: datetime) -> bool:
        return self.oldest is not None and now - self.oldest > LATE_QUEUE_THRESHOLD


class ComponentHealth(NamedTuple):
    name: str
    # What stops while the component is unhealthy.
    consequence: str
    last_seen_at: datetime | None
    is_healthy: bool
    error: str = ""


class RowPreview(NamedTuple):
    """The first MAX_PREVIEW_ROWS rows of a query, and its total row count."""

    rows: Sequence[Any]
    total: int


def count_games(session: Session) -> dict[tuple[str, str], int]:
    """Return the number of games by (status, kind)."""
    counts = select(Game.status, Game.kind, func.count()).group_by(col(Game.status), col(Game.kind))
    return {(status, kind): count for status, kind, count in session.exec(counts)}


def measure_queue_depth(session: Session, model: type[InboxRow | OutboxRow], now: datetime) -> QueueDepth:
    # A lease or a retry advances `due_at`. Before that, it is the row's original due time.
    is_unattempted = (
        col(model.lease).is_(None) & (col(model.status_detail) == "") & (col(model.failures) == 0)
    )
    is_scheduled = is_unattempted & (col(model.due_at) > now)
    since = case((is_unattempted, col(model.due_at)), else_=col(model.created_at))
    query = select(
        func.count().filter(~is_scheduled),
        func.min(since).filter(~is_scheduled),
        func.count().filter(is_scheduled),
    )
    return QueueDepth(*session.exec(query.where(col(model.due_at).is_not(None))).one())


def list_component_health(session: Session, settings: Settings, now: datetime) -> list[ComponentHealth]:
    system_state, results = load_system_state(session), []
    component_labels = {
        "worker": ("Workers", "no move is played and no mail is sent."),
        "sweep": ("Scheduler", "no reminder is sent and no deadline passes."),
    }
    if settings.imap_url and "inactive" not in system_state:
        component_labels["imap"] = "IMAP mailbox", "replies are not being read."
    if settings.ses_bucket and "inactive" not in system_state:
        component_labels["ses"] = "SES bucket", "missed replies are not being read."
    for key, (name, consequence) in component_labels.items():
        last_seen_at, error = (
            (system_state[key].updated_at, redact_text(system_state[key].value))
            if key in system_state
            else (None, "")
        )
        results.append(
            ComponentHealth(
                name,
                consequence,
                last_seen_at,
                bool(last_seen_at and now - last_seen_at <= HEARTBEAT_TIMEOUT and not error),
                error,
            )
        )
    if (relay := system_state.get("relay")) and relay.value:
        consequence, error = "mail is waiting, and its clocks are stopped.", redact_text(relay.value)
        results.append(ComponentHealth("Mail relay", consequence, relay.updated_at, False, error))
    return results


def build_stalled_filter(now: datetime) -> Any:
    """Match running games with an unprocessed deadline or bot turn older than STALL_THRESHOLD."""
    since = func.coalesce(Game.deadline, Game.prompted_at)
    overdue = select(Game.id).where(
        build_literal_equality(Game.status, "running"),
        since < now - STALL_THRESHOLD,
        col(Game.kind).in_(list(get_games())),
    )
    # Each branch of the union has an index. The scheduler defers a game by FAILURE_RETRY_DELAY at most.
    with_timer = overdue.where(col(Game.next_timer_at) <= now + FAILURE_RETRY_DELAY)
    return col(Game.id).in_(with_timer.union_all(overdue.where(col(Game.next_timer_at).is_(None))))


def find_problems(session: Session, now: datetime) -> dict[str, RowPreview]:
    problem_filters: dict[str, tuple[Any, Any]] = {
        "in": (InboxRow, build_literal_equality(InboxRow.state, "parked")),
        "out": (OutboxRow, build_literal_equality(OutboxRow.state, "parked")),
        "bots": (BotTurnRow, build_literal_equality(BotTurnRow.state, "parked")),
        "bouncing": (Player, IS_BOUNCING),
        "undelivered": (
            OutboxRow,
            (col(OutboxRow.finished_at) > now - UNDELIVERED_SHOWN_FOR)
            & (col(OutboxRow.bounce_cause) != "unknown_mailbox"),
        ),
        "stalled": (Game, build_stalled_filter(now)),
    }
    return {
        name: _fetch_preview(session, model, condition)
        for name, (model, condition) in problem_filters.items()
    }


def _fetch_preview(session: Session, model: Any, condition: Any) -> RowPreview:
    # By -id, which has no index, so that the planner does not walk the whole table in that order.
    rows = session.exec(
        select(model, func.count().over()).where(condition).order_by(-model.id).limit(MAX_PREVIEW_ROWS)
    )
    results = rows.all()
    return RowPreview([row for row, _ in results], results[0][1] if results else 0)
