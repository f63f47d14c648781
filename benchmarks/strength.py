"""How often each bot beats a weaker player in two-player games: `python -m benchmarks.strength`.

Each seed is played twice, with the seats swapped. Shares are of decided games, with Wilson 95% intervals.
No bot was tuned on these seeds. A row is repeatable if its budget is a count of moves, and not if it is time.
"""

from collections import Counter
from typing import NamedTuple, TextIO

import click

from engines.arena import compute_wilson_interval, create_built_in_bot, play_match
from engines.bots import LEVELS, SEARCH_SECONDS
from engines.catalogue import get_games

FIRST_SEED = 1_000_000


class Match(NamedTuple):
    key: str
    bot: str
    opponent: str
    seeds: int
    # The number of moves that a search may simulate per turn. With None, it is limited by `seconds`.
    max_moves: int | None = None
    options: tuple[str, ...] = ()
    # The CPU time per turn of the bot and of its opponent. None is the level's full budget.
    seconds: tuple[float | None, float | None] = (None, None)


MATCHES = (
    Match("race", "normal", "random", 500),
    Match("desert", "normal", "random", 250),
    Match("cards", "normal", "random", 500),
    Match("cards", "normal", "random", 100, options=("decisive",)),
    Match("race", "hard", "normal", 150, max_moves=200),
    Match("desert", "hard", "normal", 75, max_moves=300),
    Match("cards", "hard", "normal", 90, max_moves=180),
    *(Match(key, "normal", "easy", 100) for key in ("race", "desert", "cards")),
    Match("race", "expert", "hard", 20, seconds=(0.2, 1)),
    Match("desert", "expert", "hard", 15, seconds=(0.5, 1)),
    Match("cards", "expert", "hard", 12, seconds=(0.2, 1)),
)


def format_budget(match: Match) -> str:
    if match.max_moves:
        return f"{match.max_moves} moves"
    budgets = zip((match.bot, match.opponent), match.seconds, strict=True)
    return " to ".join(
        f"{seconds or SEARCH_SECONDS[name]:g} s" for name, seconds in budgets if name in SEARCH_SECONDS
    )


def format_row(match: Match, first_seed: int, log: TextIO | None) -> str:
    bot = create_built_in_bot(match.bot, match.seconds[0], match.max_moves)
    opponent = create_built_in_bot(match.opponent, match.seconds[1], match.max_moves)
    labels = [
        " ".join([match.key, *match.options]),
        f"{match.bot} against {match.opponent}",
        format_budget(match),
    ]
    results = Counter[str]()
    for game in play_match(get_games()[match.key], match.options, bot, opponent, 2 * match.seeds, first_seed):
        result = "unscored" if game.result == "drawn" and not game.outcome.lines else game.result
        if log:
            seed = first_seed + results.total() // 2
            print(*labels, seed, game.seat, result, *game.outcome.points, sep=",", file=log, flush=True)
        results[result] += 1
    share = "none decided"
    if decided := results["won"] + results["lost"]:
        low, high = compute_wilson_interval(results["won"], decided)
        share = f"{results['won'] / decided:.1%} ({100 * low:.1f} to {100 * high:.1f})"
    cells = [
        *labels,
        str(results.total()),
        f"{results['won']} to {results['lost']}",
        share,
        *(f"{results[draw] / results.total():.1%}" for draw in ("drawn", "unscored")),
    ]
    return f"| {' | '.join(cells)} |"


@click.command(help=__doc__)
@click.option("--game", type=click.Choice(list(get_games())), help="Only this game's rows.")
@click.option("--bot", type=click.Choice(LEVELS), help="Only this level's rows.")
@click.option("--first-seed", default=FIRST_SEED, help="Tune on seeds below the default.")
@click.option("--seeds", type=click.IntRange(1), help="How many for each row, in place of its own count.")
@click.option("--uncut", is_flag=True, help="Give each search its full CPU budget. Slow, and not repeatable.")
@click.option("--seconds", type=(float, float), help="The CPU time per turn of the bot and of its opponent.")
@click.option("--log", type=click.File("a"), help="Append each game's result to this CSV file as it ends.")
def main(
    game: str | None,
    bot: str | None,
    first_seed: int,
    seeds: int | None,
    uncut: bool,
    seconds: tuple[float, float] | None,
    log: TextIO | None,
) -> None:
    click.echo(
        "| Game | Match | Budget | Games | Won to lost | Share of decided (95% interval) | Tied | Unscored |"
    )
    click.echo("|---|---|--:|--:|--:|--:|--:|--:|")
    for match in MATCHES:
        if game in (None, match.key) and bot in (None, match.bot):
            configured = match._replace(seeds=seeds or match.seeds)
            if uncut or seconds:
                configured = configured._replace(max_moves=None, seconds=seconds or (None, None))
            click.echo(format_row(configured, first_seed, log))


if __name__ == "__main__":
    main()
