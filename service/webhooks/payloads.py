"""Building a queue row's notice at send time. It reads no view or state, so it cannot contain a hand."""

from typing import Any

from sqlmodel import Session

from engines.message_rendering import use_renderer
from engines.messages import Message
from service.accounts.renderers import create_renderer
from service.context import AppContext
from service.games.core.aggregate import load_game
from service.games.queries.status import describe_status, format_opponent_names
from service.store.models.jobs import WebhookRow
from service.store.models.players import Player
from service.store.models.tournaments import Tournament
from service.webhooks.formats import Notice

# The text, the page's path and the event's data.
type _Content = tuple[Message, str, dict[str, Any]]


def build_notice(context: AppContext, session: Session, player: Player, row: WebhookRow) -> Notice | None:
    """Return None if `row` is obsolete."""
    with use_renderer(create_renderer(context, player)):
        if row.game_id:
            content = _build_game_content(context, session, player, row)
        elif row.tournament_id:
            content = _build_tournament_content(session, row)
        else:
            club_name = context.settings.club_name
            text = Message(
                "webhook.text.test", "This is a test. Notices from {club} arrive here.", club=club_name
            )
            content = text, "/games", {}
        if content is None:
            return None
        text, path, data = content
        return Notice(
            row.message_id,
            row.event_type,
            row.created_at,
            context.settings.club_name,
            str(text),
            context.links.build_page_url(path),
            {"player_id": player.id, **data},
        )


def _build_game_content(
    context: AppContext, session: Session, player: Player, row: WebhookRow
) -> _Content | None:
    aggregate = load_game(session, row.game_id)
    if not (aggregate and (seat := aggregate.find_seat(player.id))):
        return None
    game = aggregate.game
    if not (
        aggregate.can_accept_move(seat, row.turn or 0) if row.event_type == "game.turn" else aggregate.is_over
    ):
        return None
    text = Message(
        "webhook.text.game",
        "{title}, game {game}, with {names}: {status}.",
        title=aggregate.title,
        game=game.id,
        names=format_opponent_names(aggregate, seat),
        status=describe_status(aggregate, seat, context.clock()),
    )
    data = {
        "id": game.id,
        "kind": game.kind,
        "status": game.status,
        "turn": game.turn,
        "deadline": game.deadline if game.turn_hours else None,
        "your_seat": seat.number,
        "seats": [
            {"name": str(aggregate.get_seat_name(each)), "rank": each.rank, "points": each.points}
            for each in aggregate.seats
        ],
    }
    return text, f"/games/{game.id}", {"game": data}


def _build_tournament_content(session: Session, row: WebhookRow) -> _Content | None:
    tournament = session.get_one(Tournament, row.tournament_id)
    name = tournament.name
    if row.event_type == "tournament.round":
        if (tournament.status, tournament.current_round) != ("running", row.round):
            return None
        text = Message(
            "webhook.text.round",
            "Round {round} of “{name}” has begun.",
            round=tournament.current_round,
            name=name,
        )
    elif tournament.status == "finished":
        text = Message("webhook.text.tournament_finished", "The tournament “{name}” is over.", name=name)
    else:
        text = Message(
            "webhook.text.tournament_cancelled", "The tournament “{name}” was called off.", name=name
        )
    data = tournament.model_dump(include={"id", "name", "format", "status", "round_count"})
    return text, f"/tournaments/{tournament.id}", {"tournament": data | {"round": tournament.current_round}}
