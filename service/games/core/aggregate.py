"""A game with its seats and players, loaded together."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from typing import Any

from sqlalchemy import literal_column
from sqlmodel import Session, col, select

from engines.catalogue import get_game, get_game_title, is_game_available
from engines.game import AnyGame
from engines.message_rendering import Renderer, get_renderer
from engines.messages import Message, Text, load_text
from engines.spec import Setup
from engines.telling import Outcome
from service.accounts.names import BOT_NAMES
from service.store.id_filter import build_id_filter
from service.store.models.games import ACTIVE_STATUSES, Game, GameStatus, Seat
from service.store.models.players import Player

_BOT_LABELS = {
    "easy": [Message("game.seat_name.easy_bot", "{bot} (easy bot)", bot=name) for name in BOT_NAMES],
    "normal": [Message("game.seat_name.bot", "{bot} (bot)", bot=name) for name in BOT_NAMES],
    "hard": [Message("game.seat_name.hard_bot", "{bot} (hard bot)", bot=name) for name in BOT_NAMES],
    "expert": [Message("game.seat_name.expert_bot", "{bot} (expert bot)", bot=name) for name in BOT_NAMES],
}
_INVITED_SEAT_NAME = Message("game.seat_name.invited", "Invited player")
_OPEN_SEAT_NAME = Message("game.seat_name.open", "Open seat")
RESULT_TOKEN_LIFETIME = timedelta(days=30)
_CACHE_KEY = "game_aggregates"
_AGGREGATES_QUERY = (
    select(Seat, Game, Player)
    .select_from(Seat)
    # Only with the first seat, so that the game's JSON is transferred and decoded once.
    .outerjoin(Game, (col(Game.id) == Seat.game_id) & (col(Seat.number) == literal_column("0")))
    .outerjoin(Player, col(Player.id) == Seat.player_id)
    .where(build_id_filter(Seat.game_id, "ids"))
    .order_by(col(Seat.number))
)


@dataclass
class GameAggregate:
    game: Game
    seats: list[Seat]
    players: dict[int, Player]

    @property
    def engine(self) -> AnyGame:
        """Raises GameUnavailableError if the game's package is unavailable."""
        return get_game(self.game.kind)

    @property
    def title(self) -> Text:
        return get_game_title(self.game.kind)

    @cached_property
    def setup(self) -> Setup:
        stored = self.game.setup
        assert stored, "only a game that has started has a setup"
        fields = {**stored, "options": tuple(stored["options"]), "loadouts": tuple(stored["loadouts"])}
        return Setup(**fields)

    @cached_property
    def state(self) -> Any:
        return self.engine.load(self.setup, self.game.snapshot or {})

    @property
    def outcome(self) -> Outcome | None:
        if not (stored := self.game.outcome):
            return None
        lines = tuple((load_text(title), tuple(points)) for title, points in stored["lines"])
        return Outcome(load_text(stored["reason"]), tuple(stored["ranks"]), tuple(stored["points"]), lines)

    def save_state(self, state: Any) -> None:
        self.state = state
        self.game.snapshot = self.engine.dump(state)

    def get_view(self, seat: Seat | None) -> Any:
        return self.engine.view(self.state, seat.number if seat else None)

    @property
    def is_over(self) -> bool:
        return self.game.status not in ACTIVE_STATUSES

    @property
    def current_seat(self) -> Seat | None:
        return None if self.game.to_move is None else self.seats[self.game.to_move]

    def get_owner(self, seat: Seat) -> Player | None:
        """Return the player who owns `seat`, even while a bot substitutes for them."""
        return self.players[seat.player_id] if seat.player_id and seat.state == "taken" else None

    def get_human_player(self, seat: Seat | None) -> Player | None:
        """Return the player who controls `seat`, or None if a bot does."""
        return self.get_owner(seat) if seat and not seat.substitution_reason else None

    def list_owners(self) -> list[Player]:
        return [
            player for seat in self.seats if (player := self.get_owner(seat)) and player.status != "deleted"
        ]

    @property
    def is_solo(self) -> bool:
        """Whether exactly one seat is controlled by a human."""
        return sum(self.get_human_player(seat) is not None for seat in self.seats) == 1

    def is_immediate_turn(self, seat: Seat) -> bool:
        """Return whether `seat` has just moved in a solo game, so quiet hours and the digest do not apply."""
        return self.is_solo and not seat.missed_turns

    def find_seat(self, player_id: int) -> Seat | None:
        return next(
            (seat for seat in self.seats if seat.player_id == player_id and seat.state == "taken"), None
        )

    def is_waiting_for(self, seat: Seat | None) -> bool:
        return (
            self.game.status == "running"
            and self.get_human_player(seat) is not None
            and seat is self.current_seat
        )

    def can_accept_move(self, seat: Seat | None, turn: int) -> bool:
        """Return whether a move that `seat` submitted for `turn` applies to the current position."""
        return self.is_waiting_for(seat) and turn >= self.game.prompted_turn

    def has_result_expired(self, now: datetime) -> bool:
        return self.game.ended_at is not None and now - self.game.ended_at > RESULT_TOKEN_LIFETIME

    def is_token_current(self, seat: Seat, turn: int, now: datetime) -> bool:
        """Return whether a token issued at `turn` is valid. It expires at the next turn of `seat`."""
        if self.has_result_expired(now):
            return False
        return turn >= (self.game.prompted_turn if self.is_waiting_for(seat) else seat.moved_turn)

    def get_seat_name(self, seat: Seat) -> Text:
        """Return the occupant's name. Render it with `str`, since it is not a template."""
        if player := self.get_owner(seat):
            return player.name_text
        if seat.bot:
            return _BOT_LABELS[seat.bot][seat.number]
        return _INVITED_SEAT_NAME if seat.state == "invited" else _OPEN_SEAT_NAME

    def render_message(self, text: Text, reader: Seat | None) -> str:
        """Render `text` with the players' current names, in the second person for `reader`."""
        return self.bind_renderer(get_renderer(), reader).render(text)

    def bind_renderer(self, renderer: Renderer, reader: Seat | None) -> Renderer:
        names = [self.get_seat_name(seat) for seat in self.seats]
        return renderer.bind_seats(names, reader.number if reader else None)


