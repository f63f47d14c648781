"""Restoring a backup, and adjusting its ids, tokens and deadlines for the time since it was made."""

from dataclasses import replace
from datetime import datetime, timedelta
from typing import NamedTuple

from sqlalchemy import BigInteger, bindparam, delete, func, update
from sqlmodel import Session, col, select

from engines.messages import Message
from service.accounts.local_time import defer_past_quiet_hours
from service.context import AppContext
from service.errors import CommandError
from service.games.core.aggregate import GameAggregate, load_games
from service.games.core.holds import HOLD_PREFIX
from service.games.core.notifications import notify_players
from service.jobs.consumers.inbox import drain_inbox
from service.ops.activation import extend_deadlines
from service.ops.backup.archive import Backup
from service.ops.backup.rows import BATCH_SIZE, ProgressCallback, get_last_ids, import_database, set_last_ids
from service.store.metadata import METADATA
from service.store.models.games import ACTIVE_STATUSES, Game
from service.store.models.players import PendingConfirmation, Player, generate_salt
from service.store.models.queues import OutboxRow
from service.store.models.system import SystemState, get_system_value, set_system_state
from service.unit_of_work import UnitOfWork

# Beyond the time since the backup, for a player who thinks that they have already moved.
RESTORE_GRACE_PERIOD = timedelta(hours=24)
# Ids skip this many, plus one per second since the backup. A 64-bit id skips 1000 times as many.
MIN_ID_GAP = 10_000
RESTORED_MESSAGE = Message(
    "backup.restored",
    "We had to go back to a backup, so any move since then must be played again. "
    "Earlier mails and links no longer work, and your clock has been extended.",
)


class RestoreResult(NamedTuple):
    players: int
    live_games: int
    extended_by: timedelta
    same_key: bool


def restore_database(context: AppContext, backup: Backup, progress: ProgressCallback) -> RestoreResult:
    """Prepare the scratch copy first, so that the target database changes in one transaction."""
    scratch = replace(context, database=backup.database)
    with context.database.open_read_session() as target_session, scratch.begin_transaction() as uow:
        _check_modes(context, target_session, uow.session)
        same_key = get_system_value(target_session, "key") == get_system_value(uow.session, "key")
        _skip_ids(uow, backup.created_at)
        restored_at, extended_by = uow.now, _adjust_for_downtime(uow, backup.created_at)
    # Queued replies are handled while their tokens are still valid.
    drain_inbox(scratch)
    players = _revoke_all_tokens(scratch)
    live_games = _notify_active_games(scratch, progress)
    with scratch.begin_transaction() as uow:
        set_system_state(uow.session, "inactive", restored_at)
    import_database(context, backup.database, progress)
    return RestoreResult(players, live_games, extended_by, same_key)


def _check_modes(context: AppContext, target_session: Session, backup: Session) -> None:
    target_mode = get_system_value(target_session, "mode") if context.settings.practice else "real"
    if target_mode == "real" and get_system_value(backup, "mode") == "practice":
        raise CommandError(
            "That backup holds practice games, whose players never agreed to real mail. "
            "Restore it to a new database, with no SMTP_URL."
        )
    if target_mode == "practice" and get_system_value(backup, "mode") == "real":
        raise CommandError(
            "That backup holds real players, and this database has been served with no SMTP_URL. "
            "Stop that service, set SMTP_URL and restore again."
        )


def _skip_ids(uow: UnitOfWork, backup_time: datetime) -> None:
    """Ids issued since the backup are still in players' mail, and must never be reused.

    The gap grows with time, so a second restore of one backup also skips the ids issued after the first.
    """
    gap = MIN_ID_GAP + max(int((uow.now - backup_time).total_seconds()), 0)
    connection = uow.session.connection()
    ids = get_last_ids(connection, METADATA.sorted_tables)
    for table in ids:
        is_big_integer = any(isinstance(key.type, BigInteger) for key in table.primary_key)
        ids[table] += 1000 * gap if is_big_integer else gap
    set_last_ids(connection, ids)


