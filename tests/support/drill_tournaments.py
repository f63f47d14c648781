"""The tournaments of a drill, and their invariants."""

import csv
from collections import Counter
from contextlib import suppress

from sqlmodel import col, func, select

from service.accounts.players import get_or_create_player, register_player
from service.games.core.aggregate import load_game
from service.store.database import TRANSIENT_DATABASE_ERRORS
from service.store.models.games import Game
from service.store.models.queues import OutboxRow
from service.store.models.tournaments import Pairing, Tournament
from service.tournaments.aggregate import load_tournament


class DrillTournaments:
    """Keeps one tournament of each specification running. Every entrant has a webhook at `receiver`.

    `player_counts` is by specification, such as "swiss race short". Each entrant must have one game a round.
    """

    def __init__(self, service, context, receiver, player_counts):
        self._service, self._context, self._receiver = service, context, receiver
        self._addresses = {
            words: [f"entrant{index}-{number}@example.org" for number in range(count)]
            for index, (words, count) in enumerate(player_counts.items())
        }
        self.player_ids = {}
        # Of the scheduler kills that were aimed at a round's start, those that left games unstarted.
        self.interrupted_round_count = 0

    def register_players(self):
        with self._context.begin_transaction() as uow:
            for address in (each for addresses in self._addresses.values() for each in addresses):
                player = get_or_create_player(uow, address)
                player.name = address.partition("@")[0]
                register_player(uow, player)
                self._receiver.add_webhook(uow, player)
                self.player_ids[address] = player.id

    def start_missing_tournaments(self):
        """A fault may fail the query or the command, and the next call then tries again."""
        with suppress(*TRANSIENT_DATABASE_ERRORS):
            running_names = self._query_rows(select(Tournament.name).where(Tournament.status == "running"))
            for words, addresses in self._addresses.items():
                if words not in running_names:
                    self._service.run_command(f"camelpost event new '{words}' {words} {' '.join(addresses)}")

    def count_later_rounds(self):
        """The rounds that a scheduler has started. `camelpost event new` starts the first."""
        query = select(func.sum(Tournament.current_round - 1)).where(Tournament.current_round > 1)
        return self._query_rows(query)[0] or 0

    def has_unstarted_games(self):
        query = select(Pairing.id).join(Tournament).where(Pairing.round <= Tournament.current_round)
        return bool(self._query_rows(query.where(col(Pairing.game_id).is_(None))))

    def is_settled(self):
        """Every running tournament has all its games of the round, and waits for one of them."""
        running = select(Tournament.id).where(Tournament.status == "running")
        waiting = running.join(Pairing).where(
            Pairing.round == Tournament.current_round, col(Pairing.decision).is_(None)
        )
        return set(self._query_rows(running)) == set(self._query_rows(waiting)) and (
            not self.has_unstarted_games()
        )

    def verify_tournaments(self):
        """Check every tournament against its games, and return the webhook events that are due."""
        events = {(player_id, "test", None, None) for player_id in self.player_ids.values()}
        with self._context.database.open_read_session() as session:
            for tournament_id in session.exec(select(Tournament.id)).all():
                aggregate = load_tournament(session, tournament_id)
                games = _verify_pairings(session, aggregate)
                self._verify_standings(aggregate, games)
                round_events = _list_round_events(aggregate)
                _verify_round_mail(session, tournament_id, round_events)
                events |= round_events | {event for game in games for event in _list_game_events(game)}
        return events

    def _verify_standings(self, aggregate, games):
        """The points are computed here from the games' ranks, not from the pairings."""
        expected = Counter()
        for game in filter(lambda game: game.is_over, games):
            for seat, other in (game.seats, game.seats[::-1]):
                points = 2 if seat.rank < other.rank else 1 if seat.rank == other.rank else 0
                expected[game.players[seat.player_id].name] += points
        output = self._service.run_command(f"camelpost event standings {aggregate.tournament.id}").stdout
        rows = list(csv.DictReader(output.splitlines()))
        assert len(rows) == len(aggregate.entrants), output
        assert Counter({row["name"]: float(row["points"]) for row in rows}) == expected, (output, expected)

    def _query_rows(self, query):
        with self._context.database.open_read_session() as session:
            return session.exec(query).all()


def _verify_pairings(session, aggregate):
    """Each pairing up to the current round has one game of its entrants, and no other game exists."""
    tournament, games = aggregate.tournament, []
    pairings = [each for each in aggregate.pairings if each.round <= tournament.current_round]
    game_ids = session.exec(select(Game.id).where(Game.tournament_id == tournament.id))
    assert Counter(each.game_id for each in pairings) == Counter(game_ids), f"tournament {tournament.id}"
    assert {each.round for each in pairings} == set(range(1, tournament.current_round + 1))
    meetings = Counter(frozenset(each.entrant_ids) for each in pairings if not each.is_replay)
    assert max(meetings.values()) == 1, f"tournament {tournament.id} repeats a pairing"
    for pairing in pairings:
        games.append(game := load_game(session, pairing.game_id))
        player_ids = [aggregate.entrants[each].player_id for each in pairing.entrant_ids]
        assert [seat.player_id for seat in game.seats] == player_ids, pairing
        assert pairing.decision == ("played" if game.is_over else None), pairing
        assert game.is_over or (tournament.status, tournament.current_round) == ("running", pairing.round)
    return games


def _list_round_events(aggregate):
    tournament = aggregate.tournament
    events = {
        (aggregate.entrants[entrant_id].player_id, "tournament.round", tournament.id, pairing.round)
        for pairing in aggregate.pairings
        if pairing.round <= tournament.current_round
        for entrant_id in pairing.entrant_ids
    }
    if tournament.status == "finished":
        events |= {
            (each.id, "tournament.finished", tournament.id, None) for each in aggregate.players.values()
        }
    return events


def _verify_round_mail(session, tournament_id, round_events):
    """Each entrant has one mail for each of their rounds, and one for the end. Nobody has two."""
    counts = Counter(
        (row.player_id, row.data.get("tournament_round"))
        for row in session.exec(select(OutboxRow).where(OutboxRow.kind == "standings"))
        if row.data["tournament_id"] == tournament_id
    )
    assert counts.keys() >= {(player_id, number) for player_id, _, _, number in round_events}
    assert max(counts.values()) == 1, counts


def _list_game_events(aggregate):
    """The turns are not listed here, because the drill waits for each turn's event before it replies."""
    if aggregate.is_over:
        yield from ((seat.player_id, "game.finished", aggregate.game.id, None) for seat in aggregate.seats)
    else:
        yield aggregate.current_seat.player_id, "game.turn", aggregate.game.id, aggregate.game.turn
