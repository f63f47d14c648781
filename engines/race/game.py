"""The `Game` implementation of The Caravan."""

from collections.abc import Collection, Mapping, Sequence
from random import Random
from typing import Any

from engines.game import Game, Lookahead
from engines.messages import Message, Text
from engines.race.board import Board, load_board_text, parse_board
from engines.race.cards import CARDS_BY_CODE, HAND_SIZE, SANDSTORM, Move
from engines.race.examples import EXAMPLES
from engines.race.rules import State, View
from engines.scene import Scene
from engines.spec import Option, Setup, Spec
from engines.telling import Choice, Dealt, Event, Lesson, Outcome, Preview, Summary
lazy from engines.race import (
    bot,
    descriptions,
    evaluation,
    lessons,
    narration,
    notation,
    plain_text,
    rules,
    scene,
    scoring,
    summary,
)
lazy from engines.race.comparison import compare_views
lazy from engines.race.value_model import RaceValueModel
lazy from engines.race.view_json import dump_view

# Median turn counts of games between normal bots, by track and seat count.
_TYPICAL_TURNS = {"standard": {2: 80, 3: 95, 4: 100}, "short": {2: 50, 3: 55, 4: 55}}
# The boards that the networks were fitted on.
_FITTED_BOARDS = [Board(track, (1, 2, 3, 4, 5, 6)) for track in (12, 24)]


def _get_track_name(seats: int, options: Collection[str]) -> str:
    return "short" if "short" in options or (seats > 2 and "standard" not in options) else "standard"


class Race(Game[State, View, Move]):
    spec = Spec(
        key="race",
        title=Message("race.title", "The Caravan (race)"),
        blurb=Message(
            "race.blurb",
            "Race three camels to the best places in the oasis, and send your rivals chasing mirages.",
        ),
        credit=Message("race.credit", "The Caravan is by Hajo Bücken, published by HABA."),
        seats=range(2, 5),
        aliases=("caravan", "the caravan", "caravan race", "the caravan race", "caravan (race)"),
        options=(
            Option(
                "standard",
                Message("race.option.standard.title", "Standard track"),
                Message("race.option.standard.about", "24 squares. The default for two players."),
                "track",
            ),
            Option(
                "short",
                Message("race.option.short.title", "Short track"),
                Message("race.option.short.about", "12 squares. The default for three or four players."),
                "track",
            ),
        ),
        shelf=1,
        labels={"track": Message("race.label.track", "track")},
    )
    examples = EXAMPLES

    def board(self, seats: int, options: Collection[str]) -> str:
        return load_board_text(_get_track_name(seats, options))

    def usual_turns(self, seats: int, options: Collection[str]) -> int:
        return _TYPICAL_TURNS[_get_track_name(seats, options)][seats]

    def start(self, setup: Setup) -> State:
        return rules.create_initial_state(parse_board(setup.board), setup.seats, setup.seed)

    def to_move(self, state: State) -> int | None:
        return state.mover

    def legal_moves(self, state: State) -> Sequence[Move]:
        if state.mover is None:
            return []
        return rules.list_moves_for_hand(
            state.board, state.camels, state.mover, state.decks[state.mover][:HAND_SIZE]
        )

    def apply(self, state: State, move: Move) -> State:
        return rules.apply_move(state, move)

    def reveals(self, state: State, move: Move) -> bool:
        return move.card.kind == SANDSTORM or (
            state.mover is not None and len(state.decks[state.mover]) > HAND_SIZE
        )

    def dealt(self, before: State | None, after: State) -> Sequence[Dealt]:
        is_new_deal = before is None or before.sandstorm_count != after.sandstorm_count
        items = []
        for seat, deck in enumerate(after.decks):
            codes = [card.code for card in deck]
            if is_new_deal:
                items.append(Dealt(seat, "hand", " ".join(codes[:HAND_SIZE])))
                items.append(Dealt(seat, "pile", " ".join(codes[HAND_SIZE:])))
            elif before and before.mover == seat and len(deck) >= HAND_SIZE:
                items.append(Dealt(seat, "draw", codes[HAND_SIZE - 1]))
        return items

    def outcome(self, state: State) -> Outcome | None:
        return scoring.compute_outcome(state.board, state.camels) if state.mover is None else None

    def dump(self, state: State) -> dict[str, Any]:
        return {
            "camels": list(state.camels),
            "turn": state.turn,
            "mover": state.mover,
            "decks": [" ".join([card.code for card in deck]) for deck in state.decks],
            "storms": state.sandstorm_count,
        }

    def load(self, setup: Setup, snapshot: Mapping[str, Any]) -> State:
        decks = tuple(tuple([CARDS_BY_CODE[code] for code in deck.split()]) for deck in snapshot["decks"])
        board, camels = parse_board(setup.board), tuple(snapshot["camels"])
        return State(
            board, camels, snapshot["turn"], snapshot["mover"], decks, snapshot["storms"], setup.seed
        )

    def view(self, state: State, seat: int | None) -> View:
        return rules.build_view(state, seat)

    def write(self, move: Move) -> str:
        return notation.format_move(move)

    def is_notation(self, line: str) -> bool:
        return bool(notation.parse_partial_moves(line))

    def read(self, view: View, line: str) -> Sequence[Move]:
        return [notation.parse_move(view, line)]

    def is_description(self, terms: str) -> bool:
        return descriptions.is_description(terms)

    def read_description(self, view: View, terms: str) -> Sequence[Move]:
        return descriptions.read_description(view, terms)

    def aim(self, view: View, line: str) -> Text:
        return notation.validate_plan(view, line)

    def choices(self, view: View) -> Sequence[Choice]:
        return narration.list_choices(view)

    def preview(self, view: View, move: Move) -> Preview[View]:
        return narration.preview_move(view, move)

    def narrate(self, view: View, move: Move) -> Event:
        return narration.narrate_move(view, move)

    def sample(self, view: View) -> Sequence[Move]:
        return rules.list_legal_moves(view)[:1]

    def summary(self, view: View) -> Summary:
        return summary.build_summary(view)

    def text_board(self, view: View, marks: Collection[str] = ()) -> str:
        return plain_text.render_text_board(view, marks)

    def text_choices(self, view: View) -> Sequence[Text]:
        return plain_text.list_text_choices(view)

    def scene(self, view: View, marks: Collection[str] = ()) -> Scene:
        return scene.build_scene(view, marks)

    def dump_view(self, view: View) -> dict[str, Any]:
        return dump_view(view)

    def lessons(self, view: View) -> Sequence[Lesson]:
        return lessons.list_lessons(view)

    def compare(self, played: View, better: View) -> Text:
        return compare_views(played, better)

    def imagine(self, view: View, rng: Random) -> State:
        return bot.sample_state(view, rng)

    def ranked_moves(self, view: View, rng: Random) -> Sequence[Move]:
        return bot.rank_moves(view, rng)

    def judge(self, state: State, seat: int) -> float:
        return evaluation.evaluate_state(state, seat)

    def lookahead(self, view: View) -> Lookahead:
        return bot.get_lookahead(view)

    def create_value_model(self, view: View) -> RaceValueModel | None:
        is_fitted = len(view.unplayed) == 2 and view.board in _FITTED_BOARDS
        return RaceValueModel(self, "race-2") if is_fitted else None
