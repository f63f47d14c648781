"""Playing by taps in Chromium, at 390 px."""

import pytest
from playwright.sync_api import expect

from service.store.models.games import GameLogEntry
from service.web.mailbox.mailbox_views import build_start_path
from tests.support.app_harness import AppHarness
from tests.support.browser import PHONE_CONTEXT_OPTIONS
from tests.support.players import ADA, BEA, RACE, register_players
from tests.support.sample_pages import FIVE_PLAYERS

HIGHLIGHTED_TARGETS = "#targets a:not([hidden], [aria-current])"
VISIBLE_BOARD_FRACTION = """() => {
  const [board, actionBar] = ["board", "action-bar"].map((id) =>
    document.getElementById(id).getBoundingClientRect());
  return (Math.min(board.bottom, actionBar.top, innerHeight) - Math.max(board.top, 0)) / board.height;
}"""
HAND_FITS = """() => [...document.querySelectorAll("#hand .piece")].every((piece) => {
  const { left, right } = piece.getBoundingClientRect();
  return left >= 0 && right <= document.documentElement.clientWidth;
})"""


@pytest.fixture
def seeded_app(app):
    app.start_server()
    return register_players(app, rich=True)


def click_and_wait(page, selector):
    page.locator(selector).first.dispatch_event("click", {"detail": 1})
    page.wait_for_function("() => !document.querySelector('#table[aria-busy]')")


def list_moves(seeded_app):
    return [entry.notation for entry in seeded_app.query_rows(GameLogEntry)]


def play_turn_by_taps(page):
    while not page.locator("#play-button").count():
        has_selection = page.locator("#hand a[aria-current]").count()
        click_and_wait(
            page,
            "#targets.has-selection a:not([hidden], [aria-current]), #hand .highlighted"
            if has_selection
            else "#hand a",
        )
    page.evaluate("document.querySelector('#play-button').click()")
    page.wait_for_function("() => !document.querySelector('#table[aria-busy], #play-button')")


@pytest.mark.parametrize("game", ["desert quick", "cards"])
def test_consecutive_turns_against_a_bot_need_no_page_load(seeded_app, phone_page, game):
    errors = []
    phone_page.on("pageerror", lambda error: errors.append(error))
    phone_page.goto(seeded_app.start_game(f"{game} {ADA} bot").link)
    phone_page.on("load", lambda page: errors.append("a new page was loaded"))
    for _ in range(3):
        play_turn_by_taps(phone_page)
    assert errors == []
    assert [entry.via for entry in seeded_app.query_rows(GameLogEntry)].count("link") == 3


@pytest.mark.parametrize("scripts", [True, False], ids=["scripts on", "scripts off"])
def test_tapping_a_card_highlights_camels_and_tapping_a_camel_previews_the_move(seeded_app, browser, scripts):
    with browser.new_context(**PHONE_CONTEXT_OPTIONS, java_script_enabled=scripts) as context:
        page = context.new_page()
        page.goto(seeded_app.start_game(RACE).link)
        page.get_by_role("link", name="Oasis: 3 forward").tap()
        expect(page.locator("#targets.has-selection a:not([hidden])")).to_have_count(3)
        page.get_by_role("link", name="Camel E to square 3").tap()
        expect(page.locator("#preview")).to_have_text("Camel E goes to square 3.")
        assert list_moves(seeded_app) == []
        page.get_by_role("button", name="Play", exact=True).tap()
        expect(page.get_by_role("heading", level=1)).to_have_text("Waiting for Ada")
    assert list_moves(seeded_app) == ["oasis 3 E"]


