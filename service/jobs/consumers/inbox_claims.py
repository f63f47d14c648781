"""Decides which inbox rows a transaction may process, so that concurrent workers keep their order.

A row waits for every earlier pending row with the same game, player or sender address.
"""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from sqlalchemy import ColumnElement, Row, bindparam
from sqlmodel import Session, col, select

from service.jobs.consumers.inbox_parsing import IS_PENDING, ParsedRow, PendingRow
from service.store.models.games import Game
from service.store.models.players import Player
from service.store.models.queues import InboxRow
from service.store.row_locks import lock_available_rows

_ORDERING_FIELDS = ("game_id", "player_id", "sender")
_PENDING_KEYS_QUERY = (
    select(col(InboxRow.id), *(getattr(InboxRow, name) for name in _ORDERING_FIELDS))
    .where(IS_PENDING, col(InboxRow.id) <= bindparam("max_id"))
    .order_by(col(InboxRow.id))
    # It excludes no row. Without a limit, PostgreSQL may choose a bitmap scan, which rereads dead entries.
    .limit(select(bindparam("max_id")).scalar_subquery())
)


def claim_rows(
    parsed_rows: Mapping[int, ParsedRow], session: Session, rows: Sequence[InboxRow]
) -> list[InboxRow]:
    """Lock the games and players of `rows` without waiting, and return the rows that can be processed."""
    pending_keys = session.connection().execute(_PENDING_KEYS_QUERY, {"max_id": rows[-1].id}).all()
    ready = [parsed_rows[row_id] for row_id in _filter_in_order(pending_keys, {row.id for row in rows})]
    game_ids = {each.game_id for each in ready if each.game_id}
    locks = lock_available_rows(session, game_ids, {each.player_id for each in ready if each.player_id})
    locked_ids = {
        each.row.id
        for each in ready
        if (not each.game_id or (Game, each.game_id) in locks)
        and (not each.player_id or (Player, each.player_id) in locks)
    }
    claimed_ids = _filter_in_order(pending_keys, locked_ids)
    return [row for row in rows if row.id in claimed_ids]


def build_independence_conditions(skipped_rows: Sequence[PendingRow]) -> list[ColumnElement[bool]]:
    """Return conditions for the later rows that need not wait for any of `skipped_rows`."""
    conditions = [col(InboxRow.id) > skipped_rows[-1].id]
    for name in _ORDERING_FIELDS:
        keys = {key for row in skipped_rows if (key := getattr(row, name))}
        conditions.append(getattr(InboxRow, name).in_(keys).is_not(True))
    return conditions


def _filter_in_order(
    pending_keys: Sequence[Row[*tuple[Any, ...]]], available_ids: Collection[int]
) -> set[int]:
    """Return those of `available_ids` that follow no unavailable row with the same ordering key."""
    ready_ids: set[int] = set()
    blocked_keys: set[tuple[int, object]] = set()
    for row_id, *values in pending_keys:
        keys = {(index, value) for index, value in enumerate(values) if value}
        if row_id in available_ids and keys.isdisjoint(blocked_keys):
            ready_ids.add(row_id)
        else:
            blocked_keys |= keys
    return ready_ids
