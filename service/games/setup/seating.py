"""Creating a game and filling its seats."""

from collections.abc import Sequence
from typing import NamedTuple

from engines.messages import Message, Text, to_message
from service.accounts import rate_limits
from service.accounts.confirmations import CONFIRMATION_LIFETIMES
from service.accounts.outside_bots import require_active_bot
from service.accounts.players import (
    fill_missing_profile,
    get_or_create_player,
    is_address_owner,
    register_player,
)
from service.accounts.relations import is_either_blocked
from service.commands import NewGame, SeatSpec
from service.errors import CommandError
from service.games.core import events
from service.games.core.aggregate import GameAggregate, create_game_aggregate
from service.games.setup.new_game import check_new_game
from service.games.setup.starting import start_game, start_if_full
from service.store.models.games import Game, Seat
from service.store.models.players import Player
from service.unit_of_work import UnitOfWork
lazy from service.games.setup.invitations import (
    consume_invitation_quota,
    invite_player,
    is_invitation_recent,
    record_decline,
    reset_seat,
)
lazy from service.games.setup.members import find_member, list_members


class _Guest(NamedTuple):
    spec: SeatSpec
    # The address, the member's label or the outside bot's seat word. Empty for any other seat.
    shown_as: str
    member_id: int | None = None


def create_started_game(uow: UnitOfWork, command: NewGame, seed: str | None = None) -> GameAggregate:
    """Seat every guest in `command` without an invitation, and start the game. For operators."""
    check_new_game(command, len(command.guests))
    if not any(guest.address or guest.bot_name for guest in command.guests):
        raise CommandError(
            Message("seating.no_humans", "A game needs at least one person. Give their address.")
        )
    if any(not (guest.address or guest.bot or guest.bot_name) for guest in command.guests):
        raise CommandError(Message("seating.open_seat", "A game that starts at once can have no open seat."))
    aggregate = create_game_with_seats(uow, command, None, len(command.guests))
    for seat, guest in zip(aggregate.seats, command.guests, strict=True):
        if guest.bot:
            seat.state, seat.bot = "taken", guest.bot
            continue
        if guest.bot_name:
            assign_seat(uow, aggregate, seat, require_active_bot(uow.session, guest.bot_name))
            continue
        player = get_or_create_player(uow, guest.address)
        if player.status != "active":
            raise CommandError(Message("seating.suspended", "{address} is suspended.", address=guest.address))
        fill_missing_profile(player, guest.name)
        assign_seat(uow, aggregate, seat, player)
    start_game(uow, aggregate, seed)
    return aggregate


def create_hosted_game(
    uow: UnitOfWork, host: Player, command: NewGame, client: str
) -> tuple[GameAggregate, list[Text]]:
    check_new_game(command, len(command.guests) + 1)
    guests = _resolve_guests(uow, command.guests, host)
    consume_game_quota(uow, host)
    consume_invitation_quota(uow, host, client, sum(bool(guest.shown_as) for guest in guests))
    aggregate = create_game_with_seats(uow, command, host, len(command.guests) + 1)
    assign_seat(uow, aggregate, aggregate.seats[0], host)
    return aggregate, _offer_seats(uow, aggregate, host, aggregate.seats[1:], guests)


def consume_game_quota(uow: UnitOfWork, host: Player) -> None:
    if not rate_limits.consume_quota(uow, rate_limits.GAMES_PER_HOST, host.id):
        raise CommandError(
            Message("seating.rate_limited", "You have started too many games today. Try again tomorrow.")
        )


def invite_guests(
    uow: UnitOfWork, aggregate: GameAggregate, host: Player, specs: Sequence[SeatSpec], client: str
) -> list[Text]:
    """A guest whose invitation is unanswered after a day is invited again, to the same seat."""
    _check_host(aggregate, host)
    guests = _resolve_guests(uow, specs, host)
    labels = {guest.shown_as for guest in guests}
    reserved_seats = [
        seat for seat in aggregate.seats if seat.state == "invited" and seat.invited_as in labels
    ]
    available_seats = reserved_seats + [seat for seat in aggregate.seats if seat.state == "open"]
    if not guests or len(guests) > len(available_seats):
        raise CommandError(
            Message(
                "seating.wrong_guest_count",
                (
                    "The game has {count} open seat, and you named {guest_count}.",
                    "The game has {count} open seats, and you named {guest_count}.",
                ),
                count=len(available_seats) - len(reserved_seats),
                guest_count=len(guests),
            )
        )
    if reserved_seats and is_invitation_recent(aggregate.game, uow.now):
        raise CommandError(
            Message(
                "seating.invited_recently",
                "{guest} already has a seat in this game. To remind them, invite them again tomorrow.",
                guest=reserved_seats[0].invited_as,
            )
        )
    for guest in guests:
        if guest.member_id and aggregate.find_seat(guest.member_id):
            raise CommandError(_describe_duplicate_seat(guest.shown_as))
    consume_invitation_quota(uow, host, client, sum(bool(guest.shown_as) for guest in guests))
    for seat in reserved_seats:
        reset_seat(uow, seat)
    return _offer_seats(uow, aggregate, host, available_seats, guests)


