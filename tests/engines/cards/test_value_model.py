from collections import Counter
from random import Random

import pytest

from engines.analysis import evaluate_turns
from engines.cards import rules
from engines.cards.candidates import list_candidate_moves
from engines.cards.caravan import count_routes_won, is_every_caravan_ready
from engines.cards.deck import FULL_DECK
from engines.cards.evaluation import RESERVE_VALUES
from engines.catalogue import get_games
from engines.search import SearchBudget
from engines.testing.simulation import derive_seed

CARDS = get_games()["cards"]


@pytest.fixture(scope="module")
def states():
    """The positions of four games between normal bots."""
    positions, rng = [], Random(0)
    for index in range(4):
        state = CARDS.start(CARDS.setup(2, (), derive_seed(index)))
        while (seat := CARDS.to_move(state)) is not None:
            positions.append(state)
            state = CARDS.apply(state, CARDS.ranked_moves(CARDS.view(state, seat), rng)[0])
    return positions


def collect_final_scores(state, moves):
    results = (rules.apply_to_caravans(state.public.caravans, move) for move in moves)
    return {count_routes_won(caravans) for caravans in results if is_every_caravan_ready(caravans)}


def test_candidates_are_legal_and_reach_every_final_score(states):
    rng, ending_count = Random(0), 0
    for state in states:
        hand = (*rng.sample(FULL_DECK[:10], 2), "Jh", "Kd", "joker")
        variant = state._replace(hands=(hand, hand))
        candidates, legal_moves = list_candidate_moves(variant), CARDS.legal_moves(variant)
        assert candidates
        assert set(candidates) <= set(legal_moves)
        expected_scores = collect_final_scores(variant, legal_moves)
        assert collect_final_scores(variant, candidates) == expected_scores
        ending_count += bool(expected_scores)
    assert ending_count > 10


def test_sampled_opponent_is_consistent_with_the_view_and_keeps_its_face_cards(states):
    rng, face_counts = Random(0), Counter()
    for state in states:
        seat = CARDS.to_move(state)
        view = CARDS.view(state, seat)
        sample = CARDS.create_value_model(view).sample_state(view, rng)
        assert CARDS.view(sample, seat) == view
        assert len(sample.hands[1 - seat]) == len(state.hands[1 - seat])
        cards = (*sample.hands[1 - seat], *sample.piles[1 - seat], *state.public.played[1 - seat])
        assert Counter(cards) <= Counter(FULL_DECK)
        for name, each in {"real": state, "model": sample, "uniform": CARDS.imagine(view, rng)}.items():
            face_counts[name] += sum(card in RESERVE_VALUES for card in each.hands[1 - seat])
    assert abs(face_counts["model"] - face_counts["real"]) < abs(face_counts["uniform"] - face_counts["real"])


def test_no_turn_with_less_utility_outranks_the_played_one(states):
    for state in states[10:70:4]:
        view = CARDS.view(state, CARDS.to_move(state))
        [ranking] = CARDS.create_value_model(view).rank_moves([state], 2)
        turns = [(scored.move,) for scored in ranking]
        for count, played in enumerate(turns, start=1):
            best, *_ = evaluate_turns(CARDS, view, Random(0), SearchBudget(0, 0), [played])
            assert best.turn in turns[:count]
