import pytest
from playwright.sync_api import expect

from engines.catalogue import get_games
from service.store.models.players import Relation
from tests.support.forms import build_form_submission, get_page_text, sign_up_member, submit_form
from tests.support.sample_pages import sign_in

ADA, SECOND_ADDRESS = "ada@example.org", "work@example.org"
DECK_PATH = "/account/loadout/cards"
CODES = [item.code for item in get_games()["cards"].spec.loadout.items]


@pytest.fixture
def ada(app):
    return sign_up_member(app)


def test_preferences_are_saved_and_shown_again(app, ada):
    name = "<b>李</b> & Co"
    page = submit_form(ada, "/account", "Save", name=name, timezone="new york", leaderboard="on")
    assert name in get_page_text(page) and name not in page.text
    field_values = {"mail": "text", "receipts": "off", "quiet": "on", "quiet_to": "06:30", "digest": "on"}
    page = submit_form(ada, page, "Save", **field_values)
    player = app.get_player(ADA)
    assert (player.name, player.zone, player.on_leaderboard) == (name, "America/New_York", True)
    assert (player.rich_mail, player.receipts, player.takes_invitations) == (False, False, True)
    assert (player.quiet_from, player.quiet_to, player.digest_minute) == (22 * 60, 390, 480)
    assert "Nothing has changed" in get_page_text(submit_form(ada, page, "Save"))
    submit_form(ada, page, "Save", quiet=None, digest=None)
    assert app.get_player(ADA).quiet_from is app.get_player(ADA).digest_at is None


def test_one_invalid_field_saves_nothing_and_preserves_all_input(app, ada):
    page = submit_form(ada, "/account", "Save", name="Ada L", timezone="Mars", invitations=None)
    assert "no time zone 'Mars'" in get_page_text(page) and app.get_player(ADA).name == "Ada"
    preserved_fields = build_form_submission(page, "Save")[1]
    assert (preserved_fields["name"], preserved_fields["timezone"], "invitations" in preserved_fields) == (
        "Ada L",
        "Mars",
        False,
    )
    assert "receipts" in build_form_submission(page, "Save")[1]


def test_vacation_days_are_deducted_from_the_allowance(app, ada):
    assert "20 of this year's 30 days" in get_page_text(
        submit_form(ada, "/account", "Stop my clocks", days="10")
    )
    assert "Your clocks are stopped until Thu 14 Jan" in get_page_text(ada.get("/games"))
    assert "29 of this year's 30 days" in get_page_text(submit_form(ada, "/account", "I am back"))
    assert "so 30 is too many" in get_page_text(submit_form(ada, "/account", "Stop my clocks", days="30"))
    assert "whole number of days" in get_page_text(submit_form(ada, "/account", "Stop my clocks", days="ten"))


def test_address_is_added_after_confirmation_and_can_replace_the_primary(app, ada):
    assert "Send mail here" not in get_page_text(
        submit_form(ada, "/account", "Add", address=f"Ada <{SECOND_ADDRESS}>")
    )
    submit_form(app.create_client(), app.find_last_mail("confirm", to=SECOND_ADDRESS).link, "Yes")
    submit_form(ada, "/account", f"Send mail here: {SECOND_ADDRESS}")
    submit_form(ada, "/account", f"Remove {ADA}")
    assert ada.get("/account/data.json").json["addresses"] == [app.get_player(SECOND_ADDRESS).address]


def test_adding_an_address_does_not_reveal_whether_it_has_an_account(app, ada):
    sign_up_member(app, "bea@example.org", "Bea")
    taken, free = (
        get_page_text(submit_form(ada, "/account", "Add", address=f"{n}@example.org")) for n in ("bea", "zed")
    )
    assert taken.replace("bea@", "zed@") == free


def test_mail_is_stopped_and_resumed(app, ada):
    assert "You asked us to stop" in get_page_text(submit_form(ada, "/account", "Stop all mail"))
    submit_form(ada, "/account", "Send me mail again")
    assert app.get_player(ADA).mail_stop is None


