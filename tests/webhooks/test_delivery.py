from datetime import timedelta
from functools import partial
from itertools import pairwise

import standardwebhooks
import time_machine
from sqlalchemy import event
from structlog.testing import capture_logs

from service.accounts.preferences import set_preference
from service.jobs.consumers.webhooks import WEBHOOK_CONCURRENCY
from service.jobs.queue.runner import JobRunner
from service.ops.metrics import MetricsCollector
from service.store.models.jobs import WebhookRow
from service.store.models.players import Player
from service.store.models.queues import Queue
from service.store.models.webhooks import Webhook
from tests.support.app_harness import AppHarness
from tests.support.daemon import wait_until
from tests.support.forms import get_page_text, submit_form
from tests.support.players import ADA, BEA, RACE, send_confirmed_command
from tests.support.tournaments import advance_and_load, create_tournament, resign_lower_seeds
from tests.support.webhook_receiver import PATH_SECRET, add_webhook

UNTIMED_RACE = f"race no clock {ADA} {BEA}"
HOSTILE_NAME = "@everyone <!here> *a* [b](https://c.de) :x:"


def add_and_reset(app, receiver, address=BEA, **fields):
    add_webhook(app, receiver.url, address, **fields)
    [test_request] = receiver.take_requests()
    return test_request


def test_turn_and_result_are_signed_and_hold_no_hand_or_credential(any_db_app, receiver):
    app = any_db_app
    assert add_and_reset(app, receiver).json["type"] == "test"
    app.start_game(RACE)
    send_confirmed_command(app, BEA, "resign")
    verifier = standardwebhooks.Webhook(app.query_rows(Webhook)[0].secret)
    with time_machine.travel(app.now):
        turn, result = [verifier.verify(each.body, each.headers) for each in receiver.requests]
    assert turn == {
        "type": "game.turn",
        "timestamp": "2027-01-04T09:00:00+00:00",
        "data": {
            "text": f"{app.load_game().title}, game 1, with Ada: Your turn, by Thu 09:00.",
            "url": f"{app.settings.site}/games/1",
            "player_id": 2,
            "game": {
                "id": 1,
                "kind": "race",
                "status": "running",
                "turn": 1,
                "deadline": "2027-01-07T09:00:00+00:00",
                "your_seat": 1,
                "seats": [{"name": name, "rank": None, "points": None} for name in ("Ada", "Bea")],
            },
        },
    }
    assert result["type"] == "game.finished" and result["data"]["text"].endswith("Ada won.")
    assert [seat["rank"] for seat in result["data"]["game"]["seats"]] == [1, 2]


def test_names_neither_mention_nor_format_in_chat(app, receiver):
    with app.context.begin_transaction() as uow:
        uow.session.get_one(Player, 1).name = HOSTILE_NAME
    for name in "discord", "slack", "ntfy":
        add_webhook(app, f"{receiver.url}/{name}", BEA, format=name)
    receiver.take_requests()
    app.start_game(RACE)
    discord, slack, ntfy = receiver.requests
    link = f"{app.settings.site}/games/1"

    def build_text(name):
        return f"{app.load_game().title}, game 1, with {name}: Your turn, by Thu 09:00.".replace(
            "^", "\u200b"
        )

    assert discord.json == {
        "content": build_text(r"@^everyone \<!here\> \*a\* \[b\](https:^//c.^de) :^x:") + f"\n<{link}>",
        "allowed_mentions": {"parse": []},
        "flags": 4,
    }
    assert slack.json == {
        "text": build_text("@^everyone &lt;!here&gt; *a* [b](https:^//c.^de) :^x:") + f"\n<{link}>",
        "mrkdwn": False,
        "unfurl_links": False,
        "unfurl_media": False,
    }
    assert ntfy.body.decode() == build_text("@^everyone <!here> *a* [b](https:^//c.^de) :^x:")
    assert (ntfy.headers["X-Markdown"], ntfy.headers["X-Click"]) == ("no", link)


def test_tournament_rounds_reach_only_those_who_play_in_them(app, receiver):
    for address in ADA, BEA:
        add_and_reset(app, receiver, address, topics=["rounds"])
    create_tournament(app, "knockout race", [ADA, "cem@example.org", "dan@example.org", BEA])
    resign_lower_seeds(app, advance_and_load(app))
    resign_lower_seeds(app, advance_and_load(app))
    advance_and_load(app)
    texts = {1: [], 2: []}
    for request in receiver.requests:
        texts[request.json["data"]["player_id"]].append(request.json["data"]["text"])
    first, second = (f"Round {number} of “Winter Cup” has begun." for number in (1, 2))
    last = "The tournament “Winter Cup” is over."
    assert texts == {1: [first, second, last], 2: [first, last]}
    assert app.create_client(ADA).get(receiver.requests[0].json["data"]["url"]).status_code == 200


def test_failures_back_off_for_a_day_and_then_disable_with_one_mail(any_db_app, receiver):
    app = any_db_app
    add_and_reset(app, receiver)
    receiver.status = 500
    with capture_logs() as logs:
        for _ in range(3):
            app.start_game(UNTIMED_RACE)
        assert len(receiver.requests) == 1
        app.advance_time(hours=24)
        assert len(receiver.requests) == 7 and app.query_rows(Webhook)[0].disabled_at is None
        app.advance_time(hours=1)
    app.start_game(RACE)
    times = [int(each.headers["webhook-timestamp"]) for each in receiver.take_requests()]
    assert [end - start for start, end in pairwise(times)] == [30, 120, 600, 3600, 10800, 28800, 43200]
    [mail] = [each for each in app.sent if each["Subject"] == "A notice was turned off"]
    assert mail.recipient == BEA and "status 500" in mail.text and "test notice 1" in mail.text
    assert PATH_SECRET not in mail.text + str(logs)
    assert not any(row.due_at for row in app.query_rows(WebhookRow))

    receiver.status = 200
    app.send_reply(mail, "test notice 1")
    app.start_game(RACE)
    assert [each.json["type"] for each in receiver.requests] == ["test", "game.turn"]


