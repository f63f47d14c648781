"""The page on which a player manages their webhooks."""

import time
from typing import get_args

from flask import Blueprint, abort, redirect, render_template, request
from flask.typing import ResponseReturnValue
from pydantic import ValidationError
from sqlmodel import Session, col, select

from engines.messages import Text, join_texts
from service import commands as c
from service.errors import CommandError
from service.ids import MAX_ID
from service.store.models.jobs import WebhookRow
from service.store.models.players import Player
from service.store.models.queues import WebhookTopic
from service.web.auth import require_player
from service.web.context import close_session, flash_result, get_app_context, get_read_session
from service.web.forms import submit_commands
from service.webhooks import descriptions
from service.webhooks.management import validate_addition
from service.webhooks.queueing import list_webhooks

# How long a POST waits for its test, so that the next page usually shows the outcome.
TEST_TIMEOUT_SECONDS = 2
POLL_INTERVAL_SECONDS = 0.1

blueprint = Blueprint("notices", __name__, url_prefix="/account/notices")


def _list_ids_under_test(session: Session, player: Player) -> set[int]:
    query = select(WebhookRow.webhook_id).where(
        WebhookRow.player_id == player.id,
        WebhookRow.event_type == "test",
        col(WebhookRow.due_at).is_not(None),
    )
    return set(session.exec(query))


@blueprint.get("")
def show_notices(error: Text | None = None) -> str:
    player = require_player()
    return render_template(
        "web/account/notices.html",
        webhooks=list_webhooks(get_read_session(), player),
        ids_under_test=_list_ids_under_test(get_read_session(), player),
        descriptions=descriptions,
        error=error,
    )


@blueprint.post("")
def add_notice() -> ResponseReturnValue:
    player, form = require_player(), request.form
    fields = {
        "url": form.get("url", ""),
        "format": form.get("format") or None,
        "topics": [topic for topic in get_args(WebhookTopic) if form.get(topic)],
    }
    try:
        command = c.AddWebhook.model_validate(fields)
        validate_addition(get_app_context().settings, command)
    except ValidationError:
        abort(400)
    except CommandError as rejection:
        return show_notices(rejection.message), 400
    result = submit_commands(player, command)
    if result and result.problems:
        return show_notices(join_texts(result.problems)), 400
    return _redirect_after_test(player, result)


@blueprint.post(f"/<int(max={MAX_ID}):webhook_id>/test")
def send_test(webhook_id: int) -> ResponseReturnValue:
    player = require_player()
    return _redirect_after_test(player, submit_commands(player, c.SendWebhookTest(webhook_id=webhook_id)))


@blueprint.post(f"/<int(max={MAX_ID}):webhook_id>/remove")
def remove_notice(webhook_id: int) -> ResponseReturnValue:
    flash_result(submit_commands(require_player(), c.RemoveWebhook(webhook_id=webhook_id)))
    return redirect("/account/notices", 303)


def _redirect_after_test(player: Player, result: c.CommandResult | None) -> ResponseReturnValue:
    flash_result(result)
    close_session()
    deadline = time.monotonic() + TEST_TIMEOUT_SECONDS
    while result and not result.problems and time.monotonic() < deadline:
        with get_app_context().database.open_read_session() as session:
            if not _list_ids_under_test(session, player):
                break
        time.sleep(POLL_INTERVAL_SECONDS)
    return redirect("/account/notices", 303)
