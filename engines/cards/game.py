"""The `Game` implementation for Caravan."""

from collections.abc import Collection, Mapping, Sequence
from random import Random
from typing import Any

from engines.cards.examples import EXAMPLES
from engines.cards.loadout import DECK, parse_deck_list
from engines.cards.rules import Move, State, View
from engines.game import Game, Lookahead
from engines.messages import Message, Text
from engines.scene import Scene
from engines.spec import Option, Setup, Spec
from engines.telling import Choice, Dealt, Event, Lesson, Outcome, Preview, Summary
lazy from engines.cards import (
    bot,
    choices,
    descriptions,
    evaluation,
    events,
    notation,
    plain_text,
    previews,
    rules,
    summary,
)
lazy from engines.cards.comparison import compare_views
lazy from engines.cards.lessons import list_lessons
lazy from engines.cards.scene import build_scene
lazy from engines.cards.snapshot import dump_state, load_state
lazy from engines.cards.value_model import CardsValueModel
lazy from engines.cards.view_json import dump_view


class CaravanCards(Game[State, View, Move]):
    spec = Spec(
        key="cards",
        title=Message("cards.title", "Caravan (cards)"),
        blurb=Message(
            "cards.blurb", "Load three caravans to between 21 and 26, and upset your rival's with face cards."
        ),
        credit=Message(
            "cards.credit",
            "Caravan comes from Obsidian Entertainment's Fallout: New Vegas. "
            "These are the rules of the Play Porch edition.",
        ),
        seats=range(2, 3),
        aliases=("caravan", "caravan cards", "card game"),
        options=(
            Option(
                "decisive",
                Message("cards.option_decisive", "Decisive"),
                Message(
                    "cards.option_decisive_about",
                    "If the cards run out, the routes are compared anyway, "
                    "and a ready caravan beats any other.",
                ),
                # Otherwise a trailing player can force a draw.
                is_tournament_default=True,
            ),
        ),
        loadout=DECK,
        shelf=3,
        labels={"deck": Message("cards.label.deck", "deck")},
    )
    examples = EXAMPLES

    def read_loadout(self, text: str) -> str:
        return parse_deck_list(text)

    def usual_turns(self, seats: int, options: Collection[str]) -> int:
        return 60

    def start(self, setup: Setup) -> State:
        return rules.create_initial_state(setup)

    def to_move(self, state: State) -> int | None:
        return state.public.mover

    def legal_moves(self, state: State) -> Sequence[Move]:
        return rules.list_legal_moves(state.public, state.hands[state.public.mover or 0])

    def apply(self, state: State, move: Move) -> State:
        return rules.apply_move(state, move)

    def reveals(self, state: State, move: Move) -> bool:
        return rules.does_move_draw(state.public, state.public.mover or 0, move)

    def dealt(self, before: State | None, after: State) -> Sequence[Dealt]:
        if before is None:
            zones = ("hand", after.hands), ("pile", after.piles)
            return [Dealt(seat, zone, " ".join(cards[seat])) for seat in (0, 1) for zone, cards in zones]
        drawing_seats = (seat for seat in (0, 1) if before.piles[seat] != after.piles[seat])
        return [Dealt(seat, "draw", before.piles[seat][0]) for seat in drawing_seats]

    def outcome(self, state: State) -> Outcome | None:
        return rules.get_outcome(state.public)

    def dump(self, state: State) -> dict[str, Any]:
        return dump_state(state)

    def load(self, setup: Setup, snapshot: Mapping[str, Any]) -> State:
        return load_state(setup, snapshot)

    def view(self, state: State, seat: int | None) -> View:
        return rules.build_view(state, seat)

    def write(self, move: Move) -> str:
        return notation.format_move(move)

    def is_notation(self, line: str) -> bool:
        return notation.is_notation(line)

    def read(self, view: View, line: str) -> Sequence[Move]:
        return [notation.parse_move(view, line)]

    def is_description(self, terms: str) -> bool:
        return descriptions.is_description(terms)

    def read_description(self, view: View, terms: str) -> Sequence[Move]:
        return descriptions.read_description(view, terms)

    def aim(self, view: View, line: str) -> Text:
        return notation.describe_target(view, line)

    def choices(self, view: View) -> Sequence[Choice]:
        return choices.list_choices(view)

    def preview(self, view: View, move: Move) -> Preview[View]:
        return previews.preview_move(view, move)

    def narrate(self, view: View, move: Move) -> Event:
        return events.describe_move(view, move)

    def sample(self, view: View) -> Sequence[Move]:
        return [choices.choose_sample_move(view)] if view.is_to_move else []

    def summary(self, view: View) -> Summary:
        return summary.build_summary(view)

    def text_board(self, view: View, marks: Collection[str] = ()) -> str:
        return plain_text.render_board(view, marks)

    def text_choices(self, view: View) -> Sequence[Text]:
        return plain_text.describe_choices(view)

    def scene(self, view: View, marks: Collection[str] = ()) -> Scene:
        return build_scene(view, marks)

    def dump_view(self, view: View) -> dict[str, Any]:
        return dump_view(view)

    def lessons(self, view: View) -> Sequence[Lesson]:
        return list_lessons(view)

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

    def create_value_model(self, view: View) -> CardsValueModel:
        return CardsValueModel(self, "cards-2")
