from datetime import timedelta

from sqlmodel import select

from engines.catalogue import get_games
from service.store.models.games import ChatMessage, Game, GameLogEntry
from service.store.models.mailboxes import MailboxItem
from service.store.models.players import Player, Rating
from service.store.models.queues import InboxRow, OutboxRow
from service.store.models.tournaments import Tournament
from tests.support.app_harness import AppHarness


def test_demo_creates_replayable_games_and_sends_no_real_mail(app, run_cli, tmp_path):
    result = run_cli("demo", at=app)
    assert result.exit_code == 0 and "camelpost admin-link" in result.stdout

    states = {(game.kind, game.status) for game in app.query_rows(Game)}
    assert states >= {(kind, status) for kind in get_games() for status in ("finished", "running")}
    assert {rating.kind for rating in app.query_rows(Rating)} == set(get_games())
    assert [each.status for each in app.query_rows(Tournament)] == ["finished", "running"]
    assert len(app.query_rows(ChatMessage)) > 20
    moved = app.query_rows(select(GameLogEntry.created_at))
    assert len({timestamp.date() for timestamp in moved}) > 25 and max(moved) <= app.now
    assert {"done", "ignored"} == set(app.query_rows(select(InboxRow.state)))
    assert "parked" in app.query_rows(select(OutboxRow.state))
    assert "bounced" in app.query_rows(select(Player.mail_stop))
    assert run_cli("check", at=app).exit_code == 0
    assert "already has players" in run_cli("demo", at=app).stderr

    # SMTP_URL is set, but none of the reminders and timeout notices may reach the relay.
    before = len(moved)
    app.now += timedelta(days=4)
    app.advance_time(hours=13)
    assert len(app.query_rows(select(GameLogEntry.turn))) > before
    assert app.sent == []

    with AppHarness(tmp_path, smtp_url=None) as practice:
        practice.now = app.now
        practice.advance_time(days=2)
        assert practice.query_rows(MailboxItem)
        # Bots play at random, so the turn of the last reminder may have timed out since.
        games = {game.id: game for game in practice.query_rows(Game) if game.status == "running"}
        *_, mail = (
            each
            for each in practice.sent
            if each.kind == "reminder" and each.game in games and each.turn >= games[each.game].prompted_turn
        )
        assert "problem" not in [each.kind for each in practice.send_reply(mail, mail.example)]
        assert practice.load_game(mail.game).game.turn > games[mail.game].turn
