"""The expert's search: a game's fitted evaluation, improved by minimax or by rollouts in sampled states."""

from collections.abc import Sequence
from functools import partial
from itertools import dropwhile
from random import Random

from engines.minimax import MinimaxSearch
from engines.sampling import TurnEstimate, estimate_by_sampling
from engines.search import SearchBudget
from engines.value_model import UTILITY, WIN_PROBABILITY, SearchLimits, ValueModel

# Sampled states per call of the network, whose fixed cost exceeds that of one position.
_BATCH_SIZE = 8


def choose_expert_turn[State, View, Move](
    model: ValueModel[State, View, Move], view: View, rng: Random, budget: SearchBudget
) -> list[Move]:
    if model.is_deterministic:
        search = MinimaxSearch(model, budget, UTILITY)
        return list(search.estimate_turns(model.game.imagine(view, rng), ())[0].turn)
    limits = model.get_search_limits(view)
    [ranking] = model.rank_moves([model.game.imagine(view, rng)], limits.candidate_count)
    min_utility = ranking[0].values[UTILITY] - limits.max_utility_loss
    turns = [(move,) for move, values in ranking if values[UTILITY] >= min_utility]
    # Only an immediate win has the utility 1.
    if len(turns) == 1 or ranking[0].values[UTILITY] == 1:
        return list(turns[0])
    return list(_compare_by_rollouts(model, view, rng, budget, turns, (), UTILITY)[0].turn)


def estimate_win_probabilities[State, View, Move](
    model: ValueModel[State, View, Move],
    view: View,
    rng: Random,
    budget: SearchBudget,
    required_turns: Sequence[tuple[Move, ...]],
) -> list[TurnEstimate[Move]]:
    """Implements `analysis.evaluate_turns` for a game with a fitted evaluation."""
    state = model.game.imagine(view, rng)
    if model.is_deterministic:
        return MinimaxSearch(model, budget, WIN_PROBABILITY).estimate_turns(state, required_turns)
    [ranking] = model.rank_moves([state], SearchLimits().candidate_count)
    turns: list[tuple[Move, ...]] = [(move,) for move, _ in ranking]
    compare_turns = partial(_compare_by_rollouts, model, view, rng, budget)
    if not (model.predicts_weaker_play and required_turns):
        return compare_turns(turns, required_turns, WIN_PROBABILITY)
    # Only a turn with more utility may outrank a required one, or a review would fault the expert's moves.
    _, values = model.evaluate_moves([state], [[move for [move] in (*turns, *required_turns)]])
    utilities = values[:, UTILITY].tolist()
    min_utility = min(utilities[len(turns) :])
    if preferred := [turn for turn, utility in zip(turns, utilities, strict=False) if utility > min_utility]:
        return compare_turns(preferred, required_turns, WIN_PROBABILITY)
    estimates = compare_turns(turns, required_turns, WIN_PROBABILITY)
    return list(dropwhile(lambda estimate: estimate.turn not in required_turns, estimates))


def _compare_by_rollouts[State, View, Move](
    model: ValueModel[State, View, Move],
    view: View,
    rng: Random,
    budget: SearchBudget,
    turns: Sequence[tuple[Move, ...]],
    required_turns: Sequence[tuple[Move, ...]],
    output: int,
) -> list[TurnEstimate[Move]]:
    def sample_states() -> list[State]:
        return [model.sample_state(view, rng) for _ in range(_BATCH_SIZE)]

    length = model.get_search_limits(view).rollout_length
    simulate = partial(_simulate_network_play, model, budget, output, length)
    return estimate_by_sampling(model.game, budget, turns, required_turns, sample_states, simulate)


def _simulate_network_play[State, View, Move](
    model: ValueModel[State, View, Move],
    budget: SearchBudget,
    output: int,
    length: int,
    states: Sequence[State],
    seat: int,
) -> list[float]:
    """Return the network's `output` for `seat` after its next `length` moves, for each state.

    Every seat plays the network's best move, which depends only on what that seat can see.
    """
    game, values, moves_left = model.game, [0.0] * len(states), [length] * len(states)
    running = dict(enumerate(states))
    while True:
        for index, state in list(running.items()):
            if game.to_move(state) is None:
                values[index] = model.get_final_values(running.pop(index), seat)[output]
        if not running:
            return values
        budget.move_count += len(running)
        rankings = model.rank_moves(list(running.values()), 1)
        for (index, state), [best] in zip(list(running.items()), rankings, strict=True):
            moves_left[index] -= game.to_move(state) == seat
            if moves_left[index]:
                running[index] = game.apply(state, best.move)
            else:
                values[index] = best.values[output]
                del running[index]
