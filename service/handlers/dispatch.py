"""Executing a `CommandBatch`: each command goes to its handler, and all share one `CommandResult`."""

from dataclasses import replace

from engines.errors import AmbiguousMoveError, IncompleteTurnError, MoveError, UnreadableMove
from engines.message_rendering import Renderer
from engines.messages import Message
from service import commands as c
from service.accounts.players import can_register, fill_missing_profile, register_player
from service.accounts.preferences import set_preference
from service.errors import CommandError
from service.games.core.aggregate import load_game
from service.games.play.bot_substitution import restore_seat
from service.games.setup import seating
from service.handlers.account_commands import handle_account_command
from service.handlers.command_context import CommandContext, HandlerMessages, list_messages
from service.handlers.confirmation import request_confirmation
from service.handlers.game_commands import handle_game_command
from service.handlers.game_lines import handle_game_lines
from service.handlers.mentions import bind_mentions
from service.handlers.move_replies import handle_unclear_move
from service.handlers.tournament_commands import bind_tournament
from service.players import account_merging, resignation
from service.players.schedule import reschedule_on_change
from service.store.models.players import PendingConfirmation, Player
from service.tournaments import entries
from service.unit_of_work import UnitOfWork

# Chat is stored with the turn number before the move. A plan or a draw offer applies after the move.
_COMMAND_PRIORITY = {"say": -2, "undo": -1, "plan": 1, "draw": 1, "small_talk": 2}


def execute_commands(uow: UnitOfWork, batch: c.CommandBatch) -> c.CommandResult:
    """A rejected command changes nothing, and the remaining commands still run."""
    player = uow.session.get_one(Player, batch.player_id)
    result = c.CommandResult(game_id=batch.game_id)
    if player.status == "deleted":
        result.problems.append(Message("account.is_deleted", "This account is deleted."))
    elif player.status == "suspended":
        result.problems.append(Message("account.is_suspended", "This account is suspended."))
    else:
        with reschedule_on_change(uow, player):
            _execute_batch(CommandContext(uow, batch, player, result))
    return result


def _execute_batch(command_context: CommandContext) -> None:
    uow, batch, player, result = (
        command_context.uow,
        command_context.batch,
        command_context.player,
        command_context.result,
    )
    profile_notes = (
        fill_missing_profile(player, batch.sender_name, batch.utc_offset)
        if _is_registering(command_context)
        else {}
    )
    _restore_seat_if_absent(command_context)
    unconfirmed_commands: list[c.Command] = []
    for command in sorted(batch.commands, key=lambda each: _COMMAND_PRIORITY.get(each.verb, 0)):
        if isinstance(command, c.GameLines):
            handle_game_lines(command_context, command, _execute_batch)
            continue
        try:
            if command.requires_confirmation and not batch.confirmed:
                if isinstance(command, c.Resign):
                    resignation.check_can_resign(*command_context.require_seat())
                unconfirmed_commands.append(
                    bind_tournament(command_context, command)
                    if isinstance(command, c.LeaveTournament)
                    else command
                )
                continue
            messages = _dispatch_command(command_context, command)
        except CommandError as rejection:
            result.problems.append(rejection.message)
            result.problem_categories.append(_describe_rejection(command_context, command, rejection))
        else:
            result.notes += list_messages(messages)
            result.changed_state |= not command.is_read_only
        if player.status == "deleted":
            return
    # A `set` command in the same batch overrides the value that was inferred from the mail's headers.
    changed_keys = {command.key for command in batch.commands if isinstance(command, c.SetPreference)}
    result.notes += (note for key, note in profile_notes.items() if key not in changed_keys)
    if result.game_id != batch.game_id:
        aggregate = load_game(uow.session, batch.game_id)
        for texts in (result.notes, result.problems, result.move_events):
            texts[:] = bind_mentions(texts, aggregate, player)
    if unconfirmed_commands:
        request_confirmation(
            uow,
            player,
            batch.model_copy(update={"commands": unconfirmed_commands}),
            Message("confirmation.are_you_sure", "Are you sure?"),
        )


def _is_registering(command_context: CommandContext) -> bool:
    """No name or time zone is stored for an unregistered player until they opt in."""
    return command_context.player.joined_at is not None or any(
        isinstance(command, c.NewGame | c.Join) or (isinstance(command, c.Answer) and command.is_affirmative)
        for command in command_context.batch.commands
    )


def _restore_seat_if_absent(command_context: CommandContext) -> None:
    """Any state-changing command ends a bot substitution that was caused by absence."""
    aggregate, seat = command_context.find_seat() or (None, None)
    if not (aggregate and seat and seat.substitution_reason == "absent") or aggregate.is_over:
        return
    if any(
        not (each.is_read_only or isinstance(each, c.Stop | c.Back | c.Away | c.Contact))
        for each in command_context.batch.commands
    ):
        command_context.result.notes.append(
            restore_seat(command_context.uow, aggregate, seat, command_context.batch.via)
        )


