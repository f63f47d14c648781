"""What `scale` times. Each case checks its result, so that an error page is never timed."""

import base64
import os
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from sqlalchemy import delete, update
from sqlmodel import col

from service.jobs.scheduler.outages import record_heartbeat
from service.jobs.scheduler.tick import run_scheduler_tick
from service.players.email_suppression import resend_turns
from service.store.models.jobs import QUEUE_MODELS
from service.store.models.players import Player
from service.store.models.queues import Queue
from tests.support import reviews, tournaments
from tests.support.admin_client import AdminClient, fetch_csrf_token
from tests.support.api_client import create_member_client
from tests.support.app_harness import AppHarness
from tests.support.cli import build_environment
from tests.support.mail import SentMail
from tests.support.service_processes import AUTH_HEADERS

PLAYER_ID = 57
# The entrants' player ids, by specification. Each tournament is in its third round.
TOURNAMENTS = {
    "league simultaneous:1": range(50, 66),
    "knockout": range(57, 121),
    "swiss": range(41, 169),
}
MAIL_COMMANDS = (
    "games", "standings", "leaderboard race", "players", "rating", "history", "notices", "tokens", "my data",
    "set language en", "contact Is there a league?",
)  # fmt: skip
PLAYER_PAGES = (
    "games", "games/{game}", "games/{game}/replay", "games/{reviewed}/replay", "players/57", "leaderboard",
    "lobby", "new/race", "tournaments", "tournaments/{league}", "tournaments/{knockout}",
    "tournaments/{swiss}", "tournaments/{swiss}/standings.csv", "account", "account/tokens",
    "account/notices", "account/data.json",
)  # fmt: skip
ADMIN_PAGES = (
    "", "games", "games?status=running&kind=desert", "games?q=Dilnoza", "games?q=nobody",
    "games?status=stalled", "games/slow", "games/{game}", "players", "players?q=Dilnoza", "players?q=nobody",
    "players/57",
    "players/export", "find?q=player57@big.example", "mail", "mail?box=out", "mail?state=parked",
    "mail?q=nobody@big.example", "audit", "audit?q=Dilnoza", "audit?q=nobody", "announcements", "messages",
    "bots", "tournaments", "tournaments/{draft}", "tournaments/{league}", "tournaments/{swiss}",
)  # fmt: skip
API_PATHS = (
    "account", "games", "games?status=over", "games/{game}", "games/{reviewed}/export", "lobby",
    "leaderboards/race", "tournaments", "tournaments/{swiss}/standings",
)  # fmt: skip
COMMANDS = (
    "new race a@example.org b@example.org", "admin-link", "event list", "event standings {swiss}",
    "members messages", "members export",
)  # fmt: skip


class Case(NamedTuple):
    """`run` is timed. It gets the result of `prepare`, if there is one."""

    run: Callable[..., object]
    run_count: int = 7
    prepare: Callable[[], object] | None = None


def get_address(player_id: int) -> str:
    return f"player{player_id}@big.example"


