"""The `camelpost` command. Imports are lazy, so that a subcommand loads only the modules that it uses."""

import gc
import sys
from contextlib import nullcontext
from pathlib import Path
from typing import IO, Any, BinaryIO

import click

from camelpost.bots import bot_group
from camelpost.mailbox import mailbox_group
from camelpost.members import members_group
from camelpost.short_process import configure_short_process
from camelpost.tournaments import event_group
lazy from camelpost import serving, single_process, workers
lazy from camelpost.admin_link import create_admin_link
lazy from camelpost.arena import run_arena
lazy from camelpost.authoring import create_game_package, write_package_catalogue
lazy from camelpost.bootstrap import DATABASE_ERRORS, NullQueueNotifier, describe_error, open_app_context
lazy from camelpost.doctor import run_doctor
lazy from camelpost.games import read_lines, start_games
lazy from camelpost.maintenance import (
    activate_restored_copy,
    check_all_games,
    make_backup,
    make_demo,
    restore_backup,
)
lazy from camelpost.pipe import receive_mail
lazy from camelpost.setup import run_setup
lazy from camelpost.verification import build_verification_report
lazy from service.errors import CommandError
lazy from service.settings import SettingsError, load_settings

# For these, postponing garbage collection would add a few MB to the idle memory.
_SERVICE_COMMANDS = frozenset({"up", "web", "worker", "scheduler"})


class _MainGroup(click.Group):
    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        """The process's entry point."""
        try:
            with configure_short_process() if _SERVICE_COMMANDS.isdisjoint(sys.argv[1:2]) else nullcontext():
                return super().__call__(*args, **kwargs)
        finally:
            # The interpreter's shutdown then skips them. `open_database` closes connections explicitly.
            gc.freeze()

    def invoke(self, ctx: click.Context) -> Any:
        """Report errors that an operator can fix in one line, without a traceback."""
        try:
            return super().invoke(ctx)
        except Exception as error:
            if isinstance(error, DATABASE_ERRORS):
                raise click.ClickException(f"The database cannot be used: {describe_error(error)}") from None
            if isinstance(error, SettingsError | CommandError | OSError):
                raise click.ClickException(str(error)) from None
            raise


@click.group(cls=_MainGroup)
@click.version_option(package_name="camelpost")
def main() -> None:
    """Caravan games by email."""


main.add_command(bot_group)
main.add_command(mailbox_group)
main.add_command(members_group)
main.add_command(event_group)


@main.command()
@click.option(
    "--file",
    "path",
    type=click.Path(dir_okay=False, path_type=Path),
    default="camelpost.env",
    show_default=True,
)
@click.option("--user", help="As root: the service's user, who may read the file and owns the data.")
@click.option("--wait", default=90.0, show_default=True, help="Seconds to wait for the round trip.")
def setup(path: Path, user: str | None, wait: float) -> None:
    """Ask for the mail settings, try each, write the environment file and check the round trip."""
    raise SystemExit(0 if run_setup(path, user, wait) else 1)


@main.command()
def up() -> None:
    """Run the whole service in one process."""
    single_process.run_single_process(load_settings())


@main.command()
def web() -> None:
    """Serve pages and webhooks."""
    serving.serve_web(load_settings())


@main.command()
def worker() -> None:
    """Play moves and send mail."""
    workers.run_workers(load_settings())


@main.command()
def scheduler() -> None:
    """Run timers and periodic jobs, and poll the IMAP mailbox."""
    workers.run_scheduler_process(load_settings())


@main.command()
def migrate() -> None:
    """Migrate the database to the current schema."""
    open_app_context(load_settings(), NullQueueNotifier(), migrating=True)
    click.echo("The database is up to date.")


@main.command()
@click.argument("words", nargs=-1, required=True, metavar="GAME [OPTION...] PLAYER...")
def new(words: tuple[str, ...]) -> None:
    """Start a game at once, and print its id.

    A PLAYER is an address, bot, bot:easy, bot:hard, bot:expert or bot:NAME. An OPTION is a word such as
    river or 2d.
    `camelpost new -` reads one game a line, and starts none unless it can start them all.
    """
    for game_id in start_games(load_settings(), read_lines() if words == ("-",) else [" ".join(words)]):
        click.echo(game_id)


