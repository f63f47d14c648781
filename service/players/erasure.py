"""Removing a deleted player's names and addresses from the queues and from other players' rows.

An address identifies one person, so it is removed everywhere. A name does not, so it is removed only from
rows about the player's games, from the account mail and messages of their opponents, and from announcements.
"""

import email
import email.policy
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from email.message import EmailMessage
from typing import Any
from urllib.parse import quote

from markupsafe import escape
from sqlalchemy import ColumnElement, Text, cast, delete, false, true, update
from sqlmodel import Session, SQLModel, col, or_, select

from engines.catalogue import is_game_available
from engines.messages import Message, load_text
from service.accounts.addresses import list_addresses
from service.accounts.names import NEUTRAL_NAME
from service.games.core.aggregate import load_game
from service.store.columns import serialize_json
from service.store.models.audit import Announcement, AuditLogEntry
from service.store.models.games import ChatMessage, Seat
from service.store.models.mailboxes import MailboxItem
from service.store.models.players import (
    Address,
    MemberMessage,
    PendingConfirmation,
    Player,
    RateLimitCounter,
    Relation,
)
from service.store.models.queues import InboxRow, OutboxRow
from service.store.models.system import SystemState
from service.store.models.tournaments import Entrant
from service.unit_of_work import UnitOfWork

ERASED_STATUS_DETAIL = "The account was deleted, and this row's content with it."
# JSON keys that hold free text. Other values are identifiers, which a name may equal by coincidence.
_TEXT_KEYS = frozenset({
    "notes", "problems", "played", "causes", "cause", "said", "text", "html", "subject", "name", "guest",
    "address", "detail", "recipients", "sender_name",
})  # fmt: skip
# In serialised JSON: an escaped line break, the end of a string, or an HTML tag's bracket.
_LINE_BOUNDARY = re.compile(r'\\[nr]|["<>]')
_TEXT_COLUMNS: dict[type[SQLModel], Sequence[Any]] = {
    InboxRow: [InboxRow.payload, InboxRow.report, InboxRow.status_detail],
    OutboxRow: [OutboxRow.data, OutboxRow.status_detail],
    PendingConfirmation: [PendingConfirmation.question, PendingConfirmation.data],
    Seat: [Seat.invited_as, Seat.note],
    ChatMessage: [ChatMessage.text],
    MemberMessage: [MemberMessage.text, MemberMessage.answer],
    Announcement: [Announcement.subject, Announcement.text],
    AuditLogEntry: [AuditLogEntry.detail],
    Player: [Player.mail_stop_detail],
    SystemState: [SystemState.value],
}


@dataclass(frozen=True)
class Identity:
    """What identifies a player, and the games and contacts in whose rows `names` refer to them."""

    player_id: int
    names: Collection[str]
    addresses: Collection[str]
    game_ids: Collection[int]
    contacts: Sequence[Player]


class _Redactor:
    """Replaces `addresses`, and `names` as whole words outside any of `other_names`, by NEUTRAL_NAME."""

    def __init__(
        self, addresses: Collection[str], names: Collection[str] = (), other_names: Iterable[str] = ()
    ) -> None:
        self._addresses, self._names = addresses, names
        self._preserved = {form for other in (*other_names, NEUTRAL_NAME) for form in _list_forms(other)}
        forms = (
            sorted(self._preserved.union(*map(_list_forms, names)), key=len, reverse=True) if names else []
        )
        patterns = [rf"(?<![\w.+-])(?i:{re.escape(each)})(?![\w-]|\.\w)" for each in addresses]
        patterns += [rf"(?:(?<!\w)|(?<=%20)){re.escape(each)}(?!\w)" for each in forms]
        self._pattern = re.compile("|".join(patterns) or "(?!)")

    def copy_preserving(self, phrases: Iterable[str]) -> _Redactor:
        """Return a redactor that also keeps a name within any of `phrases`."""
        return _Redactor(self._addresses, self._names, [*self._preserved, *phrases])

    def redact_text(self, text: str) -> str:
        return self._pattern.sub(
            lambda match: match[0] if match[0] in self._preserved else NEUTRAL_NAME, text
        )

    def redact_value(self, value: Any, *, is_text: bool = True) -> Any:
        match value:
            case Message():
                return load_text(self.redact_value(value.to_json()))
            case {"code": _, "params": dict(params)}:
                # Any string parameter may be a name or an address, whatever its key.
                return value | {"params": {key: self.redact_value(item) for key, item in params.items()}}
        if isinstance(value, dict):
            return {key: self.redact_value(item, is_text=key in _TEXT_KEYS) for key, item in value.items()}
        if isinstance(value, list):
            return [self.redact_value(item, is_text=is_text) for item in value]
        return self.redact_text(value) if is_text and isinstance(value, str) else value


