"""Creating, verifying and revoking API tokens."""

import hashlib
import secrets
from collections.abc import Sequence

from sqlalchemy import bindparam
from sqlmodel import Session, col, select

from engines.messages import Message
from service.errors import CommandError
from service.sanitization import sanitize_line
from service.store.models.api_tokens import ApiToken, TokenScope
from service.store.models.players import Player
from service.unit_of_work import UnitOfWork

# Lets secret scanners and redaction recognise a token.
SECRET_PREFIX = "camelpost_"
MAX_TOKEN_COUNT = 10
MAX_TOKEN_NAME_LENGTH = 40
SCOPE_LABELS: dict[TokenScope, Message] = {
    "read": Message("api_token.scope.read", "Read"),
    "play": Message("api_token.scope.play", "Read and play"),
}

IS_TOKEN_VALID = (col(Player.id) == ApiToken.player_id) & (col(Player.salt) == ApiToken.player_salt)
_OWNER_QUERY = select(ApiToken, Player).where(
    IS_TOKEN_VALID, ApiToken.secret_hash == bindparam("secret_hash"), Player.status == "active"
)


def _hash_secret(secret: str) -> str:
    """A secret has 192 random bits, so it needs no salt and no slow hash."""
    return hashlib.sha256(secret.encode()).hexdigest()


def verify_token(session: Session, secret: str) -> tuple[ApiToken, Player] | None:
    return session.exec(_OWNER_QUERY, params={"secret_hash": _hash_secret(secret)}).first()


def list_tokens(session: Session, player: Player) -> Sequence[ApiToken]:
    """Return the valid tokens of `player`, oldest first."""
    query = select(ApiToken).where(ApiToken.player_id == player.id, ApiToken.player_salt == player.salt)
    return session.exec(query.order_by(col(ApiToken.id))).all()


def create_token(uow: UnitOfWork, player: Player, name: str, scope: TokenScope) -> str:
    """Return the secret. The caller holds the lock of `player`, and must neither store nor mail it."""
    name, tokens = sanitize_line(name), list_tokens(uow.session, player)
    if not 0 < len(name) <= MAX_TOKEN_NAME_LENGTH:
        raise CommandError(
            Message(
                "api_token.invalid_name",
                "Give the token a name of up to {maximum} characters.",
                maximum=MAX_TOKEN_NAME_LENGTH,
            )
        )
    # This also rejects a repeated POST of the form.
    if any(token.name.casefold() == name.casefold() for token in tokens):
        raise CommandError(
            Message(
                "api_token.duplicate_name",
                "You already have a token with that name. If you did not copy it, revoke it first.",
            )
        )
    if len(tokens) >= MAX_TOKEN_COUNT:
        raise CommandError(
            Message(
                "api_token.too_many",
                "You can have {maximum} tokens. Revoke one first.",
                maximum=MAX_TOKEN_COUNT,
            )
        )
    secret = SECRET_PREFIX + secrets.token_hex(24)
    uow.session.add(
        ApiToken(
            player_id=player.id,
            name=name,
            scope=scope,
            secret_hash=_hash_secret(secret),
            player_salt=player.salt,
            created_at=uow.now,
        )
    )
    return secret


def revoke_tokens(uow: UnitOfWork, player: Player, token_id: int | None) -> Message:
    """Revoke the token `token_id` of `player`, or all their tokens if it is None."""
    tokens = [token for token in list_tokens(uow.session, player) if token_id in (None, token.id)]
    if not tokens:
        raise CommandError(
            Message(
                "api_token.not_found",
                "You have no such token. Reply 'tokens' for a list of yours.",
                web="You have no such token.",
            )
        )
    for token in tokens:
        uow.session.delete(token)
    return Message(
        "api_token.revoked",
        ("The token “{names:comma}” no longer works.", "These tokens no longer work: {names:comma}."),
        count=len(tokens),
        names=[token.name for token in tokens],
    )
