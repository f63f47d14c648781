"""Pairs each round of a 500-player Swiss, and measures how long another transaction waits meanwhile.

Run as `python -m benchmarks.pairing`. It fails if pairing a round takes 5 s. It uses SQLite and one
process, where a waiting writer shares both the database's lock and the interpreter's.
"""

import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from random import Random

import click

from service.store.models.queues import Queue
from service.tournaments import outcomes, rounds
from service.tournaments.aggregate import load_tournament
from service.tournaments.planning import pair_next_round, take_snapshot
from tests.support.app_harness import AppHarness
from tests.support.tournaments import create_tournament, get_address, read_tournament

TARGET_SECONDS = 5
PROBE_INTERVAL_SECONDS = 0.02


def measure_round_start(app: AppHarness) -> tuple[float, float]:
    """Return the seconds to pair and start the round, and the longest wait of a concurrent transaction."""
    started_at, longest_wait = time.perf_counter(), 0.0
    with ThreadPoolExecutor(1) as executor:
        future = executor.submit(rounds.advance_tournament, app.context, 1)
        while not future.done():
            requested_at = time.perf_counter()
            app.context.run_transaction(lambda uow: None)
            longest_wait = max(longest_wait, time.perf_counter() - requested_at)
            time.sleep(PROBE_INTERVAL_SECONDS)
    future.result()
    return time.perf_counter() - started_at, longest_wait


@click.command()
@click.option("--players", "player_count", default=500, show_default=True)
@click.option("--rounds", "round_count", default=9, show_default=True)
def main(player_count: int, round_count: int) -> None:
    rng, slowest_seconds = Random(1), 0.0
    with tempfile.TemporaryDirectory() as directory, AppHarness(Path(directory)) as app:
        app.paused_queues = set(Queue)
        create_tournament(
            app, f"swiss rounds:{round_count} race", list(map(get_address, range(player_count)))
        )
        click.echo("Round  Pairing (s)  With its games started (s)  Longest wait (s)")
        for round_number in range(1, round_count + 1):
            snapshot, started_at = take_snapshot(read_tournament(app)), time.perf_counter()
            pair_next_round(snapshot)
            slowest_seconds = max(slowest_seconds, pairing_seconds := time.perf_counter() - started_at)
            total_seconds, longest_wait = measure_round_start(app)
            click.echo(
                f"{round_number:5}  {pairing_seconds:11.2f}  {total_seconds:26.2f}  {longest_wait:16.2f}"
            )
            with app.context.begin_transaction() as uow:
                for pairing in load_tournament(uow.session, 1).list_open_pairings():
                    outcomes.record_decision(uow, pairing, "adjudicated", rng.choices([1, 2, 3, 4, 5], k=2))
    raise SystemExit(slowest_seconds >= TARGET_SECONDS)


if __name__ == "__main__":
    main()