def _list_forms(name: str) -> set[str]:
    """`name` as text, as HTML mail spells it, and in the subject of a mailto link."""
    return {
        name,
        quote(name),
        str(escape(name)),
        escape(name).encode("ascii", "xmlcharrefreplace").decode(),
    } - {""}


def load_identity(session: Session, player: Player) -> Identity:
    """Call it before the player's rows are deleted."""
    # Addresses that they have since replaced. A confirmation may have gone to another person's.
    former_addresses = select(OutboxRow.address).where(
        OutboxRow.player_id == player.id,
        OutboxRow.kind != "confirm",
        col(OutboxRow.address).not_in(select(Address.address)),
    )
    addresses = {*list_addresses(session, player), *filter(None, session.exec(former_addresses.distinct()))}
    # The queues also name games in which they no longer have a seat.
    game_ids = {
        game_id
        for query in (
            select(col(Seat.game_id)).where(Seat.player_id == player.id),
            select(col(OutboxRow.game_id)).where(OutboxRow.player_id == player.id),
            select(col(InboxRow.game_id)).where(InboxRow.player_id == player.id, InboxRow.state == "done"),
        )
        for game_id in session.scalars(query.distinct())
        if game_id
    }
    tournament_ids = select(Entrant.tournament_id).where(Entrant.player_id == player.id)
    is_contact = or_(
        col(Player.id).in_(select(Entrant.player_id).where(col(Entrant.tournament_id).in_(tournament_ids))),
        col(Player.id).in_(select(Seat.player_id).where(col(Seat.game_id).in_(game_ids))),
        col(Player.id).in_(select(Relation.player_id).where(Relation.other_id == player.id)),
    )
    contacts = session.exec(select(Player).where(is_contact, Player.id != player.id)).all()
    # A seat has the name at its game's start, which may predate `former_names`.
    seat_names = session.exec(select(Seat.subject_name).where(Seat.player_id == player.id).distinct())
    names = set(filter(None, [player.name, *player.list_former_names(), *seat_names]))
    return Identity(player.id, names, addresses, game_ids, contacts)


def erase_identity(uow: UnitOfWork, identity: Identity) -> None:
    session, addresses = uow.session, identity.addresses
    _erase_own_inbound_rows(uow, identity)
    session.exec(delete(MemberMessage).where(col(MemberMessage.player_id) == identity.player_id))
    session.exec(
        update(AuditLogEntry).where(col(AuditLogEntry.player_id) == identity.player_id).values(detail="")
    )
    if addresses:
        _erase_addresses(session, addresses)
    name_redactor = _Redactor(addresses, identity.names, (contact.name for contact in identity.contacts))
    # An announcement may be about any member.
    similar_names = select(Player.name).where(_contains_any([Player.name], identity.names))
    announcement_redactor = _Redactor(addresses, identity.names, session.exec(similar_names).all())
    if identity.names:
        _erase_names(session, identity, name_redactor)
        _erase_from_announcements(session, identity, announcement_redactor)
    if addresses or identity.names:
        _erase_from_mailbox(session, identity, name_redactor, announcement_redactor)


def erase_if_about_deleted_player(session: Session, row: InboxRow) -> None:
    """For an ignored `row`, whose `player_id` is still its token's claim: a late reply or a late bounce."""
    player = session.get(Player, row.player_id) if row.player_id else None
    reported = [report["address"] for report in row.payload.get("mail", {}).get("reports", ())]
    # Any unknown address may be one that a deleted player had.
    has_unknown_address = any(session.get(Address, address) is None for address in reported)
    if has_unknown_address or (player and player.status == "deleted"):
        row.sender, row.payload = "", {}


def _erase_own_inbound_rows(uow: UnitOfWork, identity: Identity) -> None:
    """The rows stay, because their fingerprints reject a provider's retry."""
    is_own = or_(InboxRow.player_id == identity.player_id, col(InboxRow.sender).in_(identity.addresses))
    for row in uow.session.exec(select(InboxRow).where(is_own)).all():
        row.sender, row.payload, row.report, row.status_detail = "", {}, None, ERASED_STATUS_DETAIL
        if row.state in ("waiting", "held", "parked") and row is not uow.inbound_row:
            row.mark_finished("ignored", uow.now, ERASED_STATUS_DETAIL)


def _erase_addresses(session: Session, addresses: Collection[str]) -> None:
    redactor = _Redactor(addresses)
    session.exec(delete(OutboxRow).where(col(OutboxRow.address).in_(addresses)))
    has_key = or_(
        *(col(RateLimitCounter.key).endswith(f"/{address}", autoescape=True) for address in addresses)
    )
    session.exec(delete(RateLimitCounter).where(has_key).execution_options(synchronize_session="fetch"))
    # With the address redacted, confirming would execute a different command.
    for confirmation in session.exec(
        select(PendingConfirmation).where(_contains_any([PendingConfirmation.data], addresses))
    ).all():
        if redactor.redact_text(text := serialize_json(confirmation.data)) != text:
            session.delete(confirmation)
    for model, columns in _TEXT_COLUMNS.items():
        _redact_rows(session, model, _contains_any(columns, addresses), redactor)


