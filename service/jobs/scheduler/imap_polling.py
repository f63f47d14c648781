"""Polls an IMAP mailbox and stores the emails that are for the service."""

import hashlib
import threading

import structlog
from sqlmodel import Session, select

from service.accounts.languages import get_player_language
from service.accounts.players import find_player
from service.context import AppContext
from service.links import parse_message_id
from service.mail.inbound.grammar.parser import parse_commands
from service.mail.inbound.handlers.tokenless import is_allowed_for_unregistered
from service.mail.inbound.imap.poller import FolderCursor, ImapError, ImapMailbox
from service.mail.inbound.intake import extract_reply_tokens, store_mail
from service.mail.inbound.message import InboundEmail, InvalidEmailError
from service.mail.inbound.mime.parser import parse_mime
from service.store.models.mailboxes import ImapCursor, ImapDigest
from service.store.models.system import SystemState, is_inactive, set_system_state
from service.store.upsert import build_insert

POLL_INTERVAL_SECONDS = 5

log = structlog.get_logger()


def run_imap_polling(
    context: AppContext,
    mailbox: ImapMailbox,
    stop_event: threading.Event,
    interval_seconds: float = POLL_INTERVAL_SECONDS,
) -> None:
    while True:
        try:
            poll_mailbox(context, mailbox)
        except Exception:
            log.exception("polling failed")
        if stop_event.wait(interval_seconds):
            return mailbox.close()


def poll_mailbox(context: AppContext, mailbox: ImapMailbox) -> None:
    with context.database.open_read_session() as session:
        # The mailbox may still belong to the original installation.
        if is_inactive(session):
            return
        installed_at = session.get_one(SystemState, "key").updated_at
        stored_cursors = _load_cursors(session, mailbox.account)
    mailbox.cursors = dict(stored_cursors)
    try:
        mailbox.fetch_new(installed_at, lambda raw: _store_if_relevant(context, raw))
    except ImapError as error:
        log.warning("mailbox unreadable", cause=str(error))
        with context.database.begin_shared() as session:
            last_poll = session.get(SystemState, "imap")
            set_system_state(session, "imap", last_poll.updated_at if last_poll else installed_at, str(error))
    else:
        with context.database.begin_shared() as session:
            set_system_state(session, "imap", context.clock())
    for name, cursor in mailbox.cursors.items() - stored_cursors.items():
        _save_cursor(context, mailbox.account, name, cursor)


def _load_cursors(session: Session, account: str) -> dict[str, FolderCursor]:
    rows = session.exec(select(ImapCursor).where(ImapCursor.account == account))
    return {row.mailbox_name: FolderCursor(row.uid_validity, row.last_uid, row.tracked_since) for row in rows}


def _save_cursor(context: AppContext, account: str, folder_name: str, cursor: FolderCursor) -> None:
    """A second scheduler may overwrite it with an earlier one, which only repeats a download."""
    with context.database.connect_autocommit() as connection:
        values = cursor._asdict()
        insert = build_insert(connection.dialect.name, ImapCursor)
        insert = insert.values(account=account, mailbox_name=folder_name, **values)
        connection.execute(insert.on_conflict_do_update(index_elements=["account", "folder"], set_=values))


def _store_if_relevant(context: AppContext, raw: bytes) -> bool:
    try:
        mail = parse_mime(raw)
    except InvalidEmailError:
        return False
    # A moved or renumbered mail has a new UID, and the inbox detects it only until its row is pruned.
    digest = hashlib.sha256(ascii([mail.fingerprint, extract_reply_tokens(mail)]).encode()).hexdigest()[:32]
    with context.database.open_read_session() as session:
        if session.get(ImapDigest, digest):
            return True
    if not _is_service_mail(context, mail):
        return False
    store_mail(context, mail, "imap")
    with context.database.connect_autocommit() as connection:
        insert = build_insert(connection.dialect.name, ImapDigest).values(digest=digest)
        connection.execute(insert.on_conflict_do_nothing())
    return True


def _is_service_mail(context: AppContext, mail: InboundEmail) -> bool:
    if extract_reply_tokens(mail) or any(
        parse_message_id(each) for r in mail.reports for each in r.message_ids
    ):
        return True
    if not any(map(context.settings.is_own_address, mail.recipients)):
        return False
    with context.database.open_read_session() as session:
        sender = find_player(session, mail.sender)
    language = get_player_language(context.settings, sender)
    commands = parse_commands(mail, context.settings, None, expects_answer=False, language=language)
    return any(
        (sender is not None and command.verb != "unclear") or is_allowed_for_unregistered(command)
        for command in commands
    )
