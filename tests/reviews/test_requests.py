import json
import re
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from engines.catalogue import GameUnavailableError
from service.jobs.consumers import review_runner, reviews
from service.jobs.queue.subprocesses import create_low_priority_pool
from service.jobs.scheduler.pruning import prune_batch
from service.players.deletion import delete_account
from service.reviews import requests
from service.store.models.jobs import ReviewRow
from service.store.models.queues import Queue
from tests.support import games
from tests.support.games import ADA, BEA
from tests.support.reviews import finish_game, store_sample_review, use_minimum_search


@pytest.fixture(autouse=True)
def minimum_search():
    with use_minimum_search():
        yield


def test_reply_to_a_result_gets_one_mail_from_a_subprocess_and_then_from_the_cache(app, monkeypatch):
    result = finish_game(app)
    assert "Review my game: reply 'review'" in result.text
    assert re.search(r"Watch the replay: \S+/replay\n", result.text)
    with monkeypatch.context() as patch:
        patch.setattr(reviews, "create_low_priority_pool", create_low_priority_pool)
        [review] = app.send_reply(result, "Review please")
    assert (review.kind, review.recipient, review.picture[:4]) == ("review", ADA, b"\x89PNG")
    assert "You played '" in review.text
    monkeypatch.setattr(review_runner, "compute_review", None)
    [cached] = app.send_reply(review, "review")
    assert cached.text.split("\n\n")[:6] == review.text.split("\n\n")[:6]


@pytest.mark.parametrize("key", ["race", "desert", "cards"])
def test_mail_shows_the_chart_the_best_turn_and_the_three_costliest(app, key):
    mail = app.start_game(f"{key} {games.TWO_PLAYERS}")
    for _ in range(14):
        mail = app.play_example_move(mail)
    games.abandon_seat(app, mail.game, 1)
    sample = store_sample_review(app, mail.game, ADA)
    [review] = app.send_reply(app.find_last_mail("result", to=ADA), "review")
    *listed, omitted = sample.mistakes
    assert re.findall(r"MOVE (\d+)", review.text) == [str(each.step) for each in (sample.best_turn, *listed)]
    for mistake in listed:
        assert f"You played '{mistake.played}'." in review.text
        assert f"Better was '{mistake.better}'. {mistake.difference}" in review.text
    assert f"retry {omitted.step}'" not in review.text
    assert re.findall(r": ([−+]\d+)\n", review.text) == ["−59", "+20", "−11"]
    content_ids = [part["Content-ID"].strip("<>") for part in review.message.walk() if part["Content-ID"]]
    assert sorted(re.findall(r'cid:([^"]+)', review.html)) == sorted(content_ids)
    assert len(set(content_ids)) == 5


def test_packaged_game_has_a_review_and_a_retry(installer, app):
    result = app.play_to_end(app.start_game(f"haggle short {ADA} bot"))
    [review] = app.send_reply(result, "review")
    step = re.search(r"MOVE (\d+)", review.text)[1]
    assert (review.kind, review.picture[:4]) == ("review", b"\x89PNG")
    assert [(mail.kind, mail.game) for mail in app.send_reply(review, f"retry {step}")] == [("turn", 2)]


def test_close_aborts_the_subprocess_and_leaves_the_row_queued(app, monkeypatch):
    result, is_started = finish_game(app), threading.Event()
    app.paused_queues.add(Queue.REVIEWS)
    app.send_reply(result, "review")

    def create_busy_pool():
        pool = create_low_priority_pool()
        pool.submit(time.sleep, 60)
        is_started.set()
        return pool

    monkeypatch.setattr(reviews, "create_low_priority_pool", create_busy_pool)
    consumer = reviews.ReviewConsumer(app.context)
    with ThreadPoolExecutor() as executor:
        future = executor.submit(consumer.analyze_game)
        assert is_started.wait(30)
        consumer.close()
        assert future.result(30) == 0
    assert [row.state for row in app.query_rows(ReviewRow)] == ["waiting"]


def test_clean_game_is_told_so(app):
    result = finish_game(app)
    store_sample_review(app, result.game, ADA)
    with app.context.begin_transaction() as uow:
        row = uow.session.get_one(ReviewRow, 1)
        row.result = row.result | {"mistakes": []}
    [review] = app.send_reply(result, "review")
    assert "A clean game" in review.text
    assert "Better was" not in review.text


