"""The service as real processes: `camelpost up`, or the Procfile when given PostgreSQL and Redis."""

import base64
import contextlib
import http.client
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path
from urllib.parse import quote

from tests.support.app_harness import ADDRESS, ADMIN, INBOUND_SECRET
from tests.support.daemon import HOST, find_free_port

PROCFILE = Path(__file__).parents[2] / "Procfile"
AUTH_HEADERS = {"Authorization": "Basic " + base64.b64encode(f"any:{INBOUND_SECRET}".encode()).decode()}


class ServiceProcesses:
    """Keywords are environment variables, and None unsets one. `bin` is where the command is installed."""

    def __init__(self, directory, *, bin=Path(sys.executable).parent, **variables):
        self.directory, self.port = Path(directory), find_free_port()
        self.url = f"http://{HOST}:{self.port}"
        service_variables = re.compile("CAMELPOST_|(DATABASE|REDIS|SMTP|IMAP)_URL|PYTHONPATH")
        environment = {
            name: value for name, value in os.environ.items() if not service_variables.match(name)
        } | {
            "PATH": f"{bin}{os.pathsep}{os.environ['PATH']}",
            "HOST": HOST,
            "PORT": self.port,
            "CAMELPOST_DATA_DIR": self.directory / "data",
            "CAMELPOST_BASE_URL": self.url,
            "CAMELPOST_ADDRESS": ADDRESS,
            "CAMELPOST_ADMINS": ADMIN,
            "CAMELPOST_SECRET_KEY": "k" * 32,
            "CAMELPOST_INBOUND_SECRET": INBOUND_SECRET,
            **variables,
        }
        self.environment = {name: str(value) for name, value in environment.items() if value is not None}
        self.commands = {"up": "camelpost up"}
        if "REDIS_URL" in self.environment:
            self.commands = dict(re.findall(r"^(\w+): *(.+)$", PROCFILE.read_text(), re.M))
        self.processes = {}

    def __enter__(self):
        with contextlib.ExitStack() as on_failure:
            on_failure.push(self)
            if release := self.commands.pop("release", None):
                self.run_command(release).check_returncode()
            for name in self.commands:
                self.start_process(name)
            self.wait_until_up()
            on_failure.pop_all()
        return self

    def __exit__(self, *_):
        for name in self.processes:
            self.kill_process(name)

    def start_process(self, name):
        if name in self.processes and self.processes[name].poll() is None:
            return
        with (self.directory / f"{name}.log").open("ab") as log:
            self.processes[name] = subprocess.Popen(
                ["sh", "-c", f"exec env {self.commands[name]}"],
                env=self.environment,
                cwd=self.directory,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def kill_process(self, name, signal_number=signal.SIGKILL):
        """Returns its exit code."""
        process = self.processes[name]
        if process.poll() is None:
            os.killpg(process.pid, signal_number)
        return process.wait(30)

    def read_log(self, name="up"):
        return (self.directory / f"{name}.log").read_text()

    def wait_until_up(self):
        for _ in range(1200):
            with contextlib.suppress(OSError):
                if self.send_request("GET", "/healthz")[0] == 200:
                    return
            if exited := [name for name, process in self.processes.items() if process.poll() is not None]:
                raise AssertionError(f"{exited[0]} stopped: {self.read_log(exited[0])}")
            time.sleep(0.05)
        raise AssertionError("The service did not come up.")

    def run_command(self, command, stdin=b""):
        """A shell command with the service's settings. Its output is text."""
        options = {"env": self.environment, "cwd": self.directory, "capture_output": True, "timeout": 120}
        process = subprocess.run(command, shell=True, input=stdin, **options)
        process.stdout, process.stderr = process.stdout.decode(), process.stderr.decode()
        return process

    def send_request(self, method, path, body=None, headers=None):
        """Returns the status and the body."""
        with contextlib.closing(http.client.HTTPConnection(HOST, self.port, timeout=15)) as connection:
            connection.request(method, path, body, headers or {})
            response = connection.getresponse()
            return response.status, response.read()

    def post_raw_mail(self, raw, to=None):
        """To the raw webhook. Returns the status."""
        return self.send_request(
            "POST", "/hooks/mail/raw" + (f"?to={quote(to)}" if to else ""), raw, AUTH_HEADERS
        )[0]
