"""Starts a hold for each unavailable game package, and releases it once the package has loaded."""

from collections.abc import Mapping
from datetime import datetime

import structlog
from sqlalchemy import update
from sqlmodel import col, select

from engines.catalogue import get_games
from engines.turns import get_points
from service.context import AppContext
from service.games.core import clocks, holds
from service.games.core.aggregate import load_games
from service.store.models.games import Game
from service.store.models.jobs import QUEUE_MODELS
from service.store.models.players import PendingConfirmation
from service.store.models.queues import OutboxRow, Queue
from service.store.models.system import SystemState
from service.store.models.tournaments import Pairing
from service.unit_of_work import UnitOfWork

log = structlog.get_logger()


def start_holds(context: AppContext, system_state: Mapping[str, SystemState]) -> None:
    with context.database.open_read_session() as session:
        counts = holds.count_unavailable_games(session)
    for key in counts.keys() - holds.list_held_keys(system_state):
        with context.database.begin_shared() as session:
            holds.start_hold(session, key, context.clock())
        log.error("game package unavailable", kind=key, games=counts[key])


def release_holds(context: AppContext, system_state: Mapping[str, SystemState]) -> None:
    """Must run before the timers, which would otherwise see deadlines that passed during the hold."""
    for key in get_games().keys() & holds.list_held_keys(system_state):
        with context.begin_transaction() as uow:
            # Read again under the lock, so that of two schedulers only one extends the deadlines.
            if hold := uow.session.get(SystemState, holds.HOLD_PREFIX + key):
                _extend_timers(uow, key, hold.updated_at)
                _store_final_points(uow, key, hold.updated_at)
                _release_held_rows(uow)
                uow.session.delete(hold)
                log.info("game package available", kind=key)


def _extend_timers(uow: UnitOfWork, key: str, held_at: datetime) -> None:
    duration, is_of_kind = uow.now - held_at, col(Game.kind) == key
    for game in uow.session.exec(select(Game).where(is_of_kind, Game.status == "running")).all():
        clocks.extend_deadline(game, duration)
    pairings = update(Pairing).where(
        col(Pairing.decision).is_(None), col(Pairing.game_id).in_(select(Game.id).where(is_of_kind))
    )
    uow.session.exec(pairings.values(closes_at=col(Pairing.closes_at) + duration))
    is_forming = is_of_kind & (col(Game.status) == "forming")
    uow.session.exec(update(Game).where(is_forming).values(next_timer_at=col(Game.next_timer_at) + duration))
    invitations = update(PendingConfirmation).where(
        col(PendingConfirmation.kind) == "invitation",
        col(PendingConfirmation.game_id).in_(select(Game.id).where(is_forming)),
    )
    uow.session.exec(invitations.values(expires_at=col(PendingConfirmation.expires_at) + duration))
    # Sending these credits their delay, which must not include the hold a second time.
    clock_pausing_query = select(OutboxRow).where(
        col(OutboxRow.state).in_(("waiting", "held")),
        col(OutboxRow.clock_paused_at) < uow.now,
        col(OutboxRow.game_id).in_(select(Game.id).where(is_of_kind, Game.status == "running")),
    )
    for mail in uow.session.exec(clock_pausing_query).all():
        mail.clock_paused_at = mail.clock_paused_at and min(mail.clock_paused_at + duration, uow.now)


def _store_final_points(uow: UnitOfWork, key: str, held_at: datetime) -> None:
    """A game that was ended early during the hold has zero points, which its export would not verify."""
    game_ids = uow.session.exec(select(Game.id).where(Game.kind == key, col(Game.ended_at) >= held_at))
    for aggregate in load_games(uow.session, game_ids).values():
        if aggregate.game.outcome and not aggregate.engine.outcome(aggregate.state):
            points = get_points(aggregate.engine, aggregate.state)
            aggregate.game.outcome = aggregate.game.outcome | {"points": points}
            for seat in aggregate.seats:
                seat.points = None if seat.points is None else points[seat.number]


def _release_held_rows(uow: UnitOfWork) -> None:
    """A row that needs another unavailable package is held again by its consumer."""
    for model in QUEUE_MODELS:
        uow.session.exec(
            update(model).where(col(model.state) == "held").values(state="waiting", due_at=uow.now)
        )
    uow.queues_to_notify.update(Queue)
