import gzip
import re
import shutil
import sqlite3
import stat
from contextlib import closing, contextmanager
from datetime import timedelta
from pathlib import Path

import pytest
from sqlalchemy import delete, select

from service.ops.backup import restoration, rows, snapshots
from service.ops.backup.archive import open_backup, save_backup
from service.store import schema
from service.store.database import Database
from service.store.metadata import METADATA
from service.store.models.games import Game, GameLogEntry
from service.store.models.mailboxes import MailboxItem
from service.store.models.players import Player
from service.store.models.queues import InboxRow, OutboxRow, Queue
from service.store.models.system import set_system_state
from tests.support.app_harness import AppHarness

ADA, BEA = "ada@example.org", "bea@example.org"
SHORT_RACE = f"race short {ADA} {BEA}"


@pytest.fixture
def create_empty_app(tmp_path, request):
    """Create an AppHarness with an empty database, and the clock of `after`."""

    @contextmanager
    def create_harness(name, after=None, *, on_postgres=False, **settings):
        (tmp_path / name).mkdir()
        url = request.getfixturevalue("postgres").create_database() if on_postgres else None
        with AppHarness(tmp_path / name, database_url=url, **settings) as harness:
            harness.now = after.now if after else harness.now
            yield harness

    return create_harness


def restore_and_activate(run_cli, app, file="backup.gz"):
    result = run_cli("restore", "--activate", file, at=app)
    assert result.exit_code == 0, result.output
    app.resume_queues()
    return result


def read_all_rows(database):
    with database.engine.connect() as connection:
        return {
            table.name: connection.execute(select(table).order_by(*table.primary_key)).all()
            for table in METADATA.sorted_tables
        }


def ignore_progress(*_):
    pass


def test_every_row_is_preserved_from_sqlite_to_postgresql_and_back(app, create_empty_app, tmp_path):
    mail = app.start_game(SHORT_RACE)
    app.send_reply(mail, "say Zoë \\N\t\\ 'quoted' \"too\" 🐪\nset mail text")
    app.play_example_move(mail)
    app.send_reply(mail, "new desert cy@example.org")
    with app.context.begin_transaction() as uow:
        uow.session.add(MailboxItem(address=ADA, raw=bytes(range(256)), created_at=uow.now))
    original, source = read_all_rows(app.context.database), app
    with (
        create_empty_app("postgres_app", on_postgres=True) as postgres_app,
        create_empty_app("back") as sqlite_app,
    ):
        for target in (postgres_app, sqlite_app):
            file = tmp_path / f"{target.port}.gz"
            save_backup(source.context.database, file, app.now, ignore_progress)
            with file.open("rb") as compressed, open_backup(compressed, ignore_progress) as backup:
                rows.import_database(target.context, backup.database, ignore_progress)
            assert read_all_rows(target.context.database) == original
            source = target


def test_games_are_playable_after_restoring_to_postgresql_and_back(app, create_empty_app, run_cli):
    app.play_example_move(app.start_game(SHORT_RACE))
    backup_result = run_cli("backup", "backup.gz", at=app)
    assert "Compressing: 100%" in backup_result.stderr
    assert stat.S_IMODE(Path("backup.gz").stat().st_mode) == 0o600

    with (
        create_empty_app("postgres_app", on_postgres=True) as postgres_app,
        create_empty_app("back") as sqlite_app,
    ):
        assert "Copying rows: 100%" in restore_and_activate(run_cli, postgres_app).stderr
        postgres_app.send_reply(postgres_app.find_last_mail("turn"), "say Still here\nset mail text")
        postgres_app.play_example_move(postgres_app.find_last_mail("turn"))
        second = postgres_app.start_game(f"race short cy@example.org {ADA}")
        piped = run_cli("backup", "-", at=postgres_app)
        assert "Copying rows: 100%" in piped.stderr

        restored = run_cli("restore", "--activate", "-", at=sqlite_app, stdin=piped.stdout_bytes)
        assert restored.exit_code == 0, restored.stderr
        sqlite_app.resume_queues()
        assert sqlite_app.find_last_mail("turn", game=second.game).recipient == second.recipient
        sqlite_app.play_to_end(sqlite_app.find_last_mail("turn", game=1))
        assert sqlite_app.load_game().game.status == "finished"
        assert run_cli("check", at=sqlite_app).stdout == "Games replayed: 2. Broken: 0.\n"


