"""Demo data. Its games are played through the real handlers, on a simulated clock that starts a month ago."""

import heapq
import tomllib
import unicodedata
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from importlib.resources import files
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from sqlalchemy import func
from sqlmodel import col, select

from engines.bots import choose_turn
from engines.turns import write_turn
from service import commands as c
from service.accounts.players import get_or_create_player, register_player
from service.admin.members import save_welcome_text
from service.context import AppContext
from service.games.core.aggregate import GameAggregate, load_game, load_games
from service.games.play.turns import apply_turn
from service.games.setup.new_game import parse_new_game
from service.games.setup.seating import create_hosted_game, create_started_game
from service.jobs.consumers.deliveries import Delivery, record_delivery
from service.jobs.consumers.inbox import drain_inbox
from service.jobs.scheduler.timers import run_timers
from service.mail.inbound.intake import store_command_batch, store_mail, store_reports
from service.mail.inbound.message import DeliveryReport, InboundEmail
from service.mail.outbound.transports.base import MessageRejectedError
from service.ops.backup.rows import ProgressCallback, import_database, open_scratch_database
from service.settings import DEMO_DOMAIN
from service.store.database import Database
from service.store.models.games import Game, GameLogEntry
from service.store.models.jobs import BotTurnRow
from service.store.models.players import MemberMessage, Player
from service.store.models.queues import OutboxRow, Queue
from service.store.models.tournaments import Tournament
from service.store.schema import migrate_database
from service.tokens import Purpose, TokenClaims
from service.tournaments.rounds import advance_tournaments
from service.tournaments.setup import create_tournament
from service.tournaments.specification import parse_specification
from service.unit_of_work import UnitOfWork

# All events of one tick are handled as one batch.
TICK_INTERVAL = timedelta(hours=4)
LINK_PROBABILITY, CHAT_PROBABILITY, GARBLED_PROBABILITY, AUTO_REPLY_PROBABILITY = 0.4, 0.12, 0.02, 0.02
NOT_SENT_DETAIL = "Demo: not sent, and its delay is simulated."


class DemoCounts(NamedTuple):
    players: int
    games: int
    moves: int


def populate_demo(context: AppContext, progress: ProgressCallback) -> DemoCounts:
    """Simulated on a scratch database, so that a running service never sees a clock from the past."""
    script = tomllib.loads(files("seeds").joinpath("demo.toml").read_text("utf-8"))
    with TemporaryDirectory() as directory, open_scratch_database(Path(directory, "demo")) as scratch:
        migrate_database(scratch)
        _DemoSimulation(context, scratch, script).run_simulation(progress)
        import_database(context, scratch, lambda *_: None)
        with scratch.open_read_session() as session:
            counts = (select(func.count()).select_from(model) for model in (Player, Game, GameLogEntry))
            return DemoCounts(*(session.exec(count).one() for count in counts))


def _make_address(name: str) -> str:
    plain = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
    return f"{plain.lower()}@{DEMO_DOMAIN}"


@dataclass(order=True)
class _ScriptedGame:
    """A game of the script, and the time of its next event."""

    at: datetime
    command_text: str
    pace: float
    turns: int | None
    game_id: int | None = None