@main.command()
@click.argument("file", type=click.File("rb"))
@click.option(
    "--hash", "expected_hash", metavar="SHA256", help="The seed's hash, from the game's first mail."
)
def verify(file: BinaryIO, expected_hash: str | None) -> None:
    """Replay an exported game offline, and check its hash, each deal and the score."""
    click.echo(build_verification_report(file, expected_hash))


@main.command()
@click.argument("game")
@click.argument("bots", nargs=2, metavar="BOT BOT")
@click.option("--games", "game_count", type=click.IntRange(1), default=100, show_default=True)
@click.option("--seed", default=0, show_default=True, help="The first deal's number.")
@click.option(
    "--seconds",
    type=click.FloatRange(0, 3600, min_open=True),
    help="A search's CPU time per turn. By default hard has 1 and expert has 5.",
)
def arena(game: str, bots: tuple[str, str], game_count: int, seed: int, seconds: float | None) -> None:
    """Play two bots against each other offline, and print the first one's score.

    GAME may have options, as in "desert river". A BOT is random, easy, normal, hard, expert, FILE.py:FUNCTION
    or MODULE:FUNCTION. FUNCTION(game, view, rng) returns a move's notation. Each deal is played from both
    seats.
    """
    click.echo(run_arena(game, bots, game_count, seed, seconds))


@main.command()
@click.argument("key")
def scaffold(key: str) -> None:
    """Start a game package in the new directory KEY, as a copy of the example game."""
    click.echo(create_game_package(key))


@main.command()
@click.argument("directory", type=click.Path(exists=True, file_okay=False, path_type=Path))
def messages(directory: Path) -> None:
    """Extract a game package's text into DIRECTORY/locale/messages.pot."""
    click.echo(f"Wrote {write_package_catalogue(directory)}.")


# An address may begin with a hyphen, and a usage error would bounce the mail.
@main.command(context_settings={"ignore_unknown_options": True})
@click.argument("recipients", nargs=-1)
def receive(recipients: tuple[str, ...]) -> None:
    """Read one mail from standard input, from a Postfix or Exim pipe.

    With no RECIPIENTS, the mail's headers name them. Exits with 75 if delivery should be retried.
    """
    raise SystemExit(receive_mail(recipients))


@main.command()
@click.option("--round-trip", is_flag=True, help="Also mail a plus address, and wait for it to come back.")
@click.option("--wait", default=90.0, show_default=True, help="Seconds to wait for that mail.")
def doctor(round_trip: bool, wait: float) -> None:
    """Check each component, and print a fix for each failure."""
    raise SystemExit(0 if run_doctor(wait if round_trip else None) else 1)


@main.command()
@click.argument("file", type=click.Path(allow_dash=True), default=".")
def backup(file: str) -> None:
    """Back up the database. The service may keep running.

    FILE is a new file, a directory for a dated file (default: the current one), or - for standard output.
    """
    make_backup(load_settings(), file)


@main.command()
@click.argument("file", type=click.File("rb"))
@click.option("--activate", is_flag=True, help="Activate the copy at once. Stop the original first.")
def restore(file: IO[bytes], activate: bool) -> None:
    """Restore a backup into a database that has no players.

    FILE is a backup, a snapshot, or - for standard input. Old links and reply addresses become invalid,
    and clocks are extended. The copy sends no mail and runs no clock until it is activated.
    """
    restore_backup(load_settings(), file, activate=activate)


@main.command()
def activate() -> None:
    """Let a restored copy send mail and run clocks.

    Stop the original first. Every turn is sent again, and clocks gain the time spent inactive.
    """
    activate_restored_copy(load_settings())


@main.command()
@click.option("--repair", is_flag=True, help="Rebuild a wrong snapshot from the game's moves.")
def check(repair: bool) -> None:
    """Replay every game against its snapshot."""
    raise SystemExit(0 if check_all_games(load_settings(), repair=repair) else 1)


@main.command()
def demo() -> None:
    """Fill a new database with fictional players and games."""
    make_demo(load_settings())


@main.command("admin-link")
@click.argument("address", required=False)
def admin_link(address: str | None) -> None:
    """Print a link that signs an admin in.

    It works once, within 30 minutes, and needs no mail. ADDRESS is by default the first of CAMELPOST_ADMINS.
    """
    click.echo(create_admin_link(load_settings(), address))
