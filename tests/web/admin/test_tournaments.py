import csv
import io
from datetime import timedelta

import pytest

from service.store.models.audit import AuditLogEntry
from service.store.models.games import Game
from service.store.models.tournaments import Tournament
from tests.support.admin_client import get_main_text
from tests.support.app_harness import ADMIN
from tests.support.players import summarize_mails
from tests.support.tournaments import (
    advance_and_load,
    get_address,
    get_points_by_name,
    read_tournament,
    register_members,
    resign_lower_seeds,
    start_tournament,
)

FORM = {"name": "Winter League", "format": "league", "game_kind": "race", "turn_hours": "48"}


def get_player_id(app, number):
    return app.get_player(get_address(number)).id


def test_a_league_is_set_up_seeded_and_started_from_the_pages(admin_client):
    app = admin_client.app
    register_members(app, 4)
    assert "Knockout" in admin_client.get_page_text("tournaments/new")
    admin_client.assert_action_succeeds("tournaments/new", **FORM)
    admin_client.assert_action_succeeds("tournaments/1/edit", **FORM, division_count="2")
    assert "at least 4 players" in admin_client.assert_action_rejected("tournaments/1/start")
    for number in 1, 2, 3, 4:
        admin_client.assert_action_succeeds("tournaments/1/add", player=get_player_id(app, number))
    admin_client.assert_action_succeeds("tournaments/1/seed", player=get_player_id(app, 4), seed=1)
    assert "2 games in 1 round" in admin_client.get_page_text("tournaments/1")
    assert app.sent == []
    admin_client.assert_action_succeeds("tournaments/1/start")
    admin_client.assert_action_rejected("tournaments/1/start")
    admin_client.assert_action_rejected("tournaments/1/edit", **FORM)
    assert set(get_points_by_name(read_tournament(app))) == {"Player 4", "Player 1"}
    assert "2 games in play" in admin_client.get_page_text("tournaments/1")


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"name": " "}, "The name needs"),
        ({"game_kind": "cards", "seat_count": "3"}, "is for 2 players"),
        ({"game_kind": "chess"}, "no game called"),
        ({"round_days": "-1"}, "not a whole number"),
        ({"division_count": "0"}, "from 1 to 50"),
        ({"turn_hours": "0"}, "A turn may last"),
    ],
)
def test_an_invalid_form_names_the_cause(admin_client, changes, expected):
    response = admin_client.post_form("tournaments/new", **FORM | changes)
    assert (response.status_code, admin_client.app.query_rows(Tournament)) == (400, [])
    assert expected in get_main_text(response)


def test_a_game_is_adjudicated_and_corrected_and_a_round_extended(admin_client):
    app = admin_client.app
    aggregate = start_tournament(app, "league race", 3)
    admin_client.assert_action_succeeds("tournaments/1/extend", days=7)
    assert read_tournament(app).closes_at == aggregate.closes_at + timedelta(days=7)
    winner = aggregate.players[aggregate.pairings[0].entrant_ids[1]]
    admin_client.assert_action_succeeds("tournaments/1/adjudicate", game=1, winner=winner.id)
    assert read_tournament(app).pairings[0].points == [0, 2]
    assert ([seat.rank for seat in app.load_game(1).seats], app.load_game(1).game.rated) == ([2, 1], False)
    admin_client.assert_action_succeeds("tournaments/1/adjudicate", game=1, winner="draw")
    admin_client.assert_action_succeeds("tournaments/1/adjudicate", game=2, winner="nobody")
    assert [each.points for each in read_tournament(app).pairings] == [[1, 1], [0, 0], None]


def test_an_earlier_round_of_a_knockout_is_final(admin_client):
    resign_lower_seeds(admin_client.app, start_tournament(admin_client.app, "knockout race", 4))
    advance_and_load(admin_client.app)
    assert "final" in admin_client.assert_action_rejected("tournaments/1/adjudicate", game=1, winner="draw")


def test_an_admin_cannot_decide_their_own_game(admin_client):
    app = admin_client.app
    start_tournament(app, "knockout race", 1, [ADMIN])
    register_members(app, 2)
    opponent_id = get_player_id(app, 1)
    for path, form in {
        "tournaments/1/adjudicate": {"game": 1, "winner": "draw"},
        "tournaments/1/withdraw": {"player": opponent_id},
        "tournaments/1/substitute": {"player": opponent_id, "substitute": get_player_id(app, 2)},
        "games/1/void": {},
        "games/1/pause": {},
    }.items():
        assert "another admin" in admin_client.assert_action_rejected(path, **form)
    admin_client.assert_action_succeeds("tournaments/1/withdraw", player=app.get_player(ADMIN).id)
    assert read_tournament(app).list_winner_names(1) == ["Player 1"]


