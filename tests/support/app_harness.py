"""The whole service in the test's process, with a clock that the test controls.

A notification drains its queue synchronously, so a call returns only after all its effects.
"""

import functools
import shutil
import tempfile
import threading
from contextlib import nullcontext
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from gettext import NullTranslations
from pathlib import Path
from types import SimpleNamespace

from sqlalchemy import bindparam, event
from sqlmodel import func, select
from werkzeug.serving import make_server

from camelpost.bootstrap import open_app_context
from service.games.core.aggregate import load_game
from service.games.setup.new_game import parse_new_game
from service.games.setup.seating import create_started_game
from service.jobs.consumers.inbox import drain_inbox
from service.jobs.consumers.outbox import OutboxSender
from service.jobs.queue.runner import JobRunner
from service.jobs.registry import create_jobs
from service.jobs.scheduler.timers import run_timers
from service.mail.inbound.intake import store_mail
from service.mail.inbound.mime.parser import parse_mime
from service.mail.outbound.transports.base import Transport
from service.mail.outbound.transports.mailbox import MailboxTransport
from service.settings import Settings
from service.store.database import Database
from service.store.models.games import Game
from service.store.models.jobs import QUEUE_MODELS
from service.store.models.players import Player
from service.store.models.queues import Queue
from service.store.models.tournaments import Pairing
from service.store.schema import migrate_database
from service.tournaments.rounds import advance_tournaments
from tests.support.compilation_caches import create_caching_app
from tests.support.daemon import HOST, find_free_port
from tests.support.mail import SentMail, build_raw_mail

ADDRESS = "play@club.example"
ADMIN = "keeper@club.example"
INBOUND_SECRET = "inbound-secret-for-tests"
SEED = "5e" * 32
START_TIME = datetime(2027, 1, 4, 9, tzinfo=UTC)
_DUE_COLUMNS = (
    Game.next_timer_at,
    Player.digest_at,
    Pairing.closes_at,
    *(model.due_at for model in QUEUE_MODELS),
)
_NEXT_DUE_TIMES = select(
    *(select(func.min(column)).where(column > bindparam("now")).scalar_subquery() for column in _DUE_COLUMNS)
)


@functools.cache
def _get_template_database():
    directory = tempfile.TemporaryDirectory()
    database = Database(f"sqlite:///{directory.name}/empty.sqlite3")
    migrate_database(database)
    database.engine.dispose()
    return directory, Path(directory.name, "empty.sqlite3")


def _disable_fsync(engine):
    """No test in this process cuts the power, so SQLite need not wait for the disk."""

    @event.listens_for(engine, "checkout")
    def set_pragma(connection, record, _proxy):
        if not record.info.get("is_fsync_disabled"):
            connection.execute("PRAGMA synchronous=OFF")
            record.info["is_fsync_disabled"] = True