def _describe_duplicate_seat(address: str) -> Message:
    return Message(
        "seating.duplicate_seat",
        "{address} already has a seat in this game. Each person can have one.",
        address=address,
    )


def _resolve_guests(uow: UnitOfWork, specs: Sequence[SeatSpec], host: Player) -> list[_Guest]:
    """Another player's address always passes, since rejecting it would reveal its owner."""
    members = list_members(uow.session, host) if any(spec.member_name for spec in specs) else []
    guests: list[_Guest] = []
    for spec in specs:
        if spec.address and is_address_owner(uow.session, host, spec.address):
            raise CommandError(
                Message(
                    "seating.own_address",
                    "{address} is your own address. You have a seat, so name only the others.",
                    address=spec.address,
                )
            )
        if host.bot_name and (spec.address or spec.member_name):
            raise CommandError(
                Message("seating.bot_invites_person", "A bot cannot invite a person. Offer an open seat.")
            )
        guest = _Guest(spec, spec.address)
        if spec.bot_name:
            guest = _Guest(spec, f"bot:{spec.bot_name}", require_active_bot(uow.session, spec.bot_name).id)
        if spec.member_name:
            member = find_member(members, spec.member_name)
            guest = _Guest(spec, member.label, member.player_id)
        if guest.member_id == host.id or (
            guest.shown_as and guest.shown_as in (each.shown_as for each in guests)
        ):
            raise CommandError(_describe_duplicate_seat(guest.shown_as))
        guests.append(guest)
    return guests


def create_game_with_seats(
    uow: UnitOfWork, command: NewGame, host: Player | None, seats: int
) -> GameAggregate:
    game_fields = command.model_dump(include={"turn_hours", "strict", "public", "in_lobby", "teaching"})
    options = sorted(set(command.options))
    host_id = host.id if host else None
    game = Game(kind=command.game, options=options, host_id=host_id, created_at=uow.now, **game_fields)
    aggregate = create_game_aggregate(uow.session, game)
    aggregate.seats = [Seat(game_id=game.id, number=number, state="open") for number in range(seats)]
    uow.session.add_all(aggregate.seats)
    return aggregate


def _offer_seats(
    uow: UnitOfWork, aggregate: GameAggregate, host: Player, seats: Sequence[Seat], guests: Sequence[_Guest]
) -> list[Text]:
    messages: list[Text] = []
    for seat, guest in zip(seats, guests, strict=False):
        if guest.spec.bot:
            seat.state, seat.bot = "taken", guest.spec.bot
        elif guest.shown_as:
            player = (
                uow.session.get_one(Player, guest.member_id)
                if guest.member_id
                else get_or_create_player(uow, guest.spec.address)
            )
            messages.append(invite_player(uow, aggregate, seat, host, player, guest.shown_as))
    aggregate.game.next_timer_at = uow.now + CONFIRMATION_LIFETIMES["invitation"]
    start_if_full(uow, aggregate)
    return messages


def assign_seat(uow: UnitOfWork, aggregate: GameAggregate, seat: Seat, player: Player) -> None:
    if aggregate.find_seat(player.id):
        raise CommandError(_describe_duplicate_seat(player.address or player.display_name))
    seat.state, seat.player_id = "taken", player.id
    aggregate.players[player.id] = player
    register_player(uow, player)


def can_take_open_seat(aggregate: GameAggregate, player: Player) -> bool:
    """A person's open seats are for people. An outside bot would also make the game unrated."""
    host = aggregate.players.get(aggregate.game.host_id or 0)
    return not player.bot_name or bool(host and host.bot_name)


def take_seat(uow: UnitOfWork, aggregate: GameAggregate, player: Player) -> Message | None:
    """Assign `player` the seat reserved by their invitation, or else an open seat."""
    if aggregate.find_seat(player.id):
        raise CommandError(Message("seating.already_seated", "You already have a seat in that game."))
    if aggregate.game.status != "forming":
        raise CommandError(
            Message("seating.not_forming", "That game has started without you, or was called off.")
        )
    reserved_seats = [seat for seat in aggregate.seats if seat.player_id == player.id]
    open_seats = [seat for seat in aggregate.seats if seat.state == "open"]
    available_seats = reserved_seats or (open_seats if can_take_open_seat(aggregate, player) else [])
    if not available_seats or any(
        is_either_blocked(uow.session, player.id, other.id) for other in aggregate.list_owners()
    ):
        raise CommandError(Message("seating.no_seat", "That game has no seat for you."))
    for seat in reserved_seats:
        reset_seat(uow, seat)
    assign_seat(uow, aggregate, available_seats[0], player)
    if not start_if_full(uow, aggregate):
        uow.publish_event(events.SeatTaken(aggregate, player))
        return Message(
            "seating.taken",
            "You have a seat in {title}. It starts when the others have come.",
            title=to_message(aggregate.title),
        )
    return None


