"""Accounts of outside bots: players who have a `bot_name` and no address, and play through the API."""

import re
from collections.abc import Sequence

from sqlmodel import Session, col, select

from engines.bots import LEVELS
from engines.messages import Message
from service.errors import CommandError
from service.store.models.players import Player, generate_salt
from service.unit_of_work import UnitOfWork
lazy from service.accounts.api_tokens import create_token

BOT_NAME_PATTERN = re.compile(r"[a-z][a-z0-9_-]{1,23}")


def find_bot(session: Session, name: str) -> Player | None:
    return session.exec(select(Player).where(Player.bot_name == name)).first()


def list_bots(session: Session) -> Sequence[Player]:
    query = select(Player).where(col(Player.bot_name).is_not(None))
    return session.exec(query.order_by(col(Player.bot_name))).all()


def describe_unknown_bot(seat_word: str) -> Message:
    return Message(
        "new_game.unknown_bot",
        "There is no '{text}'. The bots are bot:easy, bot, bot:hard and bot:expert.",
        text=seat_word[:30],
    )


def require_active_bot(session: Session, name: str) -> Player:
    bot = find_bot(session, name)
    if bot is None or bot.status != "active":
        raise CommandError(describe_unknown_bot(f"bot:{name}"))
    return bot


def normalize_bot_name(text: str) -> str:
    return text.strip().lower().removeprefix("bot:")


def create_bot(uow: UnitOfWork, text: str) -> tuple[Player, str]:
    """Return the account named `text` and its token's secret. `uow` must be exclusive. For operators."""
    name = normalize_bot_name(text)
    if not BOT_NAME_PATTERN.fullmatch(name):
        raise CommandError(
            "A bot's name has 2 to 24 characters: a letter from a to z, then letters, digits, - or _."
        )
    if name in LEVELS or find_bot(uow.session, name):
        raise CommandError(f"bot:{name} exists already. Choose another name.")
    # The mark is part of the name, so that every list, mail and export shows it.
    bot = Player(address="", name=f"{name} (bot)", bot_name=name, created_at=uow.now, joined_at=uow.now)
    uow.session.add(bot)
    uow.session.flush()
    return bot, replace_bot_token(uow, bot)


def replace_bot_token(uow: UnitOfWork, bot: Player) -> str:
    """Void the token of `bot`, and return the secret of a new one."""
    bot.salt = generate_salt()
    return create_token(uow, bot, "bot", "play")
