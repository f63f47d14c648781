"""A review's pictures: the chart, and boards with the compared moves marked."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, Literal

from engines.game import AnyGame
from engines.messages import Message
from engines.review_result import LISTED_MISTAKE_COUNT, Review
from engines.scene import Label, Scene, Sprite, Target

type BadgeKind = Literal["played", "better", "best"]
type Point = tuple[float, float]

_WIDTH, _HEIGHT = 360, 186
_PLOT_LEFT, _PLOT_TOP, _PLOT_WIDTH, _PLOT_HEIGHT = 44, 14, 302, 144
_AXIS_COLOUR = "#6b5a48"
_BADGE_RADIUS, _MARKER_SIZE = 13, 21


def to_percent(chance: float) -> int:
    return round(100 * chance)


def build_chart_scene(review: Review) -> Scene:
    def to_point(step: int, chance: float) -> Point:
        return round(step / review.step_count * _PLOT_WIDTH, 1), round((1 - chance) * _PLOT_HEIGHT, 1)

    def to_scene_point(step: int, chance: float) -> Point:
        x, y = to_point(step, chance)
        return _PLOT_LEFT + x, _PLOT_TOP + y

    # A mistake is a vertical drop, from the better move's chance to the played one's.
    peaks = [(mistake.step, mistake.better_chance) for mistake in review.mistakes]
    points = [to_point(*each) for each in sorted([*peaks, *review.chances], key=lambda each: each[0])]
    drops = [
        "M{:g} {:g}V{:g}".format(*to_point(each.step, each.better_chance), to_point(0, each.played_chance)[1])
        for each in review.mistakes
    ]
    params = (
        ("width", _PLOT_WIDTH),
        ("height", _PLOT_HEIGHT),
        ("points", " ".join(f"{x:g},{y:g}" for x, y in points)),
        ("first_x", str(points[0][0])),
        ("last_x", str(points[-1][0])),
        ("drops", "".join(drops)),
    )
    items: list[Sprite | Label] = [Sprite("review/chart", _PLOT_LEFT, _PLOT_TOP, params)]
    for chance in (0, 0.5, 1):
        text = str(Message("review.percent", "{percent}%", percent=to_percent(chance)))
        items.append(Label(text, _PLOT_LEFT - 6, to_scene_point(0, chance)[1], 11, _AXIS_COLOUR, "end"))
    first_label = str(Message("review.chart.start", "Start"))
    last_label = str(Message("review.chart.end", "Move {step}", step=review.step_count))
    items.append(Label(first_label, _PLOT_LEFT, _HEIGHT - 13, 11, _AXIS_COLOUR, "start"))
    items.append(Label(last_label, _PLOT_LEFT + _PLOT_WIDTH, _HEIGHT - 13, 11, _AXIS_COLOUR, "end"))
    centres: list[Point] = []
    for number, mistake in enumerate(review.mistakes[:LISTED_MISTAKE_COUNT], start=1):
        x, y = _find_free_point(to_scene_point(mistake.step, mistake.played_chance), centres)
        centres.append((x, y))
        items += [Sprite("review/marker", x, y), Label(str(number), x, y, 12, "#fffaf0")]
    if best := review.best_turn:
        x, y = _find_free_point(to_scene_point(best.step, best.chance), centres)
        items.append(Sprite("review/badge", x, y, (("kind", "best"),), 0.8))
    return Scene(_WIDTH, _HEIGHT, (), tuple(items), (), describe_chart(review))


def _find_free_point(point: Point, centres: Sequence[Point]) -> Point:
    """Return the nearest point of the plot with the x of `point` that overlaps no marker at `centres`."""
    candidates = [point, *((point[0], y) for y in range(_PLOT_TOP, _PLOT_TOP + _PLOT_HEIGHT + 1))]
    return min(
        (each for each in candidates if all(math.dist(each, other) >= _MARKER_SIZE for other in centres)),
        key=lambda each: math.dist(each, point),
    )


def describe_chart(review: Review) -> Message:
    peak_step, peak = max(review.chances, key=lambda point: point[1])
    low_step, low = min(review.chances, key=lambda point: point[1])
    return Message(
        "review.chart.description",
        "By the bot's evaluation, your chances began at {first}%. They were highest at move {peak_step} "
        "({peak}%), and lowest at move {low_step} ({low}%).",
        first=to_percent(review.chances[0][1]),
        peak=to_percent(peak),
        peak_step=max(1, peak_step),
        low=to_percent(low),
        low_step=max(1, low_step),
    )


def build_marked_scene(engine: AnyGame, view: Any, turns: Mapping[BadgeKind, str]) -> Scene:
    """Return the scene of `view`, with a badge on the board target of each move of `turns`."""
    kinds_by_target: dict[tuple[float, float, float], list[BadgeKind]] = {}
    for kind, notation in turns.items():
        for target in _list_targets(engine, view, notation):
            kinds_by_target.setdefault((target.x, target.y, target.width), []).append(kind)
    badges = []
    for (x, y, width), kinds in kinds_by_target.items():
        # A large target holds a piece, which must stay visible.
        offset = width / 2 - _BADGE_RADIUS / 2 if width > 3 * _BADGE_RADIUS else 0
        for index, kind in enumerate(kinds):
            shift = (offset or (len(kinds) > 1) * _BADGE_RADIUS / 2) * (1 if index == len(kinds) - 1 else -1)
            badges.append(Sprite("review/badge", x + shift, y, (("kind", kind),), 1 if offset else 0.85))
    scene = engine.scene(view)
    return scene._replace(pieces=(*scene.pieces, *badges))


def _list_targets(engine: AnyGame, view: Any, notation: str) -> list[Target]:
    """A move that uses no board target, such as a discard, contributes none."""
    targets = []
    for move in engine.read(view, notation):
        taps = [tap for each in engine.choices(view) if each.move == engine.write(move) for tap in each.taps]
        targets += [target for target in engine.scene(view).targets if target.tap in taps[-1:]]
        view = engine.preview(view, move).view
    return targets