def test_backup_is_consistent_under_concurrent_writes(create_empty_app, tmp_path):
    with create_empty_app("live", on_postgres=True) as live:
        mails = [live.start_game(SHORT_RACE)]

        def play_meanwhile(stage, *_):
            if stage == "Copying rows":
                mails.append(live.play_example_move(mails[-1]))

        before = read_all_rows(live.context.database)
        save_backup(live.context.database, tmp_path / "backup.gz", live.now, play_meanwhile)
    assert len(mails) > 3
    with (tmp_path / "backup.gz").open("rb") as file, open_backup(file, ignore_progress) as backup:
        assert read_all_rows(backup.database) == before


def test_restore_revokes_tokens_extends_clocks_and_resends_each_turn(app, create_empty_app, run_cli):
    old = app.start_game(SHORT_RACE)
    app.send_reply(old, "new cards cy@example.org")
    deadline = app.load_game().game.deadline
    run_cli("backup", "backup.gz", at=app)
    app.now += timedelta(days=20)

    with create_empty_app("new", app) as new:
        restore_and_activate(run_cli, new)
        new.advance_time(hours=1)
        [waiting] = {ADA, BEA} - {old.recipient}
        expected = [("invitation", "cy@example.org"), ("turn", old.recipient), ("notice", waiting)]
        assert sorted((m.kind, m.recipient) for m in new.sent if m.game == 1 or m.kind == "invitation") == (
            sorted(expected)
        )
        assert "go back to a backup" in new.find_last_mail("turn").text
        assert new.load_game().game.deadline == deadline + timedelta(days=21)

        new.send_reply(old, old.example)
        assert new.query_rows(GameLogEntry) == []
        assert new.create_client().get(re.sub("^http://[^/]+", "", old.link)).status_code in (404, 410)
        new.play_example_move(new.find_last_mail("turn", game=1))
        new.send_reply(new.find_last_mail("invitation"), "yes")
        assert (new.load_game(1).game.turn, new.load_game(2).game.status) == (2, "running")


def test_a_reply_that_was_waiting_in_the_backup_is_played(app, create_empty_app, run_cli):
    mail = app.start_game(SHORT_RACE)
    app.paused_queues.add(Queue.INBOX)
    app.send_reply(mail, mail.example)
    run_cli("backup", "backup.gz", at=app)
    with create_empty_app("new") as new:
        restore_and_activate(run_cli, new)
        assert [entry.via for entry in new.query_rows(GameLogEntry)] == ["reply"]
        assert [each.turn for each in new.sent if each.kind == "turn"] == [2]


@pytest.mark.parametrize("on_postgres", [False, True])
def test_no_id_is_reused_when_one_backup_is_restored_twice(app, create_empty_app, run_cli, on_postgres):
    def collect_new_ids(harness):
        mail = harness.start_game("race short cy@example.org di@example.org")
        harness.send_reply(mail, "resign")
        tables = Game, Player, OutboxRow, InboxRow
        return {(table, row.id) for table in tables for row in harness.query_rows(table)} - in_backup

    app.start_game(SHORT_RACE)
    with app.context.begin_transaction() as uow:
        uow.session.exec(delete(OutboxRow))
    in_backup = {(table, row.id) for table in (Game, Player) for row in app.query_rows(table)}
    run_cli("backup", "backup.gz", at=app)
    issued_ids = collect_new_ids(app)
    for name in ("first", "second"):
        app.now += timedelta(minutes=1)
        with create_empty_app(name, app, on_postgres=on_postgres) as new:
            restore_and_activate(run_cli, new)
            new_ids = collect_new_ids(new)
        assert len(new_ids) > 4 and not new_ids & issued_ids
        issued_ids |= new_ids


