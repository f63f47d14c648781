"""The built-in mailbox. It shows everyone's mail, so only a browser that opened the start URL has access."""

import time

from flask import Blueprint, Response, abort, flash, redirect, render_template, request, session
from flask.typing import ResponseReturnValue
from sqlalchemy import ColumnElement
from sqlmodel import col, func, or_, select

from engines.messages import Message
from service.commands import SeatSpec
from service.context import AppContext
from service.errors import CommandError
from service.games.setup.new_game import parse_guests
from service.ids import MAX_ID
from service.mail.inbound.intake import store_mail
from service.mail.inbound.mime.parser import parse_mime
from service.sanitization import sanitize_line
from service.settings import is_loopback, normalize_address
from service.store.models.jobs import QUEUE_MODELS
from service.store.models.mailboxes import MailboxItem
from service.web.auth import has_mailbox_access
from service.web.context import RESULT_TIMEOUT_SECONDS, close_session, get_app_context, get_read_session
from service.web.forms import generate_form_id
from service.web.mailbox.stored_mail import StoredMail, compose_message

blueprint = Blueprint("mailbox", __name__)

PAGE_SIZE, MAX_ADDRESSES = 20, 30
_PREVIEW_BYTES = 4000
# Only inline styles and local images. Scripts are blocked, so allow-same-origin is safe.
_FRAME_POLICY = (
    "default-src 'none'; style-src 'unsafe-inline'; img-src 'self'; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'self'; sandbox allow-same-origin allow-top-navigation-by-user-activation"
)
_ACTIONABLE_KINDS = ("problem", "turn", "confirm", "invitation", "signin", "result")
_MAIL_ROUTE = f"/mailbox/<int(max={MAX_ID}):mail_id>"


def build_start_path(context: AppContext) -> str:
    return f"/start/{context.tokens.sign_value('mailbox', 1)}"


@blueprint.before_request
def require_mailbox() -> None:
    if not has_mailbox_access() and request.endpoint != "mailbox.grant_mailbox_access":
        abort(404)


@blueprint.get("/start/<token>")
def grant_mailbox_access(token: str) -> ResponseReturnValue:
    local = get_app_context().settings.practice and is_loopback(request.remote_addr)
    if not local or get_app_context().tokens.verify_signed_value("mailbox", token) is None:
        abort(404)
    session.permanent, session["mailbox"] = True, True
    return redirect("/")


def get_newest_mail_id() -> int:
    return get_read_session().exec(select(func.max(MailboxItem.id))).one() or 0


def _list_mails(*conditions: ColumnElement[bool]) -> list[StoredMail]:
    """Up to PAGE_SIZE + 1 mails, newest first. The extra one indicates a next page."""
    raw_prefix = func.substr(MailboxItem.raw, 1, _PREVIEW_BYTES)
    mails = select(MailboxItem.id, MailboxItem.address, MailboxItem.created_at, raw_prefix).where(*conditions)
    rows = get_read_session().exec(mails.order_by(col(MailboxItem.id).desc()).limit(PAGE_SIZE + 1))
    return [StoredMail(mail_id, address, at, bytes(raw)) for mail_id, address, at, raw in rows]


def _load_mail(mail_id: int) -> StoredMail:
    item = get_read_session().get(MailboxItem, mail_id) or abort(404)
    return StoredMail(item.id, item.address, item.created_at, item.raw)


def _get_id_argument(name: str) -> int:
    return min(max(request.args.get(name, 0, int), 0), MAX_ID)


def _render_mailbox_page(template: str, **template_values: object) -> str:
    address, before = request.args.get("for"), _get_id_argument("before")
    filters = [col(MailboxItem.address) == sanitize_line(address)] if address else []
    mails = _list_mails(*filters, *([col(MailboxItem.id) < before] if before else []))
    recent_addresses = (
        select(MailboxItem.address).group_by(MailboxItem.address).order_by(func.max(MailboxItem.id).desc())
    )
    return render_template(
        f"web/mailbox/{template}.html",
        mails=mails[:PAGE_SIZE],
        has_older=len(mails) > PAGE_SIZE,
        addresses=sorted(get_read_session().exec(recent_addresses.limit(MAX_ADDRESSES))),
        address=address,
        newest=get_newest_mail_id(),
        **template_values,
    )


@blueprint.get("/mailbox")
def show_inbox() -> str:
    return _render_mailbox_page("inbox")


