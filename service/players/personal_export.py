"""The export of a player's personal data."""

from typing import Any

from sqlmodel import Session, col, select

from service.accounts.addresses import list_addresses
from service.accounts.api_tokens import list_tokens
from service.store.models.games import ChatMessage, Game, GameLogEntry, Seat
from service.store.models.jobs import ReviewRow
from service.store.models.players import MemberMessage, Player, Rating, Relation
from service.store.models.tournaments import Entrant, Tournament
from service.store.models.webhooks import Webhook


def export_personal_data(session: Session, player: Player) -> dict[str, Any]:
    """Return the data stored about `player` as JSON, without credentials or other players' secrets."""
    seats = session.exec(
        select(Seat, Game).join(Game).where(Seat.player_id == player.id).order_by(col(Game.id))
    ).all()
    own_moves = select(GameLogEntry).join(
        Seat, (col(Seat.game_id) == GameLogEntry.game_id) & (col(Seat.number) == GameLogEntry.seat)
    )
    moves: dict[int, list[dict[str, Any]]] = {}
    for entry in session.exec(
        own_moves.where(Seat.player_id == player.id, GameLogEntry.kind == "move").order_by(
            col(GameLogEntry.turn)
        )
    ):
        moves.setdefault(entry.game_id, []).append(
            entry.model_dump(mode="json", include={"turn", "notation", "via", "created_at"})
        )

    def dump_rows(model: type[ChatMessage | MemberMessage | Rating | Relation]) -> list[dict[str, Any]]:
        rows = session.exec(select(model).where(model.player_id == player.id))
        return [row.model_dump(mode="json", exclude={"player_id"}) for row in rows]

    internal_fields = {"salt", "auto_reply_count", "last_auto_reply_at", "first_address_hash", "has_webhooks"}
    return {
        "account": player.model_dump(mode="json", exclude=internal_fields | {"status"})
        | {"standing": player.status},
        "addresses": list_addresses(session, player),
        "games": [
            game.model_dump(
                mode="json", include={"id", "kind", "options", "status", "started_at", "ended_at"}
            )
            | seat.model_dump(
                mode="json", include={"number", "note", "plan", "rank", "points", "rating", "subject_name"}
            )
            | {"moves": moves.get(game.id, [])}
            for seat, game in seats
        ],
        "api_tokens": [
            token.model_dump(mode="json", include={"id", "name", "scope", "created_at"})
            for token in list_tokens(session, player)
        ],
        "notices": [
            webhook.model_dump(mode="json", exclude={"player_id", "url", "secret"})
            for webhook in session.exec(select(Webhook).where(Webhook.player_id == player.id))
        ],
        "reviews": [
            row.model_dump(mode="json", include={"game_id", "created_at", "result"})
            for row in session.exec(select(ReviewRow).where(ReviewRow.player_id == player.id))
        ],
        "chat": dump_rows(ChatMessage),
        "messages": dump_rows(MemberMessage),
        "ratings": dump_rows(Rating),
        "relations": dump_rows(Relation),
        "tournaments": [
            tournament.model_dump(mode="json", include={"id", "name", "format", "status"})
            | entrant.model_dump(include={"seed", "division", "is_withdrawn", "is_winner"})
            for tournament, entrant in session.exec(
                select(Tournament, Entrant).join(Entrant).where(Entrant.player_id == player.id)
            )
        ],
    }
