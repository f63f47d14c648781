"""Vacations, which pause a player's clocks: the commands `away` and `back`."""

from datetime import datetime, timedelta
from math import ceil

from engines.messages import Message, Text
from service.accounts.local_time import to_local_time
from service.errors import CommandError
from service.games.core import clocks
from service.games.core.aggregate import list_games_awaiting_player, list_player_games
from service.games.core.notifications import notify_opponents
from service.games.play.bot_substitution import restore_seat
from service.players.stale_notices import drop_stale_notices
from service.store.models.games import ActionSource
from service.store.models.players import Player
from service.unit_of_work import UnitOfWork

MAX_VACATION_DAYS_PER_YEAR = 30
_DAY = timedelta(days=1)


def get_remaining_vacation_days(player: Player, year: int) -> int:
    return MAX_VACATION_DAYS_PER_YEAR - (player.away_days_used if player.away_year == year else 0)


def get_available_vacation_days(player: Player, now: datetime) -> int:
    """The longest vacation that may start `now`, replacing the rest of a current one."""
    unused_days = get_remaining_vacation_days(player, to_local_time(player, now).year)
    return min(MAX_VACATION_DAYS_PER_YEAR, unused_days + clocks.get_remaining_vacation(player, now) // _DAY)


def start_vacation(uow: UnitOfWork, player: Player, days: int) -> Message:
    """During a vacation, `days` replaces the remaining duration."""
    year, remaining = to_local_time(player, uow.now).year, clocks.get_remaining_vacation(player, uow.now)
    available = get_available_vacation_days(player, uow.now)
    if days < 1:
        raise CommandError(Message("vacation.days_required", "Say for how many days, as in 'away 10'."))
    if days > available:
        raise CommandError(
            Message(
                "vacation.too_long",
                "You have {available} of this year's {maximum} days away left, so {days} is too many.",
                available=available,
                maximum=MAX_VACATION_DAYS_PER_YEAR,
                days=days,
            )
        )
    player.away_year, player.away_days_used = year, MAX_VACATION_DAYS_PER_YEAR - available + days
    player.away_until = uow.now + days * _DAY
    _adjust_deadlines(uow, player, days * _DAY - remaining)
    aggregates = list_player_games(uow.session, player, ["running", "paused"])
    note = Message(
        "vacation.opponent_away",
        (
            "{name} is away for {count} day, and their clock has stopped.",
            "{name} is away for {count} days, and their clock has stopped.",
        ),
        name=player.name_text,
        count=days,
    )
    notify_opponents(uow, aggregates, player, note)
    return Message(
        "vacation.started",
        (
            "Your clocks are stopped until {time}. You have {count} more day this year. "
            "Reply 'back' to end it early.",
            "Your clocks are stopped until {time}. You have {count} more days this year. "
            "Reply 'back' to end it early.",
        ),
        web=(
            "Your clocks are stopped until {time}. You have {count} more day this year.",
            "Your clocks are stopped until {time}. You have {count} more days this year.",
        ),
        time=player.away_until,
        count=available - days,
    )


def end_vacation(uow: UnitOfWork, player: Player, via: ActionSource) -> list[Text]:
    messages: list[Text] = []
    aggregates = list_player_games(uow.session, player, ["running", "paused"])
    if remaining := clocks.get_remaining_vacation(player, uow.now):
        # A partly used day is not refunded.
        player.away_days_used = max(0, player.away_days_used - (ceil(remaining / _DAY) - 1))
        player.away_until = None
        _adjust_deadlines(uow, player, -remaining)
        drop_stale_notices(uow, aggregates, "vacation.opponent_away", player.name_text)
        notify_opponents(
            uow,
            aggregates,
            player,
            Message("vacation.opponent_back", "{name} is back.", name=player.name_text),
        )
        messages.append(Message("vacation.ended", "Welcome back. Your clocks are running again."))
    for aggregate in aggregates:
        if (seat := aggregate.find_seat(player.id)) and seat.substitution_reason == "absent":
            messages.append(restore_seat(uow, aggregate, seat, via))
    return messages


def _adjust_deadlines(uow: UnitOfWork, player: Player, duration: timedelta) -> None:
    for aggregate in list_games_awaiting_player(uow.session, player):
        clocks.extend_deadline(aggregate.game, duration)
