"""The inbox consumer. A row is marked finished in the transaction that contains all its effects."""

import time
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import groupby

import structlog
from sqlalchemy import inspect
from sqlalchemy.orm import defer
from sqlmodel import col, select

from engines.catalogue import GameUnavailableError
from engines.messages import Message, Text
from service.accounts import rate_limits
from service.commands import CommandBatch, CommandResult
from service.context import AppContext
from service.games.core.aggregate import load_game, load_games
from service.games.core.holds import mark_row_held
from service.handlers.dispatch import execute_commands
from service.handlers.responses import enqueue_requested_board
from service.jobs.consumers.inbox_claims import build_independence_conditions, claim_rows
from service.jobs.consumers.inbox_parsing import (
    CANDIDATES_QUERY,
    IS_PENDING,
    ParsedRow,
    PendingRow,
    parse_pending_rows,
)
from service.jobs.consumers.mail_handoff import hand_off_mail
from service.jobs.consumers.outbox import OutboxSender
from service.jobs.queue.batches import MAX_ATTEMPTS, describe_failure, handle_batch
from service.mail.inbound.handlers.delivery_reports import handle_reports
from service.mail.inbound.handlers.inbound_context import InboundResult, describe_outcome, get_outcome
from service.mail.inbound.handlers.routing import handle_mail
from service.players.erasure import erase_if_about_deleted_player
from service.store.deferred_writes import defer_changes, defer_new_objects
from service.store.id_filter import build_id_filter
from service.store.models.players import Player
from service.store.models.queues import InboxRow, MailKind, OutboxRow
from service.store.models.system import IS_ACTIVE
from service.unit_of_work import UnitOfWork

# A timer or a bot holds a game's lock briefly, and does not notify this queue when it releases it.
MAX_CLAIM_ATTEMPTS = 5
CLAIM_RETRY_DELAY_SECONDS = 0.02
INTERNAL_ERROR_MESSAGE = Message(
    "inbox.internal_error",
    "A fault on our side kept us from handling that, and nothing was changed. Please try again.",
)

HELD_MESSAGE = Message(
    "inbox.held",
    "This game is unavailable until the operator restores it. No clock runs meanwhile. "
    "We have kept what you sent, and will act on it then.",
)

_LOCK_ROWS_QUERY = (
    select(InboxRow)
    # `parse_pending_rows` has read the payload.
    .options(defer(inspect(InboxRow).attrs.payload.class_attribute))
    .where(IS_PENDING, IS_ACTIVE, build_id_filter(InboxRow.id, "row_ids"))
    .order_by(col(InboxRow.id))
    .with_for_update(skip_locked=True)
)

log = structlog.get_logger()


def process_inbox_batch(context: AppContext, sender: OutboxSender | None = None) -> int:
    """Process the oldest rows that wait for no other transaction, and return their count.

    Rows whose game or player stays locked are left for the next notification. With a `sender`, the
    mail of moves may be sent before this returns.
    """
    for _ in range(MAX_CLAIM_ATTEMPTS):
        query, skipped_rows = CANDIDATES_QUERY, list[PendingRow]()
        while parsed_rows := parse_pending_rows(context, query):
            if row_count := _process_parsed_rows(context, parsed_rows, sender):
                return row_count
            skipped_rows += [each.row for each in parsed_rows]
            query = CANDIDATES_QUERY.where(*build_independence_conditions(skipped_rows))
        if not skipped_rows:
            break
        time.sleep(CLAIM_RETRY_DELAY_SECONDS)
    return 0


def drain_inbox(context: AppContext, sender: OutboxSender | None = None) -> None:
    while process_inbox_batch(context, sender):
        pass


def _process_parsed_rows(
    context: AppContext, parsed_rows: Sequence[ParsedRow], sender: OutboxSender | None
) -> int:
    """Run one transaction for each sequence of rows with the same lock mode."""
    row_count = 0
    for is_exclusive, group in groupby(parsed_rows, lambda each: each.needs_exclusive_lock):
        by_id = {each.row.id: each for each in group}
        row_count += handle_batch(
            context,
            _LOCK_ROWS_QUERY,
            # An exclusive command may change a game or player other than through its cached aggregate.
            partial(_process_rows, by_id, None if is_exclusive else sender),
            _mark_dead_letter,
            parameters={"row_ids": list(by_id)},
            claim=partial(claim_rows, by_id),
            exclusive=is_exclusive,
        )
    return row_count


