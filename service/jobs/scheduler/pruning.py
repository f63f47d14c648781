"""Deletes expired data: finished queue rows, confirmations, rate limit counters and unregistered players."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import delete, exists
from sqlmodel import Session, col, select

from service.accounts.api_tokens import IS_TOKEN_VALID
from service.context import AppContext
from service.store.models.api_tokens import ApiToken
from service.store.models.games import Seat
from service.store.models.jobs import QUEUE_MODELS
from service.store.models.mailboxes import MailboxItem
from service.store.models.players import (
    Address,
    MemberMessage,
    PendingConfirmation,
    Player,
    RateLimitCounter,
    Relation,
)

# Rows per table and transaction, which bounds how long locks are held.
BATCH_SIZE = 500


def prune_batch(context: AppContext) -> bool:
    """Return whether more expired rows may remain."""
    now = context.clock()
    cutoff = now - timedelta(days=context.settings.keep_days)
    expiry_conditions: list[tuple[Any, Any]] = [
        *(
            (model.id, (col(model.finished_at) < cutoff) & (col(model.state) != "parked"))
            for model in QUEUE_MODELS
        ),
        (PendingConfirmation.id, col(PendingConfirmation.expires_at) < cutoff),
        (RateLimitCounter.key, col(RateLimitCounter.expires_at) < now),
        (ApiToken.id, ~exists().where(IS_TOKEN_VALID)),
        (MemberMessage.id, col(MemberMessage.closed_at) < cutoff),
        (MailboxItem.id, col(MailboxItem.created_at) < cutoff),
    ]
    counts = []
    with context.database.begin_shared() as session:
        for key, condition in expiry_conditions:
            # The outer `condition` is rechecked if a concurrent transaction has renewed the row.
            chunk = delete(key.class_).where(
                key.in_(select(key).where(condition).limit(BATCH_SIZE)), condition
            )
            counts.append(session.exec(chunk.execution_options(synchronize_session=False)).rowcount)
        has_prunable_players = bool(_find_prunable_players(session, cutoff))
    if has_prunable_players:
        # Exclusive, because any command could invite one of them.
        with context.database.begin_exclusive() as session:
            player_ids = _find_prunable_players(session, cutoff)
            session.exec(delete(Address).where(col(Address.player_id).in_(player_ids)))
            session.exec(delete(Player).where(col(Player.id).in_(player_ids)))
            counts.append(len(player_ids))
    return BATCH_SIZE in counts


def _find_prunable_players(session: Session, cutoff: datetime) -> Sequence[int]:
    """Invited and unsubscribed players are kept: deleting them would allow email to them again."""
    prunable_query = select(Player.id).where(
        col(Player.joined_at).is_(None),
        col(Player.created_at) < cutoff,
        col(Player.status) == "active",
        col(Player.mail_stop).is_(None),
        col(Player.takes_invitations),
        *(
            ~exists().where(col(owner) == Player.id)
            for owner in (
                PendingConfirmation.player_id,
                Seat.player_id,
                Relation.player_id,
                Relation.other_id,
            )
        ),
    )
    return session.exec(prunable_query.limit(BATCH_SIZE)).all()
