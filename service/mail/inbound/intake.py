"""Inserts inbox rows. When a `store_` function returns, its input is committed."""

import functools
import hashlib
import secrets
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any
from weakref import WeakKeyDictionary

from sqlmodel import select
lazy import structlog

from engines.messages import Message
from service.context import AppContext
from service.links import extract_reply_token, parse_message_id
from service.mail.inbound.lost_database import require_issuing_database
from service.mail.inbound.message import MAX_REPLY_ADDRESSES, DeliveryReport, InboundEmail
from service.mail.inbound.text.quoting import truncate_trailing_quote
from service.store.bulk import insert_unique_rows
from service.store.database import Database
from service.store.group_commit import GroupCommitter
from service.store.models.queues import InboxRow, Queue
from service.tokens import Purpose, parse_unverified_claims
lazy from service.commands import CommandBatch

TOO_MANY_REPLY_ADDRESSES = Message(
    "email.too_many_reply_addresses",
    "Your mail went to more than {limit} reply addresses, so we did nothing. Reply to each game separately.",
    limit=MAX_REPLY_ADDRESSES,
)

# The rows of one statement must all have the same keys.
_OPTIONAL_COLUMNS: dict[str, Any] = {"sender": "", "player_id": None, "game_id": None, "nonce": None}
_committers: WeakKeyDictionary[Database, GroupCommitter[dict[str, Any], int | None]] = WeakKeyDictionary()


def extract_reply_tokens(mail: InboundEmail) -> list[str]:
    """Return the tokens in `mail.recipients`, or else the newest one in `mail.references`."""
    if addressed := [token for address in mail.recipients if (token := extract_reply_token(address))]:
        return list(dict.fromkeys(addressed))
    return [parsed_id[0] for parsed_id in map(parse_message_id, mail.references) if parsed_id][:1]


def _get_report_tokens(reports: Sequence[DeliveryReport]) -> Iterator[str]:
    return (
        parsed_id[0]
        for report in reports
        for parsed_id in map(parse_message_id, report.message_ids)
        if parsed_id
    )


def store_mail(context: AppContext, mail: InboundEmail, source: str) -> None:
    _log_rows(source, insert_mail(context, mail, source))


def insert_mail(context: AppContext, mail: InboundEmail, source: str) -> Sequence[int | None]:
    """Insert one row per reply token, unless it is a duplicate. Unlike `store_mail`, it logs nothing."""
    require_issuing_database(
        context.database, chain(extract_reply_tokens(mail), _get_report_tokens(mail.reports))
    )
    # The quoted original would be most of the row, and contains the player's links.
    serialized_mail = mail.to_json() | {"text": truncate_trailing_quote(mail.text)}
    tokens = extract_reply_tokens(mail) or [""]
    if len(tokens) > MAX_REPLY_ADDRESSES:
        # One row is stored, so that the sender gets one answer that names the limit.
        tokens, serialized_mail = (
            tokens[:1],
            serialized_mail | {"text": "", "html": "", "refusal": TOO_MANY_REPLY_ADDRESSES},
        )
    rows = [
        {
            "kind": "mail",
            "sender": mail.sender,
            "player_id": claims.player_id if claims else None,
            "game_id": claims.ref if claims and claims.purpose is Purpose.TURN else None,
            "fingerprint": _compute_fingerprint(mail.fingerprint, token),
            "nonce": f"{mail.nonce}/{index}" if mail.nonce else None,
            "payload": {"token": token, "mail": serialized_mail},
        }
        for index, token in enumerate(tokens)
        for claims in [parse_unverified_claims(token)]
    ]
    return _insert_rows(context, source, rows)


def store_reports(context: AppContext, reports: Sequence[DeliveryReport], source: str) -> None:
    """Store bounces and complaints from a provider's authenticated event webhook."""
    require_issuing_database(context.database, _get_report_tokens(reports))
    rows = [
        {
            "kind": "reports",
            # Reports without a message id are deduplicated only within one day.
            "fingerprint": _compute_fingerprint(report, "" if report.message_ids else context.clock().date()),
            "payload": {"mail": InboundEmail(reports=(report,)).to_json()},
        }
        for report in reports
    ]
    if rows:
        _log_rows(source, _insert_rows(context, source, rows))


def store_command_batch(context: AppContext, batch: CommandBatch, idempotency_key: str | None = None) -> int:
    """Return the inbox row's id. Equal batches with the same `idempotency_key` share one row."""
    fingerprint = _compute_fingerprint(
        batch.model_dump_json(exclude={"client_ip"}), idempotency_key or secrets.token_hex()
    )
    row = {
        "kind": "order",
        "player_id": batch.player_id,
        "game_id": batch.game_id,
        "fingerprint": fingerprint,
        "payload": batch.model_dump(mode="json"),
    }
    [row_id] = _insert_rows(context, "page", [row])
    _log_rows("page", [row_id])
    if row_id:
        return row_id
    with context.database.open_read_session() as session:
        return session.exec(select(InboxRow.id).where(InboxRow.fingerprint == fingerprint)).one()


def _compute_fingerprint(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:32]


def _insert_rows(context: AppContext, source: str, rows: Sequence[dict[str, Any]]) -> Sequence[int | None]:
    """Insert `rows` atomically, and return the id of each, or None for a duplicate."""
    now = context.clock()
    values = [_OPTIONAL_COLUMNS | row | {"source": source, "created_at": now, "due_at": now} for row in rows]
    committer = _committers.setdefault(context.database, GroupCommitter())
    return committer.submit_rows(values, functools.partial(_write_rows, context))


@functools.cache
def _get_logger() -> Any:
    """Not at import, because the pipe logs nothing and structlog is slow to load."""
    return structlog.get_logger()


def _log_rows(source: str, row_ids: Sequence[int | None]) -> None:
    for row_id in row_ids:
        _get_logger().info("stored" if row_id else "duplicate", inbound=row_id, source=source)


def _write_rows(context: AppContext, rows: Sequence[dict[str, Any]]) -> list[int | None]:
    """Return the id of each row, or None for a duplicate."""
    with context.database.connect_autocommit() as connection:
        ids_by_fingerprint = insert_unique_rows(connection, InboxRow, rows, "fingerprint")
    context.notifier.notify_queue(Queue.INBOX)
    return [ids_by_fingerprint.pop(row["fingerprint"], None) for row in rows]
