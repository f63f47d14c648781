from itertools import islice
from random import Random

import numpy as np
import pytest

from engines.network import Network
from tools import fit_networks
from tools.fit_networks import Step, compute_gradients, compute_targets, create_network, fit_network


def test_gradients_match_finite_differences():
    generator = np.random.default_rng(0)
    network = Network([layer.astype(float) for layer in create_network([3, 4, 4, 4, 2], generator).matrices])
    features, targets = generator.normal(size=(2, 5, 3)), generator.random((5, 2))

    def compute_loss():
        outputs = network.predict_values(features)
        return -(targets * np.log(outputs) + (1 - targets) * np.log(1 - outputs)).sum() / len(targets)

    for layer, gradient in zip(network.matrices, compute_gradients(network, features, targets), strict=True):
        for index in np.ndindex(layer.shape):
            loss = compute_loss()
            layer[index] += 1e-7
            assert (compute_loss() - loss) / 1e-7 == pytest.approx(gradient[index], abs=1e-4)


@pytest.mark.parametrize(
    ("is_best", "is_deterministic", "expected"),
    [(True, False, [0.8, 0, 1]), (False, False, [0.6, 0.3, 1]), (True, True, [0.75, 0.2, 1])],
)
def test_target_blends_later_values_until_a_random_move(is_best, is_deterministic, expected):
    steps = [
        Step(seat, None, np.full(2, value), np.full(2, value), is_played)
        for seat, value, is_played in [(0, 0.5, True), (1, 0.3, True), (0, 0.6, is_best)]
    ]
    targets = compute_targets(steps, [(1, 1), (0, 0)], 0.5, is_deterministic=is_deterministic)
    assert targets[:, 0] == pytest.approx(expected)


def test_new_network_is_fitted_repeatably_through_both_phases(monkeypatch):
    recipe = fit_networks.Recipe((("short",),), (8, 8, 8), 2, 2, 0.75)
    monkeypatch.setitem(fit_networks.RECIPES, "race-2", recipe)
    first, second = (
        [network.matrices[0].copy() for _, network in fit_network("race-2", 4, 2, 0.01, 0)] for _ in range(2)
    )
    assert np.array_equal(first, second)
    assert not np.array_equal(first[0], first[-1])


def test_game_against_normal_bot_yields_only_the_positions_of_the_network(monkeypatch):
    model, recorded_seats = fit_networks.create_model("cards-2"), []

    def record_seats(steps, *_arguments, **_options):
        recorded_seats.append({step.seat for step in steps})

    monkeypatch.setattr(fit_networks, "compute_targets", record_seats)
    recipe = fit_networks.RECIPES["cards-2"]._replace(parallel_game_count=2)
    initial_states = fit_networks.generate_initial_states("cards-2", 0)
    list(islice(fit_networks.generate_self_play_games(model, initial_states, recipe, 2, Random(0)), 4))
    assert set(map(frozenset, recorded_seats)) == {frozenset({0}), frozenset({1})}