def test_a_backup_can_be_restored_when_the_key_is_lost(app, create_empty_app, run_cli):
    app.start_game(SHORT_RACE)
    run_cli("backup", "backup.gz", at=app, CAMELPOST_SECRET_KEY=None)
    with create_empty_app("new", secret_key="n" * 32) as new:
        assert "not the backup's" in restore_and_activate(run_cli, new).stdout
        assert new.play_example_move(new.find_last_mail("turn")).turn == 2
        assert run_cli("check", at=new).exit_code == 0


def test_an_unwritable_destination_is_named_with_a_remedy(app, run_cli, monkeypatch):
    def deny_access(*_):
        raise PermissionError

    # Root, which the tests may run as, can write to any directory.
    monkeypatch.setattr("camelpost.maintenance.save_backup", deny_access)
    assert "cannot write to '.'. Name a directory that it owns" in run_cli("backup", at=app).stderr


def test_restore_replaces_the_key_fingerprint_of_an_empty_database(app, create_empty_app, run_cli):
    app.start_game(SHORT_RACE)
    assert "There is no directory backups" in run_cli("backup", "backups/", at=app).stderr
    run_cli("backup", "backup.gz", at=app)
    with create_empty_app("new", secret_key="n" * 32) as new:
        restored = run_cli("restore", "backup.gz", at=new, CAMELPOST_SECRET_KEY="k" * 32)
        assert str(new.settings.sqlite_file) in restored.stdout and "not the backup's" not in restored.stdout
        assert run_cli("check", at=new, CAMELPOST_SECRET_KEY="k" * 32).exit_code == 0


def set_unknown_revision(compressed):
    Path("plain").write_bytes(gzip.decompress(compressed))
    with closing(sqlite3.connect("plain", isolation_level=None)) as connection:
        connection.execute("UPDATE alembic_version SET version_num = '9999'")
    return gzip.compress(Path("plain").read_bytes())


def test_invalid_backup_is_rejected_and_creates_no_database(app, run_cli):
    app.start_game(SHORT_RACE)
    valid_backup = run_cli("backup", "-", at=app).stdout_bytes
    middle = len(valid_backup) // 2
    for file, cause in [
        (valid_backup[:middle], "truncated"),
        (valid_backup[:-1], "truncated"),
        (valid_backup[:middle] + bytes([valid_backup[middle] ^ 1]) + valid_backup[middle + 1 :], "corrupt"),
        (b"", "not a file that"),
        (gzip.compress(b"some other file" * 100), "not a file that"),
        (gzip.decompress(valid_backup), "gzip it again"),
        (set_unknown_revision(valid_backup), "newer Camelpost"),
    ]:
        Path("bad.gz").write_bytes(file)
        result = run_cli("restore", "bad.gz")
        assert result.exit_code == 1 and cause in result.stderr
        assert not Path("camelpost-data").exists()


def test_a_database_with_players_is_not_restored_over(any_db_app, run_cli):
    mail = any_db_app.start_game(SHORT_RACE)
    run_cli("backup", "backup.gz", at=any_db_app)
    any_db_app.play_example_move(mail)
    before = read_all_rows(any_db_app.context.database)
    result = run_cli("restore", "backup.gz", at=any_db_app)
    assert result.exit_code == 1 and "already has players" in result.stderr
    assert read_all_rows(any_db_app.context.database) == before


@pytest.mark.parametrize("on_postgres", [False, True])
def test_a_restore_that_is_interrupted_leaves_no_row(app, create_empty_app, run_cli, on_postgres):
    def raise_interrupt(stage, done, total):
        if stage == "Copying rows" and done == total:
            raise KeyboardInterrupt

    app.start_game(SHORT_RACE)
    run_cli("backup", "backup.gz", at=app)
    with create_empty_app("new", on_postgres=on_postgres) as new, Path("backup.gz").open("rb") as file:
        before = read_all_rows(new.context.database)
        with open_backup(file, ignore_progress) as backup, pytest.raises(KeyboardInterrupt):
            restoration.restore_database(new.context, backup, raise_interrupt)
        assert read_all_rows(new.context.database) == before


