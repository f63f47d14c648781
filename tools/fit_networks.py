"""Fit one of the expert bot's networks by self-play: `python -m tools.fit_networks race-2`.

The method is TD(lambda). The network plays the move that it rates highest, or occasionally a random one,
against itself or the normal bot. It is trained to predict the same seat's later values and the final result.
A new network first learns the heuristic evaluation, in games of the normal bot. The result replaces
seeds/networks/NAME.npz.
"""

import hashlib
import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import count, pairwise
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

import click
import numpy as np

from engines.catalogue import get_games
from engines.network import NETWORK_DIRECTORY, POOLED_LAYER, Floats, Network
from engines.value_model import UTILITY, WIN_PROBABILITY, ValueModel

type AnyModel = ValueModel[Any, Any, Any]


class Recipe(NamedTuple):
    # Each game's options are drawn from these.
    option_sets: tuple[tuple[str, ...], ...]
    hidden_sizes: tuple[int, int, int]
    parallel_game_count: int
    # How often each position is trained on, on average.
    reuse_count: int
    # The lambda of TD(lambda). With many legal moves, a low one lets overestimates compound.
    trace_decay: float
    # Whether the normal bot plays one seat. In cards, two networks only learn to tie with each other.
    has_normal_opponent: bool = False


RECIPES = {
    "race-2": Recipe((("standard",),) * 4 + (("short",),), (96, 48, 32), 192, 2, 0.75),
    "desert-2": Recipe(((), (), (), ("river",), ("quick",), ("river", "quick")), (64, 32, 32), 12, 12, 0.7),
    "cards-2": Recipe(((), (), ("decisive",)), (64, 32, 48), 20, 10, 0.75, has_normal_opponent=True),
}
EXPLORATION_RATE = 0.02
# For each position of the normal bot's games.
RANDOM_MOVE_COUNT = 4
BATCH_SIZE, BUFFER_SIZE = 256, 200_000
FINAL_LEARNING_RATE = 5e-5
REPORT_COUNT = 10


class Step(NamedTuple):
    seat: int
    features: Floats
    # The values of the played move and of the best one, and whether they are the same move.
    values: Floats
    best_values: Floats
    is_best: bool