def _dispatch_command(
    command_context: CommandContext, command: c.GameCommand | c.AccountCommand
) -> HandlerMessages:
    if isinstance(command, c.GameCommand):
        return handle_game_command(command_context, command)
    if isinstance(command, c.Unrecognized) and command.guesses:
        handle_unclear_move(command_context, command)
    if isinstance(command, c.Answer) and (request_id := command_context.batch.request_id):
        confirmation = command_context.uow.session.get(PendingConfirmation, request_id)
        if (
            confirmation
            and confirmation.player_id == command_context.player.id
            and confirmation.kind != "signin"
        ):
            return _handle_confirmation_answer(command_context, confirmation, command)
    return handle_account_command(command_context, command)


def _describe_rejection(command_context: CommandContext, command: c.Command, rejection: CommandError) -> str:
    """In English, for the operator. A `MoveError` may name a card, so only its category is given."""
    if isinstance(command, c.Play):
        error_labels = {
            UnreadableMove: "unreadable",
            AmbiguousMoveError: "ambiguous",
            IncompleteTurnError: "unfinished",
        }
        if isinstance(error := rejection.__cause__, MoveError):
            return f"The move was refused as {error_labels.get(type(error), 'illegal')}."
        aggregate = load_game(command_context.uow.session, command_context.batch.game_id)
        return Renderer().render(*bind_mentions([rejection.message], aggregate, command_context.player))
    return f"'{command.verb}' was refused."


def _handle_confirmation_answer(
    command_context: CommandContext, confirmation: PendingConfirmation, answer: c.Answer
) -> HandlerMessages:
    uow, player = command_context.uow, command_context.player
    if confirmation.kind == "entry":
        by_mail = command_context.batch.via == "reply"
        return entries.record_answer(
            uow, confirmation, player, is_affirmative=answer.is_affirmative, by_mail=by_mail
        )
    if answer.choice == "block" and confirmation.kind == "invitation":
        command_context.result.notes.append(set_preference(player, "invitations", "off", uow.now))
        if not confirmation.is_open(uow.now):
            return None
    if not confirmation.is_open(uow.now):
        if confirmation.kind == "invitation" and not answer.is_affirmative:
            # Declining after expiry also stops the host's further invitations.
            aggregate = load_game(uow.session, confirmation.game_id)
            if aggregate and not aggregate.find_seat(player.id):
                return seating.decline_invitation(uow, aggregate, player)
        raise CommandError(_describe_closed_confirmation(command_context, confirmation))
    messages: HandlerMessages = Message("confirmation.declined", "You said no, so nothing was done.")
    if confirmation.kind == "invitation" and (aggregate := load_game(uow.session, confirmation.game_id)):
        if answer.is_affirmative:
            messages = command_context.set_result_game(aggregate, seating.take_seat(uow, aggregate, player))
        else:
            messages = seating.decline_invitation(uow, aggregate, player)
    elif confirmation.kind == "address" and answer.is_affirmative:
        messages = account_merging.add_address(uow, player, confirmation.data["address"])
    elif answer.is_affirmative:
        _execute_confirmed_batch(command_context, confirmation, add_alias=answer.choice == "always")
        return None
    confirmation.answered_at = uow.now
    return messages


def _describe_closed_confirmation(
    command_context: CommandContext, confirmation: PendingConfirmation
) -> Message:
    if confirmation.kind != "invitation":
        if confirmation.answered_at:
            return Message(
                "confirmation.already_answered", "That question has been answered, so nothing was done."
            )
        return Message("confirmation.expired", "That question has expired, so nothing was done.")
    aggregate = load_game(command_context.uow.session, confirmation.game_id)
    if aggregate and aggregate.find_seat(command_context.player.id):
        return Message(
            "confirmation.invitation_already_accepted",
            "You have already accepted that invitation. To leave the game, reply 'resign'.",
            web="You have already accepted that invitation.",
        )
    return Message(
        "confirmation.invitation_closed",
        "That invitation was declined or withdrawn, or has expired. Ask the host for a new one.",
    )


def _execute_confirmed_batch(
    command_context: CommandContext, confirmation: PendingConfirmation, *, add_alias: bool
) -> None:
    uow, stored_batch = command_context.uow, c.CommandBatch.model_validate(confirmation.data["order"])
    if add_alias and (alias := confirmation.data["alias"]):
        stored_batch.commands.append(c.ChangeAddress(change="add", address=alias))
    if can_register(uow, command_context.player):
        register_player(uow, command_context.player)
    # Before the batch runs, because `DeleteAccount` deletes this row.
    confirmation.answered_at = uow.now
    uow.session.flush()
    command_context.result.game_id = stored_batch.game_id
    _execute_batch(replace(command_context, batch=stored_batch))
