"""Records the result of a send attempt: success, a retry, a bounce, or a credit to the player's clock."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

import structlog

from engines.catalogue import GameUnavailableError
from engines.messages import Message
from service.context import AppContext
from service.games.core import clocks
from service.games.core.aggregate import load_game
from service.games.core.clocks import DELIVERY_DELAY_TOLERANCE
from service.games.core.holds import mark_row_held
from service.jobs.consumers.repeated_replies import detect_relay_outage
from service.jobs.queue.batches import MAX_ATTEMPTS, describe_failure, handle_batch
from service.jobs.queue.leases import LeaseHolder
from service.mail.outbound.content.composer import ObsoleteEmailError
from service.mail.outbound.transports.base import (
    DeliveryUnconfirmed,
    MessageRejectedError,
    RecipientDeferredError,
    RecipientRefusedError,
    RelayUnavailableError,
)
from service.players.email_suppression import suppress_email
from service.store.bulk import BulkWrite, write_rows
from service.store.models.games import Game
from service.store.models.players import Player
from service.store.models.queues import OutboxRow
from service.unit_of_work import UnitOfWork

MIN_RETRY_DELAY, MAX_RETRY_DELAY = timedelta(seconds=5), timedelta(hours=1)
MAX_RELAY_RETRY_DELAY = timedelta(seconds=15)
FIRST_UNCONFIRMED_RETRY, MAX_UNCONFIRMED_RETRY = timedelta(seconds=1), timedelta(hours=24)
MAX_DEFERRALS = 120  # This many take about five days.
SEND_FAILED_MESSAGE = Message(
    "delivery.turn_mail_failed",
    "We could not send your turn mail. The operator can see that, and your clock is stopped.",
)

log = structlog.get_logger()


@dataclass
class Delivery:
    row: OutboxRow
    recipient: str = ""
    message: bytes = b""
    # When the send attempt ended. None if the mail could not be rendered.
    attempted_at: datetime | None = None
    smtp_response: str = ""
    error: Exception | None = None


def commit_deliveries(
    context: AppContext, leases: LeaseHolder[OutboxRow], deliveries: Sequence[Delivery]
) -> None:
    """Store the result of each of `deliveries` whose row is still leased to `leases`."""
    # The common case changes no game or player, so it takes no lock.
    if sent_rows := [
        {"id": each.row.id, "lease": leases.token, "state": "sent", "due_at": None}
        | {"finished_at": each.attempted_at, "status_detail": each.smtp_response, "address": each.recipient}
        for each in deliveries
        if _was_sent_on_time(each)
    ]:
        with context.database.connect_autocommit() as connection:
            write_rows(connection, {BulkWrite(OutboxRow, tuple(sent_rows[0]), ("id", "lease")): sent_rows})
    others = {each.row.id: each for each in deliveries if not _was_sent_on_time(each)}

    def record_deliveries(uow: UnitOfWork, rows: Sequence[OutboxRow]) -> None:
        for row in rows:
            if row.due_at:  # Recording an earlier row may have dropped this one.
                record_delivery(uow, row, others[row.id])

    def finish_row(uow: UnitOfWork, row: OutboxRow, error: Exception) -> None:
        status_detail = describe_failure(error, "Recording the answer")
        row.mark_finished("parked" if others[row.id].error else "sent", uow.now, status_detail)

    if others:
        # Exclusive, because detecting an outage changes the rows of other players.
        query = leases.select_leased_rows(list(others))
        handle_batch(context, query, record_deliveries, finish_row, exclusive=True)
    for each in deliveries:
        row, outcome = each.row, type(each.error).__name__ if each.error else "sent"
        log.info("mail", outbound=row.id, inbound=row.inbound_id, game=row.game_id, outcome=outcome)


def _was_sent_on_time(delivery: Delivery) -> bool:
    paused_at, attempted_at = delivery.row.clock_paused_at, delivery.attempted_at
    return (
        attempted_at is not None
        and not delivery.error
        and not (paused_at and attempted_at - paused_at > DELIVERY_DELAY_TOLERANCE)
    )


def record_delivery(uow: UnitOfWork, row: OutboxRow, delivery: Delivery) -> None:
    """If the reply shows a relay outage, `delivery.error` becomes a RelayUnavailableError."""
    error, game = delivery.error, find_game_awaiting_email(uow, row)
    row.lease, row.address = None, delivery.recipient or row.address
    if (
        isinstance(error, RecipientDeferredError | RecipientRefusedError | MessageRejectedError)
        and error.cause
        and detect_relay_outage(uow, row, error)
    ):
        error = delivery.error = RelayUnavailableError(str(error), error.cause)
        if row.state == "dropped":  # It was the notice about a mail that has just been requeued.
            return
    if game and (error is None or isinstance(error, RecipientDeferredError | RecipientRefusedError)):
        _add_delivery_delay_credit(uow, game, row, sent=error is None)
    match error:
        case None:
            row.mark_finished("sent", uow.now, delivery.smtp_response)
        case ObsoleteEmailError():
            row.mark_finished("dropped", uow.now, str(error))
            if game and uow.session.get_one(Player, row.player_id).mail_stop:
                clocks.grant_grace_period(game)
        case GameUnavailableError():
            mark_row_held(uow, row, error)
        case RelayUnavailableError():
            _retry_after_outage(uow, row, error, game)
        case RecipientDeferredError() if row.deferrals < MAX_DEFERRALS:
            retry_delay = min(MIN_RETRY_DELAY * 2 ** min(row.deferrals, 10), MAX_RETRY_DELAY)
            row.due_at, row.status_detail, row.deferrals = (
                uow.now + retry_delay,
                str(error),
                row.deferrals + 1,
            )
        case RecipientDeferredError() | RecipientRefusedError():
            row.mark_finished("refused", uow.now, str(error))
            player = uow.session.get_one(Player, row.player_id)
            if isinstance(error, RecipientRefusedError) and player.address == delivery.recipient:
                suppress_email(uow, player, "bounced", str(error))
        case _:
            _record_failure(uow, row, error, game)


def find_game_awaiting_email(uow: UnitOfWork, row: OutboxRow) -> Game | None:
    aggregate = load_game(uow.session, row.game_id) if row.clock_paused_at else None
    seat = aggregate.find_seat(row.player_id or 0) if aggregate else None
    return aggregate.game if aggregate and aggregate.can_accept_move(seat, row.turn or 0) else None


def _add_delivery_delay_credit(uow: UnitOfWork, game: Game, row: OutboxRow, *, sent: bool) -> None:
    time_credit = clocks.compute_time_credit(game, row, uow.now)
    if not row.deferrals:
        clocks.extend_deadline(game, time_credit)
        row.clock_paused_at = uow.now
    elif sent:
        clocks.grant_grace_period(game, time_credit)


def _retry_after_outage(
    uow: UnitOfWork, row: OutboxRow, error: RelayUnavailableError, game: Game | None
) -> None:
    if game and row.deferrals:
        # The mailbox deferred it earlier, but from now on the delay is ours and has no upper bound.
        clocks.grant_grace_period(game, clocks.compute_time_credit(game, row, uow.now))
        row.clock_paused_at, row.deferrals = uow.now, 0
    delay = min((uow.now - row.created_at) / 4, MAX_RELAY_RETRY_DELAY)
    if isinstance(error, DeliveryUnconfirmed):
        count = row.unconfirmed_count or 0
        delay = min(FIRST_UNCONFIRMED_RETRY * 4 ** min(count, 10), MAX_UNCONFIRMED_RETRY)
        row.unconfirmed_count = count + 1
    row.due_at, row.status_detail = uow.now + delay, str(error)


def _record_failure(uow: UnitOfWork, row: OutboxRow, error: Exception, game: Game | None) -> None:
    row.failures += 1
    rejected = isinstance(error, MessageRejectedError)
    row.status_detail = str(error) if rejected else describe_failure(error)
    if row.failures < MAX_ATTEMPTS and not rejected:
        row.due_at = uow.now + MIN_RETRY_DELAY
        return
    row.mark_finished("parked", uow.now, row.status_detail)
    if game:
        # A notice has no board, which is the likeliest part to have failed, but its link plays the turn.
        player = uow.session.get_one(Player, row.player_id)
        uow.enqueue_email("notice", player, game, [SEND_FAILED_MESSAGE], parked_mail_id=row.id)