def decline_invitation(uow: UnitOfWork, aggregate: GameAggregate, player: Player) -> Message:
    record_decline(uow, aggregate.game, player)
    for seat in aggregate.seats:
        if seat.state == "invited" and seat.player_id == player.id:
            guest = seat.invited_as
            reset_seat(uow, seat)
            uow.publish_event(events.InvitationDeclined(aggregate, guest))
    return Message("invitation.declined", "You declined the invitation.")


def withdraw_invitation(uow: UnitOfWork, aggregate: GameAggregate, host: Player, guest: str) -> Message:
    _check_host(aggregate, host)
    for seat in aggregate.seats:
        if seat.state == "invited" and seat.invited_as.casefold() == guest.casefold():
            reset_seat(uow, seat)
            return Message(
                "invitation.withdrawn",
                "Your invitation to {guest} is withdrawn, and the seat is open.",
                guest=guest,
            )
    raise CommandError(
        Message(
            "invitation.not_found", "No invitation to '{guest}' is waiting in this game.", guest=guest[:80]
        )
    )


def release_seat(uow: UnitOfWork, aggregate: GameAggregate, seat: Seat, player: Player) -> Message:
    if aggregate.game.host_id == player.id:
        reason = Message("seating.cancelled_notice", "{name} called the game off.", name=player.name_text)
        cancel_game(uow, aggregate, reason, cancelled_by=player)
        return Message("seating.cancelled", "The game is called off.")
    reset_seat(uow, seat)
    uow.publish_event(events.SeatReleased(aggregate, player))
    return Message("seating.released", "You gave up your seat.")


def cancel_game(
    uow: UnitOfWork, aggregate: GameAggregate, reason: Text, cancelled_by: Player | None = None
) -> None:
    game = aggregate.game
    game.status, game.ended_at, game.next_timer_at = "cancelled", uow.now, None
    _cancel_invitations(uow, aggregate)
    uow.publish_event(events.GameCancelled(aggregate, reason, cancelled_by))


def expire_unstarted_game(uow: UnitOfWork, aggregate: GameAggregate) -> None:
    """Cancel the game, or extend it by one invitation lifetime if enough seats are taken to start."""
    lifetime = CONFIRMATION_LIFETIMES["invitation"]
    has_enough_players = sum(seat.state == "taken" for seat in aggregate.seats) in aggregate.engine.spec.seats
    if has_enough_players and (
        _cancel_invitations(uow, aggregate) or uow.now < aggregate.game.created_at + 2 * lifetime
    ):
        aggregate.game.next_timer_at = uow.now + lifetime
        uow.publish_event(events.StartPostponed(aggregate))
    else:
        reason = Message(
            "seating.expired",
            (
                "The game did not start within {count} day, so it is called off.",
                "The game did not start within {count} days, so it is called off.",
            ),
            count=lifetime.days,
        )
        cancel_game(uow, aggregate, reason)


def _cancel_invitations(uow: UnitOfWork, aggregate: GameAggregate) -> bool:
    invited_seats = [seat for seat in aggregate.seats if seat.state == "invited"]
    for seat in invited_seats:
        reset_seat(uow, seat)
    return bool(invited_seats)


def _check_host(aggregate: GameAggregate, player: Player) -> None:
    if aggregate.game.status != "forming":
        if aggregate.game.started_at:
            raise CommandError(Message("seating.already_started", "This game has already started."))
        raise CommandError(Message("seating.already_cancelled", "This game was called off."))
    if aggregate.game.host_id != player.id:
        raise CommandError(Message("seating.not_host", "Only the host can do that."))


def start_early(uow: UnitOfWork, aggregate: GameAggregate, host: Player, *, with_bots: bool) -> None:
    _check_host(aggregate, host)
    empty_seats = [seat for seat in aggregate.seats if seat.state != "taken"]
    if not with_bots and len(aggregate.seats) - len(empty_seats) not in aggregate.engine.spec.seats:
        raise CommandError(
            Message(
                "seating.too_few_players",
                "Too few have come to start. Wait for them, or reply 'start with bots'.",
                web="Too few have come. Wait for them, or start with bots.",
            )
        )
    _cancel_invitations(uow, aggregate)
    for seat in empty_seats:
        if with_bots:
            seat.state, seat.bot = "taken", "normal"
        else:
            uow.session.delete(seat)
    aggregate.seats = [seat for seat in aggregate.seats if seat.state == "taken"]
    for number, seat in enumerate(aggregate.seats):
        # Flush each change separately, since `number` is part of the primary key.
        uow.session.flush()
        seat.number = number
    start_game(uow, aggregate)
