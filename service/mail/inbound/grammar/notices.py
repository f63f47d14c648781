"""Parsing `add notice`, `test notice` and `remove notice`."""

import re
from collections.abc import Sequence
from typing import NamedTuple, cast, get_args

from engines.messages import Message
from service import commands as c
from service.errors import CommandError
from service.mail.inbound.grammar.command_words import strip_please, translate_command, translate_words
from service.mail.inbound.grammar.parse_context import ParseContext, ParseFailure
from service.mail.inbound.text.reply import normalize_line
from service.store.models.queues import WebhookFormat, WebhookTopic
from service.webhooks.management import validate_addition

_COMMAND = re.compile(r"(?P<verb>add|test|remove) notice\b:? ?(?P<rest>.*)", re.I)
# Read from the raw line, because normalising removes characters that a token may end with.
_URL = re.compile(
    r"(?<![\w.-])(?:[a-z]{1,10}://|(?:[\w-]{1,63}\.){1,8}[a-z]{2,20}(?::\d{1,5})?/)[^\s<>\"“”*`]+", re.I
)
_SECRET = re.compile(r"whsec_[\w+/=]*")
_OPTION_WORDS = frozenset(get_args(WebhookFormat) + get_args(WebhookTopic))
_MAX_CONTINUATION_LINES = 3
_MAX_LINE_LENGTH = 4000
_USAGE = Message(
    "parse.add_notice_usage",
    "After 'add notice', give one web address. You may follow it with {topics:comma}, and with {formats:or}.",
    topics=get_args(WebhookTopic),
    formats=get_args(WebhookFormat),
)


class NoticeLine(NamedTuple):
    parsed: c.Command | ParseFailure
    # Without the URL and the secret, because responses quote it.
    source_text: str
    end_index: int


def parse_notice_command(
    context: ParseContext, line: str, lines: Sequence[str], index: int
) -> NoticeLine | None:
    """`line` is `lines[index]` normalised. Return None unless it is one of these commands."""
    if not (match := _match_command(context, line)):
        return None
    if (verb := match["verb"].lower()) == "add":
        return _parse_addition(context, lines, index)
    if not (number := re.fullmatch(r"#?([0-9]{1,9})?", match["rest"])):
        cause = Message(
            "parse.notice_number_required", "Give the number, as in '{verb} notice 1'.", verb=verb
        )
        is_intended = line[0].islower() or bool(_URL.search(line))
        return (
            NoticeLine(ParseFailure(cause, is_definite=True), f"{verb} notice", index + 1)
            if is_intended
            else None
        )
    command_type = c.SendWebhookTest if verb == "test" else c.RemoveWebhook
    return NoticeLine(command_type(webhook_id=int(number[1]) if number[1] else None), line, index + 1)


def _match_command(context: ParseContext, line: str) -> re.Match[str] | None:
    phrase = strip_please(context.language, line[:_MAX_LINE_LENGTH].lower())
    return _COMMAND.match(translate_command(context.language, phrase))


def _parse_addition(context: ParseContext, lines: Sequence[str], index: int) -> NoticeLine | None:
    """Mail clients wrap a long URL onto a line of its own, and the words after it onto another."""
    text, end = lines[index][:_MAX_LINE_LENGTH], index + 1
    for next_line in lines[end : end + _MAX_CONTINUATION_LINES]:
        if not _is_continuation(context.language, text, next_line[:_MAX_LINE_LENGTH]):
            break
        text, end = f"{text} {next_line[:_MAX_LINE_LENGTH]}", end + 1
    # Some clients repeat a link's target in angle brackets, perhaps rewritten for tracking.
    text = re.sub(r"(/[^\s<>]*) ?<https?://[^<>]*>", r"\1", text)
    urls, secret = _URL.findall(text), _SECRET.search(text)
    match = _match_command(context, normalize_line(_SECRET.sub("", _URL.sub("", text))))
    words = _list_words(context.language, match["rest"]) if match else []
    formats = [cast(WebhookFormat, word) for word in words if word in get_args(WebhookFormat)]
    if len(urls) != 1 or len(formats) > 1 or not _OPTION_WORDS.issuperset(words):
        is_intended = bool(urls) or not words or text[0].islower()
        return NoticeLine(ParseFailure(_USAGE, is_definite=True), "add notice", end) if is_intended else None
    command = c.AddWebhook(
        url=urls[0].rstrip(".,;!)'’]"),
        format=formats[0] if formats else None,
        topics=[cast(WebhookTopic, word) for word in words if word not in formats] or None,
        secret=secret[0] if secret else "",
    )
    try:
        destination = validate_addition(context.settings, command)
    except CommandError as rejection:
        return NoticeLine(ParseFailure(rejection.message, is_definite=True), "add notice", end)
    return NoticeLine(command, f"add notice {destination.masked_host}", end)


def _is_continuation(language: str, text: str, next_line: str) -> bool:
    if not _URL.search(text):
        return bool(_URL.match(next_line.lstrip("<\"'“(")))
    words = _list_words(language, _SECRET.sub("", re.sub(r"^<https?://[^<>]*>", "", next_line)))
    return bool(next_line) and _OPTION_WORDS.issuperset(words)


def _list_words(language: str, text: str) -> list[str]:
    return translate_words(language, " ".join(re.findall(r"\w+", text.lower())), "notices").split()
