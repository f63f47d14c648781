"""Plays many games on real processes while faults are injected, then verifies the results."""

import http.client
import signal
import threading
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count
from queue import Empty, SimpleQueue
from random import Random

from sqlmodel import col, select

from camelpost.bootstrap import NullQueueNotifier, open_existing_context
from service.settings import Settings, get_variable_name
from service.store.models.games import GameLogEntry
from tests.support.daemon import wait_until
from tests.support.drill_tournaments import DrillTournaments

GAME_KINDS = ("race", "desert", "cards")
TIMEOUT_SECONDS = 90


class FaultDrill:
    """Each thread plays games in sequence. A reply is posted until it gets a 200, and twice more later.

    Each game of `tournaments`, which are player counts by specification, gets a thread of its own.
    `service` must allow webhooks to `receiver`.
    """

    def __init__(
        self, service, smtp, receiver, *, concurrent_games, games_per_thread, tournaments, pause, seed
    ):
        self.service, self.smtp, self.receiver, self.rng = service, smtp, receiver, Random(seed)
        self.concurrent_games, self.games_per_thread, self.pause_seconds = (
            concurrent_games,
            games_per_thread,
            pause,
        )
        context = open_existing_context(_read_settings(service.environment), NullQueueNotifier())
        self.database, self.tournaments = (
            context.database,
            DrillTournaments(service, context, receiver, tournaments),
        )
        # The moves that got a 200, by game and turn.
        self.acknowledged = {}
        # Each fault's name and end, and the time at which each repeated turn mail had first arrived.
        self.faults, self._repeated_mail_times, self.max_wait_seconds = [], [], 0.0
        self._turn_events, self._tournament_futures = set(), []
        self._game_ids_by_entrant = defaultdict(set)
        # When each accepted post began, and how long it took.
        self.posts = []
        self._mailboxes, self._duplicates = defaultdict(SimpleQueue), []
        self._faults_finished, self._finished = threading.Event(), threading.Event()

    def run_faults(self, injected_faults, turns=0):
        """Each fault is a function of this drill, which injects a failure and then recovers from it."""
        games = range(self.concurrent_games * self.games_per_thread)
        lines = "".join(f"{GAME_KINDS[n % 3]} a{n}@example.org b{n}@example.org\n" for n in games)
        ids = [
            int(each) for each in self.service.run_command("camelpost new -", lines.encode()).stdout.split()
        ]
        assert len(ids) == len(games)
        self._mailboxes.update({each: SimpleQueue() for each in ids})
        self.tournaments.register_players()
        self.tournaments.start_missing_tournaments()
        with ThreadPoolExecutor(self.concurrent_games + len(self.tournaments.player_ids) + 4) as pool:
            background_futures = [
                pool.submit(self._dispatch_mail, pool),
                pool.submit(self._post_duplicates),
                pool.submit(self._restart_tournaments),
                pool.submit(self._restart_failed_processes),
            ]
            game_futures = [
                pool.submit(self._play_all, ids[n :: self.concurrent_games])
                for n in range(self.concurrent_games)
            ]
            try:
                for injected_fault in injected_faults:
                    self._wait_for_turns(game_futures, len(self.acknowledged) + self.concurrent_games)
                    time.sleep(self.rng.random())
                    injected_fault(self)
                    self.faults.append((injected_fault.__name__, time.perf_counter()))
                    print(f"{time.strftime('%X')} {len(self.acknowledged)} turns, {injected_fault.__name__}")
                self._wait_for_turns(game_futures, turns)
            finally:
                self._faults_finished.set()
                failures = [each.exception() for each in game_futures + self._tournament_futures]
                self._finished.set()
                # A thread's failure may be the cause of a fault's.
                if failures := list(
                    filter(None, [each.exception() for each in background_futures] + failures)
                ):
                    raise ExceptionGroup("the drill's threads failed", failures)
        wait_until(self.tournaments.is_settled, "the tournaments' next games", TIMEOUT_SECONDS)
        self._verify_log()
        self.receiver.verify_events(
            self.tournaments.verify_tournaments() | self._turn_events, TIMEOUT_SECONDS
        )
        self.database.close()

    def count_repeated_mails(self):
        """By the name of the first fault that ended after the mail's first copy had arrived."""
        return Counter(
            next((name for name, ended_at in self.faults if ended_at > arrived_at), "no fault")
            for arrived_at in self._repeated_mail_times
        )

    def _restart_tournaments(self):
        while not self._faults_finished.wait(2):
            self.tournaments.start_missing_tournaments()

    def _restart_failed_processes(self):
        """As a supervisor would: a process exits if the database is down while it starts."""
        while not self._finished.wait(1):
            for name, process in list(self.service.processes.items()):
                if process.poll() not in (None, -signal.SIGKILL):
                    last_line = self.service.read_log(name).splitlines()[-1]
                    assert "The database cannot be used" in last_line, f"{name} exited: {last_line}"
                    self.service.start_process(name)

    def _wait_for_turns(self, game_futures, turns):
        while len(self.acknowledged) < turns:
            for each in filter(lambda each: each.done(), game_futures + self._tournament_futures):
                each.result()
            assert not all(each.done() for each in game_futures), "the drill ran out of games"
            time.sleep(0.05)

    def _dispatch_mail(self, pool):
        while not self._finished.wait(0.01):
            while self.smtp.mails:
                mail = self.smtp.mails.pop(0)
                if mail.kind in ("receipt", "standings"):
                    continue
                assert mail.game, f"{mail.recipient} got a {mail.kind}"
                is_new_game = mail.game not in self._mailboxes
                self._mailboxes[mail.game].put(mail)
                if is_new_game:
                    self._tournament_futures.append(pool.submit(self._play_all, [mail.game]))

    def _post_mail(self, raw):
        started_at = time.monotonic()
        with suppress(OSError, http.client.HTTPException):
            if self.service.post_raw_mail(raw) == 200:
                self.posts.append((started_at, time.monotonic() - started_at))
                return True
        time.sleep(0.2)
        return False

    def _post_duplicates(self):
        rng = Random(0)
        while self._duplicates or not self._finished.is_set():
            if len(self._duplicates) > 20 or (self._duplicates and self._faults_finished.is_set()):
                raw = self._duplicates.pop(rng.randrange(len(self._duplicates)))
                if not self._post_mail(raw) and not self._finished.is_set():
                    self._duplicates.append(raw)
            else:
                time.sleep(0.01)

    def _play_all(self, game_ids):
        for game_id in game_ids:
            mails_by_turn, mail = {}, None
            for turn in count(1):
                if self._faults_finished.is_set():
                    return
                started_at = time.monotonic()
                if mail:
                    self._play_turn(mail, mails_by_turn)
                mail = self._wait_for_turn_mail(game_id, turn, mails_by_turn)
                self.max_wait_seconds = max(
                    self.max_wait_seconds, time.monotonic() - started_at if turn > 1 else 0
                )
                if mail.kind == "result":
                    break
                if player_id := self.tournaments.player_ids.get(mail.recipient):
                    self._wait_for_webhooks(player_id, game_id, turn)
                else:
                    time.sleep(self.pause_seconds)

    def _wait_for_webhooks(self, player_id, game_id, turn):
        """The event of a past turn or round is dropped, so only waiting for it makes its arrival certain."""
        self._turn_events.add(event := (player_id, "game.turn", game_id, turn))
        self.receiver.wait_for_event(event, TIMEOUT_SECONDS)
        self._game_ids_by_entrant[player_id].add(game_id)
        self.receiver.wait_for_rounds(player_id, len(self._game_ids_by_entrant[player_id]), TIMEOUT_SECONDS)

    def _play_turn(self, mail, mails_by_turn):
        """A tournament game ends by an early resignation, so that rounds start often."""
        if mail.recipient in self.tournaments.player_ids and mail.turn > 4 + mail.game % 7:
            self._send_reply(mail, "resign")
            self._send_reply(self._wait_for_mail(mail.game, ("confirm",), mails_by_turn), "yes")
            self.acknowledged[mail.game, mail.turn] = ""
        else:
            self._send_reply(mail, mail.example)
            self.acknowledged[mail.game, mail.turn] = mail.example

    def _send_reply(self, mail, text):
        raw, deadline = mail.build_reply(text), time.monotonic() + TIMEOUT_SECONDS
        while not self._post_mail(raw):
            assert time.monotonic() < deadline, "the webhook stayed down"
        self._duplicates += [raw, raw]

    def _wait_for_turn_mail(self, game_id, turn, mails_by_turn):
        mail = self._wait_for_mail(game_id, ("turn", "result"), mails_by_turn)
        assert mail.turn == turn, f"game {game_id} got turn {mail.turn} in place of {turn}"
        mails_by_turn[turn] = mail
        return mail

    def _wait_for_mail(self, game_id, kinds, mails_by_turn):
        while True:
            try:
                mail = self._mailboxes[game_id].get(timeout=TIMEOUT_SECONDS)
            except Empty:
                raise TimeoutError(
                    f"game {game_id} got no mail of {kinds} by {time.strftime('%X')}"
                ) from None
            assert mail.kind in ("start", "turn", "reminder", "confirm", "result"), (
                f"game {game_id} got a {mail.kind}"
            )
            if mail.kind == "turn" and mail.turn in mails_by_turn:
                first_copy = mails_by_turn[mail.turn]
                assert mail["Message-ID"] == first_copy["Message-ID"], "a repeated mail has a new id"
                self._repeated_mail_times.append(first_copy.arrived_at)
            elif mail.kind in kinds:
                return mail

    def _verify_log(self):
        """The log holds each acknowledged move once, and nothing else: no timeout, no second copy."""
        with self.database.open_read_session() as session:
            entries = session.exec(
                select(GameLogEntry).order_by(col(GameLogEntry.game_id), col(GameLogEntry.turn))
            ).all()
        assert {entry.via for entry in entries} == {"reply"}
        assert {(entry.game_id, entry.turn): entry.notation for entry in entries} == self.acknowledged
        checked = self.service.run_command("camelpost check")
        assert checked.stdout.endswith("Broken: 0.\n"), checked.stdout + checked.stderr


def _read_settings(environment):
    variables = {name: get_variable_name(name) for name in Settings.model_fields}
    return Settings(**{name: environment[key] for name, key in variables.items() if key in environment})
