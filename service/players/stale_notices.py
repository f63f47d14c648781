"""Dropping a notice that quiet hours or an outage has delayed until it is no longer true."""

from collections.abc import Iterable

from sqlalchemy import update
from sqlmodel import col, select

from engines.messages import Message, Text, load_text
from service.games.core.aggregate import GameAggregate
from service.store.models.queues import OutboxRow
from service.unit_of_work import UnitOfWork


def drop_stale_notices(
    uow: UnitOfWork, aggregates: Iterable[GameAggregate], code: str, name: Text | None = None
) -> None:
    """Drop each unsent notice in `aggregates` that has a note with `code` and the parameter `name`."""
    is_unsent = (col(OutboxRow.state) == "waiting") & col(OutboxRow.lease).is_(None)
    query = select(OutboxRow.id, OutboxRow.data).where(
        col(OutboxRow.game_id).in_([aggregate.game.id for aggregate in aggregates]),
        OutboxRow.kind == "notice",
        is_unsent,
    )
    stale_ids = [
        row_id
        for row_id, data in uow.session.exec(query)
        for note in map(load_text, data.get("notes", ()))
        if isinstance(note, Message) and note.code == code and note.params.get("name") == name
    ]
    if stale_ids:
        # A sender may have claimed a row since the query.
        uow.session.exec(
            update(OutboxRow)
            .where(col(OutboxRow.id).in_(stale_ids), is_unsent)
            .values(state="dropped", due_at=None, finished_at=uow.now, status_detail="It was no longer true.")
        )
