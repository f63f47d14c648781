"""A game's fitted evaluation of moves. tools/fit_networks.py fits the networks by self-play."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate
from random import Random
from typing import NamedTuple

from engines.game import Game
from engines.network import Floats, Network, load_network

# The network's outputs. Bots maximise the utility, which may also reward a margin or penalise a stall.
UTILITY, WIN_PROBABILITY = 0, 1

type Values = Sequence[float]


class ScoredMove[Move](NamedTuple):
    move: Move
    # For the mover, indexed by UTILITY and WIN_PROBABILITY.
    values: Values


class SearchLimits(NamedTuple):
    """The extent of a search by rollouts."""

    candidate_count: int = 6
    # The bot does not search a move whose utility is this far below the best.
    max_utility_loss: float = 0.05
    # How many more moves of the searching seat a rollout lasts.
    rollout_length: int = 3


class ValueModel[State, View, Move](ABC):
    """Evaluates the position after a move, before any card is drawn, from what the mover can see."""

    # True for a game of two seats with no chance and no hidden information, which is searched by minimax.
    # Any other game must have one move per turn, and is searched by rollouts.
    is_deterministic = False
    # True if the win probability was refitted to the normal bot's games, and can contradict the utility.
    predicts_weaker_play = False

    def __init__(self, game: Game[State, View, Move], name: str) -> None:
        self.game, self.name = game, name

    @cached_property
    def network(self) -> Network:
        return load_network(self.name)

    @abstractmethod
    def list_moves(self, state: State) -> Sequence[Move]:
        """Return the legal moves, omitting any that are equivalent to a listed one or useless."""

    @abstractmethod
    def encode_moves(
        self, states: Sequence[State], move_lists: Sequence[Sequence[Move]]
    ) -> tuple[Floats, dict[int, State]]:
        """Return the features after each state's moves and, by position index, the states that are final."""

    @abstractmethod
    def get_final_values(self, state: State, seat: int) -> Values:
        """Return the exact values of the finished game `state` for `seat`."""

    def get_search_limits(self, view: View) -> SearchLimits:
        return SearchLimits()

    def sample_state(self, view: View, rng: Random) -> State:
        return self.game.imagine(view, rng)

    def should_use_heuristic(self, view: View) -> bool:
        """Return whether the expert bot should run the hard bot's search, and not use this model."""
        return False

    def evaluate_moves(
        self, states: Sequence[State], move_lists: Sequence[Sequence[Move]]
    ) -> tuple[Floats, Floats]:
        """Return the features and the values after each state's moves. A final state's values are exact."""
        features, final_states = self.encode_moves(states, move_lists)
        values = self.network.predict_values(features)
        if final_states:
            movers = [
                mover
                for mover, moves in zip(map(self.game.to_move, states), move_lists, strict=True)
                for _ in moves
            ]
            for index, state in final_states.items():
                values[index] = self.get_final_values(state, movers[index] or 0)
        return features, values

    def rank_moves(self, states: Sequence[State], count: int) -> list[list[ScoredMove[Move]]]:
        """Return the `count` best moves in each of `states`, by descending utility."""
        move_lists = [self.list_moves(state) for state in states]
        _, values = self.evaluate_moves(states, move_lists)
        losses = -values[:, UTILITY]
        return [
            [
                ScoredMove(moves[index], values[start + index].tolist())
                for index in losses[start : start + len(moves)].argsort(kind="stable")[:count].tolist()
            ]
            for moves, start in zip(move_lists, accumulate(map(len, move_lists), initial=0), strict=False)
        ]