class _DemoSimulation:
    def __init__(self, context: AppContext, scratch: Database, script: dict[str, Any]) -> None:
        self._script, self._rng = script, Random(1)
        self._player_scripts = {_make_address(each["name"]): each for each in script["players"]}
        self._end_time = context.clock()
        self._scripted_games = sorted(
            _ScriptedGame(
                self._end_time - timedelta(days=each["began"]), each["words"], each["pace"], each.get("turns")
            )
            for each in script["games"]
        )
        self._now = self._start_time = self._scripted_games[0].at
        self._context = replace(context, database=scratch, notifier=self, clock=lambda: self._now)

    def notify_queue(self, queue: Queue) -> None:
        """Each tick drains the queues."""

    def run_simulation(self, progress: ProgressCallback) -> None:
        self._register_players()
        ticks = (self._end_time - self._start_time) // TICK_INTERVAL
        for tick in range(ticks + 1):
            self._now = self._start_time + tick * TICK_INTERVAL
            self._run_tournaments()
            self._play_due_games()
            drain_inbox(self._context)
            run_timers(self._context)
            self._play_bots_and_send()
            progress("Playing a month", tick, ticks)
        self._add_correspondence()
        self._inject_sample_failures()

    def _register_players(self) -> None:
        with self._context.begin_transaction() as uow:
            for address, player_script in self._player_scripts.items():
                player = get_or_create_player(uow, address)
                player.name, player.zone, player.on_leaderboard = (
                    player_script["name"],
                    player_script["zone"],
                    True,
                )
                register_player(uow, player)

    def _expand_names(self, words: str) -> list[str]:
        return [
            _make_address(word) if _make_address(word) in self._player_scripts else word
            for word in words.split()
        ]

    def _parse_new_game(self, words: str) -> c.NewGame:
        return parse_new_game(self._context.settings, " ".join(self._expand_names(words)))

    def _run_tournaments(self) -> None:
        """Start the tournaments and rounds that are due, and schedule the moves of their new games."""
        scripts = {each["name"]: each for each in self._script["tournaments"]}
        for name, script in scripts.items():
            if timedelta() <= self._now - self._end_time + timedelta(days=script["began"]) < TICK_INTERVAL:
                words = self._expand_names(script["words"])
                with self._context.begin_transaction() as uow:
                    create_tournament(uow, *parse_specification(uow.settings, name, words, uow.now))
        advance_tournaments(self._context, self._now)
        new_games = select(Game.id, Tournament.name).where(
            Game.tournament_id == Tournament.id, Game.started_at == self._now
        )
        with self._context.database.open_read_session() as session:
            for game_id, name in session.exec(new_games):
                scripted_game = _ScriptedGame(
                    self._now, f"{name} {game_id}", scripts[name]["pace"], None, game_id
                )
                heapq.heappush(self._scripted_games, scripted_game)

    def _play_due_games(self) -> None:
        while self._scripted_games and self._scripted_games[0].at <= self._now:
            scripted_game = heapq.heappop(self._scripted_games)
            if scripted_game.game_id is None:
                with self._context.begin_transaction() as uow:
                    seed = self._rng.randbytes(32).hex()
                    scripted_game.game_id = create_started_game(
                        uow, self._parse_new_game(scripted_game.command_text), seed
                    ).game.id
            else:
                with self._context.database.open_read_session() as session:
                    aggregate = load_game(session, scripted_game.game_id)
                if (
                    aggregate is None
                    or aggregate.is_over
                    or (scripted_game.turns and aggregate.game.turn > scripted_game.turns)
                ):
                    continue
                if player := aggregate.get_human_player(aggregate.current_seat):
                    self._take_turn(aggregate, player)
            think_time = timedelta(hours=scripted_game.pace * self._rng.uniform(0.1, 1.2))
            heapq.heappush(self._scripted_games, replace(scripted_game, at=self._now + think_time))

    def _choose_turn(self, aggregate: GameAggregate, level: str) -> str:
        return write_turn(
            aggregate.engine,
            choose_turn(aggregate.engine, aggregate.get_view(aggregate.current_seat), level, self._rng),
        )

    def _take_turn(self, aggregate: GameAggregate, player: Player) -> None:
        game, rng = aggregate.game, self._rng
        move = self._choose_turn(aggregate, self._player_scripts[player.address]["skill"])
        chat = [rng.choice(self._script["chat"])] if rng.random() < CHAT_PROBABILITY else []
        if rng.random() < LINK_PROBABILITY:
            commands: list[c.Command] = [c.Play(line_groups=[[move]]), *(c.Say(text=line) for line in chat)]
            store_command_batch(
                self._context,
                c.CommandBatch(player_id=player.id, game_id=game.id, turn=game.turn, commands=commands),
            )
            return
        if rng.random() < AUTO_REPLY_PROBABILITY:
            self._send_reply(aggregate, player, "I am away today.", {"auto-submitted": "auto-replied"})
        if rng.random() < GARBLED_PROBABILITY:
            self._send_reply(aggregate, player, "The one on the left, please", {})
        self._send_reply(aggregate, player, "\n".join([move, *(f"say {line}" for line in chat)]), {})

    def _send_reply(
        self, aggregate: GameAggregate, player: Player, text: str, headers: dict[str, str]
    ) -> None:
        links = self._context.links
        token = links.create_reply_token(
            TokenClaims(Purpose.TURN, player.id, aggregate.game.id, aggregate.game.turn), player
        )
        mail = InboundEmail(
            recipients=(links.build_reply_address(token),),
            sender=player.address,
            subject=f"Re: {aggregate.title}",
            headers=headers,
            text=text,
            fingerprint=self._rng.randbytes(8).hex(),
        )
        store_mail(self._context, mail, "demo")

    def _play_bots_and_send(self) -> None:
        with self._context.begin_transaction() as uow:
            bot_rows_query = select(BotTurnRow).where(col(BotTurnRow.due_at).is_not(None))
            for row in uow.session.exec(bot_rows_query).all():
                aggregate = load_game(uow.session, row.game_id)
                assert aggregate and aggregate.current_seat
                apply_turn(
                    uow, aggregate, aggregate.current_seat, [[self._choose_turn(aggregate, "normal")]], "bot"
                )
                row.mark_finished("done", uow.now, "A bot played.")
            self._simulate_sending(uow)

    def _simulate_sending(self, uow: UnitOfWork) -> None:
        waiting = select(OutboxRow, Player.address).where(OutboxRow.player_id == Player.id)
        for mail, address in uow.session.exec(waiting.where(col(OutboxRow.due_at).is_not(None))).all():
            delay = timedelta(milliseconds=20 + self._rng.expovariate(1 / 15))
            mail.address = address
            mail.mark_finished("sent", uow.now + delay, NOT_SENT_DETAIL)

    def _add_correspondence(self) -> None:
        """Stored directly, because forwarding would mail the real admins."""
        with self._context.begin_transaction() as uow:
            save_welcome_text(uow, self._script["welcome"])
            uow.session.add_all(
                MemberMessage(
                    player_id=get_or_create_player(uow, _make_address(each["name"])).id,
                    text=each["text"],
                    is_verified=True,
                    created_at=uow.now,
                    answer=each.get("answer", ""),
                    closed_at=uow.now if "answer" in each else None,
                )
                for each in self._script["messages"]
            )

    def _inject_sample_failures(self) -> None:
        for address, player_script in self._player_scripts.items():
            if player_script.get("delivery_failure") == "bounce":
                store_reports(
                    self._context, [DeliveryReport("bounce", address, "550 5.1.1 No such user")], "demo"
                )
        drain_inbox(self._context)
        with self._context.begin_transaction() as uow:
            command = self._parse_new_game(self._script["lobby"])
            host = get_or_create_player(uow, command.guests[0].address)
            create_hosted_game(uow, host, command.model_copy(update={"guests": command.guests[1:]}), "")
            self._simulate_sending(uow)
            running = uow.session.exec(select(Game.id).where(Game.status == "running"))
            for aggregate in load_games(uow.session, running).values():
                # These are left in the outbox, for the built-in mailbox to show.
                if mover := aggregate.get_human_player(aggregate.current_seat):
                    uow.enqueue_email("turn", mover, aggregate.game)
                for player in aggregate.list_owners():
                    if self._player_scripts[player.address].get("delivery_failure") == "rejected":
                        mail, failure = (
                            uow.enqueue_email("board", player, aggregate.game),
                            "554 5.7.1 Refused as spam",
                        )
                        record_delivery(
                            uow, mail, Delivery(mail, player.address, error=MessageRejectedError(failure))
                        )
