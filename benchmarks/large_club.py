"""Adds the rows of a club's other features to `large_database`, in proportion to its games and players."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import String, cast, insert, literal, select, update
from sqlmodel import Session, col

from engines.catalogue import get_games
from service.store.models.api_tokens import ApiToken
from service.store.models.audit import Announcement, AuditLogEntry
from service.store.models.base import Model
from service.store.models.games import ChatMessage
from service.store.models.jobs import ReviewRow, WebhookRow
from service.store.models.players import MemberMessage, Player, Rating
from service.store.models.queues import OutboxRow
from service.store.models.tournaments import Entrant, Pairing, Tournament
from service.store.models.webhooks import Webhook
from service.tournaments.formats.league import schedule_division

GAMES_PER_TOURNAMENT, ENTRANT_COUNT = 200, 8
# One player in this many has an API token, a webhook and a message to the admins.
PLAYER_STEP = 10


def add_club_rows(session: Session, game_count: int, player_count: int, now: datetime) -> None:
    player_ids, dated = (
        range(PLAYER_STEP, player_count + 1, PLAYER_STEP),
        {"created_at": now - timedelta(days=1)},
    )
    session.execute(update(Player).where(col(Player.id) % 2 == 1).values(on_leaderboard=True))
    session.execute(update(Player).where(col(Player.id) % PLAYER_STEP == 0).values(has_webhooks=True))
    ratings = (
        {"player_id": number, "kind": kind, "mu": 20 + number * 37 % 1000 / 100}
        for number in range(1, player_count + 1)
        for kind in get_games()
    )
    _insert_rows(session, Rating, ratings, sigma=3.0, games=4)
    tokens = ({"player_id": number, "secret_hash": f"{number:064x}"} for number in player_ids)
    _insert_rows(session, ApiToken, tokens, name="Script", scope="read", player_salt="", **dated)
    owners = [{"player_id": number} for number in player_ids]
    destination = {"url": "https://ntfy.big.example/topic", "masked_host": "big.example", "format": "ntfy"}
    _insert_rows(session, Webhook, owners, topics=["turns", "results", "rounds"], **destination, **dated)
    _insert_rows(session, MemberMessage, owners, text="When is the next league?", is_verified=True, **dated)
    per_game = [
        {"game_id": number, "player_id": number * 7 % player_count + 1} for number in range(7, game_count + 1)
    ]
    _insert_rows(session, ChatMessage, per_game, turn=1, text="Good luck!", **dated)
    audit_values = {"admin_id": 1, "action": "Deadline extended", "detail": "The deadline moved by 2 days."}
    _insert_rows(session, AuditLogEntry, per_game[::10], **audit_values, **dated)
    _insert_rows(session, ReviewRow, per_game[::100], state="dropped", finished_at=now, **dated)
    announcements = ({"subject": f"News {number}"} for number in range(game_count // 1000))
    _insert_rows(
        session, Announcement, announcements, text="Hello", audience="everyone", state="queued", **dated
    )
    _add_webhook_deliveries(session)
    _add_finished_leagues(session, game_count // GAMES_PER_TOURNAMENT, player_count, now)


def _insert_rows(session: Session, model: type[Model], rows: Iterable[dict[str, Any]], **shared: Any) -> None:
    if values := [shared | row for row in rows]:
        session.execute(insert(model.get_table()), values)


def _add_webhook_deliveries(session: Session) -> None:
    """One for each stored turn mail of a player who has a webhook."""
    mail, webhook = OutboxRow.get_table(), Webhook.get_table()
    columns = {name: mail.c[name] for name in ("state", "player_id", "game_id", "created_at", "finished_at")}
    columns |= {
        "webhook_id": webhook.c.id,
        "event_type": literal("game.turn"),
        "message_id": "msg_" + cast(mail.c.id, String),
    }
    rows = select(*columns.values()).where(mail.c.player_id == webhook.c.player_id, mail.c.kind == "turn")
    session.execute(insert(WebhookRow.get_table()).from_select(list(columns), rows))


def _add_finished_leagues(session: Session, count: int, player_count: int, now: datetime) -> None:
    """Every pairing is a draw, in one of the oldest games. The ids are those of empty tables."""
    rounds = schedule_division(range(ENTRANT_COUNT), 2, 1, 1)
    settings = {"format": "league", "game_kind": "race", "turn_hours": 72, "round_days": 70, "public": True}
    progress = {"status": "finished", "round_count": len(rounds), "current_round": len(rounds)}
    times = dict.fromkeys(("created_at", "started_at", "ended_at"), now)
    names = ({"name": f"League {number}"} for number in range(count))
    _insert_rows(session, Tournament, names, game_options=[], **settings, **progress, **times)
    entrants = (
        {"tournament_id": index + 1, "player_id": (index * ENTRANT_COUNT + seed) % player_count + 1}
        | {"seed": seed + 1, "is_winner": True}
        for index in range(count)
        for seed in range(ENTRANT_COUNT)
    )
    _insert_rows(session, Entrant, entrants)
    pairings = [
        {"tournament_id": index + 1, "round": round_number, "position": position}
        | {"entrant_ids": [index * ENTRANT_COUNT + seed + 1 for seed in group]}
        for index in range(count)
        for round_number, groups in enumerate(rounds, 1)
        for position, group in enumerate(groups)
    ]
    with_games = (pairing | {"game_id": game_id} for game_id, pairing in enumerate(pairings, 7))
    _insert_rows(session, Pairing, with_games, decision="played", points=[1, 1], unseated_ids=[])
