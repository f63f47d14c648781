"""`camelpost backup`, `restore`, `activate`, `check` and `demo`."""

import getpass
import sys
from contextlib import suppress
from pathlib import Path
from typing import IO

import click

from camelpost.bootstrap import (
    NullQueueNotifier,
    open_app_context,
    open_database,
    open_existing_context,
    open_existing_database,
)
from camelpost.logs import configure_logs
from camelpost.progress import ProgressReporter
from camelpost.termination import exit_on_termination_signal
from service.context import AppContext, get_current_time
from service.errors import CommandError
from service.i18n.times import describe_duration
from service.ops.activation import ACTIVATION_ADVICE, INACTIVE_NOTICE, activate_database
from service.ops.backup.archive import BACKUP_SUFFIX, open_backup, save_backup, write_backup
from service.ops.backup.restoration import restore_database
from service.ops.backup.rows import require_no_players
from service.ops.check import SNAPSHOT_MISMATCH_MESSAGE, check_games, rebuild_snapshot
from service.settings import Settings
from service.store.schema import get_stored_revision
lazy from service.ops.demo import populate_demo

_ACTIVATED_MESSAGE = "The database is active. Each turn is sent again as soon as the service runs."


@exit_on_termination_signal()
def make_backup(settings: Settings, destination: str) -> None:
    """Needs neither the secret key nor a migrated database."""
    database, now, path = open_existing_database(settings), get_current_time(), Path(destination)
    if destination == "-":
        if sys.stdout.isatty():
            raise CommandError("A backup is binary data. Redirect it to a file or a pipe.")
        write_backup(database, sys.stdout.buffer, now, ProgressReporter())
        return
    try:
        # `is_dir` is False for a directory that this user cannot enter.
        with suppress(FileNotFoundError):
            path.stat()
        if path.is_dir() or destination.endswith("/"):
            path /= f"camelpost-{now:%Y-%m-%d-%H%M%S}{BACKUP_SUFFIX}"
        save_backup(database, path, now, ProgressReporter())
    except PermissionError:
        raise CommandError(
            f"The user {getpass.getuser()} cannot write to '{destination}'. Name a directory that it owns, "
            "or run 'camelpost backup - > FILE'."
        ) from None
    click.echo(f"Saved {path} ({path.stat().st_size / 1000:,.0f} kB). The secret key is not in it.")


def _require_empty_database(settings: Settings) -> None:
    """Call this first, so that nothing is created or migrated if the database has players."""
    if settings.sqlite_file is None or settings.sqlite_file.exists():
        database = open_database(settings)
        if get_stored_revision(database):
            with database.engine.connect() as connection:
                require_no_players(connection)
        database.close()


def _create_new_context(settings: Settings) -> AppContext:
    """A database with no players has issued no tokens, so any secret key is accepted."""
    configure_logs("ERROR")
    return open_app_context(settings, NullQueueNotifier(), migrating=True, any_key=True, may_create=True)


@exit_on_termination_signal()
def restore_backup(settings: Settings, file: IO[bytes], *, activate: bool) -> None:
    _require_empty_database(settings)
    progress = ProgressReporter()
    with open_backup(file, progress) as backup:
        context = _create_new_context(settings)
        result = restore_database(context, backup, progress)
    click.echo(
        f"Restored the backup of {backup.created_at:%Y-%m-%d %H:%M} UTC "
        f"to {settings.sqlite_file or 'PostgreSQL'}. "
        f"Players: {result.players}. Games in play: {result.live_games}.\n"
        "Old links and reply addresses are invalid, and every clock has "
        f"{describe_duration(result.extended_by)} more.\n"
        "Address changes, account deletions and opt-outs made since the backup are undone. "
        "Repeat those that you know of."
    )
    if not result.same_key:
        click.echo(
            "The secret key is not the backup's, so older unsubscribe and shared links are invalid too."
        )
    if activate:
        activate_database(context)
        click.echo(_ACTIVATED_MESSAGE)
    else:
        click.echo(f"\n{INACTIVE_NOTICE}\n{ACTIVATION_ADVICE}")


def activate_restored_copy(settings: Settings) -> None:
    if (duration := activate_database(open_existing_context(settings, NullQueueNotifier()))) is None:
        click.echo("The database is already active, so nothing was changed.")
    else:
        click.echo(
            f"{_ACTIVATED_MESSAGE} Every clock gained the time spent inactive: {describe_duration(duration)}."
        )


def check_all_games(settings: Settings, *, repair: bool) -> bool:
    """Return whether every game is consistent, after any repairs."""
    context, checked_count, broken_count = open_existing_context(settings, NullQueueNotifier()), 0, 0
    skipped_count = 0
    for game_id, error, is_replayed in check_games(context, ProgressReporter()):
        checked_count += is_replayed
        skipped_count += not is_replayed
        if error == SNAPSHOT_MISMATCH_MESSAGE and repair:
            rebuild_snapshot(context, game_id)
            click.echo(f"Game {game_id}: Its snapshot was rebuilt from its moves.")
        elif error:
            broken_count += 1
            remedy = (
                "Run 'camelpost check --repair'."
                if error == SNAPSHOT_MISMATCH_MESSAGE
                else "Void it, or restore."
            )
            click.echo(f"Game {game_id}: {error} {remedy}")
    if skipped_count:
        click.echo(f"Games skipped, because their package is unavailable: {skipped_count}.")
    click.echo(f"Games replayed: {checked_count}. Broken: {broken_count}.")
    return not broken_count


def make_demo(settings: Settings) -> None:
    _require_empty_database(settings)
    counts = populate_demo(_create_new_context(settings), ProgressReporter())
    click.echo(
        f"The demo club has {counts.players} players, {counts.games} games and {counts.moves} moves.\n"
    )
    if settings.practice:
        click.echo(
            "  camelpost up           then open the address that it prints: the mailbox holds their turns"
        )
    else:
        click.echo("  No mail is ever sent to its fictional players. With the service running:")
    click.echo("  camelpost admin-link   prints a link to the dashboard")