def _erase_names(session: Session, identity: Identity, redactor: _Redactor) -> None:
    contact_ids = [contact.id for contact in identity.contacts]
    for model in (InboxRow, OutboxRow, PendingConfirmation, Seat, ChatMessage, AuditLogEntry):
        game_id = col(model.game_id)
        # A bound message carries the seat names of another game than its row's.
        is_cross_game = game_id.is_(None) | _contains_any(_TEXT_COLUMNS[model], ['"seat_names"'])
        in_scope = game_id.in_(identity.game_ids) | (is_cross_game & col(model.player_id).in_(contact_ids))
        _redact_rows(session, model, in_scope & _contains_any(_TEXT_COLUMNS[model], identity.names), redactor)
    _redact_rows(session, MemberMessage, col(MemberMessage.player_id).in_(contact_ids), redactor)


def _erase_from_announcements(session: Session, identity: Identity, redactor: _Redactor) -> None:
    for model, in_scope in (Announcement, true()), (OutboxRow, col(OutboxRow.kind) == "announcement"):
        has_name = _contains_any(_TEXT_COLUMNS[model], identity.names)
        _redact_rows(session, model, in_scope & has_name, redactor)


def _contains_any(columns: Iterable[Any], terms: Collection[str]) -> ColumnElement[bool]:
    """A case-insensitive substring filter, which also matches each term's JSON escapes."""
    forms = {form for term in terms for form in (term, serialize_json(term)[1:-1])}
    matches = (cast(column, Text).icontains(form, autoescape=True) for column in columns for form in forms)
    return or_(false(), *matches)


def _list_move_lines(session: Session, row: InboxRow) -> list[str]:
    """The lines of `row.payload`, in text or HTML, that are notation of the game that `row` claims."""
    aggregate = load_game(session, row.game_id)
    lines = {line.strip() for line in _LINE_BOUNDARY.split(serialize_json(row.payload))}
    if not (aggregate and is_game_available(aggregate.game.kind)):
        return []
    return [line for line in lines if line and aggregate.engine.is_notation(line)]


def _redact_rows(
    session: Session, model: type[SQLModel], condition: ColumnElement[bool], redactor: _Redactor
) -> None:
    for row in session.exec(select(model).where(condition)).all():
        row_redactor = redactor
        if isinstance(row, InboxRow) and row.state in ("waiting", "held", "parked"):
            # The name may also be a word of notation, and another player's move must run as they wrote it.
            row_redactor = redactor.copy_preserving(_list_move_lines(session, row))
        elif isinstance(row, InboxRow):
            # It is never handled again, and may spell the name in any case.
            row.payload = {}
        for column in _TEXT_COLUMNS[model]:
            value = getattr(row, column.key)
            if (redacted := row_redactor.redact_value(value)) != value:
                setattr(row, column.key, redacted)


def _is_forwarded_message(message: EmailMessage, address_redactor: _Redactor) -> bool:
    """Whether `message` forwards the player's words to an admin. Such mail names its author's address."""
    body = message.get_body(("plain",)) if message["X-Camelpost-Kind"] == "member_message" else None
    text = body.get_content() if body else ""
    return address_redactor.redact_text(text) != text


def _erase_from_mailbox(
    session: Session, identity: Identity, name_redactor: _Redactor, announcement_redactor: _Redactor
) -> None:
    """The built-in mailbox stores encoded MIME, which SQL cannot search."""
    session.exec(delete(MailboxItem).where(col(MailboxItem.address).in_(identity.addresses)))
    address_redactor, contact_addresses = (
        _Redactor(identity.addresses),
        {each.address for each in identity.contacts},
    )
    for item in session.exec(select(MailboxItem)).all():
        message = email.message_from_bytes(item.raw, policy=email.policy.SMTP)
        if _is_forwarded_message(message, address_redactor):
            session.delete(item)
            continue
        game_id = int(message["X-Camelpost-Game"] or 0)
        in_scope = game_id in identity.game_ids if game_id else item.address in contact_addresses
        redactor, is_changed = name_redactor if in_scope else address_redactor, False
        if message["X-Camelpost-Kind"] == "announcement":
            redactor = announcement_redactor
        if (subject := redactor.redact_text(str(message["Subject"]))) != message["Subject"]:
            message.replace_header("Subject", subject)
            is_changed = True
        for part in message.walk():
            if part.get_content_maintype() == "text":
                text = part.get_content()
                if (redacted := redactor.redact_text(text)) != text:
                    part.set_content(redacted, subtype=part.get_content_subtype())
                    is_changed = True
        if is_changed:
            item.raw = message.as_bytes()
