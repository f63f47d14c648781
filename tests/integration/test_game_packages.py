"""examples/haggle on the running service, and what happens while its package is unavailable."""

import re
from datetime import timedelta

import pytest

from engines.verify import verify_record
from service.games.queries.export import export_game
from service.jobs.scheduler.pruning import prune_batch
from service.jobs.scheduler.tick import run_scheduler_tick
from service.players.deletion import delete_account
from service.store.models.games import GameLogEntry
from service.store.models.players import MemberMessage, Player
from service.store.models.queues import InboxRow, Queue
from tests.support.admin_client import ADA, BEA, CY, TWO_PLAYERS, get_main_text
from tests.support.api_client import create_member_client
from tests.support.game_packages import HAGGLE

FAULTY_HAGGLE = "haggle = missing_module:GAME"


def restart_service(app, installer, *entry_points):
    installer.set_entry_points(*entry_points)
    app.advance_time(seconds=15)
    run_scheduler_tick(app.context)


def list_moves(app, game_id=1):
    return [(row.via, row.notation) for row in app.query_rows(GameLogEntry) if row.game_id == game_id]


def test_packaged_game_has_mail_pages_bots_and_replay(installer, app):
    mail, client = app.start_game(f"haggle short {ADA} bot"), app.create_client()
    assert mail.picture.startswith(b"\x89PNG")
    assert "Coin worth" in client.get(mail.link).text
    mail = app.play_example_move(mail)
    assert "Sirocco (bot) offered" in mail.text or "Khamsin (bot) offered" in mail.text
    assert "The highest bid buys a camel" in " ".join(app.send_reply(mail, "rules")[0].text.split())
    result = app.play_to_end(mail)
    assert "Every coin is spent." in result.text
    assert len(list_moves(app)) == 8
    assert "You offer 2" in client.get("/rules/haggle").text
    for path in (f"{result.link}/replay", "/rules/haggle/cover.png", "/help", "/leaderboard?game=haggle"):
        assert client.get(path).status_code == 200, path


def test_reply_is_kept_and_played_once_while_other_games_continue(installer, any_db_app):
    app = any_db_app
    mail = app.start_game(f"haggle 1d strict {TWO_PLAYERS}")
    restart_service(app, installer)
    [notice] = app.send_reply(mail, mail.example)
    assert "We have kept what you sent" in " ".join(notice.text.split())
    app.play_example_move(app.play_example_move(app.start_game()))
    assert len(list_moves(app, 2)) == 2
    app.now += timedelta(days=400)
    prune_batch(app.context)
    app.advance_time(seconds=1)
    assert list_moves(app) == []
    restart_service(app, installer, HAGGLE)
    run_scheduler_tick(app.context)
    assert list_moves(app) == [("reply", mail.example)]
    assert app.find_last_mail("turn", game=1).recipient != mail.recipient


@pytest.mark.parametrize("is_turn_mail_sent", [True, False])
def test_clock_is_extended_by_duration_of_hold(installer, any_db_app, is_turn_mail_sent):
    app = any_db_app
    app.paused_queues = set() if is_turn_mail_sent else {Queue.OUTBOX}
    app.start_game(f"haggle 1d strict {TWO_PLAYERS}")
    restart_service(app, installer, FAULTY_HAGGLE)
    time_left = app.load_game().game.deadline - app.now
    app.resume_queues()
    app.take_new_mails()
    app.advance_time(days=9)
    assert [mail.kind for mail in app.take_new_mails()] == []
    installer.set_entry_points(HAGGLE)
    run_scheduler_tick(app.context)
    assert app.load_game().game.deadline - app.now == time_left
    assert [mail.kind for mail in app.sent].count("turn") == 1


def test_reply_for_two_games_plays_one_and_keeps_the_held_one(installer, any_db_app):
    app = any_db_app
    for key in ("haggle", "race"):
        app.start_game(f"{key} {ADA} bot")
    app.send_reply(app.find_last_mail("turn"), "set digest 10:00")
    app.advance_time(hours=2)
    digest = app.find_last_mail("digest")
    lines = re.findall(r"For example, reply: (\d: .*)", digest.text)

    def count_replies():
        return [[via for via, _ in list_moves(app, game_id)].count("reply") for game_id in (1, 2)]

    restart_service(app, installer)
    mails = app.send_reply(digest, "\n".join(["Hi,", *lines]))
    assert any("Game 1 is on hold" in mail.text for mail in mails)
    assert count_replies() == [0, 1]
    restart_service(app, installer, HAGGLE)
    assert count_replies() == [1, 1]


