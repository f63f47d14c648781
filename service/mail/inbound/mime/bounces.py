"""Parsing bounces and spam complaints that arrive as mail."""

import re
from collections.abc import Iterator, Sequence
from email.message import Message

lazy from flufl.bounce import all_failures

from service.mail.inbound.message import DeliveryReport
from service.mail.inbound.mime.auto_replies import MAILER_DAEMON_ADDRESS
from service.mail.inbound.mime.headers import (
    MAX_ADDRESSES,
    MAX_IDS,
    MAX_VALUE_LENGTH,
    Headers,
    decode_header_value,
    parse_addresses,
    parse_first_address,
    parse_headers,
    parse_message_ids,
    sanitize_header_value,
)
from service.mail.inbound.mime.parts import MimePart
from service.store.models.queues import FailureCause
lazy from service.mail.failures import classify_failure

_STATUS_TYPES = ("message/delivery-status", "message/global-delivery-status")
_FEEDBACK_TYPES = ("message/feedback-report",)
_RETURNED_TYPES = ("message/rfc822", "message/global", "text/rfc822-headers", "message/global-headers")
REPORT_KINDS = _STATUS_TYPES + _FEEDBACK_TYPES + _RETURNED_TYPES

_MAX_READ_BYTES = 32_000  # per part: a report's fields are at its start
_BOUNCE_SUBJECT = re.compile(
    r"undeliver|returned mail|failure notice|delivery (?:status|fail|has fail)", re.I
)
_DELAY_SUBJECT = re.compile(r"(?:warning|delayed)\b|.{0,40}\(delay\)", re.I)
# With its continuation lines, which are indented or repeat the reply code.
_SMTP_RESPONSE = re.compile(r"(?<![\w.])[45]\d\d[ -].*(?:\n(?:[ \t]+\S|[45]\d\d[ -]).*){0,9}")
_RETURNED_MAIL = re.compile(r"^[> \t]*+(?:return-path|received|message-id|mime-version):", re.I | re.M)
_RETURNED_ID = re.compile(r"\n[> \t]*+message-id:\s*+(<[^<>]*+>)", re.I)

type _Failure = tuple[str, FailureCause]


def find_reports(
    headers: Headers, parts: Sequence[MimePart], sender: str, return_path: str | None
) -> tuple[DeliveryReport, ...]:
    """Return a mail's bounces and complaints. A report that a person forwards is ignored."""
    from_system = not sender or MAILER_DAEMON_ADDRESS.match(sender) or "x-failed-recipients" in headers
    is_report = headers.get("content-type", "").lower().startswith("multipart/report")
    if not (from_system or is_report or return_path == ""):
        return ()
    subject = decode_header_value(headers.get("subject", ""))
    returned_headers = parse_headers(_read_part_prefix(parts, _RETURNED_TYPES).lstrip().partition("\n\n")[0])
    text = _read_part_prefix(parts, ("text/plain",))
    quoted_ids = [
        returned_headers.get("message-id", ""),
        *_RETURNED_ID.findall(text),
        headers.get("in-reply-to", ""),
    ]
    message_ids = tuple(dict.fromkeys(each for value in quoted_ids for each in parse_message_ids(value)))[
        :MAX_IDS
    ]

    if feedback := _read_part_prefix(parts, _FEEDBACK_TYPES):
        return _parse_complaint(parse_headers(feedback), returned_headers, message_ids)
    if status := _read_part_prefix(parts, _STATUS_TYPES):
        failures = dict(_parse_dsn_failures(status))
    elif (from_system or _BOUNCE_SUBJECT.search(subject)) and not _DELAY_SUBJECT.match(subject):
        failures = _parse_nonstandard_failures(headers, text, subject)
    else:
        return ()
    reports = (
        DeliveryReport("bounce", address, detail, message_ids, cause)
        for address, (detail, cause) in failures.items()
        if address
    )
    return tuple(reports)[:MAX_ADDRESSES]


def _read_part_prefix(parts: Sequence[MimePart], content_types: tuple[str, ...]) -> str:
    """Decode up to _MAX_READ_BYTES of the first part that has one of `content_types`."""
    return next(
        (
            part.decode_charset(part.decode_content()[:_MAX_READ_BYTES])
            for part in parts
            if part.content_type in content_types
        ),
        "",
    )


def _parse_complaint(
    feedback: Headers, returned_headers: Headers, message_ids: tuple[str, ...]
) -> tuple[DeliveryReport, ...]:
    """RFC 5965. The same format also carries DMARC failures and "not spam"."""
    kind = feedback.get("feedback-type", "abuse").lower()
    address = parse_first_address(feedback.get("original-rcpt-to", "")) or parse_first_address(
        returned_headers.get("to", "")
    )
    if not address or kind in ("not-spam", "auth-failure"):
        return ()
    return (DeliveryReport("complaint", address, sanitize_header_value(f"Reported as {kind}"), message_ids),)


def _parse_dsn_failures(status: str) -> Iterator[tuple[str, _Failure]]:
    """RFC 3464: one block of fields for each recipient."""
    for block in map(parse_headers, status.split("\n\n")):
        code = block.get("status", "")
        if block.get("action", "").lower().startswith("failed"):
            # Where the player's address forwards, the original recipient is the one that we wrote to.
            address = parse_first_address(
                f"{block.get('original-recipient', '')},{block.get('final-recipient', '')}"
            )
            diagnostic = sanitize_header_value(block.get("diagnostic-code", "").split(";", 1)[-1])
            yield (
                address,
                (
                    diagnostic or sanitize_header_value(code),
                    classify_failure(diagnostic, sanitize_header_value(code)),
                ),
            )


def _parse_nonstandard_failures(headers: Headers, text: str, subject: str) -> dict[str, _Failure]:
    """Parse a free-form bounce, as sent by Exim, qmail and others."""
    message = Message()
    # One detector raises on a mail with no sender, which skips the remaining detectors.
    message["from"] = parse_first_address(headers.get("from", "")) or "mailer-daemon@unknown.invalid"
    for name in ("subject", "x-mailer"):
        message[name] = sanitize_header_value(headers.get(name, ""))
    # The detectors' patterns are written for lines of a legal length.
    message.set_payload("\n".join(line[:MAX_VALUE_LENGTH] for line in text.split("\n")))
    failed_addresses = parse_addresses(headers.get("x-failed-recipients", ""))
    if not failed_addresses:
        try:
            temporary, permanent = all_failures(message)
        except Exception:  # the heuristics raise on malformed input, which is not a usable bounce
            return {}
        failed_addresses = parse_addresses(b",".join(sorted(permanent - temporary)).decode(errors="replace"))
    # The returned mail holds players' chat, which must not be read as a diagnostic.
    explanation = _RETURNED_MAIL.split(text, maxsplit=1)[0]
    smtp_response = _SMTP_RESPONSE.search(explanation)
    detail = sanitize_header_value(" ".join(smtp_response[0].split())) if smtp_response else subject
    return dict.fromkeys(
        failed_addresses, (detail, classify_failure(detail if smtp_response else explanation))
    )
