"""Parsing and validating a game specification such as "desert river 2d Bea <bea@example.org>, bot"."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Any
lazy from difflib import get_close_matches

from engines.bots import LEVELS
from engines.catalogue import get_games, split_game_name
from engines.errors import SetupError
from engines.messages import Message
from service.accounts.outside_bots import BOT_NAME_PATTERN, describe_unknown_bot
from service.accounts.players import parse_address
from service.commands import NewGame, SeatSpec
from service.errors import CommandError
from service.games.core.clocks import MAX_TURN_HOURS, MIN_TURN_HOURS
from service.sanitization import sanitize_line
from service.settings import Settings

MAX_TEXT_LENGTH = 2000
_FLAGS = {"strict": "strict", "public": "public", "lobby": "in_lobby", "learn": "teaching"}
_STOP_WORDS = frozenset({"with", "and", "vs", "vs.", "against", "&", "a"})
_PACE = re.compile(r"(\d{1,4})(h|d|w)(?:ours?|ays?|eeks?)?")
# Editors substitute the quotes of their locale. A single quote may also be an apostrophe, as in ‘O’Neil’.
_QUOTED_NAME = r"""["“”„«»][^"“”„«»]*+["“”«»]|['‘‚‹][^<>\n]{1,80}?['’‘›](?!\w)"""
_TOKEN = re.compile(
    rf"(?P<quoted>{_QUOTED_NAME})|"
    r"[<(](?P<bracketed>[^<>()]*@[^<>()]*)[>)]|(?P<gap>[,;\n])|(?P<word>[^\s,;<]+|<)"
)
# A dot inside a word is a mistyped address.
_NOT_A_MEMBER_NAME = re.compile(r"\w\.\w\w|[@<>:/?]")
_MAX_NAME_WORDS = 6
# Outlook follows each address in a text part with its link.
_MAILTO = re.compile(r"<mailto:[^<>\s]*>|mailto:", re.IGNORECASE)


def parse_new_game(settings: Settings, text: str, *, allow_members: bool = False) -> NewGame:
    """With `allow_members`, a name with no address is a member's, and otherwise an error."""
    try:
        game, rest = split_game_name(text)
    except SetupError as error:
        raise CommandError(error.message) from None
    option_words = {option.word for option in game.spec.options}
    rest = re.sub(r"(?i)\b(\d{1,4}) (?=(?:hours?|days?|weeks?)\b)", r"\1", rest)
    rest = re.sub(r"(?i)\bno[ -]clock\b", "noclock", rest)
    keywords = option_words | _FLAGS.keys() | {"noclock"}
    guests, words = _parse_guests_and_options(settings, rest, keywords, allow_members)
    fields: dict[str, Any] = {"options": [word for word in words if word in option_words]}
    for word in words:
        if word in _FLAGS:
            fields[_FLAGS[word]] = True
        elif word not in option_words:
            hours = None if word == "noclock" else _parse_pace_hours(word)
            if fields.setdefault("turn_hours", hours) != hours:
                raise CommandError(Message("new_game.several_paces", "Name one pace, such as 2d or 12h."))
    if fields.get("teaching") and not guests:
        guests = [SeatSpec(bot="easy")]
    return NewGame(game=game.spec.key, guests=guests, **fields)


def parse_guests(settings: Settings, text: str, *, allow_members: bool = False) -> list[SeatSpec]:
    """Parse addresses with optional names, separated by commas, semicolons, spaces or newlines."""
    guests, paces = _parse_guests_and_options(settings, text, set(), allow_members)
    if paces:
        raise CommandError(Message("new_game.not_address", "'{text}' is not a mail address.", text=paces[0]))
    return guests


def _parse_pace_hours(pace: str) -> int:
    match = _PACE.fullmatch(pace)
    assert match
    return int(match[1]) * {"h": 1, "d": 24, "w": 168}[match[2]]


def _parse_guests_and_options(
    settings: Settings, text: str, option_words: set[str], allow_members: bool
) -> tuple[list[SeatSpec], list[str]]:
    if len(text) > MAX_TEXT_LENGTH:
        raise CommandError(
            Message(
                "new_game.too_long",
                (
                    "That is too long: the players and options may take {count} character.",
                    "That is too long: the players and options may take {count} characters.",
                ),
                count=MAX_TEXT_LENGTH,
            )
        )
    guests: list[SeatSpec] = []
    options: list[str] = []
    name: list[str] = []
    tokens = _split_tokens(_MAILTO.sub("", text))

    def end_name() -> None:
        if name:
            if not (allow_members and _is_member_name(name, option_words)):
                raise _make_unknown_word_error(name[0], option_words)
            guests.append(SeatSpec(member_name=_join_name(name)))
            name.clear()

    for index, token in enumerate(tokens):
        word = (token["word"] or "").lower()
        is_option = word in option_words or _PACE.fullmatch(word)
        is_bot = word == "bot" or word.startswith("bot:")
        is_keyword = is_option or is_bot or word == "open" or word in _STOP_WORDS
        if token["bracketed"] or "@" in word:
            address = parse_address(settings, token["bracketed"] or word.rstrip("."))
            if name and not token["bracketed"]:
                raise _make_unknown_word_error(name[0], option_words)
            guests.append(SeatSpec(address=address, name=_join_name(name)))
            name.clear()
        elif token["gap"]:
            end_name()
        elif not is_keyword or (name and _is_in_display_name(tokens[index : index + _MAX_NAME_WORDS])):
            name.append(token["quoted"] or token["word"])
        else:
            end_name()
            if is_option:
                options.append(word)
            elif is_bot:
                guests.append(_parse_bot(word))
            elif word == "open":
                guests.append(SeatSpec())
    end_name()
    return guests, options


def _split_tokens(text: str) -> list[re.Match[str]]:
    """Quotes around an address are dropped, unless they enclose the display name of a bracketed one."""
    tokens: list[re.Match[str]] = []
    for token, next_token in pairwise([*_TOKEN.finditer(text), None]):
        assert token
        is_quoted_address = "@" in (token["quoted"] or "") and not (next_token and next_token["bracketed"])
        tokens += _TOKEN.finditer(token["quoted"][1:-1]) if is_quoted_address else [token]
    return tokens


def _join_name(words: Sequence[str]) -> str:
    return sanitize_line(" ".join(word[1:-1] if re.fullmatch(_QUOTED_NAME, word) else word for word in words))


def _is_in_display_name(tokens: Sequence[re.Match[str]]) -> bool:
    """Whether `tokens` lead up to a bracketed address, as "River" does in "Joan River <joan@example.org>"."""
    end = next((token for token in tokens if token["gap"] or "@" in token[0]), None)
    return bool(end and end["bracketed"])


def _is_member_name(words: Sequence[str], option_words: set[str]) -> bool:
    """A lower-case word that resembles an option is a typo. In quotes, any text is a name."""
    if re.fullmatch(_QUOTED_NAME, words[0]):
        return bool(_join_name(words))
    return not (
        len(words) > _MAX_NAME_WORDS
        or _NOT_A_MEMBER_NAME.search(" ".join(words))
        or words[0][0].isdigit()
        or get_close_matches(words[0], option_words, cutoff=0.8)
    )


def _parse_bot(word: str) -> SeatSpec:
    level = word.partition(":")[2] or "normal"
    if level in LEVELS:
        return SeatSpec(bot=level)
    if not BOT_NAME_PATTERN.fullmatch(level):
        raise CommandError(describe_unknown_bot(word))
    return SeatSpec(bot_name=level)


def _make_unknown_word_error(word: str, option_words: set[str]) -> CommandError:
    if not option_words:
        return CommandError(
            Message(
                "new_game.unknown_guest", "'{text}' is not a mail address, 'bot' or 'open'.", text=word[:40]
            )
        )
    return CommandError(
        Message(
            "new_game.unknown_word",
            "'{text}' is not a mail address, 'bot' or 'open', a pace such as 2d, "
            "or an option ({options:comma}).",
            text=word[:40],
            options=sorted(option_words),
        )
    )


def check_new_game(command: NewGame, seats: int) -> None:
    if command.game not in get_games():
        raise CommandError(
            Message("new_game.unknown_game", "There is no game called '{text}'.", text=command.game[:40])
        )
    if seats < 2:
        raise CommandError(
            Message(
                "new_game.no_opponents",
                "Name at least one opponent, as in 'new {game} friend@example.org' or 'bot'.",
                game=command.game,
            )
        )
    try:
        get_games()[command.game].spec.validate_setup(seats, command.options)
    except SetupError as error:
        raise CommandError(error.message) from None
    if command.turn_hours is not None and not MIN_TURN_HOURS <= command.turn_hours <= MAX_TURN_HOURS:
        raise CommandError(
            Message(
                "new_game.pace_out_of_range",
                "A turn may last from {min_hours} hours to {max_days} days, or have no clock.",
                min_hours=MIN_TURN_HOURS,
                max_days=MAX_TURN_HOURS // 24,
            )
        )
    if command.teaching and sum(not guest.bot for guest in command.guests) > len(command.guests) + 1 - seats:
        raise CommandError(
            Message(
                "new_game.teaching_with_humans",
                "A game for learning gives hints, so it can have no other person in it.",
            )
        )
    addresses = [guest.address for guest in command.guests if guest.address]
    if duplicate := next((address for address in addresses if addresses.count(address) > 1), None):
        raise CommandError(
            Message(
                "new_game.duplicate_guest",
                "{address} is named twice. Each person can have one seat.",
                address=duplicate,
            )
        )
