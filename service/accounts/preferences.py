"""Parsing and setting preferences from text, for both mail commands and forms."""

import functools
import re
from collections.abc import Callable
from datetime import datetime

from engines.catalogue import get_games
from engines.errors import SetupError
from engines.game import AnyGame
from engines.message_languages import get_language_name
from engines.messages import Message
from service.accounts.languages import parse_language
from service.accounts.local_time import find_next_time_of_day, format_time_of_day, parse_zone
from service.accounts.players import parse_name
from service.errors import CommandError
from service.store.models.players import Player

Setter = Callable[[Player, str, datetime], Message]

MAX_QUIET_MINUTES = 16 * 60
DEFAULT_DIGEST_MINUTE = 8 * 60
_TRUE_WORDS, _FALSE_WORDS = ("on", "yes"), ("off", "no", "none")
_TIME_OF_DAY_PATTERN = re.compile(r"(\d\d?)(?:[:.h]?([0-5]\d))?\s*(?:([ap])\.?m\.?)?")


def set_preference(player: Player, key: str, value: str, now: datetime) -> Message:
    """Return a note that states the new value."""
    setter = get_setters().get(key)
    if setter is None:
        raise CommandError(
            Message(
                "preference.unknown_key",
                "There is no setting '{key}'. You can set: {keys:comma}.",
                key=key[:30],
                keys=list(get_setters()),
            )
        )
    return setter(player, value.strip(), now)


def _parse_boolean(key: str, value: str) -> bool:
    if value.lower() not in _TRUE_WORDS + _FALSE_WORDS:
        raise CommandError(
            Message("preference.not_boolean", "Write 'set {key} on' or 'set {key} off'.", key=key)
        )
    return value.lower() in _TRUE_WORDS


def _parse_minute_of_day(text: str) -> int:
    match = _TIME_OF_DAY_PATTERN.fullmatch(text.strip().lower())
    if not match or int(match[1]) > (12 if match[3] else 24):
        raise CommandError(
            Message(
                "preference.not_time_of_day",
                "'{text}' is not a time of day. Write it as in 22:00 or 7am.",
                text=text.strip()[:20],
            )
        )
    hour = int(match[1]) % 12 + 12 * (match[3] == "p") if match[3] else int(match[1]) % 24
    return hour * 60 + int(match[2] or 0)


def _set_name(player: Player, value: str, now: datetime) -> Message:
    player.set_name(parse_name(value))
    return Message("preference.name_set", "Other players now see you as {name}.", name=player.name)


def _set_timezone(player: Player, value: str, now: datetime) -> Message:
    player.zone = parse_zone(value)
    schedule_digest(player, now)
    return Message("preference.time_zone_set", "Your time zone is now {zone}.", zone=player.zone)


def _set_language(player: Player, value: str, now: datetime) -> Message:
    player.language = parse_language(value)
    return Message(
        "preference.language_set",
        "Your language is now {language}.",
        language=get_language_name(player.language),
    )


def _set_mail_format(player: Player, value: str, now: datetime) -> Message:
    formats = {"rich": True, "html": True, "text": False, "plain": False, "plain text": False}
    if value.lower() not in formats:
        raise CommandError(Message("preference.not_mail_format", "Write 'set mail text' or 'set mail rich'."))
    player.rich_mail = formats[value.lower()]
    return (
        Message("preference.rich_mail", "Your mail now has pictures and buttons.")
        if player.rich_mail
        else Message("preference.text_mail", "Your mail is now plain text.")
    )


def _set_receipts(player: Player, value: str, now: datetime) -> Message:
    word = value.lower()
    if word in ("auto", "automatic"):
        player.receipts, player.auto_receipts_left = True, player.auto_receipts_left or 0
        return Message(
            "preference.receipts_auto",
            "You now get a receipt only when we interpreted your words or have something to say.",
        )
    if word not in _TRUE_WORDS + _FALSE_WORDS:
        raise CommandError(
            Message(
                "preference.not_receipt_mode",
                "Write 'set receipts auto', 'set receipts on' or 'set receipts off'.",
            )
        )
    player.receipts, player.auto_receipts_left = word in _TRUE_WORDS, None
    return (
        Message("preference.receipts_on", "Receipts for your moves are now on.")
        if player.receipts
        else Message("preference.receipts_off", "Receipts for your moves are now off.")
    )


