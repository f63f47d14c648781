import math
from itertools import combinations

import pytest

from engines.review_result import Attribution, BestTurn, Mistake, Review
from engines.scene import Sprite
from service.reviews.scenes import build_chart_scene


def build_review(steps, chance):
    mistakes = [
        Mistake(step=step, played="a", better="b", played_chance=chance, better_chance=1, difference="")
        for step in steps[1:]
    ]
    return Review(
        step_count=100,
        chances=[(step, chance) for step in (0, *steps, 100)],
        decision_count=len(steps),
        mistakes=mistakes,
        best_turn=BestTurn(step=steps[0], played="a", chance=chance, alternative_chance=0),
        attribution=Attribution(own_choices=0, opponent_choices=0, luck=None),
    )


def list_marker_centres(review):
    pieces = build_chart_scene(review).pieces
    return [(each.x, each.y) for each in pieces if isinstance(each, Sprite) and each.art != "review/chart"]


@pytest.mark.parametrize("chance", [0, 0.5, 0.9])
def test_markers_of_adjacent_turns_stay_above_their_steps_and_do_not_overlap(chance):
    centres = list_marker_centres(build_review([50, 51, 52, 53], chance))
    assert sorted(round(x) for x, _ in centres) == [195, 198, 201, 204]
    assert min(math.dist(*pair) for pair in combinations(centres, 2)) >= 21
    assert all(14 <= y <= 158 for _, y in centres)


def test_markers_of_distant_turns_are_on_the_curve():
    assert {y for _, y in list_marker_centres(build_review([20, 40, 60, 80], 0.5))} == {86}
