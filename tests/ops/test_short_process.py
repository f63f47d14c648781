"""Commands in a process of their own, which has imported only what each of them uses."""

import os
import subprocess
import sys
from pathlib import Path

from service.store.models.queues import InboxRow
from tests.support.cli import build_environment


def run_command(app, *arguments, stdin=b"", stdout=subprocess.PIPE):
    command = [sys.executable, "-X", "importtime", Path(sys.executable).with_name("camelpost"), *arguments]
    environment = os.environ | build_environment(app.settings) | {"PYTHONUNBUFFERED": ""}
    return subprocess.run(command, env=environment, input=stdin, stdout=stdout, stderr=subprocess.PIPE)


def test_pipe_stores_a_reply_without_loading_the_games_or_the_other_dialect(app):
    mail = app.start_game()
    result = run_command(app, "receive", stdin=mail.build_reply(mail.example))
    assert (result.returncode, result.stdout, len(app.query_rows(InboxRow))) == (0, b"", 1)
    modules = {line.rpartition("|")[2].strip() for line in result.stderr.decode().splitlines()}
    assert "sqlalchemy" in modules
    assert not modules & {"structlog", "sqlalchemy.dialects.postgresql.base", "service.store.models.games"}


def test_buffered_output_is_written_before_the_exit_and_a_failed_write_fails_the_command(app):
    app.start_game()
    result = run_command(app, "members", "export")
    assert result.returncode == 0 and b"bea@example.org" in result.stdout
    with Path("/dev/full").open("wb") as full_device:
        assert run_command(app, "members", "export", stdout=full_device).returncode != 0


def test_admin_link_stores_a_row_whose_table_refers_to_games(app):
    result = run_command(app, "admin-link")
    assert result.returncode == 0 and b"/in/" in result.stdout