class ReplayBuffer:
    """The most recent BUFFER_SIZE positions, with their training targets."""

    def __init__(self, group_count: int, feature_count: int) -> None:
        self._features = np.empty((BUFFER_SIZE, group_count, feature_count), np.float32)
        self._targets = np.empty((BUFFER_SIZE, 2), np.float32)
        self._added_count = 0

    def add_positions(self, features: Floats, targets: Floats) -> None:
        indexes = (self._added_count + np.arange(len(targets))) % BUFFER_SIZE
        self._features[indexes], self._targets[indexes] = features, targets
        self._added_count += len(targets)

    def sample_batch(self, generator: np.random.Generator) -> tuple[Floats, Floats]:
        """Older positions have targets from a weaker network, so the older half of all is not used."""
        ages = generator.integers(min(self._added_count // 2 + 1, BUFFER_SIZE), size=BATCH_SIZE)
        indexes = (self._added_count - 1 - ages) % BUFFER_SIZE
        return self._features[indexes].transpose(1, 0, 2), self._targets[indexes]


class BiasCorrector:
    """Taking the maximum of noisy values overestimates, and a network that learned that would prolong games.

    All seats' win probabilities must average 1 / `seat_count`, so the excess can be measured for each round.
    """

    def __init__(self, seat_count: int) -> None:
        self._seat_count, self._biases = seat_count, defaultdict[int, float](float)

    def correct_steps(self, steps: list[Step]) -> list[Step]:
        corrected = []
        for index, (seat, features, values, best_values, is_best) in enumerate(steps):
            bias = self._biases[round_index := index // self._seat_count]
            excess = float(best_values[WIN_PROBABILITY]) - 1 / self._seat_count
            self._biases[round_index] += 0.02 * (excess - bias)
            corrected.append(Step(seat, features, values - bias, best_values - bias, is_best))
        return corrected


class AdamOptimizer:
    def __init__(self, network: Network) -> None:
        self._layers, self._step_count = network.matrices, 0
        self._means = [np.zeros_like(layer) for layer in network.matrices]
        self._squares = [np.zeros_like(layer) for layer in network.matrices]

    def apply_gradients(self, gradients: list[Floats], learning_rate: float) -> None:
        self._step_count += 1
        step_size = learning_rate * (1 - 0.999**self._step_count) ** 0.5 / (1 - 0.9**self._step_count)
        for layer, mean, square, gradient in zip(
            self._layers, self._means, self._squares, gradients, strict=True
        ):
            # The constant keeps the moments of unused weights from decaying to slow subnormal numbers.
            gradient += 1e-12
            mean += 0.1 * (gradient - mean)
            square += 0.001 * (gradient * gradient - square)
            layer -= step_size * mean / (np.sqrt(square) + 1e-7)


def create_network(sizes: list[int], generator: np.random.Generator) -> Network:
    layers = [
        generator.normal(0, input_count**-0.5, (input_count + 1, output_count)).astype(np.float32)
        for input_count, output_count in pairwise(sizes)
    ]
    # A small last layer lets the linear term fit first, which generalises better from few games.
    layers[-1] *= 0.02
    return Network([*layers, np.zeros((sizes[0], sizes[-1]), np.float32)])


def compute_gradients(network: Network, features: Floats, targets: Floats) -> list[Floats]:
    """Return the gradient of the mean cross-entropy for each matrix."""
    *activations, outputs = network.compute_activations(features)
    errors = (outputs - targets) / len(targets)
    gradients = [features.mean(axis=0).T @ errors]
    for index, activation in reversed(list(enumerate(activations))):
        inputs = activation.sum(axis=0) if index == POOLED_LAYER else activation
        flat_errors = errors.reshape(-1, errors.shape[-1])
        flat_inputs = inputs.reshape(-1, inputs.shape[-1])
        gradients.insert(0, np.vstack([flat_inputs.T @ flat_errors, flat_errors.sum(axis=0)]))
        if index:
            errors = (errors @ network.matrices[index][:-1].T) * (activation > 0)
    return gradients


def compute_targets(
    steps: list[Step], final_values: list[Any], trace_decay: float, *, is_deterministic: bool
) -> Floats:
    """Return each step's lambda-return. A random move cuts the trace, so that no seat learns to expect one.

    With nothing hidden, the two seats' values are complements. Otherwise each seat uses its own.
    """
    returns, targets = dict(enumerate(np.array(final_values, np.float32))), list[Floats]()
    for seat, _, values, best_values, is_best in reversed(steps):
        # With no return, the target is the prediction itself.
        targets.append(returns.get(seat, values))
        if is_best:
            returns[seat] = values + trace_decay * (targets[-1] - values)
        else:
            returns = {seat: best_values}
        if is_deterministic:
            returns[1 - seat] = 1 - returns[seat]
    return np.array(targets[::-1]).clip(0, 1)


def create_model(name: str) -> AnyModel:
    game = get_games()[name.split("-")[0]]
    model = game.create_value_model(game.view(next(generate_initial_states(name, 0)), None))
    assert model is not None
    return model


def save_network(name: str, network: Network) -> None:
    np.savez(Path(str(NETWORK_DIRECTORY), name), *[layer.astype(np.float16) for layer in network.matrices])


def generate_initial_states(name: str, seed: int) -> Iterator[Any]:
    key, seats = name.split("-")
    game, option_sets = get_games()[key], RECIPES[name].option_sets
    setups = [game.setup(int(seats), options, "") for options in option_sets]
    for index in count():
        deal_seed = hashlib.sha256(f"fitting/{seed}/{index}".encode()).hexdigest()
        yield game.start(replace(setups[index % len(setups)], seed=deal_seed))


def generate_normal_games(
    model: AnyModel, initial_states: Iterator[Any], rng: Random
) -> Iterator[tuple[Floats, Floats]]:
    """For each game of the normal bot, yield its moves and some random ones, with the heuristic's values."""
    game = model.game
    for state in initial_states:
        states, move_lists, targets = [], [], []
        while (seat := game.to_move(state)) is not None:
            best, *others = game.ranked_moves(game.view(state, seat), rng)
            moves = [best, *rng.sample(others, min(len(others), RANDOM_MOVE_COUNT))]
            states.append(state)
            move_lists.append(moves)
            targets += [[game.judge(game.apply(state, move), seat)] * 2 for move in moves]
            state = game.apply(state, best)
        yield model.encode_moves(states, move_lists)[0].transpose(1, 0, 2), np.array(targets, np.float32)


def generate_self_play_games(
    model: AnyModel, initial_states: Iterator[Any], recipe: Recipe, seat_count: int, rng: Random
) -> Iterator[tuple[Floats, Floats]]:
    """Play several games at a time, and yield the features and targets of each finished one."""
    game, corrector = model.game, BiasCorrector(seat_count)
    states = [next(initial_states) for _ in range(recipe.parallel_game_count)]
    histories: list[list[Step]] = [[] for _ in states]
    normal_seats = [
        index % seat_count if recipe.has_normal_opponent else None for index in range(len(states))
    ]

    def play_normal_turns(state: Any, normal_seat: int | None) -> Any:
        while normal_seat is not None and game.to_move(state) == normal_seat:
            state = game.apply(state, game.ranked_moves(game.view(state, normal_seat), rng)[0])
        return state

    while True:
        states = list(map(play_normal_turns, states, normal_seats, strict=True))
        move_lists = [model.list_moves(state) for state in states]
        features, values = model.evaluate_moves(states, move_lists)
        start = 0
        for index, (moves, steps) in enumerate(zip(move_lists, histories, strict=True)):
            best = int(values[start : start + len(moves), UTILITY].argmax())
            chosen = rng.randrange(len(moves)) if rng.random() < EXPLORATION_RATE else best
            seat = game.to_move(states[index]) or 0
            steps.append(
                Step(
                    seat,
                    features[:, start + chosen].copy(),
                    values[start + chosen],
                    values[start + best],
                    chosen == best,
                )
            )
            start += len(moves)
            states[index] = state = play_normal_turns(
                game.apply(states[index], moves[chosen]), normal_seats[index]
            )
            if game.to_move(state) is None:
                if not model.is_deterministic and not recipe.has_normal_opponent:
                    steps = corrector.correct_steps(steps)
                final_values = [model.get_final_values(state, seat) for seat in range(seat_count)]
                targets = compute_targets(
                    steps, final_values, recipe.trace_decay, is_deterministic=model.is_deterministic
                )
                yield np.array([step.features for step in steps]), targets
                states[index], histories[index] = next(initial_states), []


def fit_network(
    name: str, game_count: int, normal_game_count: int, learning_rate: float, seed: int
) -> Iterator[tuple[str, Network]]:
    """Yield progress reports with the network so far. With no normal games, the stored network is refined."""
    recipe, model = RECIPES[name], create_model(name)
    initial_states, rng, generator = (
        generate_initial_states(name, seed),
        Random(seed),
        np.random.default_rng(seed),
    )
    state = next(initial_states)
    group_count, _, feature_count = model.encode_moves([state], [model.list_moves(state)])[0].shape
    if normal_game_count:
        model.network = create_network([feature_count, *recipe.hidden_sizes, 2], generator)
    buffer, optimizer = ReplayBuffer(group_count, feature_count), AdamOptimizer(model.network)
    normal_games = generate_normal_games(model, initial_states, rng)
    self_play_games = generate_self_play_games(model, initial_states, recipe, int(name.split("-")[1]), rng)
    pending_count, move_counts, mean_targets = 0, [], []
    for number in range(1, game_count + 1):
        features, targets = next(normal_games if number <= normal_game_count else self_play_games)
        buffer.add_positions(features, targets)
        move_counts.append(len(targets))
        mean_targets.append(targets.mean(axis=0))
        # The first games only fill the buffer, because a network would overfit so few.
        pending_count += recipe.reuse_count * len(targets)
        while pending_count >= BATCH_SIZE and number > game_count // 100:
            pending_count -= BATCH_SIZE
            gradients = compute_gradients(model.network, *buffer.sample_batch(generator))
            optimizer.apply_gradients(
                gradients, FINAL_LEARNING_RATE + learning_rate * (1 - number / game_count)
            )
        if number * REPORT_COUNT % game_count < REPORT_COUNT:
            yield (
                f"{number} games, {np.mean(move_counts):.0f} positions each, "
                f"mean targets {np.mean(mean_targets, 0).round(2)}",
                model.network,
            )
            move_counts, mean_targets = [], []


@click.command(help=__doc__)
@click.argument("name", type=click.Choice(list(RECIPES)))
@click.option("--games", "game_count", type=click.IntRange(1), default=20_000, show_default=True)
@click.option(
    "--normal-games",
    "normal_game_count",
    type=click.IntRange(0),
    default=150,
    show_default=True,
    help="How many of the games the normal bot plays. With 0, the stored network is refined.",
)
@click.option("--learning-rate", default=1e-3, show_default=True, help="It decays linearly.")
@click.option("--seed", default=0, show_default=True)
def main(name: str, game_count: int, normal_game_count: int, learning_rate: float, seed: int) -> None:
    for report, network in fit_network(name, game_count, normal_game_count, learning_rate, seed):
        save_network(name, network)
        click.echo(f"{report}, {time.process_time():.0f} s of CPU")


if __name__ == "__main__":
    main()
