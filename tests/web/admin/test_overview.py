from datetime import timedelta

from benchmarks.large_database import populate_database
from service.admin import overview, trends
from service.store.models.queues import InboxRow, OutboxRow, Queue
from service.store.models.system import set_system_state
from tests.support.admin_client import ADA, AdminClient
from tests.support.app_harness import START_TIME


def test_the_overview_counts_late_mail_but_not_mail_held_for_quiet_hours(any_db_admin_client):
    admin_client, app = any_db_admin_client, any_db_admin_client.app
    first = app.start_game()
    app.paused_queues.add(Queue.OUTBOX)
    app.send_reply(first, first.example)
    app.now += timedelta(minutes=10)
    with app.context.database.open_read_session() as session:
        assert overview.measure_queue_depth(session, OutboxRow, app.now) == (2, START_TIME, 0)
        assert overview.measure_queue_depth(session, InboxRow, app.now) == (0, None, 0)
    page = admin_client.get_page_text("")
    assert "2 waiting The oldest came 10 min ago" in page and "Workers Silent Last seen 10 min ago" in page
    app.resume_queues()

    second = app.find_last_mail("turn")
    with app.context.begin_transaction() as uow:
        player = uow.session.merge(app.get_player(first.recipient))
        player.quiet_from, player.quiet_to = 9 * 60, 17 * 60
    app.send_reply(second, second.example)
    assert "0 waiting All done · 1 held for quiet hours" in admin_client.get_page_text("")
    assert "turn mail is held for quiet hours" in admin_client.get_page_text("games/1")
    app.advance_time(days=1)
    with app.context.database.open_read_session() as session:
        assert list(trends.count_moves_by_day(session, app.now).values())[-3:] == [0, 2, 0]
        delays = trends.compute_delays_by_day(session, app.now)
    assert {day: delay for day, delay in delays.items() if delay} == {
        START_TIME.date(): (timedelta(minutes=10),) * 2
    }


def test_a_stalled_game_and_a_relay_error_are_shown(admin_client):
    app = admin_client.app
    first = app.start_game(f"race {ADA} bot")
    app.paused_queues.add(Queue.BOTS)
    app.send_reply(first, first.example)
    with app.context.begin_transaction() as uow:
        set_system_state(uow.session, "relay", app.now, "535 5.7.8 Bad password")
    assert "Stalled games" not in admin_client.get_page_text("")
    app.now += timedelta(minutes=20)
    assert "should have moved 20 min ago" in admin_client.get_page_text(
        ""
    ) and "535 5.7.8 Bad password" in admin_client.get_page_text("")
    assert "game 1" in admin_client.get_page_text("games?status=stalled")
    assert "A bot has not moved" in admin_client.get_page_text("games/1")
    app.paused_queues.clear()
    admin_client.assert_action_succeeds("games/1/resend")
    assert app.find_last_mail("turn").turn == first.turn + 2


def test_pagination_lists_each_game_and_move_once(app):
    populate_database(app.context, 30)
    admin_client = AdminClient(app)
    listed = admin_client.get_page_text("games") + admin_client.get_page_text("games?before=6")
    assert "before=6" in admin_client.client.get("/admin/games").text
    assert [listed.count(f"game {game} ") for game in range(1, 31)] == [1] * 30
    messages = admin_client.get_page_text("games/30") + admin_client.get_page_text("games/30?page=2")
    assert [messages.count(f"Turn {turn}, played") for turn in range(1, 51)] == [1] * 50


def test_a_move_count_is_cached_only_after_the_day_ends(app, monkeypatch):
    monkeypatch.setattr(trends, "_MIN_MOVES_TO_CACHE", 1)
    mail, counts = app.start_game(), []
    for hours in 0, 24, 0:
        mail = app.play_example_move(mail)
        app.now += timedelta(hours=hours)
        with app.context.database.open_read_session() as session:
            counts.append(list(trends.count_moves_by_day(session, app.now).values())[-2:])
    assert counts == [[0, 1], [2, 0], [2, 1]]


def test_a_failed_component_and_a_late_queue_need_attention(admin_client):
    app = admin_client.app
    assert "Needs attention Nothing." in admin_client.get_page_text("")
    with app.context.begin_transaction() as uow:
        set_system_state(uow.session, "relay", app.now, "535 5.7.8 Bad password")
    page = admin_client.get_page_text("")
    assert "Needs attention Mail relay: mail is waiting" in page and "Nothing." not in page
    app.paused_queues.add(Queue.OUTBOX)
    app.start_game()
    app.now += timedelta(minutes=10)
    page = admin_client.get_page_text("")
    assert "Workers: no move is played" in page and "Mail has waited in the outbox for over a minute" in page
