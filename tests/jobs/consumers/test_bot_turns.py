"""Bots' turns as jobs."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from service.jobs.consumers import bot_runner, bot_turns
from service.store.models.games import GameLogEntry
from service.store.models.jobs import BotTurnRow
from service.store.models.queues import Queue
from tests.support.admin_client import AdminClient
from tests.support.app_harness import AppHarness
from tests.support.players import ADA, BEA, RACE


@pytest.mark.parametrize("level", ["hard", "expert"])
def test_a_search_runs_in_a_subprocess_and_plays(app, monkeypatch, level):
    monkeypatch.setitem(bot_runner.SEARCH_SECONDS, "expert", 0.1)
    app.start_game(f"race {ADA} bot:{level}")
    assert [(row.queue, row.status_detail) for row in app.query_rows(BotTurnRow)] == [
        (Queue.SEARCHES, "A bot played.")
    ]


def test_a_bot_that_fails_plays_a_legal_move(tmp_path, monkeypatch):
    monkeypatch.setattr(bot_turns, "choose_turn_in_process", lambda *_: 1 / 0)
    with AppHarness(tmp_path) as app:
        assert app.start_game(f"race {ADA} bot").turn == 2
        assert [row.status_detail for row in app.query_rows(BotTurnRow)] == [
            "The bot failed, so a plain legal move was played."
        ]


def test_a_turn_that_cannot_be_applied_is_parked_and_an_admin_can_retry_it(app, monkeypatch):
    admin_client = AdminClient(app)
    with monkeypatch.context() as patch:
        patch.setattr(bot_turns, "apply_turn", lambda *_: 1 / 0)
        assert app.start_game(f"race {ADA} bot") is None
    assert [row.state for row in app.query_rows(BotTurnRow)] == ["parked"]
    for path in "", "games/1":
        assert "It failed with ZeroDivisionError." in admin_client.get_page_text(path)
    admin_client.assert_action_succeeds("mail/bots/1/retry")
    assert app.find_last_mail("turn").turn == 2


def test_a_search_that_times_out_is_killed_and_a_legal_move_is_played(app, monkeypatch):
    monkeypatch.setattr(bot_runner, "SUBPROCESS_TIMEOUT_SECONDS", 0)
    assert app.start_game(f"race {ADA} bot:hard").turn == 2
    assert [row.status_detail for row in app.query_rows(BotTurnRow)] == [
        "The bot failed, so a plain legal move was played."
    ]


def test_a_slow_search_delays_no_other_game(app, monkeypatch):
    started, unblocked = threading.Event(), threading.Event()

    def run_blocked_search(*_):
        started.set()
        assert unblocked.wait(20)
        return "oasis 3 E"

    monkeypatch.setattr(bot_turns, "choose_turn_in_subprocess", run_blocked_search)
    app.paused_queues.add(Queue.SEARCHES)
    app.start_game(f"race {ADA} bot:hard")
    with (
        closing(bot_turns.BotTurnConsumer(app.context, Queue.SEARCHES)) as searches,
        ThreadPoolExecutor() as executor,
    ):
        future = executor.submit(searches.play_bot_turn)
        assert started.wait(20)
        assert app.play_example_move(app.start_game(RACE)).recipient == ADA
        assert app.start_game(f"race {BEA} bot").turn == 2
        unblocked.set()
        assert future.result() == 1
    assert app.find_last_mail("turn", game=1)
    assert "oasis 3 E" in [entry.notation for entry in app.query_rows(GameLogEntry)]