def get_receipt_mode(player: Player) -> str:
    """The value in the syntax of `set receipts`."""
    return "auto" if player.auto_receipts_left is not None else "on" if player.receipts else "off"


def _set_quiet_hours(player: Player, value: str, now: datetime) -> Message:
    if value.lower() in _FALSE_WORDS:
        player.quiet_from = player.quiet_to = None
        return Message("preference.quiet_hours_off", "You now have no quiet hours.")
    bounds = re.split(
        r"-|–|—|\bto\b|\buntil\b", value.lower().removeprefix("hours").strip().removeprefix("from")
    )
    if len(bounds) != 2:
        raise CommandError(
            Message(
                "preference.not_quiet_hours",
                "Write quiet hours as in 'set quiet 22:00-07:00', or 'set quiet off'.",
            )
        )
    start, end = map(_parse_minute_of_day, bounds)
    if not 0 < (end - start) % (24 * 60) <= MAX_QUIET_MINUTES:
        raise CommandError(
            Message(
                "preference.quiet_hours_too_long",
                "Quiet hours may last up to {maximum} hours, so {start} to {end} will not do.",
                maximum=MAX_QUIET_MINUTES // 60,
                start=format_time_of_day(start),
                end=format_time_of_day(end),
            )
        )
    player.quiet_from, player.quiet_to = start, end
    return Message(
        "preference.quiet_hours_set",
        "We now hold your mail from {start} to {end}. That costs you no time.",
        start=format_time_of_day(start),
        end=format_time_of_day(end),
    )


def _set_digest(player: Player, value: str, now: datetime) -> Message:
    word = value.lower().removeprefix("at ")
    minute = (
        None
        if word in _FALSE_WORDS
        else DEFAULT_DIGEST_MINUTE
        if word in _TRUE_WORDS
        else _parse_minute_of_day(word)
    )
    player.digest_minute = minute
    schedule_digest(player, now)
    if minute is None:
        return Message("preference.digest_off", "You now get a mail for each turn.")
    return Message(
        "preference.digest_set",
        "You now get one digest a day, at {time_of_day}. Last calls still come singly.",
        time_of_day=format_time_of_day(minute),
    )


def schedule_digest(player: Player, now: datetime) -> None:
    minute = player.digest_minute
    player.digest_at = None if minute is None else find_next_time_of_day(player, minute, now)


def _set_leaderboard(player: Player, value: str, now: datetime) -> Message:
    player.on_leaderboard = _parse_boolean("leaderboard", value)
    return (
        Message("preference.leaderboard_on", "You are now on the leaderboard.")
        if player.on_leaderboard
        else Message("preference.leaderboard_off", "You are now off the leaderboard.")
    )


def _set_invitations(player: Player, value: str, now: datetime) -> Message:
    player.takes_invitations = _parse_boolean("invitations", value)
    return (
        Message("preference.invitations_on", "Others may now invite you.")
        if player.takes_invitations
        else Message("preference.invitations_off", "You will get no more invitations.")
    )


def _set_loadout(game: AnyGame, word: str, player: Player, value: str, now: datetime) -> Message:
    try:
        loadout = "" if value.lower() in ("default", "all", "full") else game.read_loadout(value)
    except SetupError as error:
        raise CommandError(error.message) from None
    player.loadouts = player.loadouts | {game.spec.key: loadout}
    if not loadout:
        return Message(
            "preference.full_loadout_saved",
            "Your full {loadout} is saved for games of {game} that start from now on.",
            loadout=game.spec.get_label(word),
            game=game.spec.title,
        )
    return Message(
        "preference.loadout_saved",
        "Your {loadout} of {size} is saved for games of {game} that start from now on.",
        loadout=game.spec.get_label(word),
        size=len(loadout.split()),
        game=game.spec.title,
    )


@functools.cache
def get_setters() -> dict[str, Setter]:
    loadouts = {
        loadout.word: functools.partial(_set_loadout, game, loadout.word)
        for game in get_games().values()
        if (loadout := game.spec.loadout)
    }
    return {
        "name": _set_name,
        "timezone": _set_timezone,
        "language": _set_language,
        "mail": _set_mail_format,
        "receipts": _set_receipts,
        "quiet": _set_quiet_hours,
        "digest": _set_digest,
        "leaderboard": _set_leaderboard,
        "invitations": _set_invitations,
        **loadouts,
    }
