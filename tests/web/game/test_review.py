import re

import pytest
from playwright.sync_api import expect
from selectolax.lexbor import LexborHTMLParser

from service.games.queries.sharing import create_share_token
from service.store.models.jobs import ReviewRow
from service.store.models.queues import Queue
from tests.support import games
from tests.support.games import ADA, BEA
from tests.support.reviews import finish_game, store_sample_review, use_minimum_search
from tests.support.sample_pages import get_url_path


def submit_form(client, page_path, action):
    form = LexborHTMLParser(client.get(page_path).text).css_first(f"form[action$='/{action}']")
    return client.post(
        form.attrs["action"], data={each.attrs["name"]: each.attrs["value"] for each in form.css("input")}
    )


@pytest.fixture
def result_path(app):
    mail = app.start_game()
    for _ in range(10):
        mail = app.play_example_move(mail)
    games.abandon_seat(app, mail.game, 1)
    return get_url_path(app.find_last_mail("result", to=ADA).link)


def test_button_queues_the_review_and_get_does_not(app):
    path, client = get_url_path(finish_game(app).link), app.create_client()
    assert client.get(f"{path}/review").status_code == 405
    assert "Review my game" in client.get(f"{path}/replay").text
    assert not app.query_rows(ReviewRow)
    app.paused_queues.add(Queue.REVIEWS)
    assert submit_form(client, f"{path}/replay", "review").status_code == 303
    assert "going through your moves" in client.get(f"{path}/replay").text
    assert client.get(f"{path}/review/status").text == "pending"
    with use_minimum_search():
        app.resume_queues()
    assert client.get(f"{path}/review/status").text == "finished"
    assert "Luck and choices" in client.get(f"{path}/replay").text
    assert app.find_last_mail().kind == "review"


def test_replay_shows_each_mistake_on_the_position_before_it(app, result_path):
    sample, client = store_sample_review(app, 1, ADA), app.create_client()
    page = client.get(f"{result_path}/replay").text
    assert re.findall(r"at=(\d+)#replay-note", page) == [
        str(each.step - 1) for each in (*sample.mistakes, sample.best_turn)
    ]
    for mistake in sample.mistakes:
        for suffix in ("", "&step"):
            response = client.get(f"{result_path}/replay?at={mistake.step - 1}{suffix}")
            note = LexborHTMLParser(response.text).css_first("#replay-note")
            assert [code.text() for code in note.css("code")] == [mistake.played, mistake.better]


def test_retry_opens_the_game_when_signed_in_and_otherwise_mails_it(app, result_path):
    query = f"/replay?at={store_sample_review(app, 1, ADA).mistakes[0].step - 1}"
    assert (
        "game 2. Its first turn comes by mail"
        in submit_form(app.create_client(), result_path + query, "retry").text
    )
    assert app.find_last_mail("turn", to=ADA).game == 2
    assert submit_form(app.create_client(ADA), f"/games/1{query}", "retry").location == "/games/3"


def test_no_other_credential_sees_or_requests_a_review(app, result_path):
    store_sample_review(app, 1, ADA)
    spent_path = get_url_path(app.find_last_mail("turn", to=ADA).link)
    shared_path = "/s/" + create_share_token(app.context.tokens, app.load_game(1), 0, app.get_player(ADA))
    client, mail_count = app.create_client(), len(app.sent)
    for page in client.get(f"{spent_path}/replay"), client.get(shared_path):
        assert page.status_code == 200
        assert not LexborHTMLParser(page.text).css("#review, #replay-note")
    assert "Luck and choices" not in app.create_client(BEA).get("/games/1/replay").text
    assert client.get(f"{spent_path}/review/status").status_code == 403
    for action in ("review", "retry"):
        assert client.post(f"{spent_path}/{action}", data={"step": 1}).status_code == 403
    assert len(app.sent) == mail_count


def test_running_game_has_no_review_or_retry(app):
    path, client = get_url_path(app.play_example_move(app.start_game()).link), app.create_client()
    assert not LexborHTMLParser(client.get(f"{path}/replay").text).css("#review, #replay-note")
    for action in ("review", "retry"):
        assert client.post(f"{path}/{action}", data={"step": 1}).status_code == 409


def test_page_shows_the_review_once_it_is_computed(app, phone_page):
    app.start_server()
    link = finish_game(app, turn_count=2).link
    app.paused_queues.add(Queue.REVIEWS)
    phone_page.clock.install()
    phone_page.goto(f"{link}/replay#review")
    phone_page.get_by_role("button", name="Review my game").click()
    expect(phone_page.locator("#review")).to_contain_text("going through your moves")
    phone_page.wait_for_load_state()
    with use_minimum_search():
        app.resume_queues()
    phone_page.clock.fast_forward(3000)
    expect(phone_page.locator("#review")).to_contain_text("Luck and choices")
