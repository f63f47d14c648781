from datetime import timedelta

from sqlalchemy import update
from sqlmodel import func, select

from benchmarks.large_database import MOVE_COUNT, populate_database
from service.admin import trends
from service.games.core import game_log
from service.players.email_suppression import resend_turns
from service.store.models.games import Game, GameLogEntry
from service.store.models.players import Player
from service.store.models.queues import OutboxRow


def test_generated_games_replay_and_accept_moves(any_db_app):
    app = any_db_app
    populate_database(app.context, 30, mail_days=2)
    assert app.query_rows(select(func.count()).where(GameLogEntry.kind == "move")) == [30 * MOVE_COUNT]
    app.advance_time(hours=1)
    assert not app.sent
    for game_id in (28, 29, 30):
        aggregate = app.load_game(game_id)
        moves = app.query_rows(
            select(GameLogEntry).where(GameLogEntry.game_id == game_id).order_by(GameLogEntry.turn)
        )
        assert game_log.replay_moves(aggregate, moves) == aggregate.state
    with app.context.begin_transaction() as uow:
        resend_turns(uow, uow.session.get(Player, aggregate.current_seat.player_id))
    app.play_example_move(app.find_last_mail("turn", game=30))
    assert app.load_game(30).game.turn == MOVE_COUNT + 2
    assert app.start_game().game == 31
    assert {game.status for game in app.query_rows(Game)} >= {"running", "finished"}


def test_sampled_delays_are_cached_only_for_completed_days(app, monkeypatch):
    monkeypatch.setattr(trends, "MAX_SAMPLE_SIZE", 2)
    populate_database(app.context, 30, mail_days=2)
    today, yesterday = app.now.date(), app.now.date() - timedelta(days=1)

    def compute_delays():
        with app.context.database.open_read_session() as session:
            return trends.compute_delays_by_day(session, app.now)

    before = compute_delays()
    with app.context.begin_transaction() as uow:
        uow.session.exec(update(OutboxRow).values(caused_at=OutboxRow.finished_at - timedelta(hours=1)))
    after = compute_delays()
    assert after[today].median == timedelta(hours=1) > before[today].median
    assert after[yesterday].median == before[yesterday].median
