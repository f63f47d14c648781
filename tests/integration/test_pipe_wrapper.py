"""The wrapper script in deploy/, run unmodified in a mount namespace with its own /etc and /opt."""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from service.store.models.queues import InboxRow

WRAPPER = Path(__file__).parents[2] / "deploy" / "camelpost"
# The real entries stay reachable by symlink, since the interpreter may need them.
MOUNT_AND_RUN = """
set -e
for name in etc opt; do
    mount --rbind /$name "$PWD/host/$name"
    mount --bind "$PWD/$name" /$name
done
exec ./wrapper "$@"
"""


class Installation:
    def __init__(self, root, environment):
        self.root = root
        self.settings_file, self.executable = root / "etc/camelpost.env", root / "opt/camelpost/bin/camelpost"
        self.executable.parent.mkdir(parents=True)
        for name in ("etc", "opt"):
            (root / name).mkdir(exist_ok=True)
            (root / "host" / name).mkdir(parents=True)
            entries = {path.name for path in Path("/", name).iterdir()}
            for entry in entries - {"passwd", "camelpost", "camelpost.env"}:
                (root / name / entry).symlink_to(root / "host" / name / entry)
        self.set_user_name("camelpost")
        self.settings_file.write_text("".join(f"{k}={shlex.quote(v)}\n" for k, v in environment.items()))
        self.executable.symlink_to(Path(sys.executable).with_name("camelpost"))
        shutil.copy(WRAPPER, root / "wrapper")

    def set_user_name(self, name):
        (self.root / "etc/passwd").write_text(f"{name}:x:0:0::/:/bin/sh\n")

    def replace_executable(self, script):
        self.executable.unlink()
        self.executable.write_text(script)
        self.executable.chmod(0o755)

    def run_wrapper(self, *arguments, stdin=b""):
        command = ["unshare", "--map-root-user", "--mount", "sh", "-c", MOUNT_AND_RUN, "sh", *arguments]
        environment = {"PATH": "/usr/bin:/bin:/usr/sbin:/sbin"}
        return subprocess.run(command, cwd=self.root, env=environment, input=stdin, capture_output=True)


@pytest.fixture
def installation(tmp_path, app, run_cli):
    return Installation(tmp_path / "root", run_cli.environment_of(app.settings))


def test_wrapper_stores_a_reply(installation, app):
    mail = app.start_game()
    result = installation.run_wrapper("receive", mail.reply_to, stdin=mail.build_reply(mail.example))
    assert (result.returncode, result.stderr) == (0, b"")
    assert [(row.source, row.game_id) for row in app.query_rows(InboxRow)] == [("pipe", 1)]


FAULT_INJECTORS = {
    "missing settings file": lambda each: each.settings_file.unlink(),
    "settings syntax error": lambda each: each.settings_file.write_text("A=x hunter2\nB='hunter2\n"),
    "missing executable": lambda each: each.executable.unlink(),
    "missing interpreter": lambda each: each.replace_executable("#!/opt/missing/python\n"),
    "import error": lambda each: each.replace_executable(f"#!{sys.executable}\nimport missing_module\n"),
    "killed process": lambda each: each.replace_executable("#!/bin/sh\nkill -9 $$\n"),
    "missing service user": lambda each: each.set_user_name("postfix"),
}


@pytest.mark.parametrize("fault", FAULT_INJECTORS)
def test_wrapper_defers_mail_when_the_installation_is_broken(installation, fault):
    FAULT_INJECTORS[fault](installation)
    result = installation.run_wrapper("receive", "play@club.example")
    assert result.returncode == os.EX_TEMPFAIL
    assert b"Run 'camelpost doctor'" in result.stderr and b"hunter2" not in result.stderr


@pytest.mark.parametrize(("command", "exit_code"), [("receive", 65), ("receive", 75), ("doctor", 1)])
def test_wrapper_passes_on_arguments_errors_and_documented_exit_codes(installation, command, exit_code):
    installation.replace_executable(f'#!/bin/sh\necho "$2" >&2\nexit {exit_code}\n')
    result = installation.run_wrapper(command, "two words")
    assert (result.returncode, result.stderr) == (exit_code, b"two words\n")


def test_wrapper_runs_setup_on_the_services_file_without_changing_user(installation):
    installation.set_user_name("root")
    installation.replace_executable('#!/bin/sh\necho "$@"\n')
    result = installation.run_wrapper("setup", "--wait", "5")
    assert result.stdout == b"setup --user camelpost --file /etc/camelpost.env --wait 5\n"
