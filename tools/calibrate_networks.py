"""Calibrate a network's win probability: `python -m tools.calibrate_networks race-2`. Run it after each fit.

A network predicts the results of its own play, which is far better than most players'. Logistic regression on
games between normal bots corrects its last layer. The utility, which the expert plays by, does not change.
"""

from collections.abc import Sequence
from itertools import islice
from random import Random
from typing import NamedTuple

import click
import numpy as np

from engines.network import Floats, Network
from engines.value_model import WIN_PROBABILITY, Values
from tools.fit_networks import (
    RECIPES,
    Step,
    compute_targets,
    create_model,
    generate_initial_states,
    save_network,
)

# Distinct from the small seeds that networks are fitted on.
SEED = 1000
# A whole layer has too many weights to fit to final results alone, so its targets are lambda-returns.
_REFIT_TRACE_DECAY = 0.8
_RIDGE_PENALTY, _NEWTON_STEP_COUNT = 10, 12


class RecordedGame(NamedTuple):
    # After each move but the last, whose value is exact.
    features: Floats
    movers: Sequence[int]
    # By seat.
    final_values: list[Values]


def record_normal_games(name: str, game_count: int) -> list[RecordedGame]:
    model, rng, recorded_games = create_model(name), Random(SEED), []
    game = model.game
    for state in islice(generate_initial_states(name, SEED), game_count):
        states, move_lists, movers = [], [], []
        while (seat := game.to_move(state)) is not None:
            states.append(state)
            movers.append(seat)
            move_lists.append(game.ranked_moves(game.view(state, seat), rng)[:1])
            state = game.apply(state, move_lists[-1][0])
        features, _ = model.encode_moves(states[:-1], move_lists[:-1])
        final_values = [model.get_final_values(state, seat) for seat in range(2)]
        recorded_games.append(RecordedGame(features, movers[:-1], final_values))
    return recorded_games


def calibrate_network(network: Network, games: Sequence[RecordedGame], *, is_refit: bool) -> None:
    """Scale the log-odds of a win by one factor or, if `is_refit`, replace each of their weights."""
    features = np.concatenate([game.features for game in games], axis=1)
    hidden_outputs = network.compute_activations(features)[-2]
    inputs = np.column_stack([hidden_outputs, np.ones(len(hidden_outputs)), features.mean(axis=0)])
    last_layer, linear_weights = (matrix[:, WIN_PROBABILITY] for matrix in network.matrices[-2:])
    # The new weights are a linear combination of these columns.
    basis = np.eye(inputs.shape[1]) if is_refit else np.concatenate([last_layer, linear_weights])[:, None]
    inputs, coefficients = inputs @ basis, np.zeros(basis.shape[1])
    for _ in range(_NEWTON_STEP_COUNT):
        outputs = (1 + np.tanh(inputs @ coefficients / 2)) / 2
        targets = _compute_win_targets(games, outputs, _REFIT_TRACE_DECAY if is_refit else 1)
        hessian = inputs.T * (outputs * (1 - outputs)) @ inputs + _RIDGE_PENALTY * np.eye(len(coefficients))
        gradient = inputs.T @ (outputs - targets) + _RIDGE_PENALTY * coefficients
        coefficients -= np.linalg.solve(hessian, gradient)
    last_layer[:], linear_weights[:] = np.split(basis @ coefficients, [len(last_layer)])


def _compute_win_targets(games: Sequence[RecordedGame], outputs: Floats, trace_decay: float) -> Floats:
    remaining_outputs, targets = iter(outputs), []
    for features, movers, final_values in games:
        steps = [
            Step(seat, features, output, output, is_best=True)
            for seat, output in zip(movers, remaining_outputs, strict=False)
        ]
        win_shares = [values[WIN_PROBABILITY] for values in final_values]
        targets.append(compute_targets(steps, win_shares, trace_decay, is_deterministic=False))
    return np.concatenate(targets)


@click.command(help=__doc__)
@click.argument("name", type=click.Choice(list(RECIPES)))
@click.option("--games", "game_count", type=click.IntRange(1), default=1000, show_default=True)
def main(name: str, game_count: int) -> None:
    model, games = create_model(name), record_normal_games(name, game_count)
    calibrate_network(model.network, games, is_refit=model.predicts_weaker_play)
    save_network(name, model.network)


if __name__ == "__main__":
    main()
