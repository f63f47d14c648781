"""Rewriting a command from the writer's language into its canonical form, with commands.toml."""

import functools
import re

from engines.catalogue import get_games
from service.accounts.preferences import get_setters
from service.mail.inbound.text.lexicon import (
    PhraseTable,
    build_alternation,
    has_past_form,
    list_patterns,
    load_documents,
    split_tokens,
)

_MAX_ARGUMENTS_LENGTH = 2000
# The sections that a command's arguments are translated with. Names, moves and free text have none.
_SECTIONS_BY_COMMAND: dict[str, tuple[str, ...]] = {
    "new": ("games", "setup", "durations"),
    "invite": ("setup",),
    "away": ("durations",),
    "leaderboard": ("games", "pages"),
    **dict.fromkeys(("learn", "rules"), ("games",)),
    **dict.fromkeys(("players", "rating", "history"), ("pages",)),
    **dict.fromkeys(("board", "join", "review", "retry", "revoke"), ("labels",)),
}
_VERBATIM_SETTINGS = frozenset({"name", "timezone", "language"})
# Quoted names, addresses and URLs.
_VERBATIM_TEXT = re.compile(r"""(?<!\S)(?:"[^"]*+"|'[^']*+'|[^\s@/]*+[@/]\S*+)""")
_BEFORE_BRACKETED_ADDRESS = re.compile(r"[^,;\n@<(]{0,80}+[<(]")


@functools.cache
def _load_sections(language: str, *sections: str) -> PhraseTable:
    """English is loaded last, so that its words mean the same in every language."""
    documents = reversed(load_documents(language, "commands"))
    return PhraseTable(item for each in documents for name in sections for item in each.get(name, {}).items())


@functools.cache
def _load_list(language: str, section: str, key: str) -> PhraseTable:
    documents = load_documents(language, "commands")
    return PhraseTable((key, each.get(section, {}).get(key, ())) for each in documents)


@functools.cache
def _load_settings(language: str) -> PhraseTable:
    documents = reversed(load_documents(language, "commands"))
    translated = [item for each in documents for item in each.get("settings", {}).items()]
    return PhraseTable([*translated, *((key, [key]) for key in get_setters())])


def translate_command(language: str, line: str) -> str:
    """Return `line` unchanged unless it starts with a command's words. The initial's case is preserved."""
    if not (match := _load_sections(language, "commands").split_prefix(line)):
        return line
    command, rest = match
    typed = line.removesuffix(rest)
    if has_past_form(language, typed):
        return line
    if command.startswith("set "):
        command, rest = "set", command.removeprefix("set") + rest
    if command == "set":
        rest = _translate_setting(language, rest)
    elif sections := _SECTIONS_BY_COMMAND.get(command):
        rest = translate_words(language, rest, *sections)
    if typed.lower() == command:
        return typed + rest
    return (command if typed[0].islower() else command.capitalize()) + rest


def _translate_setting(language: str, text: str) -> str:
    """Rewrite " my time zone to Oslo" as " timezone: Oslo". Return `text` if it names no setting."""
    match = _load_settings(language).split_prefix(strip_filler(language, "set", text.lstrip(": ")))
    if not match or text[:1] not in ": " or match[1][:1] not in " :=\n":
        return text
    key, value = match[0], match[1].strip()
    value = value[1:].lstrip() if value[:1] in ":=" else strip_filler(language, "value", value)
    if any(game.spec.loadout and game.spec.loadout.word == key for game in get_games().values()):
        whole_value = _load_sections(language, "values").split_prefix(value)
        value = whole_value[0] if whole_value == ("default", "") else value
    elif key not in _VERBATIM_SETTINGS:
        value = translate_words(language, value, "values").strip()
    return f" {key}: {value}"


def translate_words(language: str, text: str, *sections: str) -> str:
    """Replace each phrase of `sections` in `text` with its canonical form, except in names and addresses."""
    table, head = _load_sections(language, *sections), text[:_MAX_ARGUMENTS_LENGTH]
    tokens = split_tokens(_VERBATIM_TEXT.sub(lambda match: "0" * len(match[0]), head))
    parts, offset, index, is_after_name = [], 0, 0, False
    while index < len(tokens):
        start, matches = tokens[index].start, table.list_matches(tokens, index)
        next_index, canonical = matches[-1] if matches else (index + 1, "")
        end = tokens[next_index - 1].end
        is_whole_word = head[max(start - 1, 0) : start] in " ,;\n" and head[end : end + 1] in " ,;?#\n"
        # "River" is no option in "Joan River <joan@example.org>".
        if matches and is_whole_word and not (is_after_name and _BEFORE_BRACKETED_ADDRESS.match(head, end)):
            if head[start:end].lower() != canonical:
                parts += [head[offset:start], canonical]
                offset = end
            is_after_name = False
        else:
            is_after_name = head[start].isupper()
        index = next_index
    return "".join(parts) + text[offset:]


def strip_filler(language: str, key: str, text: str) -> str:
    """Remove a phrase of the list `key` in [fillers] from the start of `text`."""
    match = _load_list(language, "fillers", key).split_prefix(text)
    # The "A" of "A Coruña" is part of the name.
    if not match or (text[0].isupper() and text[1:2] == " "):
        return text
    is_elided = text.removesuffix(match[1]).endswith("'")
    return match[1].lstrip(": \n") if is_elided or match[1][:1] in ": \n" else text


def split_listed_prefix(language: str, section: str, key: str, text: str) -> str | None:
    """Return the text after a phrase of the list `key` in `section`, or None if none starts `text`."""
    match = _load_list(language, section, key).split_prefix(text)
    return match[1] if match else None


def is_prose(language: str, key: str, arguments: str) -> bool:
    return split_listed_prefix(language, "prose", key, arguments) is not None


def strip_please(language: str, line: str) -> str:
    return _compile_please(language).sub("", line)


@functools.cache
def _compile_please(language: str) -> re.Pattern[str]:
    words = build_alternation(list_patterns(language, "commands", "please"))
    return re.compile(rf"^(?:{words}),? |,? (?:{words})(?= ?\?$|$)")
