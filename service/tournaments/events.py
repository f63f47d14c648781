"""Tournament domain events, published inside the transaction. See camelpost/subscriptions.py."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

# `dataclass` would resolve a lazy import, and every command that publishes an event would load tournaments.
if TYPE_CHECKING:
    from service.tournaments.aggregate import TournamentAggregate


@dataclass(frozen=True, slots=True)
class TournamentEvent:
    """`aggregate` is the live object, so a subscriber must not keep it after the transaction."""

    aggregate: TournamentAggregate


@dataclass(frozen=True, slots=True)
class RoundStarted(TournamentEvent):
    """The round's pairings are stored. Its games start in the transactions that follow."""

    round: int


@dataclass(frozen=True, slots=True)
class RoundFinished(TournamentEvent):
    """Published before the RoundStarted or TournamentFinished that follows it."""

    round: int


@dataclass(frozen=True, slots=True)
class TournamentFinished(TournamentEvent):
    """A started tournament ended. Its status is "finished", with winners, or else "cancelled"."""
