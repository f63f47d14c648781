"""Looking up, creating and registering players."""

from sqlalchemy.exc import IntegrityError
from sqlmodel import Session, and_, col, select

from engines.messages import Message
from service.accounts.local_time import format_offset_zone
from service.accounts.names import is_reserved_name
from service.errors import CommandError
from service.sanitization import sanitize_line
from service.settings import Settings, normalize_address
from service.store.models.players import Address, Player, Relation
from service.unit_of_work import UnitOfWork

MAX_NAME_LENGTH = 40
INITIAL_RECEIPT_COUNT = 3
_GMAIL_DOMAINS = ("gmail.com", "googlemail.com")
INVITATION_REQUIRED_MESSAGE = Message(
    "account.invitation_required",
    "This club is by invitation. Ask one of its players to invite you to a game.",
)
SUSPENSION_MESSAGE = Message(
    "account.suspension_notice",
    "The operator has suspended your account. Until that is lifted you cannot play or sign in, and your "
    "replies are not read. Your clocks run on.",
)


def parse_name(text: str) -> str:
    name = sanitize_line(text).strip("\"'“” ")
    if not name:
        raise CommandError(Message("name.empty", "A name cannot be empty."))
    if len(name) > MAX_NAME_LENGTH:
        raise CommandError(
            Message(
                "name.too_long",
                "A name may have {maximum} characters, and that one has {length}.",
                maximum=MAX_NAME_LENGTH,
                length=len(name),
            )
        )
    if "\N{REPLACEMENT CHARACTER}" in name:
        raise CommandError(Message("name.undecodable", "Some letters of that name arrived damaged."))
    if "@" in name or "://" in name:
        raise CommandError(
            Message(
                "name.has_address", "Other players see your name, so it cannot hold an address or a link."
            )
        )
    if is_reserved_name(name):
        raise CommandError(
            Message(
                "name.reserved",
                "The name {name} could be taken for a bot or an unnamed player. Please choose another.",
                name=name,
            )
        )
    return name


def _describe_address_error(text: str) -> Message:
    """The validator's own explanation is in English only."""
    local_part, at_sign, domain = text.rpartition("@")
    if not at_sign:
        return Message("address.no_at_sign", "It has no @ sign.")
    if "." not in domain:
        return Message("address.no_domain", "The part after the @ needs a dot, as in name@example.org.")
    if not local_part.isascii():
        return Message("address.not_ascii", "We cannot mail an address with non-ASCII letters before the @.")
    return Message("address.malformed", "Look for a typing mistake, such as a space or a doubled dot.")


IS_MAILABLE_MEMBER = and_(
    col(Player.joined_at).is_not(None),
    col(Player.status) == "active",
    col(Player.mail_stop).is_(None),
    col(Player.bot_name).is_(None),
)


def parse_address(settings: Settings, text: str) -> str:
    try:
        address = normalize_address(text)
    except ValueError:
        raise CommandError(
            Message(
                "address.invalid",
                "'{text}' is not a mail address. {detail}",
                text=sanitize_line(text)[:80],
                detail=_describe_address_error(text),
            )
        ) from None
    if settings.is_own_address(address):
        raise CommandError(
            Message(
                "address.is_service",
                "{address} is this service's own address. Give a person's address.",
                address=address,
            )
        )
    return address


def find_player(session: Session, address: str) -> Player | None:
    return session.exec(select(Player).join(Address).where(Address.address == address)).first()


def is_address_owner(session: Session, player: Player, address: str) -> bool:
    return address == player.address or find_player(session, address) is player


def _get_mailbox_key(address: str) -> tuple[str, str]:
    local_part, _, domain = address.rpartition("@")
    local_part = local_part.partition("+")[0] or local_part
    if domain in _GMAIL_DOMAINS:
        return local_part.replace(".", ""), _GMAIL_DOMAINS[0]
    return local_part, domain


def is_mailbox_owner(session: Session, player: Player, sender: str) -> bool:
    """Whether `sender` is an address of `player`, ignoring a +tag, and Gmail's dots and second domain.

    Use it only beside a valid token. Accounts are identified by the exact address.
    """
    key = _get_mailbox_key(sender)
    if key == _get_mailbox_key(player.address):
        return True
    addresses = session.exec(select(Address.address).where(Address.player_id == player.id))
    return key in map(_get_mailbox_key, addresses)


def get_or_create_player(uow: UnitOfWork, address: str) -> Player:
    """Return the owner of `address`. An unknown address gets a new, unregistered player."""
    if player := find_player(uow.session, address):
        return player
    try:
        with uow.session.begin_nested():
            player = Player(address=address, created_at=uow.now, auto_receipts_left=INITIAL_RECEIPT_COUNT)
            uow.session.add(player)
            uow.session.flush()
            uow.session.add(Address(address=address, player_id=player.id))
    except IntegrityError:
        # A concurrent transaction has just committed a player with this address.
        if not (player := find_player(uow.session, address)):
            raise
    return player


def fill_missing_profile(
    player: Player, display_name: str, utc_offset: int | None = None
) -> dict[str, Message]:
    """Infer a missing name and zone from a mail's headers, and return a note by each preference key set."""
    notes = {}
    # Some mail clients send the address, or its local part, as the display name.
    if not player.name and display_name and display_name != player.address.partition("@")[0]:
        try:
            player.name = parse_name(sanitize_line(display_name)[:MAX_NAME_LENGTH])
        except CommandError:
            pass
        else:
            notes["name"] = Message(
                "name.inferred",
                "Other players see you as {name}. To change that, reply 'set name' and a name.",
                web="Other players see you as {name}. You can change that in your account.",
                name=player.name,
            )
    if not player.zone and utc_offset is not None and (zone := format_offset_zone(utc_offset)):
        player.zone = zone
        notes["timezone"] = Message(
            "time_zone.inferred",
            "We show times in {zone}. For summer time too, reply 'set timezone' and your nearest big city.",
            web="We show times in {zone}. For summer time too, choose your nearest big city in your account.",
            zone=zone,
        )
    return notes


def enqueue_suspension_notice(uow: UnitOfWork, player: Player, *, is_requested: bool = False) -> None:
    """The only mail that a suspended player gets. If `is_requested`, it bypasses mail suppression."""
    subject = Message("account.suspension_subject", "Your account is suspended")
    uow.enqueue_email(
        "notice",
        player,
        notes=[SUSPENSION_MESSAGE],
        subject=subject,
        is_suspension_notice=True,
        asked_for=is_requested,
    )


def is_admin(settings: Settings, player: Player) -> bool:
    """Only the primary address counts, because it receives the sign-in links."""
    return player.status == "active" and player.address in settings.admins


def can_register(uow: UnitOfWork, player: Player) -> bool:
    if player.joined_at or uow.settings.open_signup or is_admin(uow.settings, player):
        return True
    invited = select(Relation).where(Relation.other_id == player.id, Relation.kind == "invited")
    return uow.session.exec(invited).first() is not None


def register_player(uow: UnitOfWork, player: Player) -> None:
    player.joined_at = player.joined_at or uow.now
