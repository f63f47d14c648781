"""Creating confirmations, which a player answers by mail or by a mailed link."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any

from engines.messages import Text
from service.store.bulk import insert_unique_rows
from service.store.models.games import Game
from service.store.models.players import ConfirmationKind, PendingConfirmation, Player
from service.unit_of_work import UnitOfWork

CONFIRMATION_LIFETIMES: dict[ConfirmationKind, timedelta] = {
    "order": timedelta(days=3),
    "address": timedelta(days=3),
    "invitation": timedelta(days=14),
    "offer": timedelta(days=14),
    # The tournament's start closes it sooner.
    "entry": timedelta(days=180),
    "signin": timedelta(minutes=30),
}


def create_confirmation(
    uow: UnitOfWork,
    kind: ConfirmationKind,
    player: Player,
    question: Sequence[Text],
    game: Game | None = None,
    **data: Any,
) -> PendingConfirmation:
    confirmation = PendingConfirmation(
        player_id=player.id, game_id=game.id if game else None, **_build_values(uow, kind, question, data)
    )
    uow.session.add(confirmation)
    uow.session.flush()
    return confirmation


def create_confirmations(
    uow: UnitOfWork, kind: ConfirmationKind, players: Sequence[Player], question: Sequence[Text], **data: Any
) -> dict[int, int]:
    """Ask each of `players` with one statement, and return the confirmation ids by player id."""
    values = _build_values(uow, kind, question, data)
    rows = [values | {"player_id": player.id} for player in players]
    return insert_unique_rows(uow.session.connection(), PendingConfirmation, rows, "player_id")


def _build_values(
    uow: UnitOfWork, kind: ConfirmationKind, question: Sequence[Text], data: dict[str, Any]
) -> dict[str, Any]:
    expires_at = uow.now + CONFIRMATION_LIFETIMES[kind]
    return {"kind": kind, "question": list(question), "data": data, "expires_at": expires_at}
