"""Subscribers that mail entrants: once at the start, and once after each round."""

from engines.messages import Message
from service.accounts.local_time import defer_past_quiet_hours
from service.tournaments import events
from service.unit_of_work import UnitOfWork
lazy from service.tournaments.aggregate import TournamentAggregate
lazy from service.tournaments.descriptions import describe_progress


def enqueue_round_mail(uow: UnitOfWork, event: events.RoundStarted) -> None:
    """One mail has the last round's results and the new opponents. It skips those with neither."""
    pairings = event.aggregate.list_pairings(event.round - 1) + event.aggregate.list_pairings(event.round)
    entrant_ids = {each for pairing in pairings for each in pairing.entrant_ids}
    _enqueue_standings(uow, event.aggregate, entrant_ids)


def enqueue_final_mail(uow: UnitOfWork, event: events.TournamentFinished) -> None:
    _enqueue_standings(uow, event.aggregate, set(event.aggregate.entrants))


def _enqueue_standings(uow: UnitOfWork, aggregate: TournamentAggregate, entrant_ids: set[int]) -> None:
    tournament = aggregate.tournament
    progress = describe_progress(tournament)
    subject = Message(
        "tournament.subject.progress", "{name}: {progress}", name=tournament.name, progress=progress
    )
    for entrant_id in filter(aggregate.is_available, sorted(entrant_ids)):
        player = aggregate.players[entrant_id]
        uow.enqueue_email(
            "standings",
            player,
            due_at=defer_past_quiet_hours(player, uow.now),
            subject=subject,
            tournament_id=tournament.id,
            tournament_round=tournament.current_round if tournament.status == "running" else None,
        ).bulk = True