def load_games(session: Session, game_ids: Iterable[int]) -> dict[int, GameAggregate]:
    """Load `game_ids` with one query, and cache them in `session`."""
    loaded: dict[int, GameAggregate] = session.info.setdefault(_CACHE_KEY, {})
    requested_ids = list(game_ids)
    if missing := {game_id for game_id in requested_ids if game_id not in loaded}:
        for seat, game, player in session.exec(_AGGREGATES_QUERY, params={"ids": missing}):
            if game:
                loaded[game.id] = GameAggregate(game, [], {})
            aggregate = loaded[seat.game_id]
            aggregate.seats.append(seat)
            if player:
                aggregate.players[player.id] = player
    return {game_id: loaded[game_id] for game_id in requested_ids if game_id in loaded}


def cache_games(session: Session, aggregates: Mapping[int, GameAggregate]) -> None:
    """Make `load_games` return `aggregates`, which an earlier session loaded. Only for a read session."""
    session.info.setdefault(_CACHE_KEY, {}).update(aggregates)


def load_game(session: Session, game_id: int | None) -> GameAggregate | None:
    return load_games(session, [game_id]).get(game_id) if game_id else None


def create_game_aggregate(session: Session, game: Game) -> GameAggregate:
    session.add(game)
    session.flush()
    aggregate = session.info.setdefault(_CACHE_KEY, {})[game.id] = GameAggregate(game, [], {})
    return aggregate


def list_player_games(
    session: Session, player: Player, statuses: Iterable[GameStatus] = ACTIVE_STATUSES
) -> list[GameAggregate]:
    """Return the games of `player`: those awaiting their move first, then by deadline."""
    seated_query = select(Game.id).join(Seat).where(Seat.player_id == player.id, Seat.state == "taken")
    aggregates = load_games(
        session, session.exec(seated_query.where(col(Game.status).in_(list(statuses))))
    ).values()

    def get_sort_key(aggregate: GameAggregate) -> tuple[bool, datetime]:
        is_awaited = aggregate.is_waiting_for(aggregate.find_seat(player.id))
        return not is_awaited, aggregate.game.deadline or aggregate.game.created_at

    return sorted(aggregates, key=get_sort_key)


def list_games_awaiting_player(session: Session, player: Player) -> list[GameAggregate]:
    return [
        aggregate
        for aggregate in list_player_games(session, player, ["running"])
        if is_game_available(aggregate.game.kind) and aggregate.is_waiting_for(aggregate.find_seat(player.id))
    ]
