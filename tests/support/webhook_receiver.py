"""An HTTP server on loopback that records webhook requests, and helpers that point a player at it."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from service.commands import AddWebhook, CommandBatch
from service.mail.inbound.intake import store_command_batch
from tests.support.app_harness import AppHarness
from tests.support.daemon import HOST
from tests.support.players import ADA, register_players

RECEIVER_HOST = "hooks.club.example"
PATH_SECRET = "Zk9-pathSecret_"


class RecordedRequest(NamedTuple):
    path: str
    headers: dict
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


class _RecordingHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append(request := RecordedRequest(self.path, dict(self.headers), body))
        if self.path in self.server.stalled_paths:
            self.server.release_event.wait(30)
        self.send_response(self.server.get_status(request))
        for name, value in self.server.response_headers.items():
            self.send_header(name, value)
        self.end_headers()

    do_GET = do_POST

    def log_message(self, *_):
        pass


class WebhookReceiver(ThreadingHTTPServer):
    """Answers with `status` and `response_headers`. A path in `stalled_paths` waits for `release_event`."""

    def __init__(self, tls_context=None):
        super().__init__((HOST, 0), _RecordingHandler)
        if tls_context:
            self.socket = tls_context.wrap_socket(self.socket, server_side=True)
        self.requests, self.status, self.response_headers, self.connection_count = [], 204, {}, 0
        self.stalled_paths, self.release_event = set(), threading.Event()
        self.authority = f"{RECEIVER_HOST}:{self.server_port}"
        self.url = f"{'https' if tls_context else 'http'}://{self.authority}/{PATH_SECRET}"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.release_event.set()
        self.shutdown()
        self.server_close()

    def verify_request(self, *_):
        self.connection_count += 1
        return True

    def handle_error(self, *_):
        """A client that timed out has closed its connection."""

    def get_status(self, _request):
        return self.status

    def take_requests(self):
        requests, self.requests = self.requests, []
        return requests


def create_receiving_app(directory, receiver, **settings):
    """An AppHarness with the three sample members, whose webhooks may reach `receiver`."""
    app = AppHarness(directory, webhook_private_hosts=receiver.authority, **settings)
    app.dns_records[RECEIVER_HOST] = [HOST]
    return register_players(app)


def add_webhook(app, url, address=ADA, **fields):
    commands = [AddWebhook(url=url, **fields)]
    batch = CommandBatch(player_id=app.get_player(address).id, commands=commands, confirmed=True)
    store_command_batch(app.context, batch, None)


def populate_notice_samples(app):
    """Return the mails about notices, by name. No host resolves, so each test fails without a connection."""
    add_webhook(app, "https://example.org/camelpost", topics=["turns"])
    [confirmation] = app.send_new_mail(ADA, "add notice https://ntfy.example.org/ada")
    app.send_reply(confirmation, "yes")
    return {"notice-confirm": confirmation, "notice-failed": app.find_last_mail("notice", to=ADA)}
