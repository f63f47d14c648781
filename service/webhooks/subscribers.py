"""The domain events that enqueue deliveries."""

from service.games.core import events
from service.store.models.players import Player
from service.store.models.queues import WebhookEventType, WebhookTopic
from service.tournaments.events import RoundStarted, TournamentFinished
from service.unit_of_work import UnitOfWork
from service.webhooks.queueing import defer_for_player, enqueue_delivery, list_webhooks

_TOPICS: dict[WebhookEventType, WebhookTopic] = {
    "game.turn": "turns",
    "game.finished": "results",
    "tournament.round": "rounds",
    "tournament.finished": "rounds",
}


def enqueue_turn_notices(uow: UnitOfWork, event: events.TurnStarted) -> None:
    if event.player:
        game, is_immediate = event.aggregate.game, event.clock_starts_at <= uow.now
        _enqueue_notices(
            uow, event.player, "game.turn", is_immediate, game_id=game.id, turn=game.prompted_turn
        )


def enqueue_result_notices(uow: UnitOfWork, event: events.GameFinished) -> None:
    for player in event.aggregate.list_owners():
        _enqueue_notices(uow, player, "game.finished", game_id=event.aggregate.game.id)


def enqueue_round_notices(uow: UnitOfWork, event: RoundStarted) -> None:
    aggregate = event.aggregate
    entrant_ids = {each for pairing in aggregate.list_pairings(event.round) for each in pairing.entrant_ids}
    for entrant_id in filter(aggregate.is_available, sorted(entrant_ids)):
        player = aggregate.players[entrant_id]
        _enqueue_notices(
            uow, player, "tournament.round", tournament_id=aggregate.tournament.id, round=event.round
        )


def enqueue_tournament_end_notices(uow: UnitOfWork, event: TournamentFinished) -> None:
    aggregate = event.aggregate
    for entrant_id in filter(aggregate.is_available, aggregate.entrants):
        player = aggregate.players[entrant_id]
        _enqueue_notices(uow, player, "tournament.finished", tournament_id=aggregate.tournament.id)


def _enqueue_notices(
    uow: UnitOfWork, player: Player, event_type: WebhookEventType, is_immediate: bool = False, **columns: int
) -> None:
    """`is_immediate` ignores quiet hours, as the turn mail of a game against bots does."""
    for webhook in list_webhooks(uow.session, player):
        if webhook.disabled_at is None and _TOPICS[event_type] in webhook.topics:
            due_at = max(uow.now, webhook.retry_at or uow.now)
            if due_at > uow.now or not is_immediate:
                due_at = defer_for_player(webhook, player, due_at)
            enqueue_delivery(uow, webhook, event_type, due_at, **columns)
