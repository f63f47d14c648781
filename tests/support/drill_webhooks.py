"""The receiver of a drill's outgoing webhooks, and their invariants."""

import base64
import math
import threading
import time
from collections import Counter, defaultdict

from standardwebhooks import Webhook

from service.commands import AddWebhook
from service.webhooks.management import handle_webhook_command
from tests.support.daemon import HOST
from tests.support.webhook_receiver import WebhookReceiver

SECRET = "whsec_" + base64.b64encode(b"d" * 32).decode()
# A second consecutive failure would back off for two minutes, which is longer than the drill's timeout.
MIN_REJECTION_INTERVAL_SECONDS = 120


class DrillReceiver(WebhookReceiver):
    """An event is identified by its player id, its type, and a game or tournament id with a turn or round."""

    request_queue_size = 64

    def __init__(self):
        super().__init__()
        self.authority = f"{HOST}:{self.server_port}"
        self.pending_rejection_count, self.rejected_count = 0, 0
        self._round_counts = Counter()
        # By event, in order of first arrival: how often each `webhook-id` was accepted.
        self.deliveries = defaultdict(Counter)
        self._rejected_at, self._errors = defaultdict(lambda: -math.inf), []
        self._arrival = threading.Condition()

    def add_webhook(self, uow, player):
        command = AddWebhook(url=f"http://{self.authority}/{player.id}", secret=SECRET)
        handle_webhook_command(uow, player, command, is_by_mail=False)

    def get_status(self, request):
        if len(request.body) < int(request.headers.get("Content-Length", 1)):
            return 400  # The sender was killed during the request.
        try:
            event = _get_event_key(Webhook(SECRET).verify(request.body, request.headers))
            assert request.path == f"/{event[0]}", f"{event} went to {request.path}"
        except Exception as error:
            self._errors.append(error)
            return 400
        now, is_retried = time.monotonic(), event[1] != "test"
        if (
            self.pending_rejection_count > 0
            and is_retried
            and now - self._rejected_at[request.path] > MIN_REJECTION_INTERVAL_SECONDS
        ):
            self._rejected_at[request.path] = now
            self.pending_rejection_count -= 1
            self.rejected_count += 1
            return 503
        with self._arrival:
            if event[1] == "tournament.round" and event not in self.deliveries:
                self._round_counts[event[0]] += 1
            self.deliveries[event][request.headers["webhook-id"]] += 1
            self._arrival.notify_all()
        return 204

    def wait_for_event(self, event, timeout):
        self._wait_until(lambda: event in self.deliveries, event, timeout)

    def wait_for_rounds(self, player_id, round_count, timeout):
        description = f"tournament.round number {round_count} of player {player_id}"
        self._wait_until(lambda: self._round_counts[player_id] >= round_count, description, timeout)

    def _wait_until(self, condition, description, timeout):
        with self._arrival:
            has_arrived = self._arrival.wait_for(condition, timeout)
        assert not self._errors, self._errors
        assert has_arrived, f"the webhook {description} did not arrive in {timeout} s"

    def count_repeats(self):
        return sum(counts.total() - 1 for counts in self.deliveries.values())

    def verify_events(self, expected_events, timeout):
        """Exactly `expected_events` arrived, each under one `webhook-id` of its own, and turns in order."""
        for event in expected_events:
            self.wait_for_event(event, timeout)
        assert self.deliveries.keys() == expected_events, self.deliveries.keys() - expected_events
        assert not {event: ids for event, ids in self.deliveries.items() if len(ids) > 1}
        assert len({key for ids in self.deliveries.values() for key in ids}) == len(expected_events)
        turns_by_game = defaultdict(list)
        for _, event_type, game_id, turn in self.deliveries:
            if event_type.startswith("game."):
                turns_by_game[game_id].append(turn or math.inf)
        assert not [turns for turns in turns_by_game.values() if turns != sorted(turns)]


def _get_event_key(payload):
    data, event_type = payload["data"], payload["type"]
    subject = data.get("game") or data.get("tournament") or {}
    number = subject.get({"game.turn": "turn", "tournament.round": "round"}.get(event_type))
    return data["player_id"], event_type, subject.get("id"), number
