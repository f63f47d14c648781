"""Entries: the invitation to every member, their answers, and the admin's own additions."""

from sqlalchemy import ColumnElement, and_, exists, func, update
from sqlmodel import Session, col, select

from engines.messages import Message
from engines.wording import format_count
from service.accounts.bulk_mail import enqueue_bulk_mail
from service.accounts.confirmations import create_confirmations
from service.accounts.players import IS_MAILABLE_MEMBER, register_player
from service.errors import CommandError
from service.store.models.players import PendingConfirmation, Player
from service.store.models.tournaments import UNSTARTED_STATUSES, Entrant, Tournament
from service.tournaments.aggregate import TournamentAggregate
from service.tournaments.descriptions import describe_invitation
from service.unit_of_work import UnitOfWork

MAX_ENTRANTS = 512


def check_unstarted(tournament: Tournament) -> None:
    if tournament.status not in UNSTARTED_STATUSES:
        raise CommandError(
            f"{tournament.name} is {tournament.status}, and that is possible only before its start."
        )


def _is_entry_request(tournament: Tournament) -> ColumnElement[bool]:
    tournament_id = col(PendingConfirmation.data)["tournament_id"].as_integer()
    return and_(col(PendingConfirmation.kind) == "entry", tournament_id == tournament.id)


def _build_uninvited_filter(tournament: Tournament) -> ColumnElement[bool]:
    """Match the members who take mail, and have neither entered nor been invited."""
    # Before the start only a restore closes an invitation, and its recipient then needs a new one.
    is_invited = exists().where(
        col(PendingConfirmation.player_id) == Player.id,
        _is_entry_request(tournament),
        col(PendingConfirmation.answered_at).is_(None),
    )
    return and_(
        IS_MAILABLE_MEMBER,
        ~is_invited,
        col(Player.id).not_in(select(Entrant.player_id).where(Entrant.tournament_id == tournament.id)),
    )


def count_uninvited_members(session: Session, tournament: Tournament) -> int:
    return session.exec(select(func.count(col(Player.id))).where(_build_uninvited_filter(tournament))).one()


def open_entries(uow: UnitOfWork, aggregate: TournamentAggregate) -> str:
    """Mail each member once. A later call reaches only those who have joined since."""
    tournament = aggregate.tournament
    check_unstarted(tournament)
    if not (members := uow.session.exec(select(Player).where(_build_uninvited_filter(tournament))).all()):
        raise CommandError("Every member who takes mail has entered or been invited already.")
    tournament.status, question = "open", describe_invitation(tournament)
    subject = Message("tournament.subject.invitation", "Invitation: {name}", name=tournament.name)
    request_ids = create_confirmations(uow, "entry", members, question, tournament_id=tournament.id)
    enqueue_bulk_mail(
        uow, "entry", members, {"subject": subject, "tournament_id": tournament.id}, request_ids
    )
    return f"The invitation to {tournament.name} went to {format_count(len(members), 'member')}."


def close_entries(uow: UnitOfWork, tournament: Tournament) -> None:
    uow.session.exec(
        update(PendingConfirmation).where(_is_entry_request(tournament)).values(answered_at=uow.now)
    )


def _find_entrant(session: Session, tournament: Tournament, player: Player) -> Entrant | None:
    query = select(Entrant).where(Entrant.tournament_id == tournament.id, Entrant.player_id == player.id)
    return session.exec(query).first()


def add_entrant(uow: UnitOfWork, tournament: Tournament, player: Player, seed: int | None = None) -> None:
    check_unstarted(tournament)
    if player.status != "active":
        raise CommandError(
            Message(
                "tournament.inactive_account",
                "The account of {name} is {status}.",
                name=player.display_name,
                status=player.status,
            )
        )
    if _find_entrant(uow.session, tournament, player):
        raise CommandError(
            Message(
                "tournament.duplicate_entry",
                "{address} has entered already. Each person can enter once.",
                address=player.address,
            )
        )
    if (
        uow.session.exec(select(func.count()).where(Entrant.tournament_id == tournament.id)).one()
        >= MAX_ENTRANTS
    ):
        raise CommandError(
            Message(
                "tournament.full",
                "{name} is full: it takes {maximum} players.",
                name=tournament.name,
                maximum=MAX_ENTRANTS,
            )
        )
    register_player(uow, player)
    uow.session.add(Entrant(tournament_id=tournament.id, player_id=player.id, seed=seed))


def record_answer(
    uow: UnitOfWork, request: PendingConfirmation, player: Player, *, is_affirmative: bool, by_mail: bool
) -> Message:
    """`request` stays open until the start, so that a later answer replaces an earlier one."""
    tournament = uow.session.get_one(Tournament, request.data["tournament_id"])
    entrant, name = _find_entrant(uow.session, tournament, player), tournament.name
    if not request.is_open(uow.now):
        if entrant and not entrant.is_withdrawn and tournament.status == "running":
            raise CommandError(
                Message(
                    "tournament.already_playing",
                    "{name} has begun, and you are in it. To leave it, reply 'leave tournament'.",
                    web="{name} has begun, and you are in it. To leave it, write to the secretary.",
                    name=name,
                )
            )
        raise CommandError(Message("tournament.entries_closed", "Entries for {name} have closed.", name=name))
    if is_affirmative != (entrant is not None):
        if entrant:
            uow.session.delete(entrant)
        else:
            add_entrant(uow, tournament, player)
        if by_mail:
            # The response is merged into this row, and so names the tournament.
            uow.enqueue_email("answer", player, subject=name, tournament_id=tournament.id)
    if is_affirmative:
        return Message(
            "tournament.entered",
            "You have entered {name}. We will write when it begins. "
            "If you change your mind before then, reply 'no' to the invitation.",
            name=name,
        )
    return Message("tournament.not_entered", "You are not entered in {name}.", name=name)