def _process_rows(
    parsed_rows: Mapping[int, ParsedRow],
    sender: OutboxSender | None,
    uow: UnitOfWork,
    rows: Sequence[InboxRow],
) -> None:
    aggregates = load_games(uow.session, {row.game_id for row in rows if row.game_id})
    emails: list[OutboxRow] = []
    for row in rows:
        if row.due_at is None:  # An earlier row of this batch deleted its account.
            continue
        uow.inbound_row, uow.queued_emails = row, []
        result = _process_row(uow, row, parsed_rows[row.id])
        emails += uow.queued_emails
        if result.state == "ignored":
            erase_if_about_deleted_player(uow.session, row)
        if (row.player_id, row.game_id) != (result.player_id, result.game_id):
            row.player_id, row.game_id = result.player_id, result.game_id
        row.mark_finished(result.state, uow.now, result.status_detail)
        if result.outcome:
            row.outcome = result.outcome
        # After the commit, because the transaction may be rolled back and run again.
        uow.commit_callbacks.append(
            partial(log.info, "handled", inbound=row.id, game=row.game_id, remark=result.status_detail)
        )
    if sender:
        hand_off_mail(uow, sender, emails, aggregates)
    defer_new_objects(uow.session, OutboxRow)
    game_rows = (row for each in aggregates.values() for row in (each.game, *each.seats))
    defer_changes(uow.session, [*rows, *game_rows])


def _process_row(uow: UnitOfWork, row: InboxRow, parsed_row: ParsedRow) -> InboundResult:
    content = parsed_row.content
    if isinstance(content, Exception):
        raise content
    if isinstance(content, CommandBatch):
        # Handlers modify the batch, and a retry needs the original.
        return _execute_page_batch(uow, row, content.model_copy())
    if content.mail.reports:
        return handle_reports(uow, content.mail, trusted=row.kind == "reports")
    return handle_mail(uow, content)


def _execute_page_batch(uow: UnitOfWork, row: InboxRow, batch: CommandBatch) -> InboundResult:
    result = execute_commands(uow, batch)
    enqueue_requested_board(uow, uow.session.get_one(Player, batch.player_id), result)
    row.report = result.model_dump(mode="json")
    status_detail, outcome = describe_outcome(batch.commands, result), get_outcome(batch.commands, result)
    return InboundResult("done", status_detail, batch.player_id, result.game_id, outcome)


def _mark_dead_letter(uow: UnitOfWork, row: InboxRow, error: Exception) -> None:
    if isinstance(error, GameUnavailableError):
        is_first_attempt = not row.status_detail
        mark_row_held(uow, row, error)
        if is_first_attempt:
            _notify_author(uow, row, "notice", notes=[HELD_MESSAGE])
        return
    row.failures += MAX_ATTEMPTS
    row.mark_finished("parked", uow.now, describe_failure(error, "Handling it"))
    _notify_author(uow, row, "problem", problems=[INTERNAL_ERROR_MESSAGE])


def _notify_author(
    uow: UnitOfWork, row: InboxRow, kind: MailKind, notes: Sequence[Text] = (), problems: Sequence[Text] = ()
) -> None:
    if row.kind == "order":
        result = CommandResult(problems=[*notes, *problems], game_id=row.game_id)
        row.report = result.model_dump(mode="json")
        return
    _, player = uow.links.verify_reply_token(uow.session, row.payload.get("token", "")) or (None, None)
    if player and rate_limits.consume_auto_reply_quota(uow, player, changed_state=False) >= 0:
        uow.inbound_row, aggregate = row, load_game(uow.session, row.game_id)
        game = aggregate.game if aggregate and aggregate.find_seat(player.id) else None
        uow.enqueue_email(kind, player, game, notes, problems=list(problems), answers=True)
