"""Building and verifying reply addresses, Message-IDs and signed links."""

import re
from dataclasses import dataclass
from functools import lru_cache

from sqlmodel import Session

from service.settings import Settings
from service.tokens import REPLY_TOKEN_PATTERN, Purpose, TokenClaims, TokenSigner, parse_unverified_claims
lazy from service.store.models.games import Game
lazy from service.store.models.players import Player, hash_address

_PATH_PREFIXES = {
    Purpose.TURN: "t",
    Purpose.CONTINUATION: "t",
    Purpose.REQUEST: "r",
    Purpose.UNSUBSCRIBE: "u",
    Purpose.SIGN_IN: "in",
}
# Any domain matches, because a provider may forward mail under its own.
_REPLY_ADDRESS = re.compile(rf"[^@]*\+({REPLY_TOKEN_PATTERN.pattern})@")
_MESSAGE_ID = re.compile(rf"({REPLY_TOKEN_PATTERN.pattern})\.(\d{{1,18}})@")


def extract_reply_token(address: str) -> str | None:
    return match[1] if (match := _REPLY_ADDRESS.match(address)) else None


def parse_message_id(message_id: str) -> tuple[str, int] | None:
    """Return the reply token and outbox row id, if `message_id` has the format of `build_message_id`."""
    return (match[1], int(match[2])) if (match := _MESSAGE_ID.match(message_id)) else None


def _get_salt(claims: TokenClaims, player: Player) -> str:
    if claims.purpose is not Purpose.UNSUBSCRIBE:
        return player.salt
    # An unsubscribe token outlives `player.salt`, but is valid only while mail goes to its recipient.
    # The first address has the empty salt, as all tokens of database format 0001 do.
    address_hash = hash_address(player.address)
    return "" if player.first_address_hash in (None, address_hash) else address_hash


@lru_cache(maxsize=1024)  # A player's unsubscribe link is the same in every mail.
def _build_signed_path(tokens: TokenSigner, claims: TokenClaims, salt: str) -> str:
    payload = [claims.player_id, claims.ref, claims.turn, salt]
    return f"/{_PATH_PREFIXES[claims.purpose]}/{tokens.sign_value(claims.purpose.name, payload)}"


@dataclass(frozen=True)
class LinkBuilder:
    settings: Settings
    tokens: TokenSigner

    def build_page_url(self, path: str) -> str | None:
        """None when the service is mail-only."""
        site = self.settings.site
        return site and site + path

    def build_signed_path(self, claims: TokenClaims, player: Player) -> str:
        return _build_signed_path(self.tokens, claims, _get_salt(claims, player))

    def build_signed_url(self, claims: TokenClaims, player: Player) -> str | None:
        return self.settings.site and self.build_page_url(self.build_signed_path(claims, player))

    def verify_link_token(
        self, session: Session, purpose: Purpose, token: str, *, allow_suspended: bool = False
    ) -> tuple[TokenClaims, Player] | None:
        """Return the claims and their player, or None if `token` is invalid or revoked."""
        if (signed := self.tokens.verify_signed_value(purpose.name, token)) is None:
            return None
        player_id, ref, turn, salt = signed
        claims, player = TokenClaims(purpose, player_id, ref, turn), session.get(Player, player_id)
        if player is None or player.status == "deleted" or salt != _get_salt(claims, player):
            return None
        is_allowed = player.status == "active" or allow_suspended or purpose is Purpose.UNSUBSCRIBE
        return (claims, player) if is_allowed else None

    def build_join_url(self, game: Game) -> str | None:
        """For a group chat: whoever opens it may take an open seat."""
        return self.build_page_url(f"/join/{self.tokens.sign_value('join', game.id)}")

    def create_reply_token(self, claims: TokenClaims, player: Player) -> str:
        return self.tokens.create_reply_token(claims, _get_salt(claims, player))

    def verify_reply_token(self, session: Session, token: str) -> tuple[TokenClaims, Player] | None:
        claims = parse_unverified_claims(token)
        player = session.get(Player, claims.player_id) if claims else None
        if claims and player and self.tokens.verify_reply_token(token, claims, _get_salt(claims, player)):
            return claims, player
        return None

    def build_reply_address(self, reply_token: str) -> str:
        return self.settings.address.replace("@", f"+{reply_token}@")

    def build_message_id(self, reply_token: str, outbound_id: int) -> str:
        """Contains the token, because some mail clients ignore Reply-To but all set In-Reply-To."""
        return f"<{reply_token}.{outbound_id}@{self.settings.domain}>"
