"""Measures the post-game review: `python -m benchmarks.review blunders|calibration|cost`.

The review was not tuned on the default seeds. docs/review.md has the method and the figures.
"""

import hashlib
import time
from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import count, islice
from random import Random
from statistics import fmean
from typing import Any, NamedTuple

import click

from engines.analysis import evaluate_turns
from engines.arena import compute_wilson_interval
from engines.bots import choose_turn
from engines.catalogue import get_game
from engines.game import AnyGame
from engines.history import list_states
from engines.review import CPU_BUDGET_SECONDS, analyze_seat
from engines.review_result import LISTED_MISTAKE_COUNT
from engines.search import SearchBudget
from engines.spec import Setup
from engines.turns import write_turn
from engines.value_model import WIN_PROBABILITY

FIRST_SEED = 3_000_000
KEYS = ("race", "desert", "cards")
# A blunder is the worst of this many random turns, by the hard bot's static evaluation.
RANDOM_TURN_COUNT = 12
MIN_STATIC_LOSS = 0.25
# It must also lose this share of wins in playouts by the normal bot.
MIN_PLAYOUT_LOSS, PLAYOUT_COUNT = 0.3, 32


class PlayedGame(NamedTuple):
    setup: Setup
    turns: list[str]
    # The seat and the step of the planted blunder.
    seat: int = 0
    blunder_step: int = 0


def create_setup(game: AnyGame, seed: int, seats: int = 2, options: Sequence[str] = ()) -> Setup:
    return game.setup(seats, options, hashlib.sha256(f"review/{seed}".encode()).hexdigest())


def choose_benchmark_turn(game: AnyGame, state: Any, rng: Random, network_seat: int | None) -> list[Any]:
    """`network_seat` plays the best moves of the expert's network. The normal bot plays the others."""
    view = game.view(state, game.to_move(state))
    if game.to_move(state) != network_seat:
        return choose_turn(game, view, "normal", rng)
    model, turn = game.create_value_model(view), list[Any]()
    assert model, "each game in KEYS has a network"
    while not turn or game.mid_turn(state):
        turn.append(model.rank_moves([state], 1)[0][0].move)
        state = game.apply(state, turn[-1])
    return turn


def play_to_end(
    game: AnyGame, state: Any, rng: Random, network_seat: int | None = None
) -> tuple[Any, list[str]]:
    turns = []
    while game.to_move(state) is not None:
        turn = choose_benchmark_turn(game, state, rng, network_seat)
        state = reduce(game.apply, turn, state)
        turns.append(write_turn(game, turn))
    return state, turns


def get_win_share(game: AnyGame, final_state: Any, seat: int) -> float:
    outcome = game.outcome(final_state)
    assert outcome, "`final_state` is a finished game"
    return (outcome.ranks[seat] == 1) / outcome.ranks.count(1)


def choose_random_turn(game: AnyGame, state: Any, rng: Random) -> list[Any]:
    turn: list[Any] = []
    while not turn or game.mid_turn(state):
        turn.append(rng.choice(game.legal_moves(state)))
        state = game.apply(state, turn[-1])
    return turn


def find_blunder(game: AnyGame, view: Any, seat: int, good_turn: list[Any], rng: Random) -> list[Any] | None:
    """Return a turn that is clearly worse than `good_turn`, by measures that the review does not use."""
    samples = [game.imagine(view, rng) for _ in range(PLAYOUT_COUNT)]

    def evaluate_statically(turn: list[Any]) -> float:
        return fmean(game.judge(reduce(game.apply, turn, state), seat) for state in samples[:4])

    def evaluate_by_playouts(turn: list[Any]) -> float:
        states = (reduce(game.apply, turn, state) for state in samples)
        return fmean(
            get_win_share(game, play_to_end(game, state, Random(index))[0], seat)
            for index, state in enumerate(states)
        )

    random_turns = [choose_random_turn(game, samples[0], rng) for _ in range(RANDOM_TURN_COUNT)]
    worst = min(random_turns, key=evaluate_statically)
    is_blunder = (
        evaluate_statically(good_turn) - evaluate_statically(worst) >= MIN_STATIC_LOSS
        and evaluate_by_playouts(good_turn) - evaluate_by_playouts(worst) >= MIN_PLAYOUT_LOSS
    )
    return worst if is_blunder else None


def generate_blunder_games(game: AnyGame, first_seed: int) -> Iterator[PlayedGame]:
    """Yield games in which the network blunders once, at the first opportunity after a random turn."""
    for seed in count(first_seed):
        setup, rng, seat = create_setup(game, seed), Random(seed), seed % 2
        state, turns = game.start(setup), list[str]()
        earliest_step = rng.uniform(0.2, 0.7) * game.usual_turns(2, ())
        while (mover := game.to_move(state)) is not None:
            view = game.view(state, mover)
            turn = choose_benchmark_turn(game, state, rng, seat)
            is_eligible = mover == seat and len(turns) >= earliest_step
            blunder = find_blunder(game, view, seat, turn, rng) if is_eligible else None
            state = reduce(game.apply, blunder or turn, state)
            turns.append(write_turn(game, blunder or turn))
            if blunder:
                yield PlayedGame(setup, turns + play_to_end(game, state, rng, seat)[1], seat, len(turns))
                break


