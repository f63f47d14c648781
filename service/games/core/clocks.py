"""Turn deadlines and reminder times."""

from collections.abc import Iterable
from datetime import datetime, timedelta

from sqlalchemy import update
from sqlmodel import Session, col

from service.store.models.games import Game, GameLogEntry
from service.store.models.players import Player
from service.store.models.queues import OutboxRow
lazy from service.store.models.tournaments import Pairing

MIN_TURN_HOURS, MAX_TURN_HOURS = 12, 14 * 24
IDLE_TIMEOUT = timedelta(days=60)
# For games with no clock. The final reminder warns that the game will close.
IDLE_REMINDER_DAYS = (3, 7, 14, 28, 53)
MAX_FINAL_REMINDER_LEAD = timedelta(hours=12)
# The maximum extension of one turn for a full mailbox, a bounce or `stop`.
MAX_GRACE_PERIOD = timedelta(hours=24)
# A delivery delay up to this does not extend the deadline.
DELIVERY_DELAY_TOLERANCE = timedelta(minutes=1)


def get_turn_duration(game: Game) -> timedelta:
    return timedelta(hours=game.turn_hours) if game.turn_hours else IDLE_TIMEOUT


def get_reminder_lead_times(game: Game) -> tuple[timedelta, ...]:
    """Return each reminder's offset before the deadline, earliest reminder first."""
    if not game.turn_hours:
        return tuple(IDLE_TIMEOUT - timedelta(days=days) for days in IDLE_REMINDER_DAYS)
    return get_turn_duration(game) / 2, min(get_turn_duration(game) / 6, MAX_FINAL_REMINDER_LEAD)


def set_deadline(game: Game, deadline: datetime | None) -> None:
    leads = (*get_reminder_lead_times(game), timedelta())
    game.deadline, game.next_timer_at = deadline, deadline and deadline - leads[game.reminders_sent]


def reschedule_deadline(game: Game, deadline: datetime, now: datetime) -> None:
    """Set `deadline`. Reminders due by `now` count as sent, and later ones become pending again."""
    game.reminders_sent = sum(deadline - lead <= now for lead in get_reminder_lead_times(game))
    set_deadline(game, deadline)


def get_remaining_vacation(player: Player, now: datetime) -> timedelta:
    return max(player.away_until - now, timedelta()) if player.away_until else timedelta()


def compute_paused_duration(entries: Iterable[GameLogEntry]) -> timedelta:
    """Sum the intervals between the paired pause and resume rows in `entries`."""
    times = [entry.created_at for entry in entries if entry.kind in ("pause", "resume")]
    return sum((end - start for start, end in zip(times[::2], times[1::2], strict=True)), timedelta())


def extend_deadline(game: Game, duration: timedelta) -> None:
    if game.deadline:
        set_deadline(game, game.deadline + duration)


def grant_grace_period(game: Game, outage_duration: timedelta = MAX_GRACE_PERIOD) -> None:
    """Extend the deadline by `outage_duration` of the player's mailbox, at most once per turn."""
    if not game.grace_granted:
        game.grace_granted = True
        extend_deadline(game, min(outage_duration, MAX_GRACE_PERIOD))


def compute_time_credit(game: Game, mail: OutboxRow, now: datetime) -> timedelta:
    """Return the deadline extension if `mail`, which paused the clock, is sent at `now`.

    A delay in this service is credited in full. After a deferral by the recipient's server, only the grace
    period is.
    """
    delay = now - mail.clock_paused_at if mail.clock_paused_at else timedelta()
    if mail.deferrals:
        return timedelta() if game.grace_granted else min(delay, MAX_GRACE_PERIOD)
    return delay if delay > DELIVERY_DELAY_TOLERANCE else timedelta()


def extend_all_deadlines(
    session: Session, duration: timedelta, *, only_due_by: datetime | None = None
) -> int:
    """Extend the deadlines of running games by `duration`, and return the number of updated rows.

    The closing dates of tournament games move with them.
    """
    pairings = update(Pairing).where(col(Pairing.decision).is_(None), col(Pairing.closes_at).is_not(None))
    if only_due_by:
        pairings = pairings.where(col(Pairing.closes_at) <= only_due_by)
    session.exec(
        pairings.values(closes_at=col(Pairing.closes_at) + duration).execution_options(
            synchronize_session="fetch"
        )
    )
    new_values = {
        "deadline": col(Game.deadline) + duration,
        "next_timer_at": col(Game.next_timer_at) + duration,
    }
    statement = update(Game).where(col(Game.status) == "running", col(Game.next_timer_at).is_not(None))
    if only_due_by:
        statement = statement.where(col(Game.next_timer_at) <= only_due_by, col(Game.deadline) <= only_due_by)
    return session.exec(statement.values(new_values).execution_options(synchronize_session="fetch")).rowcount
