"""Members' messages to the admins, and the admins' answers."""

from collections.abc import Sequence
from datetime import timedelta

from sqlmodel import Session, col, func, select

from engines.messages import Message
from service.accounts import rate_limits
from service.accounts.local_time import defer_past_quiet_hours
from service.accounts.players import get_or_create_player, register_player
from service.accounts.rate_limits import DAY, RateLimit
from service.errors import CommandError
from service.players.private_lines import redact_private_lines
from service.players.typed_text import format_typed_text
from service.store.models.players import MemberMessage, Player
from service.unit_of_work import UnitOfWork

MAX_MESSAGE_LENGTH = 5000
# Keyed by `is_verified`, so that a forged sender cannot use up the quota of genuine messages.
MESSAGES_PER_MEMBER = {
    True: RateLimit("message-player", 5, DAY),
    False: RateLimit("message-unverified", 3, DAY),
}
# Further messages are stored for the admin pages, but not mailed.
FORWARDED_MESSAGES = {True: RateLimit("forward", 50, DAY), False: RateLimit("forward-unverified", 10, DAY)}
ANSWERS_PER_MESSAGE = RateLimit("answer-message", 5, DAY)
# An auto-responder repeats its text, so dropping repeats within this interval ends a mail loop.
DUPLICATE_INTERVAL = timedelta(days=1)


def _validate_length(text: str) -> str:
    if not (text := format_typed_text(text)):
        raise CommandError(
            Message("contact.empty", "We found no words of your own, so nothing was passed on.")
        )
    if len(text) > MAX_MESSAGE_LENGTH:
        raise CommandError(
            Message(
                "contact.too_long",
                "A message may have {maximum:number} characters, and that one has {length:number}, "
                "so it was not passed on.",
                maximum=MAX_MESSAGE_LENGTH,
                length=len(text),
            )
        )
    return text


def post_message(uow: UnitOfWork, player: Player, text: str, *, is_verified: bool) -> MemberMessage | None:
    """Store `text` and forward it to the admins. Return None if it repeats a recent message."""
    if not uow.settings.admins:
        raise CommandError(Message("contact.no_admins", "This club has no admin to write to."))
    if not player.joined_at:
        raise CommandError(Message("contact.members_only", "Only members can write to the club's admins."))
    text = redact_private_lines(uow, player, _validate_length(text))
    duplicate_query = select(MemberMessage.id).where(
        MemberMessage.player_id == player.id,
        MemberMessage.text == text,
        MemberMessage.created_at > uow.now - DUPLICATE_INTERVAL,
    )
    if uow.session.exec(duplicate_query).first():
        return None
    if not rate_limits.consume_quota(uow, MESSAGES_PER_MEMBER[is_verified], player.id):
        raise CommandError(
            Message(
                "contact.rate_limited",
                "You have written to the admins many times today, so this message was not passed on. "
                "Please send it again tomorrow.",
            )
        )
    message = MemberMessage(player_id=player.id, text=text, is_verified=is_verified, created_at=uow.now)
    uow.session.add(message)
    uow.session.flush()
    if rate_limits.consume_quota(uow, FORWARDED_MESSAGES[is_verified], "all"):
        is_last = "all" in rate_limits.list_exhausted_subjects(
            uow.session, FORWARDED_MESSAGES[is_verified], uow.now
        )
        _forward_message(uow, message, is_last=is_last)
    return message


def _forward_message(uow: UnitOfWork, message: MemberMessage, *, is_last: bool) -> None:
    """The rows hold only the message's id, so that erasing the message erases its text everywhere."""
    limit_note = Message(
        "contact.forwarding_limit",
        "Many messages have come today. Until tomorrow, further ones may appear only on the Messages page.",
    )
    for address in uow.settings.admins:
        admin = get_or_create_player(uow, address)
        # An unregistered player is pruned, which would invalidate the mail's reply address.
        register_player(uow, admin)
        due_at = defer_past_quiet_hours(admin, uow.now)
        notes = [limit_note] if is_last else []
        row = uow.enqueue_email("member_message", admin, None, notes, due_at=due_at, message_id=message.id)
        # With an address, the response to an admin's own message is not merged into this row.
        row.address = admin.address


def require_message(session: Session, message_id: int) -> MemberMessage:
    if (message := session.get(MemberMessage, message_id)) is None:
        raise CommandError(Message("contact.no_such_message", "That message is no longer stored."))
    return message


def send_answer(uow: UnitOfWork, admin: Player | None, message: MemberMessage, text: str) -> None:
    """Mail `text` to the author of `message`. `admin` is None on the command line."""
    member, text = uow.session.get_one(Player, message.player_id), _validate_length(text)
    if admin:
        text = redact_private_lines(uow, admin, text)
    if member.status != "active" or (member.mail_stop and not _is_answer_requested(member, message)):
        raise CommandError(
            Message(
                "contact.unreachable",
                "We cannot mail {name}, so your answer was not sent.",
                name=member.name_text,
            )
        )
    if text == message.answer:
        raise CommandError(Message("contact.repeated_answer", "That answer has already been sent."))
    if not rate_limits.consume_quota(uow, ANSWERS_PER_MESSAGE, message.id):
        raise CommandError(
            Message(
                "contact.answer_rate_limited",
                "That message has had many answers today, so yours was not sent.",
            )
        )
    message.answer, message.closed_at = text, uow.now
    uow.enqueue_email(
        "correspondence",
        member,
        None,
        text.split("\n\n"),
        due_at=defer_past_quiet_hours(member, uow.now),
        message_id=message.id,
        asked_for=_is_answer_requested(member, message),
    )


def _is_answer_requested(member: Player, message: MemberMessage) -> bool:
    """A member who has stopped their mail, and then writes to the admins, expects an answer."""
    return message.is_verified and member.mail_stop == "stopped"


def count_open_messages(session: Session) -> int:
    return session.exec(select(func.count()).where(col(MemberMessage.closed_at).is_(None))).one()


def list_open_messages(session: Session) -> Sequence[tuple[MemberMessage, Player]]:
    query = select(MemberMessage, Player).join(Player).where(col(MemberMessage.closed_at).is_(None))
    return session.exec(query.order_by(col(MemberMessage.id))).all()