def test_practice_games_are_not_restored_where_mail_is_real(app, create_empty_app, run_cli):
    app.start_game(SHORT_RACE)
    with app.context.begin_transaction() as uow:
        set_system_state(uow.session, "mode", uow.now, "practice")
    run_cli("backup", "backup.gz", at=app)
    with create_empty_app("real") as real:
        assert "never agreed to real mail" in run_cli("restore", "backup.gz", at=real).stderr
        assert real.query_rows(Player) == []


def test_backup_requires_a_new_path_and_an_existing_database(app, run_cli):
    assert "already exists" in run_cli("backup", app.settings.sqlite_file, at=app).stderr
    assert "no directory" in run_cli("backup", "nowhere/backup.gz", at=app).stderr
    assert "There is no database at" in run_cli("backup", "backup.gz").stderr
    assert "Saved camelpost-2027-01-04-090000.sqlite3.gz" in run_cli("backup", at=app).stdout


NEXT_MIGRATION = """
from alembic import op
revision, down_revision = "9999", "{head}"
def upgrade():
    op.execute("UPDATE player SET name = 'Migrated'")
"""


@pytest.fixture
def add_migration(tmp_path, monkeypatch):
    """Call it to give the code one more migration than it has."""

    def install_migration():
        directory = shutil.copytree(schema.MIGRATIONS_DIRECTORY, tmp_path / "migrations")
        (directory / "versions" / "9999.py").write_text(
            NEXT_MIGRATION.format(head=schema.list_known_revisions()[0])
        )
        monkeypatch.setattr(schema, "MIGRATIONS_DIRECTORY", directory)

    return install_migration


def test_an_older_database_is_backed_up_as_it_is_and_migrated_when_restored(
    any_db_app, run_cli, add_migration
):
    any_db_app.start_game(SHORT_RACE)
    add_migration()
    assert "camelpost migrate" in run_cli("check", at=any_db_app).stderr
    run_cli("backup", "backup.gz", at=any_db_app)
    assert run_cli("restore", "backup.gz").exit_code == 0
    restored = Database("sqlite:///camelpost-data/camelpost.sqlite3")
    assert {row.name for row in read_all_rows(restored)["player"]} == {"Migrated"}
    restored.close()


def test_a_snapshot_is_taken_before_migrating_and_can_be_restored(app, run_cli, add_migration):
    app.start_game(SHORT_RACE)
    run_cli("migrate", at=app)
    assert not Path("snapshots").exists()
    add_migration()
    run_cli("migrate", at=app)
    assert app.get_player(ADA).name == "Migrated"
    [snapshot] = Path("snapshots").iterdir()
    assert b"Migrated" not in gzip.decompress(snapshot.read_bytes())
    assert "Players: 2. Games in play: 1." in run_cli("restore", snapshot).stdout


def test_one_snapshot_is_taken_a_night_and_the_last_seven_are_kept(app, create_empty_app, run_cli):
    snapshots.take_snapshot_if_due(app.context)
    assert not Path("snapshots").exists(), "an empty database needs no snapshot"
    app.start_game(SHORT_RACE)
    Path("snapshots/.unfinished-crash").mkdir(parents=True)
    for _ in range(18):
        snapshots.take_snapshot_if_due(app.context)
        app.now += timedelta(hours=12)
    kept = sorted(Path("snapshots").iterdir())
    days = [int(re.fullmatch(r"nightly-2027-01-(\d\d).sqlite3.gz", path.name)[1]) for path in kept]
    assert days == list(range(days[0], days[0] + 7)) and days[-1] >= 12
    with create_empty_app("new", app) as new:
        restore_and_activate(run_cli, new, kept[0])
        assert new.play_example_move(new.find_last_mail("turn")).turn == 2
