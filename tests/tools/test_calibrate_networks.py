import numpy as np
import pytest

from engines.value_model import UTILITY, WIN_PROBABILITY
from tools import calibrate_networks
from tools.calibrate_networks import RecordedGame, calibrate_network, record_normal_games
from tools.fit_networks import create_network


@pytest.mark.parametrize(("is_refit", "bias"), [(False, 0), (True, -1)])
def test_calibration_recovers_the_true_probabilities_and_keeps_the_utility(monkeypatch, is_refit, bias):
    monkeypatch.setattr(calibrate_networks, "_RIDGE_PENALTY", 0.01)
    generator = np.random.default_rng(0)
    network = create_network([3, 4, 4, 4, 2], generator)
    network.matrices[-1][:] = [[1, 2], [0, -1], [-1, 0]]
    features = generator.normal(size=(1, 2000, 3)).astype(np.float32)
    before = network.predict_values(features)
    log_odds = np.log(before[:, WIN_PROBABILITY] / (1 - before[:, WIN_PROBABILITY]))
    expected = 1 / (1 + np.exp(-(0.5 * log_odds + bias)))
    # Each position has a seat of its own, so that its target is its final value.
    game = RecordedGame(features, range(len(expected)), [(0, value) for value in expected])
    calibrate_network(network, [game], is_refit=is_refit)
    after = network.predict_values(features)
    assert after[:, WIN_PROBABILITY] == pytest.approx(expected, abs=0.002)
    assert np.array_equal(after[:, UTILITY], before[:, UTILITY])


def test_recorded_game_has_a_mover_for_each_position_and_one_winner():
    [(features, movers, final_values)] = record_normal_games("race-2", 1)
    assert features.shape[1] == len(movers)
    assert set(movers) == {0, 1}
    assert sorted(values[WIN_PROBABILITY] for values in final_values) == [0, 1]