def test_removing_a_relation_reveals_no_name_unless_the_relation_exists(app, ada):
    app.start_game()
    app.send_reply(app.find_last_mail(to=ADA), "block Bea")
    path, data = build_form_submission(ada.get("/account"), "Unblock Bea")
    assert "Bea is no longer blocked" in get_page_text(ada.post(path, data=data, follow_redirects=True))
    assert app.query_rows(Relation) == []
    assert "Bea" not in get_page_text(ada.post(path, data=data, follow_redirects=True))


def test_deletion_requires_the_checkbox_and_keeps_the_opponents_game(app, ada):
    app.start_game()
    assert "Nothing was deleted" in get_page_text(submit_form(ada, "/account/delete", "Delete my account"))
    assert "Your account is deleted" in get_page_text(
        submit_form(ada, "/account/delete", "Delete my account", sure="on")
    )
    assert ada.get("/games").status_code == 303
    assert "With Former player You won" in get_page_text(app.create_client("bea@example.org").get("/games"))


def test_deck_is_saved_from_checkboxes_and_a_rejected_selection_is_preserved(app, ada):
    page = submit_form(ada, DECK_PATH, "Save this deck", item=CODES[:27])
    assert (
        "Add 3 more" in get_page_text(page)
        and build_form_submission(page, "Save this deck")[1].getlist("item") == CODES[:27]
    )
    assert "30 of 54" in get_page_text(submit_form(ada, page, "Save this deck", item=CODES[-30:]))
    assert app.get_player(ADA).loadouts == {"cards": " ".join(CODES[-30:])}
    assert "54 of 54" in get_page_text(submit_form(ada, DECK_PATH, "Go back to the full deck"))


def test_deck_is_saved_from_a_list_and_an_invalid_list_is_preserved(app, ada):
    page = submit_form(ada, DECK_PATH, "Save this list", list="As, Zz")
    assert (
        "cannot read 'zz'" in get_page_text(page)
        and build_form_submission(page, "Save this list")[1]["list"] == "As, Zz"
    )
    assert "31 of 54" in get_page_text(
        submit_form(ada, page, "Save this list", list=";\r\n".join(CODES[:31]).upper())
    )
    assert ada.get("/account/loadout/race").status_code == 404


def test_deck_builder_updates_its_count_on_change(app, phone_page):
    app.start_game()
    sign_in(phone_page, app, "ada@example.org")
    phone_page.goto(app.start_server() + "/account/loadout/cards")
    for card in phone_page.locator("label:has(input[type=checkbox])").all()[:2]:
        card.tap()
    expect(phone_page.get_by_text("52 of 54")).to_be_visible()


def test_one_save_stores_both_panels(app, ada):
    submit_form(ada, "/account", "Save", name="Ada L", mail="text", digest="on")
    player = app.get_player("ada@example.org")
    assert (player.name, player.rich_mail, player.digest_minute) == ("Ada L", False, 480)


def test_names_of_bots_opponents_and_deleted_players_are_rejected(app, ada):
    app.start_game()
    mail = app.find_last_mail(to="ada@example.org")
    homoglyph_names = "Sir\u043ecc\u043e", "Max (b\u03bft)", "\u0412\u0435\u0430"
    for name in "former  Player", "Sirocco", "Max (hard bot)", "Traveller 7", "BÉA", *homoglyph_names:
        assert submit_form(ada, "/account", "Save", name=name).status_code == 400
        assert [each.kind for each in app.send_reply(mail, f"set name {name}")] == ["problem"]
    assert app.get_player("ada@example.org").name == "Ada"
    assert submit_form(ada, "/account", "Save", name="Bea Abbot").status_code == 200


def test_leaderboard_and_profile_have_the_tab_bar(ada):
    for path in "/leaderboard", "/players/1":
        assert "Games Lobby Tournaments Leaderboard My profile" in get_page_text(ada.get(path))