def test_retry_keeps_its_id_and_obeys_retry_after(app, receiver):
    add_and_reset(app, receiver)
    receiver.status, receiver.response_headers = 429, {"Retry-After": "90"}
    app.start_game(RACE)
    receiver.status = 200
    app.advance_time(hours=1)
    first, second = (each.headers for each in receiver.requests)
    assert first["webhook-id"] == second["webhook-id"]
    assert int(second["webhook-timestamp"]) - int(first["webhook-timestamp"]) == 90
    assert app.query_rows(Webhook)[0].failure_count == 0


def test_successful_test_ends_the_backoff_and_a_played_turn_is_dropped(app, receiver):
    add_and_reset(app, receiver)
    receiver.status = 503
    app.play_example_move(app.start_game(RACE))
    app.start_game(RACE)
    receiver.status, receiver.requests = 200, []
    assert "Working" in get_page_text(submit_form(app.create_client(BEA), "/account/notices", "Send a test"))
    assert [each.json["data"].get("game", {}).get("id") for each in receiver.requests] == [None, 2]


def test_backoff_is_not_reported_as_a_backlog(app, receiver):
    def read_queue_metrics():
        with app.context.database.open_read_session() as session:
            samples = [
                each for metric in MetricsCollector(session, app.now).collect() for each in metric.samples
            ]
        return [each.value for each in samples if each.labels.get("queue") == "webhooks"]

    add_and_reset(app, receiver)
    receiver.status = 500
    app.start_game(RACE)
    assert read_queue_metrics() == [0, 0]
    app.now += timedelta(seconds=45)
    assert read_queue_metrics() == [1, 15]


def test_status_410_disables_at_once(app, receiver):
    add_and_reset(app, receiver)
    receiver.status = 410
    app.start_game(RACE)
    assert app.query_rows(Webhook)[0].disabled_at == app.now
    assert "does not exist (410)" in app.find_last_mail("notice", to=BEA).text


def test_quiet_hours_hold_chat_notices_but_not_signed_ones(app, receiver):
    add_and_reset(app, receiver)
    add_webhook(app, f"{receiver.url}/chat", BEA, format="ntfy")
    with app.context.begin_transaction() as uow:
        set_preference(uow.session.get_one(Player, 2), "quiet", "08:00-11:00", uow.now)
    receiver.take_requests()
    app.start_game(RACE)
    app.advance_time(minutes=119)
    assert [each.path for each in receiver.take_requests()] == [f"/{PATH_SECRET}"]
    app.advance_time(minutes=1)
    assert [each.path for each in receiver.requests] == [f"/{PATH_SECRET}/chat"]


def test_stalled_endpoint_delays_neither_mail_nor_other_players(app, receiver, monkeypatch):
    add_and_reset(app, receiver)
    add_webhook(app, f"{receiver.url}/ada", ADA)
    receiver.take_requests()
    receiver.stalled_paths.add(f"/{PATH_SECRET}")
    with monkeypatch.context() as patch:
        patch.setattr(JobRunner, "wait_until_idle", lambda *_: None)
        for _ in range(WEBHOOK_CONCURRENCY + 1):
            app.start_game(RACE)
        wait_until(lambda: app.find_last_mail("turn", game=1), "the first turn mail")
        mail = app.find_last_mail("turn", game=1)
        app.send_reply(mail, mail.example)
        wait_until(lambda: app.find_last_mail("turn", to=ADA) and len(receiver.requests) > 1, "Ada's turn")
        assert sorted(each.path for each in receiver.requests) == [f"/{PATH_SECRET}", f"/{PATH_SECRET}/ada"]
        assert app.query_rows(Webhook)[0].last_outcome == "delivered"
    receiver.release_event.set()
    app.resume_queues()
    assert len(receiver.requests) == WEBHOOK_CONCURRENCY + 2


def test_turn_of_a_player_without_webhooks_runs_no_webhook_query(app, receiver):
    add_and_reset(app, receiver)
    mail, statements = app.start_game(RACE), []
    for engine in app.context.database.engine, app.context.database.write_engine:
        event.listen(
            engine, "before_cursor_execute", lambda _, __, statement, *___: statements.append(statement)
        )
    mail = app.play_example_move(mail)
    assert statements and not any("FROM webhook" in each for each in statements)
    app.play_example_move(mail)
    assert any("FROM webhook" in each for each in statements)


def test_restored_copy_sends_nothing_until_it_is_activated(app, receiver, run_cli, tmp_path):
    add_and_reset(app, receiver)
    app.paused_queues.add(Queue.WEBHOOKS)
    app.start_game(RACE)
    run_cli = partial(run_cli, CAMELPOST_WEBHOOK_PRIVATE_HOSTS=receiver.authority)
    assert run_cli("backup", "club.gz", at=app).exit_code == 0
    (tmp_path / "copy").mkdir()
    with AppHarness(tmp_path / "copy", webhook_private_hosts=receiver.authority) as copy:
        copy.dns_records = app.dns_records
        assert run_cli("restore", "club.gz", at=copy).exit_code == 0
        copy.resume_queues()
        assert receiver.requests == []
        assert run_cli("activate", at=copy).exit_code == 0
        copy.resume_queues()
        assert [each.json["type"] for each in receiver.requests] == ["game.turn"]
