"""Bulk mail from the operator to all players, to those in running games, or to a tournament's."""

import time
from collections.abc import Sequence
from datetime import timedelta

from sqlalchemy import ColumnElement, delete, exists, func
from sqlmodel import Session, col, select

from engines.message_rendering import Renderer
from engines.messages import Message
from service.accounts.bulk_mail import enqueue_bulk_mail
from service.accounts.players import IS_MAILABLE_MEMBER
from service.context import AppContext
from service.errors import CommandError
from service.games.core import clocks
from service.players.typed_text import format_typed_text
from service.sanitization import sanitize_line
from service.store.database import BATCH_PAUSE_SECONDS
from service.store.models.audit import Announcement, Audience
from service.store.models.games import Game, Seat
from service.store.models.players import Player
from service.store.models.tournaments import Entrant, Tournament
from service.unit_of_work import UnitOfWork

MAX_SUBJECT_LENGTH, MAX_TEXT_LENGTH = 100, 5000
# Recipients per transaction.
BATCH_SIZE = 250
MAX_LISTED_TOURNAMENTS = 6
# An older unfinished announcement may be out of date, so only an admin resumes it.
MAX_RESUME_AGE = timedelta(days=7)
_EXTENSION_SUBJECT = Message("announcement.extension_subject", "More time in every game")


def create_draft(
    uow: UnitOfWork, subject: str, text: str, audience: Audience, tournament_id: int | None = None
) -> Announcement:
    """Replace any earlier draft. An identical draft is reused, so that a repeated request keeps its id."""
    subject, text = sanitize_line(subject), format_typed_text(text)
    if audience == "tournament" and uow.session.get(Tournament, tournament_id or 0) is None:
        raise CommandError(f"There is no tournament {tournament_id}.")
    for name, value, max_length in (
        ("subject", subject, MAX_SUBJECT_LENGTH),
        ("text", text, MAX_TEXT_LENGTH),
    ):
        if not 0 < len(value) <= max_length:
            raise CommandError(f"The {name} needs 1 to {max_length:,} characters, and it has {len(value):,}.")
    existing = uow.session.exec(select(Announcement).where(Announcement.state == "draft")).first()
    if existing and (existing.subject, existing.text, existing.audience, existing.tournament_id) == (
        subject,
        text,
        audience,
        tournament_id,
    ):
        return existing
    uow.session.exec(delete(Announcement).where(col(Announcement.state) == "draft"))
    return _save_announcement(
        uow,
        Announcement(
            subject=subject, text=text, audience=audience, tournament_id=tournament_id, created_at=uow.now
        ),
    )


def _save_announcement(uow: UnitOfWork, announcement: Announcement) -> Announcement:
    uow.session.add(announcement)
    uow.session.flush()
    return announcement


def extend_all_clocks(uow: UnitOfWork, duration: timedelta) -> tuple[int, Announcement]:
    """Return the count of extended deadlines, and an announcement for `enqueue_announcement`."""
    if not (extended_count := clocks.extend_all_deadlines(uow.session, duration)):
        raise CommandError("No clock is running.")
    announcement = Announcement(
        subject=Renderer().render(_EXTENSION_SUBJECT),
        text=Renderer().render(_describe_extension(duration)),
        extension_seconds=round(duration.total_seconds()),
        audience="playing",
        state="queueing",
        created_at=uow.now,
    )
    return extended_count, _save_announcement(uow, announcement)


def _describe_extension(duration: timedelta) -> Message:
    return Message(
        "announcement.extension",
        "The operator has extended every running clock by {duration}. You need do nothing.",
        duration=duration,
    )


def _build_recipient_filters(announcement: Announcement) -> list[ColumnElement[bool]]:
    has_running_game = exists().where(
        col(Seat.player_id) == Player.id, col(Seat.game_id) == Game.id, col(Game.status) == "running"
    )
    is_entrant = exists().where(
        col(Entrant.player_id) == Player.id,
        col(Entrant.tournament_id) == announcement.tournament_id,
        ~col(Entrant.is_withdrawn),
    )
    audience_filters = {"everyone": [], "playing": [has_running_game], "tournament": [is_entrant]}
    return [IS_MAILABLE_MEMBER, *audience_filters[announcement.audience]]


def list_addressable_tournaments(session: Session, selected_id: int | None) -> Sequence[Tournament]:
    """The latest tournaments that have entrants, with `selected_id` first."""
    query = select(Tournament).where(exists().where(col(Entrant.tournament_id) == Tournament.id))
    query = query.order_by((col(Tournament.id) == (selected_id or 0)).desc(), col(Tournament.id).desc())
    return session.exec(query.limit(MAX_LISTED_TOURNAMENTS)).all()


def count_recipients(session: Session, announcement: Announcement) -> int:
    return session.exec(
        select(func.count()).select_from(Player).where(*_build_recipient_filters(announcement))
    ).one()


def enqueue_announcement(context: AppContext, announcement_id: int) -> int:
    """Return the recipient count. Repeated or concurrent calls still mail each player once."""
    while True:
        with context.begin_transaction() as uow:
            announcement = uow.session.get_one(Announcement, announcement_id)
            if announcement.state != "queueing":
                return announcement.recipients
            _enqueue_batch(uow, announcement)
        time.sleep(BATCH_PAUSE_SECONDS)


def resume_queueing(context: AppContext) -> None:
    """Enqueue one batch of an interrupted announcement. Safe concurrently with `enqueue_announcement`."""
    unfinished_query = select(Announcement).where(
        Announcement.state == "queueing", Announcement.created_at > context.clock() - MAX_RESUME_AGE
    )
    with context.database.open_read_session() as session:
        if session.exec(unfinished_query).first() is None:
            return
    with context.begin_transaction() as uow:
        if announcement := uow.session.exec(unfinished_query).first():
            _enqueue_batch(uow, announcement)


def _enqueue_batch(uow: UnitOfWork, announcement: Announcement) -> None:
    remaining_query = select(Player).where(
        Player.id > announcement.last_player_id, *_build_recipient_filters(announcement)
    )
    players = uow.session.exec(remaining_query.order_by(col(Player.id)).limit(BATCH_SIZE)).all()
    if len(players) < BATCH_SIZE:
        announcement.state = "queued"
    if not players:
        return
    enqueue_bulk_mail(uow, "announcement", players, build_email_payload(announcement))
    announcement.last_player_id = players[-1].id
    announcement.recipients += len(players)


def build_email_payload(announcement: Announcement) -> dict[str, object]:
    if announcement.extension_seconds is not None:
        note = _describe_extension(timedelta(seconds=announcement.extension_seconds))
        return {"subject": _EXTENSION_SUBJECT, "notes": [note]}
    return {"subject": announcement.subject, "notes": announcement.paragraphs}