def _adjust_for_downtime(uow: UnitOfWork, backup_time: datetime) -> timedelta:
    session = uow.session
    # The service may already have been down when the backup was made.
    last_tick_at = (
        min(state.updated_at, backup_time) if (state := session.get(SystemState, "clocks")) else backup_time
    )
    downtime = max(uow.now - last_tick_at, timedelta()) + RESTORE_GRACE_PERIOD
    extend_deadlines(session, downtime, stopped_at=last_tick_at)
    pending_confirmations = update(PendingConfirmation).where(
        col(PendingConfirmation.answered_at).is_(None), col(PendingConfirmation.expires_at) > last_tick_at
    )
    session.exec(
        pending_confirmations.where(col(PendingConfirmation.kind) != "invitation").values(answered_at=uow.now)
    )
    # The downtime is credited here, so neither the scheduler nor a late email may credit it again.
    session.exec(update(OutboxRow).where(col(OutboxRow.due_at).is_not(None)).values(clock_paused_at=None))
    session.exec(
        delete(SystemState).where(
            col(SystemState.name).not_in(["key", "mode", "clocks"]),
            ~col(SystemState.name).startswith(HOLD_PREFIX),
        )
    )
    set_system_state(session, "clocks", uow.now)
    return downtime


def _revoke_all_tokens(context: AppContext) -> int:
    """Replace every player's salt, and return the player count."""
    renew = update(Player).where(col(Player.id) == bindparam("player"))
    with context.database.begin_connection() as connection:
        for ids in connection.scalars(select(Player.id)).partitions(BATCH_SIZE):
            connection.execute(renew, [{"player": each, "salt": generate_salt()} for each in ids])
        return connection.scalar(select(func.count()).select_from(Player)) or 0


def _notify_active_games(context: AppContext, progress: ProgressCallback) -> int:
    """Queue the restore notice for each active game, and return their count."""
    with context.database.open_read_session() as session:
        game_ids = session.exec(select(Game.id).where(col(Game.status).in_(ACTIVE_STATUSES))).all()
    for start in range(0, len(game_ids), BATCH_SIZE):
        ids = game_ids[start : start + BATCH_SIZE]
        with context.begin_transaction() as uow:
            aggregates = load_games(uow.session, ids)
            waiting = select(OutboxRow).where(
                col(OutboxRow.game_id).in_(ids), col(OutboxRow.state).in_(("waiting", "held"))
            )
            for mail in uow.session.exec(waiting).all():
                # An email that also answers a command is kept, because its replacement lacks the answer.
                if mail.kind in ("turn", "reminder", "invitation") and not mail.data.get("answers"):
                    mail.mark_finished("dropped", uow.now, "Replaced by a new email after a restore.")
            invited = select(PendingConfirmation).where(
                col(PendingConfirmation.game_id).in_(ids), PendingConfirmation.kind == "invitation"
            )
            for confirmation in uow.session.exec(invited).all():
                if confirmation.is_open(uow.now) and confirmation.game_id:
                    aggregate = aggregates[confirmation.game_id]
                    uow.enqueue_email(
                        "invitation",
                        aggregate.players[confirmation.player_id],
                        aggregate.game,
                        request=confirmation,
                    )
            for aggregate in aggregates.values():
                _notify_game(uow, aggregate)
        progress("Queueing turns", start + len(ids), len(game_ids))
    return len(game_ids)


def _notify_game(uow: UnitOfWork, aggregate: GameAggregate) -> None:
    mover = aggregate.get_human_player(aggregate.current_seat) if aggregate.game.status == "running" else None
    if mover:
        send_at = defer_past_quiet_hours(mover, uow.now)
        uow.enqueue_email(
            "turn", mover, aggregate.game, [RESTORED_MESSAGE], due_at=send_at
        ).clock_paused_at = send_at
    notify_players(uow, aggregate, RESTORED_MESSAGE, exclude=[mover])
