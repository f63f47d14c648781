"""Tables for players."""

import hashlib
import secrets
from datetime import datetime
from typing import Any, Literal

from sqlmodel import Field

from engines.messages import Message, Text, load_text
from service.store.columns import (
    make_enum_field,
    make_json_field,
    make_partial_index,
    make_timestamp_field,
    map_stored_name,
)
from service.store.models.base import Model
from service.store.models.games import Game

SuppressionReason = Literal["stopped", "bounced", "complained"]
RelationKind = Literal["invited", "declined", "declined_by_name", "muted", "blocked"]
ConfirmationKind = Literal["order", "invitation", "address", "signin", "offer", "entry"]
MAX_FORMER_NAMES = 20
DELETED_PLAYER_NAME = Message("player.deleted", "Former player")


def generate_salt() -> str:
    return secrets.token_hex(4)


def hash_address(address: str) -> str:
    return hashlib.sha256(address.encode()).hexdigest()[:16]


def describe_player_name(player_id: int, name: str) -> Text:
    # Translators: The name of a player who has not chosen one.
    return name or Message("player.unnamed", "Traveller {number}", number=player_id)


class Player(Model, table=True):
    """Any email recipient. Until `joined_at` is set, they are unregistered and have given no consent."""

    __table_args__ = (
        make_partial_index("ix_player_digest_at", "digest_at IS NOT NULL", "digest_at"),
        make_partial_index("ix_player_bot_name", "bot_name IS NOT NULL", "bot_name", unique=True),
        make_partial_index("ix_player_mail_stop", "mail_stop IS NOT NULL", "id"),
        {"sqlite_autoincrement": True},
    )

    id: int = Field(default=None, primary_key=True)
    # Where mail goes. Empty once the account is deleted.
    address: str
    name: str = ""
    zone: str | None = None
    # Every credential of theirs is signed with it, so a new salt revokes them all.
    salt: str = Field(default_factory=generate_salt)
    created_at: datetime = make_timestamp_field()
    joined_at: datetime | None = make_timestamp_field(default=None)
    status: Literal["active", "suspended", "deleted"] = make_enum_field(
        default="active", sa_column_kwargs=map_stored_name("standing", "status")
    )

    rich_mail: bool = True
    receipts: bool = True
    # Minutes after midnight, in their zone.
    quiet_from: int | None = None
    quiet_to: int | None = None
    digest_minute: int | None = None
    digest_at: datetime | None = make_timestamp_field(default=None)
    # Keyed by game kind. An example is a custom deck.
    loadouts: dict[str, str] = make_json_field(default_factory=dict)
    on_leaderboard: bool = False
    takes_invitations: bool = True

    mail_stop: SuppressionReason | None = make_enum_field(default=None)
    mail_stop_detail: str = ""
    away_until: datetime | None = make_timestamp_field(default=None)
    away_year: int = 0
    away_days_used: int = 0
    # Increases with each response to an email that played no move. Its limit ends mail loops.
    auto_reply_count: int = Field(default=0, sa_column_kwargs=map_stored_name("chatter", "auto_reply_count"))
    last_auto_reply_at: datetime | None = make_timestamp_field(
        default=None, sa_column_kwargs=map_stored_name("chatter_at", "last_auto_reply_at")
    )
    # `hash_address` of the first value of `address`. None until `address` changes.
    first_address_hash: str | None = None
    # With `set receipts auto`, the number of further moves that always get a receipt. Otherwise None.
    auto_receipts_left: int | None = None
    # A directory of templates/locale. None means the club's default.
    language: str | None = make_enum_field(default=None)
    # Set only for an outside bot, whose seat word is "bot:" and this. It has no address, and gets no mail.
    bot_name: str | None = None
    # True or None. It saves a query for webhooks at each turn of a player who has none.
    has_webhooks: bool | None = None
    # One on each line, oldest first. Kept so that deleting the account can erase them.
    former_names: str | None = None

    def list_former_names(self) -> list[str]:
        return self.former_names.split("\n") if self.former_names else []

    def set_name(self, name: str) -> None:
        former_names = [each for each in (*self.list_former_names(), self.name) if each not in ("", name)]
        self.name, self.former_names = name, "\n".join(former_names[-MAX_FORMER_NAMES:]) or None

    @property
    def name_text(self) -> Text:
        """The name as a message parameter, which each reader gets in their own language."""
        return DELETED_PLAYER_NAME if self.status == "deleted" else describe_player_name(self.id, self.name)

    @property
    def display_name(self) -> str:
        """`name_text` in the active renderer's language. Do not store it."""
        return str(self.name_text)


class Address(Model, table=True):
    """A player's sender addresses, including the primary address."""

    address: str = Field(primary_key=True)
    player_id: int = Field(foreign_key="player.id", index=True)


class ErasedAddress(Model, table=True):
    """The HMAC of a deleted member's address. Never pruned, since a roster of any age can be imported."""

    __tablename__ = "erased_address"
    digest: str = Field(primary_key=True)


class Relation(Model, table=True):
    """The player has invited, muted or blocked the other, or declined their invitation."""

    player_id: int = Field(foreign_key="player.id", primary_key=True)
    other_id: int = Field(foreign_key="player.id", primary_key=True, index=True)
    kind: RelationKind = make_enum_field(primary_key=True)


class PendingConfirmation(Model, table=True):
    """A single-use confirmation request that was emailed to a player."""

    __tablename__ = "request"
    __table_args__ = ({"sqlite_autoincrement": True},)

    id: int = Field(default=None, primary_key=True)
    kind: ConfirmationKind = make_enum_field()
    player_id: int = Field(foreign_key="player.id", index=True)
    # Importing Game defines the table that this refers to, which a flush needs.
    game_id: int | None = Field(default=None, foreign_key=f"{Game.__tablename__}.id", index=True)
    # Serialized messages that describe the effect of confirming.
    question: list[Any] = make_json_field(default_factory=list)
    data: dict[str, Any] = make_json_field(default_factory=dict)
    expires_at: datetime = make_timestamp_field(index=True)
    answered_at: datetime | None = make_timestamp_field(default=None)

    @property
    def question_texts(self) -> list[Text]:
        return [load_text(sentence) for sentence in self.question]

    def is_open(self, now: datetime) -> bool:
        return self.answered_at is None and now < self.expires_at


class MemberMessage(Model, table=True):
    """A member's message to the admins."""

    __tablename__ = "member_message"
    __table_args__ = ({"sqlite_autoincrement": True},)

    id: int = Field(default=None, primary_key=True)
    player_id: int = Field(foreign_key="player.id", index=True)
    text: str
    # False if only the From header, which can be forged, identifies the sender.
    is_verified: bool
    created_at: datetime = make_timestamp_field()
    # The latest answer. An admin may also close a message without one.
    answer: str = ""
    closed_at: datetime | None = make_timestamp_field(default=None)


class RateLimitCounter(Model, table=True):
    """The use count of one rate limit and subject in the window that ends at `expires_at`."""

    __tablename__ = "usage"
    key: str = Field(primary_key=True)
    count: int = 0
    expires_at: datetime = make_timestamp_field(index=True)


class Rating(Model, table=True):
    player_id: int = Field(foreign_key="player.id", primary_key=True)
    kind: str = Field(primary_key=True)
    mu: float
    sigma: float
    games: int = 0
