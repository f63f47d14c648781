"""Populates an empty database with many games, as a fixture for other benchmarks.

A few games are really played, and SQL copies them. So every game loads, replays to its snapshot and, if it is
running, can be played on. It works on PostgreSQL and on SQLite.
"""

from collections.abc import Mapping
from datetime import datetime, timedelta
from itertools import product
from random import Random
from typing import Any

from sqlalchemy import BigInteger, String, case, cast, delete, func, insert, literal, select, text, true
from sqlalchemy.sql.selectable import CTE, Select
from sqlmodel import Session

from benchmarks.large_club import add_club_rows
from engines.catalogue import get_games
from engines.game import AnyGame
from engines.turns import write_turn
from service.commands import NewGame, SeatSpec
from service.context import AppContext
from service.games.play.endings import finish_early
from service.games.play.turns import apply_turn
from service.games.setup.seating import create_started_game
from service.store.columns import UtcTimestamp
from service.store.models.base import Model
from service.store.models.games import Game, GameLogEntry, Seat
from service.store.models.players import Address, Player
from service.store.models.queues import InboxRow, OutboxRow
from service.unit_of_work import UnitOfWork

MOVE_COUNT = 50
GAMES_PER_PLAYER = 5
MOVE_INTERVAL = timedelta(hours=4)
HISTORY_DURATION = timedelta(days=365)
# Running games were last moved within this time, so no reminder is due for some hours.
MAX_TURN_AGE = timedelta(hours=24)
NAMES = ("Ada", "Bea", "Cyrus", "Dilnoza", "Emeka", "Farah", "Goran", "Hana")
_MICROSECOND = timedelta(microseconds=1)


