"""Classifying a line of prose as unrelated to the move, or as one that may qualify it.

Retractions cannot be enumerated, so a sentence below the move needs evidence that it is unrelated.
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from service.mail.inbound.grammar.sentences import SentenceReader
from service.mail.inbound.text.lexicon import (
    Token,
    compile_signature_regex,
    load_documents,
    load_phrases,
    split_tokens,
)

_SENTENCE_BOUNDARY = re.compile(r"(?<=[.!?;]) ")
_ADDRESS = re.compile(r"(?<!\S)(?:[^\s@]++@|https?://|www\.)\S+")
# A header field, or the line that introduces a quote.
_FIELD = re.compile(r"[^\W\d][\w -]{0,20}: |.*:$")
_MAX_LINE_LENGTH = 1000
# In so few words, "the brakes" or "you" is as likely part of an idiom as a subject.
_MAX_FRAGMENT_WORDS = 4
_MAX_INITIALS = 3
_IGNORED_LISTS = ("courtesies", "greetings", "salutations", "exclamations")
_REFERENCE_LISTS = frozenset({"pronouns", "play_words", "forward_references"})
_HEDGE_LISTS = frozenset({"negations", "reservations"})
# For a phrase in several lists, the last applies.
_LISTS = (
    *_IGNORED_LISTS,
    *("idioms", "determiners", "persons", "dates", "topics", "pronouns", "play_words", "forward_references"),
    *("negations", "reservations", "homographs"),
)


class _Features(NamedTuple):
    # The lists that matched, and "noun_phrase" or "proper_noun" for an unlisted word.
    labels: set[str]
    # Without courtesies and names.
    word_count: int

    @property
    def has_reference(self) -> bool:
        return not self.labels.isdisjoint(_REFERENCE_LISTS)

    @property
    def has_hedge(self) -> bool:
        return not self.labels.isdisjoint(_HEDGE_LISTS)


def is_qualifier_below(reader: SentenceReader, line: str, *, in_signature: bool) -> bool:
    """Return whether `line`, which is below the move, may retract or qualify it."""
    if (in_signature or _is_client_text(line)) and not is_postscript(reader.language, line):
        return any(_is_qualifier_in_signature(each, line) for each in _list_features(reader, line))
    return not all(map(_is_unrelated, _list_features(reader, line)))


def is_qualifier_above(reader: SentenceReader, line: str) -> bool:
    """Above the move, an excuse is common, so only a reference to the following text counts."""
    tokens = split_tokens(line)
    return load_phrases(reader.language, "forward_references").has_match(tokens) and (
        load_phrases(reader.language, "hedges", "cancellations").has_match(tokens)
        or any(each.has_hedge for each in _list_features(reader, line))
    )


def is_certain_small_talk(reader: SentenceReader, text: str) -> bool:
    """The stricter test for sentences that follow the move on its own line."""
    return not load_phrases(reader.language, "retractions", "refusals", "cancellations").has_match(
        split_tokens(text)
    ) and all(
        not each.word_count or ("topics" in each.labels and not each.has_reference and not each.has_hedge)
        for each in _list_features(reader, text)
    )


def is_postscript(language: str, line: str) -> bool:
    return load_phrases(language, "postscripts").split_prefix(line) is not None


def _is_client_text(line: str) -> bool:
    """Whether `line` looks like a mail program's text, which may be in a language that has no lists."""
    text = line[:_MAX_LINE_LENGTH]
    is_caseless_script = text.lower() == text.upper() and any(map(str.isalpha, text))
    return is_caseless_script or bool(
        _FIELD.match(text) or compile_signature_regex("<<brands>>").search(text)
    )


def _is_unrelated(features: _Features) -> bool:
    labels, word_count = features
    # A topic does not outweigh these: "I will make my choice at home".
    if labels & {"play_words", "reservations"} or (features.has_reference and features.has_hedge):
        return False
    if not word_count:
        return True
    if word_count <= _MAX_FRAGMENT_WORDS:
        if features.has_hedge:
            return "topics" in labels
        is_statement = bool(labels & {"dates", "proper_noun"}) or ("persons" in labels and word_count > 2)
        return "topics" in labels or (is_statement and not features.has_reference)
    has_subject = not labels.isdisjoint(("topics", "persons", "noun_phrase", "proper_noun"))
    if features.has_reference:
        return not labels.isdisjoint(("topics", "persons"))
    return has_subject or not features.has_hedge


def _is_qualifier_in_signature(features: _Features, line: str) -> bool:
    """Job titles and mottoes are arbitrary text, so here the doubt needs the evidence."""
    is_title = sum(word.istitle() for word in line.split()) > 1
    is_fragment = features.word_count <= (1 if is_title else _MAX_FRAGMENT_WORDS)
    return features.has_hedge and (features.has_reference or is_fragment)


def _list_features(reader: SentenceReader, line: str) -> Iterator[_Features]:
    text = reader.remove_phone_signature(_ADDRESS.sub("", line[:_MAX_LINE_LENGTH]))
    for sentence in _SENTENCE_BOUNDARY.split(text):
        yield _extract_features(reader, sentence, split_tokens(sentence))


def _extract_features(reader: SentenceReader, sentence: str, tokens: Sequence[Token]) -> _Features:
    table = load_phrases(reader.language, *_LISTS)
    labels: set[str] = set()
    index = word_count = 0
    previous_label = ""
    while index < len(tokens):
        key, start, end = tokens[index]
        matches = table.list_matches(tokens, index)
        next_index, label = matches[-1] if matches else (index + 1, "")
        word = sentence[start:end]
        is_initials = word.isupper() and len(word) <= _MAX_INITIALS and len(tokens) <= 2 * _MAX_INITIALS
        if label in _IGNORED_LISTS:
            pass
        elif label and label != "homographs":
            labels.add("topics" if label == "idioms" else label)
            word_count += sum(token.key[0].isalpha() for token in tokens[index:next_index]) or 1
        elif reader.is_known_name(key):
            labels.add("persons")
        elif key[0].isalpha() and not is_initials:
            word_count += 1
            is_game_word = reader.vocabulary.has_word(key)
            if previous_label == "determiners" and not is_game_word:
                labels.add("noun_phrase")
            elif word.istitle() and not is_game_word and _is_proper_noun(reader.language, tokens, index):
                labels.add("proper_noun")
        index, previous_label = next_index, label
    return _Features(labels, word_count)


def _is_proper_noun(language: str, tokens: Sequence[Token], index: int) -> bool:
    """`tokens[index]` is capitalised."""
    if any(document.get("capitalizes_nouns") for document in load_documents(language, "phrases")):
        return False
    return index > 0 and tokens[index - 1].key.isalpha() and len(tokens[index].key) > 2