def test_a_substitute_takes_every_game_and_only_those_with_a_move_become_unrated(admin_client):
    app = admin_client.app
    aggregate = start_tournament(app, "league race", 3)
    register_members(app, 4)
    moved_id, unmoved_id = (each.game_id for each in aggregate.list_open_pairings(aggregate.entrants[1]))
    app.play_example_move(app.find_last_mail("turn", game=moved_id))
    app.take_new_mails()
    substitute_id = get_player_id(app, 4)
    admin_client.assert_action_succeeds(
        "tournaments/1/substitute", player=get_player_id(app, 1), substitute=substitute_id
    )
    games = app.load_game(moved_id), app.load_game(unmoved_id)
    assert [(bool(each.find_seat(substitute_id)), each.game.rated) for each in games] == [
        (True, False),
        (True, True),
    ]
    assert [each for each in summarize_mails(app.take_new_mails()) if "p1" in each] == ["p1 notice"]
    resign_lower_seeds(app, read_tournament(app))
    assert advance_and_load(app).list_winner_names(1) == ["Player 4"]


def test_a_voided_game_is_played_again_and_cancelling_voids_the_rest(admin_client):
    app = admin_client.app
    start_tournament(app, "knockout race", 2)
    assert "tournament's page" in admin_client.assert_action_rejected("games/1/reseat", seat=0, to="easy")
    admin_client.assert_action_succeeds("games/1/void")
    assert [each.game_id for each in advance_and_load(app).pairings] == [2]
    app.take_new_mails()
    admin_client.assert_action_succeeds("tournaments/1/cancel")
    assert [game.status for game in app.query_rows(Game)] == ["void", "void"]
    assert summarize_mails(app.take_new_mails()) == ["p1 standings", "p2 standings"]


def test_the_page_and_csv_are_private_until_made_public_and_keep_names_as_text(admin_client):
    app = admin_client.app
    resign_lower_seeds(app, start_tournament(app, "league race", 2))
    register_members(app, 3)
    with app.context.begin_transaction() as uow:
        uow.session.merge(app.get_player(get_address(2))).name = "=1+<b>é"
    for path in "/tournaments/1", "/tournaments/1/standings.csv", "/tournaments/1?key=wrong":
        clients = map(app.create_client, (None, get_address(3), get_address(1)))
        assert [client.get(path).status_code for client in clients] == [303, 404, 200]
    assert "Winter Cup" not in app.create_client().get("/tournaments").text
    admin_client.assert_action_succeeds("tournaments/1/visibility", public="yes")
    assert "Winter Cup" in app.create_client().get("/tournaments").text
    assert "=1+<b>é" in get_main_text(app.create_client().get("/tournaments/1"))
    text = app.create_client().get("/tournaments/1/standings.csv").data.decode("utf-8-sig")
    rows = [(row["rank"], row["name"], row["points"]) for row in csv.DictReader(io.StringIO(text))]
    assert rows == [("1", "Player 1", "2"), ("2", "'=1+<b>é", "0")]
    # Unquoted, a name such as "x;=1" would be a formula in a program that splits on semicolons.
    assert '"1","1","Player 1","2",' in text


def test_in_a_large_club_a_member_is_entered_by_address(admin_client, monkeypatch):
    app = admin_client.app
    monkeypatch.setattr("service.web.admin.tournaments.MAX_MEMBER_CHOICES", 2)
    register_members(app, 3)
    admin_client.assert_action_succeeds("tournaments/new", **FORM)
    page = admin_client.client.get("/admin/tournaments/1").text
    assert 'type="email"' in page and get_address(3) not in page
    assert "No member has" in admin_client.assert_action_rejected("tournaments/1/add", player="x@example.org")
    admin_client.assert_action_succeeds("tournaments/1/add", player=f" {get_address(3).upper()} ")
    assert [player.name for player in read_tournament(app).players.values()] == ["Player 3"]
    assert app.query_rows(AuditLogEntry)[-1].player_id == get_player_id(app, 3)