@blueprint.get("/mailbox/newest")
def show_newest_id() -> dict[str, int]:
    return {"newest": get_newest_mail_id()}


@blueprint.get(_MAIL_ROUTE)
def show_mail(mail_id: int) -> str:
    return _render_mailbox_page("message", mail=_load_mail(mail_id))


@blueprint.get(f"{_MAIL_ROUTE}/html")
def serve_mail_html(mail_id: int) -> Response:
    return Response(
        _load_mail(mail_id).render_frame_html(), headers={"Content-Security-Policy": _FRAME_POLICY}
    )


@blueprint.get(f"{_MAIL_ROUTE}/files/<int:index>")
def serve_attachment(mail_id: int, index: int) -> Response:
    [part] = _load_mail(mail_id).files[index : index + 1] or abort(404)
    return Response(part.get_content(), mimetype=part.get_content_type())


def _has_pending_work() -> bool:
    """Whether a queue has a row that is due or leased."""
    close_session()
    for queue in QUEUE_MODELS:
        waiting = select(queue.id).where(col(queue.due_at).is_not(None))
        is_due_or_leased = or_(col(queue.due_at) <= get_app_context().clock(), col(queue.lease).is_not(None))
        if get_read_session().exec(waiting.where(is_due_or_leased).limit(1)).first():
            return True
    return False


@blueprint.get("/mailbox/next")
def redirect_to_new_mail() -> ResponseReturnValue:
    """Wait for the queues to drain, then redirect to a mail newer than `after`, preferring actionable."""
    deadline = time.monotonic() + RESULT_TIMEOUT_SECONDS
    while _has_pending_work() and time.monotonic() < deadline:
        time.sleep(0.03)
    new_mails = _list_mails(col(MailboxItem.id) > _get_id_argument("after"))
    if not new_mails:
        flash(
            str(Message("web.mailbox.no_new_mail", "No new mail has come. If some does, it will show here.")),
            "warning",
        )
        return redirect("/mailbox")
    return redirect(
        f"/mailbox/{next((m for m in new_mails if m.kind in _ACTIONABLE_KINDS), new_mails[0]).id}"
    )


def _submit_mail(raw: bytes) -> ResponseReturnValue:
    last_mail_id = get_newest_mail_id()
    close_session()
    store_mail(get_app_context(), parse_mime(raw), "mailbox")
    return redirect(f"/mailbox/next?after={last_mail_id}", 303)


def _get_idempotency_key() -> str:
    form_id = request.form.get("once", "")
    return form_id[:32] if form_id.isascii() and form_id.isalnum() else generate_form_id()


@blueprint.post(f"{_MAIL_ROUTE}/reply")
def send_reply(mail_id: int) -> ResponseReturnValue:
    return _submit_mail(
        _load_mail(mail_id).build_reply(
            request.form.get("words", ""), get_app_context().clock(), _get_idempotency_key()
        )
    )


def _read_sender(text: str) -> SeatSpec:
    senders = parse_guests(get_app_context().settings, text)
    if len(senders) != 1 or not senders[0].address:
        raise CommandError(
            Message(
                "web.mailbox.invalid_sender",
                "Give one address, as in Ada <ada@example.org>. Any will do: no mail leaves this machine.",
            )
        )
    return senders[0]


def _read_recipient(text: str) -> str:
    settings = get_app_context().settings
    try:
        if settings.is_own_address(address := normalize_address(text)):
            return address
    except ValueError:
        pass
    raise CommandError(
        Message(
            "web.mailbox.invalid_recipient",
            "This mailbox can write only to {address}.",
            address=settings.address,
        )
    )


@blueprint.route("/mailbox/write", methods=["GET", "POST"])
def handle_compose_form() -> ResponseReturnValue:
    if request.method != "POST":
        return _render_mailbox_page("compose", form_values=request.args, errors={})
    field = "sender"
    try:
        sender = _read_sender(request.form.get(field, ""))
        to = _read_recipient(request.form.get(field := "to", ""))
    except CommandError as error:
        return _render_mailbox_page("compose", form_values=request.form, errors={field: error.message}), 400
    subject, body = sanitize_line(request.form.get("subject", "")), request.form.get("body", "")
    return _submit_mail(
        compose_message(sender, to, subject, body, get_app_context().clock(), _get_idempotency_key(), {})
    )
