"""Comparing names of people and places as they are typed."""

import re
import unicodedata

from service.i18n.translations import list_translations
from service.store.models.players import DELETED_PLAYER_NAME, describe_player_name

# Desert winds, one for each seat.
BOT_NAMES = ("Sirocco", "Khamsin", "Ghibli", "Shamal", "Simoom")
# The name that replaces a deleted player's.
NEUTRAL_NAME = "Former player"
_BOT_SUFFIX = re.compile(r"[(\[]\s*(\w+ )?bot\s*[)\]]")
_ABBREVIATIONS = {"saint": "st", "sankt": "st", "fort": "ft"}
# Unicode has no decomposition for these letters.
_ASCII_TRANSLATIONS = str.maketrans({"ł": "l", "ø": "o", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"})
# Cyrillic and Greek letters that look like a Latin letter in upper or lower case.
_HOMOGLYPHS = str.maketrans("авекмнорстухіјѕһԁαβεζηικμνορτυχ", "abekmhopctyxijshdabezhikmnoptyx")


def normalize_name(text: str) -> str:
    """Remove case, accents, spaces and punctuation."""
    decomposed = unicodedata.normalize("NFKD", text.casefold()).translate(_ASCII_TRANSLATIONS)
    words = ("".join(filter(str.isalnum, word)) for word in re.split(r"[\s_-]", decomposed))
    return "".join(_ABBREVIATIONS.get(word, word) for word in words)


def get_name_key(name: str) -> str:
    """Return a key that is equal for players' names that a reader could take for the same."""
    # A name of only symbols normalizes to "".
    return normalize_name(name).translate(_HOMOGLYPHS) or name


def is_reserved_name(name: str) -> bool:
    """Return whether `name` imitates a bot, a deleted or unnamed player, or an empty seat."""
    labels = (*BOT_NAMES, *list_translations(DELETED_PLAYER_NAME), "Invited player", "Open seat")
    key = get_name_key(name)
    return bool(
        key in map(get_name_key, labels)
        or re.sub(r"\d+", "0", key) in map(get_name_key, list_translations(describe_player_name(0, "")))
        or _BOT_SUFFIX.search(unicodedata.normalize("NFKC", name).casefold().translate(_HOMOGLYPHS))
    )
