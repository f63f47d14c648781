"""Mail, pages, the API and commands, with 1,000 games and with 100,000 games of 5 million moves.

Both databases are on PostgreSQL with full durability. The service runs in this process, so a time is the
server's own. The two databases alternate, and each figure is a median.
"""

import re
import statistics
import tempfile
import time
from contextlib import ExitStack, closing

import click
import psycopg

from benchmarks.large_database import populate_database
from benchmarks.scale_cases import Case, Club
from camelpost.logs import configure_logs
from tests.support.app_harness import AppHarness
from tests.support.database_servers import Postgres

GAME_COUNTS = 1_000, 100_000


def open_club(stack: ExitStack, server_url: str, game_count: int) -> AppHarness:
    """The cases change the database, so they get a copy. The original is built only if it is missing."""
    base_url, original, copy = server_url.rpartition("/")[0], f"club_{game_count}", f"club_{game_count}_copy"
    directory = stack.enter_context(tempfile.TemporaryDirectory())
    with closing(psycopg.connect(server_url, autocommit=True)) as server:
        server.execute(f"DROP DATABASE IF EXISTS {copy}")
        if not server.execute("SELECT FROM pg_database WHERE datname = %s", [original]).rowcount:
            server.execute(f"CREATE DATABASE {copy}")
            with AppHarness(directory, database_url=f"{base_url}/{copy}") as app:
                populate_database(app.context, game_count, mail_days=30)
            server.execute(f"ALTER DATABASE {copy} RENAME TO {original}")
        server.execute(f"CREATE DATABASE {copy} TEMPLATE {original} STRATEGY file_copy")
    return stack.enter_context(AppHarness(directory, database_url=f"{base_url}/{copy}"))


def measure_case(case: Case) -> float:
    arguments = [case.prepare()] if case.prepare else []
    start_time = time.perf_counter()
    case.run(*arguments)
    return time.perf_counter() - start_time


@click.command(help=__doc__)
@click.argument("pattern", default="")
@click.option("--server", "server_url", help="A PostgreSQL URL, to keep the databases for later runs.")
def main(pattern: str, server_url: str | None) -> None:
    configure_logs("ERROR")
    with ExitStack() as stack:
        server_url = server_url or stack.enter_context(Postgres(fsync=True)).url
        clubs = [Club(open_club(stack, server_url, count)).build_cases() for count in GAME_COUNTS]
        print("| | 1,000 games | 100,000 games | Ratio |\n|---|--:|--:|--:|")
        for name in filter(re.compile(pattern).search, clubs[0]):
            runs = [[measure_case(cases[name]) for cases in clubs] for _ in range(clubs[0][name].run_count)]
            small, large = map(statistics.median, zip(*runs, strict=True))
            print(
                f"| {name} | {small * 1000:,.0f} ms | {large * 1000:,.0f} ms | {large / small:.1f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