def populate_database(
    context: AppContext, games: int, *, running_share: float = 0.1, mail_days: int = 0
) -> None:
    """Games 1 to `games`, of 50 moves each. The newest are running, and the rest ended in an agreed draw.

    Player N has the address playerN@big.example. Each move of the last `mail_days` has its handled reply,
    its turn mail and its receipt. Nothing waits in a queue, and no clock is due.
    """
    with context.begin_transaction() as uow:
        if uow.session.scalar(select(func.count()).select_from(Player)):
            raise ValueError("The database must have no players.")
        kind_count = _play_templates(uow)
        uow.queues_to_notify.clear()
    players = max(games // GAMES_PER_PLAYER, 10)
    first_running = games - round(games * running_share) + 1
    with context.database.begin_exclusive() as session:
        if not context.database.is_sqlite:
            # Checking five million foreign keys one by one would take most of the time.
            session.execute(text("SET LOCAL session_replication_role = replica"))
        session.execute(delete(OutboxRow))
        _copy_players(session, players, uow.now)
        _copy_games(session, games, kind_count, first_running, players)
        if mail_days:
            _add_mail(session, uow.now - timedelta(days=mail_days))
        add_club_rows(session, games, players, uow.now)
        for table in () if context.database.is_sqlite else ("game", "player"):
            last = f"SELECT setval(pg_get_serial_sequence('{table}', 'id'), max(id)) FROM {table}"
            session.execute(text(last))
    if not context.database.is_sqlite:
        with context.database.engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
            connection.execute(text("VACUUM ANALYZE"))


def _play_templates(uow: UnitOfWork) -> int:
    """One finished game of each kind, then one running game of each. Returns the number of kinds."""
    scripts = {key: _generate_turns(engine) for key, engine in get_games().items()}
    for finished, (key, (seats, seed, turns)) in product((True, False), scripts.items()):
        guests = [SeatSpec(address=f"player{n}@big.example", name=NAMES[n]) for n in range(1, seats + 1)]
        aggregate = create_started_game(uow, NewGame(game=key, guests=guests), seed)
        for turn in turns:
            assert aggregate.current_seat
            apply_turn(uow, aggregate, aggregate.current_seat, [[turn]], "reply")
        if finished:
            aggregate.game.rated = False
            finish_early(uow, aggregate, "reply", "The players agreed to a draw.")
    return len(scripts)


def _generate_turns(engine: AnyGame) -> tuple[int, str, list[str]]:
    """The seats, seed and turns of a game of random moves that is not over after `MOVE_COUNT` turns."""
    for seats, attempt in product(engine.spec.seats, range(20)):
        rng, seed, turns = Random(attempt), f"{attempt:064x}", []
        state, steps = engine.start(engine.setup(seats, (), seed)), []
        while engine.to_move(state) is not None:
            if len(turns) == MOVE_COUNT:
                return seats, seed, turns
            steps.append(rng.choice(engine.legal_moves(state)))
            state = engine.apply(state, steps[-1])
            if not engine.mid_turn(state):
                turns.append(write_turn(engine, steps))
                steps = []
    raise ValueError(f"No game of {engine.spec.title} lasted {MOVE_COUNT} turns.")


def _make_number_series(first: int, last: int) -> CTE:
    start = select(cast(literal(first), BigInteger).label("n")).where(literal(first) <= last)
    numbers = start.cte("numbers", recursive=True)
    return numbers.union_all(select(numbers.c.n + 1).where(numbers.c.n < last))


def _select_copies(model: type[Model], overrides: Mapping[str, Any]) -> Select[Any]:
    """Select the columns of `model`, replacing those in `overrides`."""
    return select(*(overrides.get(column.key, column) for column in model.get_table().c))


def _insert_rows(session: Session, model: type[Model], rows: Select[Any]) -> None:
    session.execute(insert(model.get_table()).from_select(list(model.get_table().c), rows))


def _copy_players(session: Session, players: int, now: datetime) -> None:
    player = Player.get_table()
    template_player_count = session.scalar(select(func.max(player.c.id))) or 0
    n = (numbers := _make_number_series(template_player_count + 1, players)).c.n
    overrides = {
        "id": n,
        "address": "player" + cast(n, String) + "@big.example",
        "name": case(dict(enumerate(NAMES)), value=n % len(NAMES)) + " " + cast(n, String),
        "created_at": literal(now - HISTORY_DURATION, UtcTimestamp),
    }
    _insert_rows(
        session, Player, _select_copies(Player, overrides).join_from(numbers, player, player.c.id == 1)
    )
    _insert_rows(
        session, Address, select(player.c.address, player.c.id).where(player.c.id > template_player_count)
    )


def _copy_games(session: Session, games: int, kind_count: int, first_running: int, players: int) -> None:
    game, seat, entry = Game.get_table(), Seat.get_table(), GameLogEntry.get_table()
    n = (numbers := _make_number_series(2 * kind_count + 1, games)).c.n
    template = n % kind_count + case((n >= first_running, kind_count + 1), else_=1)
    # Microseconds since the copy's last move. Older games have lower numbers.
    age = case(
        (n >= first_running, (games - n) * (MAX_TURN_AGE // _MICROSECOND // max(games - first_running, 1))),
        else_=(first_running - n) * (HISTORY_DURATION // _MICROSECOND // first_running),
    )
    interval = MOVE_INTERVAL // _MICROSECOND

    def shift_back(column: Any, moves: Any = 0) -> Any:
        return cast(column, BigInteger) - age - cast(moves, BigInteger) * interval

    times = {
        name: shift_back(game.c[name]) for name in ("ended_at", "prompted_at", "deadline", "next_timer_at")
    }
    times |= {name: shift_back(game.c[name], MOVE_COUNT) for name in ("created_at", "started_at")}
    _insert_rows(
        session,
        Game,
        _select_copies(Game, {"id": n, **times}).join_from(numbers, game, game.c.id == template),
    )
    seat_values = {"game_id": n, "player_id": (n * 7 + seat.c.number) % players + 1}
    seat_values["rating"] = case((seat.c.rank.is_not(None), 1000.0 + n % 400))
    _insert_rows(
        session, Seat, _select_copies(Seat, seat_values).join_from(numbers, seat, seat.c.game_id == template)
    )
    before_last = case((entry.c.turn < MOVE_COUNT, MOVE_COUNT - entry.c.turn), else_=0)
    entry_times = {name: shift_back(entry.c[name], before_last) for name in ("created_at", "deadline")}
    entries = _select_copies(GameLogEntry, {"game_id": n, **entry_times}).join_from(
        numbers, entry, entry.c.game_id == template
    )
    _insert_rows(session, GameLogEntry, entries.where(entry.c.game_id <= 2 * kind_count))


def _add_mail(session: Session, since: datetime) -> None:
    entry, seat, player = GameLogEntry.get_table(), Seat.get_table(), Player.get_table()
    mover = (seat.c.game_id == entry.c.game_id) & (seat.c.number == entry.c.seat)
    moves = entry.join(seat, mover).join(player)
    at = cast(entry.c.created_at, BigInteger)
    shared = {"player_id": seat.c.player_id, "game_id": entry.c.game_id, "created_at": at}
    reply = {
        "state": literal("done"),
        "kind": literal("mail"),
        "source": literal("raw"),
        "sender": player.c.address,
        "finished_at": at,
        "status_detail": literal("Read as: a move. The move was played."),
        "payload": literal({"token": "", "mail": _SAMPLE_REPLY}, InboxRow.get_table().c.payload.type),
    }
    mail_kinds = select(literal("turn").label("kind")).union_all(select(literal("receipt"))).subquery()
    sent = {
        "state": literal("sent"),
        "kind": mail_kinds.c.kind,
        "turn": entry.c.turn,
        "address": player.c.address,
        "caused_at": at,
        "finished_at": at + 20_000 + (entry.c.game_id * 131 + entry.c.turn * 977) % 60_000,
        "status_detail": literal("250 2.0.0 Ok: queued"),
    }
    for model, values, source in (
        (InboxRow, reply, moves),
        (OutboxRow, sent, moves.join(mail_kinds, true())),
    ):
        columns = shared | values
        rows = select(*columns.values()).select_from(source)
        rows = rows.where(entry.c.kind == "move", entry.c.created_at >= since).order_by(entry.c.created_at)
        session.execute(insert(model.get_table()).from_select(list(columns), rows))


_SAMPLE_REPLY = {
    "recipients": [],
    "references": [],
    "reports": [],
    "text": "A move\n" + "> The turn mail\n" * 12,
}
