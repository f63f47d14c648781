"""Request-scoped accessors for the app context and the read session, and command submission."""

import time
from typing import cast

import structlog
from flask import current_app, flash, g, request
from flask_wtf.csrf import CSRFProtect
from sqlmodel import Session, select

from engines.messages import Message
from service.commands import CommandBatch, CommandResult
from service.context import AppContext
from service.mail.inbound.intake import store_command_batch
from service.store.database import TRANSIENT_DATABASE_ERRORS
from service.store.models.queues import InboxRow
from service.web.clients import identify_client

RESULT_TIMEOUT_SECONDS = 3
PENDING_MESSAGE = Message(
    "web.pending", "That is saved, and will be done in a moment. You need not send it again."
)

csrf = CSRFProtect()
log = structlog.get_logger()


def get_app_context() -> AppContext:
    return cast(AppContext, current_app.extensions["app_context"])


def get_read_session() -> Session:
    """This request's read-only session. Writes use `submit_batch` or `begin_transaction`."""
    if "read_session" not in g:
        g.read_session = get_app_context().database.open_read_session()
    return cast(Session, g.read_session)


def close_session(_error: BaseException | None = None) -> None:
    if session := g.pop("read_session", None):
        session.close()


def log_request_error(error: Exception) -> int:
    """Log an unexpected `error`, and return the HTTP status for it."""
    # The rule, not the path, which may hold a token.
    log.error("request failed", route=str(request.url_rule), exc_info=error)
    return 503 if isinstance(error, TRANSIENT_DATABASE_ERRORS) else 500


def submit_batch(batch: CommandBatch, idempotency_key: str | None = None) -> CommandResult | None:
    """Enqueue `batch` and poll for its result. Return None if RESULT_TIMEOUT_SECONDS elapse first.

    Equal batches with the same `idempotency_key` are executed once, so a double submit is safe.
    The read session is closed, so rows loaded before the call are stale.
    """
    close_session()
    row_id = store_command_batch(
        get_app_context(),
        batch.model_copy(update={"client_ip": identify_client(get_app_context().settings).key}),
        idempotency_key,
    )
    poll_interval, deadline = 0.004, time.monotonic() + RESULT_TIMEOUT_SECONDS
    while time.monotonic() < deadline:
        time.sleep(poll_interval := min(poll_interval * 1.3, 0.1))
        with get_app_context().database.open_read_session() as session:
            if result := session.exec(select(InboxRow.report).where(InboxRow.id == row_id)).first():
                return CommandResult.model_validate(result)
    return None


def flash_result(result: CommandResult | None) -> None:
    """Flashed messages are rendered now, so activate the renderer of `result.game_id` first."""
    if result is None:
        flash(str(PENDING_MESSAGE), "warning")
        return
    for problem in result.problems:
        flash(str(problem), "error")
    for note in result.notes:
        flash(str(note), "success")
