"""Views that list the inbox and the outbox, and retry or drop dead-lettered rows."""

from collections.abc import Callable
from typing import Any

from flask import Blueprint, abort, render_template, url_for
from werkzeug.wrappers import Response

from service.admin import dead_letters, listing, timeline
from service.store.models.jobs import BotTurnRow
from service.store.models.queues import InboxRow, OutboxRow, QueueRow
from service.unit_of_work import UnitOfWork
from service.web.admin.common import (
    audit_action,
    build_state_choices,
    get_int_argument,
    get_text_argument,
    redirect_back,
)
from service.web.context import get_read_session

blueprint = Blueprint("mail", __name__, url_prefix="/mail")
MAX_MAIL_ID = 2**63 - 1
MAIL_ROUTE = f"/<any(in, out, bots):box>/<int(max={MAX_MAIL_ID}):mail_id>"
QUEUE_MODELS: dict[str, Any] = {"in": InboxRow, "out": OutboxRow, "bots": BotTurnRow}
STATES = {
    "in": ("waiting", "held", "done", "ignored", "parked", "dropped"),
    "out": ("waiting", "held", "sent", "refused", "parked", "dropped"),
}


@blueprint.get("")
def list_mail() -> str:
    box = "out" if get_text_argument("box") == "out" else "in"
    page = listing.find_mail(
        get_read_session(),
        QUEUE_MODELS[box],
        get_text_argument(),
        get_text_argument("state"),
        get_int_argument("before", MAX_MAIL_ID),
    )
    items = timeline.build_mail_items(get_read_session(), page.rows)
    return render_template(
        "web/admin/mail.html", box=box, states=build_state_choices(STATES[box]), page=page, items=items
    )


def _run_action(
    box: str, mail_id: int, action: str, handler: Callable[[UnitOfWork, QueueRow], str]
) -> Response:
    with audit_action(action) as audited:
        row = audited.uow.session.get(QUEUE_MODELS[box], mail_id) or abort(
            404, f"There is no mail {mail_id}."
        )
        audited.audit_entry.game_id, audited.audit_entry.player_id = row.game_id, row.player_id
        audited.audit_entry.detail = handler(audited.uow, row)
    return redirect_back(
        url_for(".list_mail", box=box, state="parked")
        if box in STATES
        else url_for("admin.overview.show_overview")
    )


@blueprint.post(f"{MAIL_ROUTE}/retry")
def retry_mail(box: str, mail_id: int) -> Response:
    return _run_action(box, mail_id, "Mail retried", dead_letters.retry_row)


@blueprint.post(f"{MAIL_ROUTE}/drop")
def drop_mail(box: str, mail_id: int) -> Response:
    return _run_action(box, mail_id, "Mail dropped", dead_letters.drop_row)
