"""Selecting the body that best preserves the authored lines: the text, or else the HTML."""

import re
from collections.abc import Sequence
lazy from html import escape

from engines.messages import Message
from service.mail.inbound.message import (
    MAX_HTML_BYTES,
    MAX_TAGS,
    MAX_TEXT_BYTES,
    TEXT_TOO_LONG,
    InvalidEmailError,
)
from service.mail.inbound.mime.headers import Headers
from service.mail.inbound.mime.parts import MimePart
lazy from service.mail.inbound.text.reply import WrappedLine, strip_quoted_text

_EMBEDDED_IMAGE = re.compile(rb"data:image/[\w.+-]{1,20};base64,[\w+/=\r\n]*+")
# Samsung's and Yahoo's clients drop line breaks from the text part: "oasis 3 ASent from my Galaxy".
_LINE_JOINING_CLIENTS = re.compile(r"android\.email|email\.android|ymail|yahoomail|@mail\.yahoo\.")
_JOINED_HEADER_BLOCK = re.compile(r" ----{2,8}+\w{1,20} ?: ")
# Some clients build the text part by removing tags, which leaves the style sheet before the first line.
_LEADING_STYLE_RULE = re.compile(r"[^{}\n]{1,200}\{\s*+[a-z-]++\s*+:[^{}]*+\}")

_HTML_TOO_LONG = Message(
    "email.html_too_long",
    "The mail's HTML is longer than {kilobytes:number} kB. Send a shorter reply.",
    kilobytes=MAX_HTML_BYTES // 1000,
)
_TOO_MANY_TAGS = Message(
    "email.too_many_tags",
    (
        "The mail's HTML has more than {count:number} tag. Send a shorter reply.",
        "The mail's HTML has more than {count:number} tags. Send a shorter reply.",
    ),
    count=MAX_TAGS,
)


def choose_body(headers: Headers, parts: Sequence[MimePart]) -> tuple[str, str]:
    """Return the text and the HTML, of which at most one is non-empty."""
    inline_parts = [
        part for part in parts if part.content_type in ("text/plain", "text/html") and not part.attached
    ]
    text_parts = [part for part in inline_parts if part.content_type == "text/plain"]
    html_parts = [part for part in inline_parts if part.content_type == "text/html"]
    text = _extract_text(text_parts)
    if not html_parts:
        return text, ""
    alternative_ids = {part.alternative for part in text_parts} - {0}
    is_text_complete = bool(text.strip()) and all(part.alternative in alternative_ids for part in html_parts)
    if is_text_complete and _has_intact_line_breaks(headers, text):
        return text, ""
    alternative_ids = {part.alternative for part in html_parts} - {0}
    try:
        html = _extract_html(
            [
                part
                for part in inline_parts
                if part.content_type == "text/html" or part.alternative not in alternative_ids
            ]
        )
    except InvalidEmailError:
        if not is_text_complete:
            raise
        html = ""
    return ("", html) if html.strip() else (text, "")


def _has_intact_line_breaks(headers: Headers, text: str) -> bool:
    client_headers = " ".join(
        headers.get(name, "") for name in ("content-type", "message-id", "x-mailer")
    ).lower()
    if _LINE_JOINING_CLIENTS.search(client_headers) or _JOINED_HEADER_BLOCK.search(text):
        return False
    if _LEADING_STYLE_RULE.match(text.lstrip()):
        return False
    # Gmail and others hard-wrap long lines. That would truncate a chat line, and could make its last
    # word ("resign") parse as a command.
    try:
        return not any(isinstance(line, WrappedLine) for line in strip_quoted_text(text))
    except InvalidEmailError:
        return False  # unwrapped, the HTML may be within MAX_LINES


def _extract_text(parts: Sequence[MimePart]) -> str:
    contents = [part.decode_content() for part in parts]
    if sum(map(len, contents)) + len(parts) - 1 > MAX_TEXT_BYTES:
        raise InvalidEmailError(TEXT_TOO_LONG)
    return "\n".join(
        _decode_flowed_text(part, part.decode_charset(data))
        for part, data in zip(parts, contents, strict=True)
    )


def _extract_html(parts: Sequence[MimePart]) -> str:
    fragments, size, tag_count = [], 0, 0
    for part in parts:
        if part.content_type == "text/plain":
            fragments.append(f"<pre>{escape(_extract_text([part]))}</pre>")
            continue
        content = _EMBEDDED_IMAGE.sub(b"", part.decode_content())
        size += len(content)
        if size > MAX_HTML_BYTES:
            raise InvalidEmailError(_HTML_TOO_LONG)
        fragments.append(part.decode_charset(content))
        tag_count += fragments[-1].count("<")
        if tag_count > MAX_TAGS:
            raise InvalidEmailError(_TOO_MANY_TAGS)
    return "<br>".join(fragments)


def _decode_flowed_text(part: MimePart, text: str) -> str:
    """In format=flowed (RFC 3676) a line that ends in a space continues on the next at its quote depth."""
    if part.parameters.get("format", "").lower() != "flowed":
        return text
    delete_space = part.parameters.get("delsp", "").lower() == "yes"
    fragments: list[str] = []
    open_depth = None
    for line in text.split("\n"):
        content = line.lstrip(">")
        depth = len(line) - len(content)
        content = content.removeprefix(" ")
        is_signature_separator = content == "-- "
        if depth != open_depth or is_signature_separator:
            fragments.append(f"\n{'>' * depth} " if depth else "\n")
        is_soft_break = content.endswith(" ") and not is_signature_separator
        fragments.append(content[:-1] if is_soft_break and delete_space else content)
        open_depth = depth if is_soft_break else None
    return "".join(fragments)[1:]