@pytest.mark.parametrize("command", ["review", "review 1", "retry 1", "retry 2"])
def test_running_game_is_refused(app, command):
    [answer] = app.send_reply(app.play_example_move(app.start_game()), command)
    assert answer.kind == "problem"
    assert "once the game is over" in answer.text
    assert not app.query_rows(ReviewRow)
    assert app.load_game(2) is None


def test_player_who_resigned_from_a_running_game_is_refused(app):
    game_id = games.play_turns(app, games.start_game(app, f"race {games.THREE_PLAYERS}"), 4)
    games.abandon_seat(app, game_id, 0)
    app.resume_queues()
    [answer] = app.send_reply(app.send_new_mail(ADA, "help")[0], f"review {game_id}")
    assert "once the game is over" in answer.text


def test_game_of_other_players_is_refused(app):
    result = finish_game(app)
    other_mail = app.start_game(f"race Cem <{games.CEM}> Dee <dee@example.org>")
    [answer] = app.send_reply(other_mail, f"review {result.game}")
    assert "You had no seat in game 1" in answer.text


def test_forwarded_result_mail_needs_its_owners_confirmation(app):
    [mail] = app.send_reply(finish_game(app), "review", sender="friend@example.org")
    assert (mail.kind, mail.recipient) == ("confirm", ADA)


def test_game_in_which_a_bot_played_every_turn_has_nothing_to_review(app):
    [answer] = app.send_reply(finish_game(app, turn_count=2, via="timeout"), "review")
    assert "nothing to review" in answer.text


def test_repeated_request_is_queued_once_and_delays_no_turn_mail(any_db_app):
    app = any_db_app
    result = finish_game(app)
    app.paused_queues.add(Queue.REVIEWS)
    assert app.send_reply(result, "review") + app.send_reply(result, "review") == []
    assert app.play_example_move(app.start_game()).kind == "turn"
    app.take_new_mails()
    app.resume_queues()
    assert [mail.kind for mail in app.take_new_mails()] == ["review"]


def test_daily_limit_applies_only_to_new_reviews(app, monkeypatch):
    monkeypatch.setattr(requests, "REVIEWS_PER_PLAYER", requests.REVIEWS_PER_PLAYER._replace(max_count=1))
    first, second = finish_game(app, turn_count=2), finish_game(app, turn_count=2)
    assert [app.send_reply(mail, "review")[0].kind for mail in (first, second, first)] == [
        "review",
        "problem",
        "review",
    ]
    app.advance_time(days=1)
    assert app.send_reply(second, "review")[0].kind == "review"


def test_failure_is_mailed_and_can_be_retried(app, monkeypatch):
    result = finish_game(app, turn_count=2)
    with monkeypatch.context() as patch:
        patch.setattr(review_runner, "compute_review", lambda *_: 1 / 0)
        [failure] = app.send_reply(result, "review")
    assert "could not finish your review" in failure.text
    assert app.send_reply(failure, "review")[0].kind == "review"


def test_row_is_held_while_its_package_is_unavailable(app, monkeypatch):
    def get_game(key):
        raise GameUnavailableError(key)

    monkeypatch.setattr(reviews, "get_game", get_game)
    assert app.send_reply(finish_game(app, turn_count=2), "review") == []
    assert [row.state for row in app.query_rows(ReviewRow)] == ["held"]


def test_old_game_is_reviewed_by_number_without_a_result_link(app):
    game_id = finish_game(app, turn_count=2).game
    app.advance_time(days=31)
    [review] = app.send_reply(app.send_new_mail(ADA, "help")[0], f"review game {game_id}")
    assert f"/games/{game_id}/replay" in review.text
    assert "/t/" not in review.text


def test_review_is_exported_erased_and_pruned(app):
    result = finish_game(app)
    sample = store_sample_review(app, result.game, ADA)
    store_sample_review(app, result.game, BEA)
    [mail] = app.send_reply(result, "my data")
    [exported] = json.loads(next(mail.message.iter_attachments()).get_content())["reviews"]
    assert exported["result"] == sample.model_dump(mode="json")
    with app.context.begin_transaction() as uow:
        delete_account(uow, uow.session.merge(app.get_player(ADA)), "link")
    assert [row.player_id for row in app.query_rows(ReviewRow)] == [app.get_player(BEA).id]
    app.advance_time(days=31)
    prune_batch(app.context)
    assert not app.query_rows(ReviewRow)