class Club:
    """A populated database, with the clients, games and tournaments that the cases use."""

    def __init__(self, app: AppHarness) -> None:
        self._app, self._admin, self._numbers = app, AdminClient(app), count(170)
        self._address, self._anonymous_client = get_address(PLAYER_ID), app.create_client()
        self._client, self._api = app.create_client(self._address), create_member_client(app, self._address)
        record_heartbeat(app.context, "web")
        self._pause_queues()
        self._ids = {words.split()[0]: self._start_tournament(words) for words in TOURNAMENTS}
        self._ids["draft"] = tournaments.create_tournament(app, "swiss race")
        self._resume_queues()
        self._ids["game"] = app.start_game(f"desert {self._address} other@example.org").game
        self._ids["reviewed"] = self._finish_game()
        reviews.store_sample_review(app, self._ids["reviewed"], self._address)

    def build_cases(self) -> dict[str, Case]:
        app, ids = self._app, self._ids
        start_game = lambda *addresses: app.start_game(f"race {' '.join(addresses)}").game  # noqa: E731
        turn_games = {
            "A turn": start_game(self._address, "other@example.org"),
            "A turn, with a notice": start_game(get_address(20), get_address(30)),
            "A turn, in a tournament": self._resend_tournament_turn(),
        }
        german_game = start_game(get_address(21), get_address(22))
        with app.context.begin_transaction() as uow:
            uow.session.execute(update(Player).where(col(Player.id).in_([21, 22])).values(language="de"))
        turn_games["A turn, in German"] = german_game
        api_game = start_game(self._address, "api@example.org")
        return {
            **{
                name: Case(self._post_reply, 21, partial(self._build_move, game))
                for name, game in turn_games.items()
            },
            "An idle scheduler tick": Case(partial(run_scheduler_tick, app.context), 21),
            "A digest": Case(self._send_digest),
            **{
                f"Mail `{text}`": Case(self._post_reply, 3, partial(self._build_command, text))
                for text in MAIL_COMMANDS
            },
            **{
                f"`/{path}`": Case(partial(self._get_page, self._client, f"/{path}")) for path in PLAYER_PAGES
            },
            "Requesting a review": Case(self._request_review, 3, self._finish_game),
            **{
                f"`/admin/{path}`": Case(partial(self._get_page, self._admin.client, f"/admin/{path}"))
                for path in ADMIN_PAGES
            },
            **{
                f"`/api/v1/{path}`": Case(partial(self._get_json, f"/{path.format(**ids)}"))
                for path in API_PATHS
            },
            "A move by the API": Case(self._post_move, 7, partial(self._build_api_move, api_game)),
            **{f"`camelpost {each}`": Case(partial(self._run_command, each), 3) for each in COMMANDS},
            # These queue mail, which is not sent.
            "Importing 500 members": Case(self._import_roster, 3, self._build_roster),
            "Announcing to everyone": Case(self._post_form, 1, self._create_announcement),
            "Inviting everyone to a tournament": Case(self._post_form, 1, self._create_tournament),
            "Starting a Swiss round": Case(self._start_round, 3, self._finish_round),
            "Deleting an account": Case(self._delete_account, 3, self._pause_queues),
            "`camelpost backup`": Case(partial(self._run_command, "backup -"), 1),
        }

    def _pause_queues(self) -> int:
        self._app.paused_queues.update(Queue)
        return next(self._numbers)

    def _resume_queues(self) -> None:
        """The rows that were queued meanwhile are discarded."""
        with self._app.context.begin_transaction() as uow:
            for model in QUEUE_MODELS:
                uow.session.execute(delete(model).where(col(model.due_at).is_not(None)))
        self._app.resume_queues()
        self._app.paused_queues.add(Queue.REVIEWS)

    def _start_tournament(self, words: str) -> int:
        addresses = [*map(get_address, TOURNAMENTS[words])]
        tournament_id = tournaments.create_tournament(self._app, f"{words} race", addresses)
        for _ in range(2):
            tournaments.resign_lower_seeds(self._app, tournaments.advance_and_load(self._app, tournament_id))
        tournaments.advance_and_load(self._app, tournament_id)
        return tournament_id

    def _resend_tournament_turn(self) -> int:
        """Return a tournament game that has a turn mail. Neither of its players has a notice."""
        aggregate = tournaments.read_tournament(self._app, self._ids["swiss"])
        games = (self._app.load_game(each.game_id) for each in aggregate.list_open_pairings())
        game = next(
            each for each in games if not any(player.has_webhooks for player in each.players.values())
        )
        with self._app.context.begin_transaction() as uow:
            resend_turns(uow, uow.session.get_one(Player, game.current_seat.player_id))
        return game.game.id

    def _finish_game(self) -> int:
        mail = self._app.start_game(f"race short {self._address} other@example.org")
        for _ in range(10):
            mail = self._app.play_example_move(mail)
        [question] = self._app.send_reply(mail, "resign")
        self._app.send_reply(question, "yes")
        return mail.game

    def _build_move(self, game_id: int) -> bytes:
        mail: SentMail = self._app.find_last_mail("turn", game=game_id)
        return mail.build_reply(mail.example)

    def _build_command(self, text: str) -> bytes:
        with self._app.context.begin_transaction() as uow:
            uow.session.get_one(Player, PLAYER_ID).auto_reply_count = 0
        return self._app.find_last_mail(to=self._address, game=self._ids["game"]).build_reply(text)

    def _post_reply(self, raw: bytes) -> None:
        sent_count = len(self._app.sent)
        self._anonymous_client.post("/hooks/mail/raw", data=raw, headers=AUTH_HEADERS)
        kinds = {mail.kind for mail in self._app.sent[sent_count:]}
        assert kinds and "problem" not in kinds, self._app.sent[-1].text

    def _send_digest(self) -> None:
        with self._app.context.begin_transaction() as uow:
            uow.enqueue_email("digest", uow.session.get_one(Player, PLAYER_ID))
        assert self._app.sent[-1].kind == "digest"

    def _get_page(self, client: Any, path: str) -> None:
        assert client.get(path.format(**self._ids), follow_redirects=True).status_code == 200, path

    def _request_review(self, game_id: int) -> None:
        form = {"csrf_token": fetch_csrf_token(self._client)}
        assert self._client.post(f"/games/{game_id}/review", data=form).status_code == 303

    def _get_json(self, path: str) -> None:
        assert self._anonymous_client.get(f"/api/v1{path}", headers=self._api.headers).status_code == 200, (
            path
        )

    def _build_api_move(self, game_id: int) -> dict[str, Any]:
        if (mail := self._app.find_last_mail("turn", game=game_id)).recipient != self._address:
            mail = self._app.play_example_move(mail)
        return {"path": f"/games/{game_id}/moves", "turn": mail.turn, "move": mail.example}

    def _post_move(self, request: dict[str, Any]) -> None:
        assert self._api.post(**request).status_code == 200

    def _run_command(self, arguments: str) -> None:
        command = [Path(sys.executable).with_name("camelpost"), *arguments.format(**self._ids).split()]
        environment = os.environ | build_environment(self._app.settings)
        subprocess.run(command, env=environment, stdout=subprocess.DEVNULL, check=True)

    def _post_form(self, path: str, **form: str) -> None:
        assert self._admin.post_form(path, **form).status_code == 303
        with self._admin.client.session_transaction() as session:
            assert [category for category, _ in session.pop("_flashes")] == ["success"]

    def _build_roster(self) -> bytes:
        number = self._pause_queues()
        return "".join(
            ["email,name\n", *(f"new{number}-{n}@big.example,Member {n}\n" for n in range(500))]
        ).encode()

    def _import_roster(self, content: bytes) -> None:
        self._post_form("players/import", encoded_file=base64.b64encode(content).decode())

    def _create_announcement(self) -> str:
        self._pause_queues()
        response = self._admin.post_form("announcements", subject="News", text="Hello", audience="everyone")
        return f"{response.location.removeprefix('/admin/')}/send"

    def _create_tournament(self) -> str:
        self._pause_queues()
        return f"tournaments/{tournaments.create_tournament(self._app, 'swiss race')}/open"

    def _finish_round(self) -> int:
        self._pause_queues()
        aggregate = tournaments.read_tournament(self._app, self._ids["swiss"])
        tournaments.resign_lower_seeds(self._app, aggregate)
        return aggregate.tournament.current_round + 1

    def _start_round(self, round_number: int) -> None:
        assert (
            tournaments.advance_and_load(self._app, self._ids["swiss"]).tournament.current_round
            == round_number
        )

    def _delete_account(self, player_id: int) -> None:
        self._post_form(f"players/{player_id}/delete", sure="yes")
