"""Deleting an account."""

from sqlalchemy import delete, update
from sqlmodel import Session, col, or_, select

from service.accounts.addresses import list_addresses
from service.accounts.names import NEUTRAL_NAME
from service.games.core.aggregate import list_player_games, load_game
from service.games.play.endings import has_quit
from service.games.setup import seating
from service.games.setup.invitations import list_pending_invitations
from service.players.erased_addresses import store_erased_addresses
from service.players.erasure import erase_identity, load_identity
from service.players.resignation import resign_game
from service.players.webhook_removal import delete_webhooks
from service.store.models.api_tokens import ApiToken
from service.store.models.games import ActionSource, ChatMessage, Seat
from service.store.models.jobs import ReviewRow
from service.store.models.players import Address, PendingConfirmation, Player, Rating, Relation
from service.store.models.queues import OutboxRow
from service.store.models.tournaments import UNSTARTED_STATUSES, Entrant, Tournament
from service.unit_of_work import UnitOfWork


def delete_account(uow: UnitOfWork, player: Player, via: ActionSource) -> None:
    """Anonymise `player` and erase their personal data. Their games remain valid for their opponents."""
    session, identity = uow.session, load_identity(uow.session, player)
    if player.joined_at:
        store_erased_addresses(session, uow.links.tokens, list_addresses(session, player))
    anonymized = Player(address="", name=NEUTRAL_NAME, status="deleted", created_at=player.created_at)
    player.sqlmodel_update(anonymized.model_dump(exclude={"id"}))
    for confirmation in list_pending_invitations(session, player):
        if invited_to := load_game(session, confirmation.game_id):
            seating.decline_invitation(uow, invited_to, player)
    for aggregate in list_player_games(session, player):
        if (seat := aggregate.find_seat(player.id)) and not has_quit(seat):
            resign_game(uow, aggregate, seat, player, via)
    uow.queued_emails[:] = [mail for mail in uow.queued_emails if mail.player_id != player.id]
    session.exec(update(Seat).where(col(Seat.player_id) == player.id).values(note="", plan="", invited_as=""))
    has_subject_name = (col(Seat.player_id) == player.id) & (col(Seat.subject_name) != "")
    session.exec(update(Seat).where(has_subject_name).values(subject_name=""))
    delete_webhooks(uow, player)
    for owned_model in (Address, ApiToken, PendingConfirmation, Rating, ChatMessage, OutboxRow, ReviewRow):
        session.exec(delete(owned_model).where(col(owned_model.player_id) == player.id))
    session.exec(delete(Relation).where(or_(Relation.player_id == player.id, Relation.other_id == player.id)))
    _remove_tournament_entries(session, player)
    erase_identity(uow, identity)


def _remove_tournament_entries(session: Session, player: Player) -> None:
    """A started tournament keeps the row, because the opponents' results refer to it."""
    query = select(Entrant, Tournament.status).join(Tournament).where(Entrant.player_id == player.id)
    for entrant, status in session.exec(query).all():
        if status in UNSTARTED_STATUSES:
            session.delete(entrant)
        elif status == "running":
            entrant.is_withdrawn = True
