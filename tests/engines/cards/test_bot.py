from random import Random

import pytest

from engines.bots import LEVELS, choose_turn
from engines.cards import GAME
from tests.engines.cards.positions import NEARLY_OVER, get_mover_view, make_position, play_turns, start_game


def choose_notation(state, level="normal"):
    return GAME.write(*choose_turn(GAME, get_mover_view(state), level, Random(1), max_moves=150))


def play_to_end(state, strategies):
    rng = Random(0)
    while (seat := GAME.to_move(state)) is not None:
        state = GAME.apply(state, strategies[seat](state, rng))
    return GAME.outcome(state)


def choose_bot_move(state, rng):
    return GAME.ranked_moves(get_mover_view(state), rng)[0]


def choose_random_move(state, rng):
    return rng.choice(GAME.legal_moves(state))


@pytest.mark.parametrize("level", LEVELS)
def test_bot_plays_winning_move(level):
    assert choose_notation(make_position("4d 6d 7d Jd Ks", pile="2d 3d", **NEARLY_OVER), level) == "7d C"


@pytest.mark.parametrize("level", [level for level in LEVELS if level != "expert"])
def test_bot_ends_lost_game_instead_of_stalling_for_draw(level):
    assert choose_notation(make_position("4d 10d Qd Qs Qh", pile="Qc 9d 8d", **NEARLY_OVER), level) == "4d C"


@pytest.mark.parametrize(("pile", "expected_ranks"), [("Qc", (2, 1)), ("Qc 9d 8d", (1, 2))])
def test_expert_plays_on_while_behind_but_never_runs_out_of_cards(pile, expected_ranks):
    """With the 9 and the 8, it can still build a winning caravan."""

    def choose_expert_move(state, rng):
        return choose_turn(GAME, get_mover_view(state), "expert", rng, max_moves=150)[0]

    state = make_position("4d 10d Qd Qs Qh", pile=pile, **NEARLY_OVER)
    assert play_to_end(state, [choose_expert_move, choose_bot_move]).ranks == expected_ranks


def test_bot_delays_ending_while_pile_holds_winning_card():
    state = make_position("4d 10d Qd Qs Qh", pile="Qc 7d 8d", **NEARLY_OVER)
    assert GAME.outcome(play_turns(state, choose_notation(state))) is None


def test_bot_disbands_overburdened_caravan():
    state = make_position(
        "9d 10d 8c 8s 9c", pile="7d 8d 6d 7h 8h 6h 5h 4h", **NEARLY_OVER | {"C": "10c+Kd+Kh 7c v"}
    )
    assert choose_notation(state) == "disband C"


def test_running_out_of_cards_evaluates_to_zero_for_both_seats():
    state = play_turns(make_position("7d", opponent_hand="", **NEARLY_OVER), "discard 7d")
    assert GAME.judge(state, 0) == GAME.judge(state, 1) == 0


def test_bot_games_usually_end_with_all_caravans_ready():
    outcomes = [
        play_to_end(start_game(seed=f"{seed_number:064x}"), [choose_bot_move, choose_bot_move])
        for seed_number in range(12)
    ]
    assert sum(outcome.reason.code == "cards.ended_all_ready" for outcome in outcomes) >= 11


def test_bot_beats_random_play():
    outcomes = [
        play_to_end(start_game("decisive", seed=f"{seed_number:064x}"), [choose_bot_move, choose_random_move])
        for seed_number in range(8)
    ]
    assert sum(outcome.ranks == (1, 2) for outcome in outcomes) >= 7


def test_bot_wins_every_route_against_opponent_who_only_discards():
    def choose_discard(state, rng):
        moves = GAME.legal_moves(state)
        return next((move for move in moves if move.action == "discard"), moves[0])

    for seed_number in range(3):
        outcome = play_to_end(
            start_game("decisive", seed=f"{seed_number:064x}"), [choose_bot_move, choose_discard]
        )
        assert outcome.points == (3, 0)
