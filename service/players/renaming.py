"""Preventing a player from taking an opponent's name."""

from sqlmodel import Session

from engines.messages import Message
from service.accounts.names import get_name_key
from service.accounts.players import parse_name
from service.errors import CommandError
from service.games.core.aggregate import list_player_games
from service.store.models.players import Player


def check_name_available(session: Session, player: Player, text: str) -> None:
    """Raise CommandError if `text` is the name of another player in an active game of `player`."""
    key = get_name_key(parse_name(text))
    if key == get_name_key(player.name):
        return
    for aggregate in list_player_games(session, player):
        for other in aggregate.list_owners():
            if other.id != player.id and key == get_name_key(other.bot_name or other.display_name):
                raise CommandError(
                    Message(
                        "name.taken_by_opponent",
                        "You are in a game with {name}, so add an initial or choose another name.",
                        name=other.name_text,
                    )
                )