class AppHarness(Transport):
    """Keywords are Settings. With `smtp_url=None`, mail also goes to the built-in mailbox.

    `sent` is all mail so far. Queues in `paused_queues` are not drained until `resume_queues`.
    `transport` may be set to a real one, which is then tried before a mail counts as sent.
    Webhooks resolve host names only from `dns_records`, so that no test reaches the network.
    """

    def __init__(self, directory, translations=None, **settings):
        self.port, self.now, self.sent, self.paused_queues = find_free_port(), START_TIME, [], set()
        defaults = {
            "data_dir": directory,
            "port": self.port,
            "smtp_url": f"smtp://{HOST}",
            "base_url": f"http://{HOST}:{self.port}",
            "address": ADDRESS,
            "admins": ADMIN,
            "signup": "open",
            # One process does the work of all, whatever the number of cores.
            "read_pool_size": 8,
            "write_pool_size": 8,
            "secret_key": "k" * 32,
            "inbound_secret": INBOUND_SECRET,
        }
        self.settings = Settings(**defaults | settings)
        if (file := self.settings.sqlite_file) and file.parent.exists() and not file.exists():
            shutil.copy(_get_template_database()[1], file)
        self.context = replace(
            open_app_context(self.settings, self, migrating=True),
            clock=lambda: self.now,
            translations=translations or NullTranslations(),
        )
        if self.context.database.is_sqlite:
            _disable_fsync(self.context.database.engine)
        self.transport = MailboxTransport(self.context) if self.settings.practice else None
        self._runner = JobRunner()
        self.dns_records = {}
        # The sender notifies while it holds its lock, so it must not wait for the outbox.
        sender_context = replace(self.context, notifier=SimpleNamespace(notify_queue=self._start_job))
        self.sender = OutboxSender(sender_context, self, batch_timeout=None)
        self._runner.add_jobs(create_jobs(self.context, self.sender, self._resolve_host))
        self._server, self._seen_count, self._send_lock = None, 0, threading.Lock()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self._server:
            self._server.shutdown()
        self._runner.stop_jobs()
        self.context.database.close()

    # The QueueNotifier and Transport interfaces

    def notify_queue(self, queue):
        if queue in self.paused_queues:
            return
        if queue is Queue.INBOX:
            # In the caller's thread, so that an exception reaches the test.
            drain_inbox(self.context, None if Queue.OUTBOX in self.paused_queues else self.sender)
        else:
            self._start_job(queue)
        # A job's thread would wait for itself.
        if not threading.current_thread().name.startswith("job_"):
            self._runner.wait_until_idle()

    def _start_job(self, queue):
        if queue not in self.paused_queues:
            self._runner.notify_queue(queue)

    def send_message(self, sender, recipient, message):
        # The built-in mailbox must number its mail as `sent` does.
        with self._send_lock if self.settings.practice else nullcontext():
            response = self.transport.send_message(sender, recipient, message) if self.transport else "250 ok"
            self.sent.append(SentMail(sender, recipient, message))
        return response

    def close(self):
        if self.transport:
            self.transport.close()

    async def _resolve_host(self, host):
        if host not in self.dns_records:
            raise OSError(f"dns_records has no {host}.")
        return self.dns_records[host]

    def resume_queues(self):
        self.paused_queues.clear()
        self._drain_all()

    def _drain_all(self):
        for queue in Queue:
            self.notify_queue(queue)

    # Time

    def advance_time(self, **duration):
        """Advance the clock by `duration`, stopping at each time at which a timer or row is due."""
        end = self.now + timedelta(**duration)
        while True:
            run_timers(self.context)
            advance_tournaments(self.context, self.now)
            self._drain_all()
            if self.now == end:
                return
            with self.context.database.engine.connect() as connection:
                times = connection.execute(_NEXT_DUE_TIMES, {"now": self.now}).one()
            self.now = min([end, *filter(None, times)])

    # Player and operator actions

    def start_game(self, line="race Ada <ada@example.org> Bea <bea@example.org>", seed=SEED):
        """As `camelpost new`. Returns the first turn mail."""
        with self.context.begin_transaction() as uow:
            game_id = create_started_game(uow, parse_new_game(self.settings, line), seed).game.id
        return self.find_last_mail("turn", game=game_id)

    def deliver_raw(self, raw):
        """Returns the mail sent as a result."""
        before = len(self.sent)
        store_mail(self.context, parse_mime(raw), "raw")
        return self.sent[before:]

    def send_new_mail(self, sender, body, **headers):
        return self.deliver_raw(build_raw_mail(sender, ADDRESS, body, **headers))

    def send_reply(self, mail, text, **options):
        return self.deliver_raw(mail.build_reply(text, **options))

    def play_example_move(self, mail):
        """Reply with the mail's sample move. Returns the next turn mail, or else a result."""
        after = self.send_reply(mail, mail.example)
        return next(each for each in after if each.kind in ("turn", "result"))

    def play_to_end(self, mail):
        while mail.kind != "result":
            mail = self.play_example_move(mail)
        return mail

    # Queries

    def find_last_mail(self, kind=None, *, to=None, game=None):
        """The latest mail that matches all the given filters, or None."""
        matching = (
            mail
            for mail in reversed(self.sent)
            if to in (None, mail.recipient) and kind in (None, mail.kind) and game in (None, mail.game)
        )
        return next(matching, None)

    def take_new_mails(self):
        """The mail sent since the previous call."""
        new_mails, self._seen_count = self.sent[self._seen_count :], len(self.sent)
        return new_mails

    def query_rows(self, query):
        with self.context.database.open_read_session() as session:
            return session.exec(select(query) if isinstance(query, type) else query).all()

    def load_game(self, game_id=1):
        with self.context.database.open_read_session() as session:
            return load_game(session, game_id)

    def get_player(self, address):
        [player] = self.query_rows(select(Player).where(Player.address == address))
        return player

    # The web

    @functools.cached_property
    def flask_app(self):
        app = create_caching_app(self.context)
        app.config["SERVER_NAME"] = f"{HOST}:{self.port}"
        return app

    def create_client(self, address=None):
        """A Flask test client with cookies of its own, signed in if an address is given."""
        client = self.flask_app.test_client()
        if address:
            player = self.get_player(address)
            with client.session_transaction() as session:
                session["player"] = [player.id, player.salt]
        return client

    def start_server(self):
        """For a browser. Returns the site's URL."""
        if not self._server:
            self._server = make_server(HOST, self.port, self.flask_app, threaded=True)
            threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()
        return self.settings.listening_url