def test_api_plays_packaged_game_and_answers_503_during_hold(installer, app):
    app.start_game(f"haggle {ADA} bot")
    client = create_member_client(app, ADA)
    assert client.play_example_move().status_code == 200
    restart_service(app, installer)
    assert client.get("/games/1").status_code == 503
    assert [game["kind"] for game in client.get("/games").json["games"]] == ["haggle"]
    assert client.get("/games", status="your_turn").json["games"] == []


def test_bot_turn_is_played_after_hold(installer, app):
    mail = app.start_game(f"haggle {ADA} bot")
    app.paused_queues.add(Queue.BOTS)
    app.send_reply(mail, mail.example)
    restart_service(app, installer)
    app.resume_queues()
    assert list_moves(app)[-1][0] == "reply"
    restart_service(app, installer, HAGGLE)
    assert list_moves(app)[-1][0] == "bot"


@pytest.mark.parametrize(
    ("entry_points", "cause"),
    [([], "is not installed"), ([FAULTY_HAGGLE], "No module named 'missing_module'")],
)
def test_other_pages_work_and_operator_is_told(installer, app, admin_client, run_cli, entry_points, cause):
    app.play_to_end(app.start_game(f"haggle short {TWO_PLAYERS}"))
    mail = app.start_game(f"haggle {TWO_PLAYERS}")
    restart_service(app, installer, *entry_points)
    app.send_reply(mail, mail.example)
    client, player_id = app.create_client(ADA), app.get_player(ADA).id
    assert "On hold, with its clock stopped" in get_main_text(client.get("/games"))
    for path in ("/", "/lobby", "/account", "/leaderboard", "/rules", "/help", f"/players/{player_id}"):
        assert client.get(path).status_code == 200, path
    for path in (mail.link, "/games/1", "/games/1/replay"):
        assert "No clock runs meanwhile" in client.get(path).text, path
    for path in ("games", "games/1", "games/2", f"players/{player_id}", "mail?box=in&state=held"):
        assert "haggle" in admin_client.get_page_text(path).lower(), path
    assert "game 2" in app.send_new_mail(ADA, "games")[0].text
    for report in (admin_client.get_page_text(""), run_cli("doctor", at=app).output):
        assert cause in report and "Games on hold: 1." in report
    check_result = run_cli("check", at=app)
    assert check_result.exit_code == 0 and "package is unavailable: 2" in check_result.output
    assert run_cli("backup", "backup.zip", at=app).exit_code == 0


def test_voided_game_notifies_players_and_verifies_after_hold(installer, app, admin_client):
    app.play_example_move(app.play_example_move(app.start_game(f"haggle {TWO_PLAYERS}")))
    restart_service(app, installer)
    app.take_new_mails()
    admin_client.assert_action_succeeds("games/1/void", reason="")
    assert {mail.recipient for mail in app.take_new_mails()} == {ADA, BEA}
    restart_service(app, installer, HAGGLE)
    with app.context.database.open_read_session() as session:
        assert sum(verify_record(export_game(session, app.load_game()).encode()).result.points) > 0


def test_account_is_deleted_during_hold_and_bot_takes_over_afterwards(installer, app):
    mail = app.start_game(f"haggle {TWO_PLAYERS} {CY}")
    player_id = app.get_player(mail.recipient).id
    restart_service(app, installer)
    app.send_reply(mail, mail.example)
    with app.context.begin_transaction() as uow:
        delete_account(uow, uow.session.get_one(Player, player_id), "link")
    assert [(row.state, row.payload) for row in app.query_rows(InboxRow)] == [("ignored", {})]
    restart_service(app, installer, HAGGLE)
    assert list_moves(app)[-1][0] == "bot"


def test_pasted_hand_is_hidden_from_admins_during_hold(installer, app):
    turn = app.start_game(f"haggle {TWO_PLAYERS}")
    aggregate = app.load_game()
    hand = aggregate.engine.summary(aggregate.get_view(aggregate.current_seat)).hand
    html_line = " ".join(str(piece.label) for piece in hand)
    text_line = re.search(r"(?m)^Your coins: .*", turn.text)[0]
    restart_service(app, installer)
    question = "Why has game 1 stopped? I replied at 10:30 today."
    app.send_new_mail(turn.recipient, f"contact {question}\n{text_line}\n{html_line}")
    assert [message.text for message in app.query_rows(MemberMessage)] == [f"{question}\n[hidden]\n[hidden]"]