def list_own_steps(game: AnyGame, played: PlayedGame) -> list[int]:
    states = list_states(game, played.setup, played.turns)
    return [step for step, state in enumerate(states, start=1) if game.to_move(state) == played.seat]


@click.group()
def main() -> None:
    pass


KEYS_ARGUMENT = click.argument("keys", nargs=-1, type=click.Choice(KEYS))
FIRST_SEED_OPTION = click.option("--first-seed", default=FIRST_SEED)


@main.command("blunders")
@KEYS_ARGUMENT
@FIRST_SEED_OPTION
@click.option("--games", "game_count", default=30)
@click.option("--seconds", default=3.0, help="The review's CPU budget.")
def measure_blunders(keys: Sequence[str], first_seed: int, game_count: int, seconds: float) -> None:
    """How often the mail lists a planted blunder."""
    click.echo("| Game | Games | Listed (95% interval) | Listed first | Other marks per game |")
    for key in keys or KEYS:
        game, listed_count, first_count, other_count = get_game(key), 0, 0, 0
        for played in islice(generate_blunder_games(game, first_seed), game_count):
            own_steps = list_own_steps(game, played)
            review = analyze_seat(game, played.setup, played.turns, played.seat, own_steps, seconds)
            steps = [mistake.step for mistake in review.mistakes]
            listed_count += played.blunder_step in steps[:LISTED_MISTAKE_COUNT]
            first_count += played.blunder_step in steps[:1]
            other_count += len(set(steps) - {played.blunder_step})
            click.echo(f"{key}: blunder at step {played.blunder_step}, marks at {steps}", err=True)
        low, high = compute_wilson_interval(listed_count, game_count)
        listed = f"{listed_count} ({low:.0%} to {high:.0%})"
        click.echo(f"| {key} | {game_count} | {listed} | {first_count} | {other_count / game_count:.1f} |")


def select_turn_indexes(game: AnyGame, states: Sequence[Any], turns: Sequence[str]) -> list[int]:
    """Return the first turn in each decile of the network's value, so that rare deciles get samples too.

    Whether a turn is selected depends on no later turn, so the selection does not bias the results.
    """
    parents, move_lists = [], []
    for state, notation in zip(states, turns, strict=False):
        *first_moves, last_move = game.read(game.view(state, game.to_move(state)), notation)
        parents.append(reduce(game.apply, first_moves, state))
        move_lists.append([last_move])
    model = game.create_value_model(game.view(states[0], None))
    assert model, "each game in KEYS has a network"
    _, values = model.evaluate_moves(parents, move_lists)
    first_indexes = dict[int, int]()
    for index, chance in enumerate(values[:, WIN_PROBABILITY]):
        first_indexes.setdefault(get_decile(chance), index)
    # The last turn's value is the result itself.
    return [index for index in first_indexes.values() if index < len(turns) - 1]


def get_decile(chance: float) -> int:
    return min(9, int(chance * 10))


@main.command("calibration")
@KEYS_ARGUMENT
@FIRST_SEED_OPTION
@click.option("--games", "game_count", default=300)
def measure_calibration(keys: Sequence[str], first_seed: int, game_count: int) -> None:
    """By decile, the chart's mean value and the share of wins, in games between normal bots."""
    for key in keys or KEYS:
        game, deciles = get_game(key), [list[tuple[float, float]]() for _ in range(10)]
        for seed in range(first_seed, first_seed + game_count):
            setup, rng = create_setup(game, seed), Random(seed)
            final_state, turns = play_to_end(game, game.start(setup), rng)
            states = list_states(game, setup, turns)
            for index in select_turn_indexes(game, states, turns):
                seat = game.to_move(states[index]) or 0
                view = game.view(states[index], seat)
                turn = tuple(game.read(view, turns[index]))
                estimates = evaluate_turns(game, view, rng, SearchBudget(0, 0), [turn])
                chance = next(each.win_probability for each in estimates if each.turn == turn)
                deciles[get_decile(chance)].append((chance, get_win_share(game, final_state, seat)))
        click.echo(f"| {key} | {' | '.join(map(format_decile, deciles))} |")


def format_decile(pairs: Sequence[tuple[float, float]]) -> str:
    if not pairs:
        return ""
    chance, win_share = map(fmean, zip(*pairs, strict=True))
    return f"{100 * chance:.0f} / {100 * win_share:.0f} ({len(pairs)})"


@main.command("cost")
def measure_cost() -> None:
    """The CPU time of one review at the full budget, for the usual and the largest tables."""
    for key, seats, options in (
        *((key, 2, ()) for key in KEYS),
        ("race", 4, ("standard",)),
        ("desert", 5, ()),
    ):
        game = get_game(key)
        setup = create_setup(game, FIRST_SEED, seats, options)
        played = PlayedGame(setup, play_to_end(game, game.start(setup), Random(0))[1])
        start_time = time.process_time()
        analyze_seat(game, setup, played.turns, 0, list_own_steps(game, played), CPU_BUDGET_SECONDS)
        click.echo(
            f"| {key}, {seats} players | {len(played.turns)} | {time.process_time() - start_time:.1f} s |"
        )


if __name__ == "__main__":
    main()
