"""Suppressing and resuming a player's mail."""

from engines.messages import Message, Text
from service.games.core import clocks
from service.games.core.aggregate import list_games_awaiting_player, list_player_games
from service.games.core.notifications import notify_opponents
from service.games.core.rescheduling import replace_delayed_turns, resend_dropped_invitations
from service.players.stale_notices import drop_stale_notices
from service.store.models.players import Player, SuppressionReason
from service.unit_of_work import UnitOfWork

SUPPRESSION_MESSAGES: dict[SuppressionReason, Message] = {
    "stopped": Message("mail.suppressed_on_request", "You asked us to stop sending mail."),
    "bounced": Message(
        "mail.suppressed_after_bounce",
        "Our mail to you came back as undeliverable, so we have stopped sending it.",
    ),
    "complained": Message(
        "mail.suppressed_after_complaint",
        "One of our mails was reported as spam, so we have stopped sending them.",
    ),
}


def suppress_email(uow: UnitOfWork, player: Player, reason: SuppressionReason, detail: str = "") -> None:
    if player.mail_stop:
        return
    player.mail_stop, player.mail_stop_detail = reason, detail[:300]
    for aggregate in list_games_awaiting_player(uow.session, player):
        clocks.grant_grace_period(aggregate.game)
    note = Message(
        "mail.opponent_unreachable",
        "We cannot reach {name} by mail. If you can, let them know.",
        name=player.name_text,
    )
    notify_opponents(uow, list_player_games(uow.session, player, ["running", "paused"]), player, note)


def resume_email(uow: UnitOfWork, player: Player) -> None:
    player.mail_stop, player.mail_stop_detail = None, ""
    aggregates = list_player_games(uow.session, player, ["running", "paused"])
    drop_stale_notices(uow, aggregates, "mail.opponent_unreachable", player.name_text)
    resend_dropped_invitations(uow, player)
    resend_turns(uow, player)


def resend_turns(uow: UnitOfWork, player: Player, *notes: Text) -> None:
    pending_games = list_games_awaiting_player(uow.session, player)
    replace_delayed_turns(
        uow, player, [uow.enqueue_email("turn", player, aggregate.game, notes) for aggregate in pending_games]
    )
