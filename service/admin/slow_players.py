"""Finding and reminding the players whom games are waiting for."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import NamedTuple

from sqlmodel import Session, col, or_, select

from engines.messages import Message
from engines.wording import format_count
from service.accounts import rate_limits
from service.accounts.local_time import defer_past_quiet_hours
from service.errors import CommandError
from service.games.core import clocks
from service.store.models.games import Game, Seat
from service.store.models.players import Player
from service.unit_of_work import UnitOfWork

# The wait after which a player counts as slow in a game with no clock.
UNTIMED_SLOW_THRESHOLD = timedelta(days=7)
REMINDERS_PER_PLAYER = rate_limits.RateLimit("admin-reminder-player", 1, rate_limits.DAY)


class DelayedGame(NamedTuple):
    game: Game
    seat: Seat
    # The deadline has passed, or the player's latest turn timed out.
    is_overdue: bool

    @property
    def is_awaited(self) -> bool:
        return self.game.to_move == self.seat.number and self.seat.substitution_reason is None


@dataclass
class SlowPlayer:
    player: Player
    games: list[DelayedGame] = field(default_factory=list)

    @property
    def is_overdue(self) -> bool:
        return any(each.is_overdue for each in self.games)


def list_slow_players(session: Session, now: datetime) -> list[SlowPlayer]:
    """Overdue players first, then by deadline. Players on vacation and games against bots are excluded."""
    other_seat = Seat.get_table().alias()
    has_opponent = (
        select(other_seat.c.number)
        .where(other_seat.c.game_id == Game.id, other_seat.c.player_id != Seat.player_id)
        .exists()
    )
    # The first automatic reminder is sent at half of a timed turn.
    is_slow = (col(Game.to_move) == Seat.number) & or_(
        col(Game.turn_hours).is_not(None) & (col(Game.reminders_sent) > 0),
        col(Game.turn_hours).is_not(None) & (col(Game.deadline) <= now),
        col(Game.turn_hours).is_(None) & (col(Game.prompted_at) <= now - UNTIMED_SLOW_THRESHOLD),
    )
    query = (
        select(Game, Seat, Player)
        .join(Seat, col(Seat.game_id) == Game.id)
        .join(Player, col(Player.id) == Seat.player_id)
        .where(
            Game.status == "running",
            or_(col(Seat.substitution_reason).is_(None), Seat.substitution_reason == "absent"),
            or_(is_slow, Seat.missed_turns > 0, Seat.substitution_reason == "absent"),
            has_opponent,
        )
        .order_by(col(Game.deadline).nulls_last(), col(Game.id))
    )
    slow_players: dict[int, SlowPlayer] = {}
    for game, seat, player in session.exec(query):
        if clocks.get_remaining_vacation(player, now):
            continue
        is_expired = game.to_move == seat.number and game.deadline is not None and game.deadline <= now
        is_overdue = is_expired or seat.missed_turns > 0 or seat.substitution_reason == "absent"
        slow_players.setdefault(player.id, SlowPlayer(player)).games.append(
            DelayedGame(game, seat, is_overdue)
        )
    return sorted(slow_players.values(), key=lambda each: not each.is_overdue)


def list_remindable_players(
    session: Session, slow_players: Sequence[SlowPlayer], now: datetime
) -> list[SlowPlayer]:
    """Return those who can get mail, have something to do, and have had no reminder within a day."""
    reminded_ids = rate_limits.list_exhausted_subjects(session, REMINDERS_PER_PLAYER, now)
    return [
        each
        for each in slow_players
        if each.player.status == "active"
        and not each.player.mail_stop
        and str(each.player.id) not in reminded_ids
        and any(game.is_awaited or game.seat.substitution_reason for game in each.games)
    ]


def send_reminders(uow: UnitOfWork) -> str:
    """Enqueue one mail per player, however many games wait for them. Return the audit detail."""
    recipients = list_remindable_players(uow.session, list_slow_players(uow.session, uow.now), uow.now)
    if not recipients:
        raise CommandError("Nobody needs a reminder now. Each player gets at most one a day.")
    for slow_player in recipients:
        rate_limits.consume_quota(uow, REMINDERS_PER_PLAYER, slow_player.player.id)
        _enqueue_reminder(uow, slow_player)
    return f"A reminder was sent to {format_count(len(recipients), 'player')}."


def _enqueue_reminder(uow: UnitOfWork, slow_player: SlowPlayer) -> None:
    player, games = slow_player.player, slow_player.games
    due_at = defer_past_quiet_hours(player, uow.now)
    notes = [Message("admin.reminder", "A reminder from the club: other players are waiting for you.")]
    if len(games) == 1 and games[0].is_awaited:
        uow.enqueue_email("reminder", player, games[0].game, notes, due_at=due_at)
        return
    if any(each.seat.substitution_reason for each in games):
        notes.append(
            Message(
                "admin.reminder_substituted", "A bot is playing for you. To take over again, reply 'back'."
            )
        )
    subject = Message("admin.reminder_subject", "Your games are waiting")
    uow.enqueue_email(
        "notice", player, None, notes, due_at=due_at, subject=subject, shows=[{"topic": "games"}]
    )