def test_desert_hex_selects_its_only_caravan_and_a_placement_can_be_undone(seeded_app, phone_page):
    mail = seeded_app.play_example_move(
        seeded_app.play_example_move(seeded_app.start_game(f"desert quick {ADA} {BEA}"))
    )
    phone_page.goto(mail.link)
    assert "user-scalable" not in phone_page.get_attribute("meta[name=viewport]", "content")
    for number in 0, 1:
        phone_page.locator(HIGHLIGHTED_TARGETS + "[aria-label^=Grow]").nth(number).tap()
        expect(phone_page.locator("#table")).not_to_have_attribute("aria-busy", "true")
    expect(phone_page.locator("#play-button")).to_be_visible()
    first, second = phone_page.input_value("input[name=m]").split(", ")
    phone_page.get_by_role("link", name="Take back").tap()
    expect(phone_page.locator("#play-button")).to_have_count(0)
    assert phone_page.get_attribute("input[name=m]", "value") == first
    phone_page.locator(HIGHLIGHTED_TARGETS + "[aria-label^=Grow]").last.tap()
    phone_page.locator("#play-button").tap()
    expect(phone_page.get_by_role("heading", level=1)).to_contain_text("Waiting for")
    assert list_moves(seeded_app)[-1].startswith(f"{first}, ") and second not in list_moves(seeded_app)[-1]


def test_a_card_is_played_by_keyboard_alone(seeded_app, phone_page):
    phone_page.goto(seeded_app.start_game(f"cards {ADA} {BEA}").link)
    while not phone_page.evaluate("document.activeElement.matches('#hand a')"):
        phone_page.keyboard.press("Tab")
    for keys, expected_focus in (
        (["ArrowRight", "Enter"], "#targets a"),
        (["ArrowRight", "Enter"], "#play-button"),
    ):
        for key in keys:
            phone_page.keyboard.press(key)
        expect(phone_page.locator(f"{expected_focus}:focus")).to_have_count(1)
    phone_page.keyboard.press("Enter")
    expect(phone_page.get_by_role("heading", level=1)).to_contain_text("Waiting for")
    [move] = list_moves(seeded_app)
    assert move[-1] in "BE", "the arrow moved on from the first caravan to the second"


def test_an_open_page_shows_the_opponents_move(seeded_app, phone_page):
    mail = seeded_app.start_game(RACE)
    phone_page.goto(seeded_app.find_last_mail(to=ADA).link)
    seeded_app.play_example_move(mail)
    phone_page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
    expect(phone_page.locator("#latest")).to_contain_text("Bea played oasis 1")


def test_new_player_makes_a_first_move_in_three_taps(tmp_path, phone_page):
    with AppHarness(tmp_path, smtp_url=None) as app:
        phone_page.goto(app.start_server() + build_start_path(app.context))
        phone_page.get_by_role("button", name="Play your first move").tap()
        phone_page.get_by_role("button", name="Try").tap()
        phone_page.get_by_role("button", name="Send").tap()
        expect(phone_page.frame_locator("iframe").get_by_text("You played")).to_be_visible()
        assert "reply" in {entry.via for entry in app.query_rows(GameLogEntry)}


def test_board_and_hand_fit_small_screens(seeded_app, phone_page):
    desert = seeded_app.start_game(f"desert {FIVE_PLAYERS}")
    cards = seeded_app.start_game(f"cards {ADA} {BEA}")
    for _ in range(6):
        cards = seeded_app.play_example_move(cards)
    for width, height in (390, 720), (360, 600), (320, 568):
        phone_page.set_viewport_size({"width": width, "height": height})
        for mail in desert, cards:
            phone_page.goto(mail.link)
            assert phone_page.evaluate(VISIBLE_BOARD_FRACTION) > 0.49
            assert phone_page.evaluate(HAND_FITS)
            phone_page.goto(f"{mail.link}?m={mail.example}")
            assert phone_page.evaluate(VISIBLE_BOARD_FRACTION) > 0.99
    phone_page.evaluate("document.documentElement.style.fontSize = '200%'")
    assert phone_page.evaluate(HAND_FITS)


def test_without_scripts_the_action_bar_never_covers_the_board(seeded_app, browser):
    mail = seeded_app.start_game(f"cards {ADA} {BEA}")
    options = PHONE_CONTEXT_OPTIONS | {"viewport": {"width": 360, "height": 600}}
    with browser.new_page(**options, java_script_enabled=False) as page:
        page.goto(f"{mail.link}?m={mail.example}")
        board, action_bar = (page.locator(selector).bounding_box() for selector in ("#board", "#action-bar"))
    assert board["y"] + board["height"] <= action_bar["y"]
