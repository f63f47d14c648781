"""Checks of the external servers and the running installation. Each failure has a remedy."""

import shutil
from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import Literal, NamedTuple

import redis
from sqlalchemy import func
from sqlmodel import col, select

from engines.catalogue import get_games
from service.context import AppContext
from service.games.core.holds import list_package_problems
from service.i18n.times import describe_duration
from service.jobs.scheduler.outages import HEARTBEAT_TIMEOUT, load_system_state
from service.mail.inbound.imap.poller import ImapError, ImapMailbox
from service.mail.oauth.base import AccessTokenSource, OAuthError
from service.mail.outbound.transports.base import SendError
from service.mail.outbound.transports.smtp import SmtpTransport
from service.mail.providers.ses.bucket import BucketError, MailBucket, find_bucket
from service.ops.doctor.proxies import describe_mismatch
from service.settings import REDIS_TLS_ADVICE, Settings, is_certificate_error
from service.store.models.jobs import QUEUE_MODELS
from service.store.models.queues import InboxRow
from service.store.models.system import SystemState
from service.store.poolers import is_pooled_connection

TIMEOUT_SECONDS = 10
MIN_FREE_DISK_BYTES = 200_000_000
_PROCESSES = {"web": "web", "worker": "worker", "sweep": "scheduler"}
_LOGIN_HINT = "Percent-encode any @ : / ? # or % in the login. Gmail requires an app password."
_BUCKET_REMEDY = (
    "Check CAMELPOST_SES_BUCKET. The AWS credentials need s3:ListBucket, s3:GetObject and s3:DeleteObject. "
    "Clocks are paused meanwhile."
)


class CheckResult(NamedTuple):
    state: Literal["ok", "note", "FAIL"]
    component: str
    text: str
    remedy: str = ""


def check_servers(settings: Settings, tokens: AccessTokenSource | None) -> Iterator[CheckResult]:
    """Check Redis, SMTP, IMAP and S3. Only an OAuth login needs the database, through `tokens`."""
    if settings.redis_url:
        yield _check_redis(settings.redis_url)
    if settings.smtp_url:
        yield check_smtp(settings.smtp_url, tokens)
        yield from _describe_send_limits(settings)
    else:
        text = "Practice mode: mail goes to the built-in mailbox."
        yield CheckResult("note", "SMTP", text, "For real mail, set SMTP_URL and CAMELPOST_ADDRESS.")
    if settings.imap_url:
        yield check_imap(settings.imap_url, tokens)
    if bucket := find_bucket(settings):
        yield _check_bucket(bucket)


def _check_bucket(bucket: MailBucket) -> CheckResult:
    try:
        object_count = len(bucket.list_keys())
    except BucketError as error:
        return CheckResult("FAIL", "SES", str(error), _BUCKET_REMEDY)
    return CheckResult("ok", "SES", f"Listed the bucket. Objects in it: {object_count}.")


def _describe_send_limits(settings: Settings) -> Iterator[CheckResult]:
    limits = []
    if rate := settings.send_rate:
        limits.append(f"{rate.max_emails} mails in {describe_duration(rate.period)}")
    if settings.smtp_connections:
        limits.append(f"{settings.smtp_connections} connections")
    if limits:
        yield CheckResult("ok", "Limits", f"At most {' and '.join(limits)}.")


def _check_redis(url: str) -> CheckResult:
    try:
        with redis.from_url(url, socket_timeout=2, socket_connect_timeout=2) as client:
            client.ping()
    except (redis.RedisError, ValueError) as error:
        remedy = "Start Redis, or correct REDIS_URL. Moves are stored meanwhile, and played once it is back."
        return CheckResult(
            "FAIL", "Redis", str(error), REDIS_TLS_ADVICE if is_certificate_error(error) else remedy
        )
    if "ssl_cert_reqs=none" in url:
        text = "Connected over TLS, but the certificate is not verified."
        return CheckResult(
            "note", "Redis", text, "To verify it, set CAMELPOST_REDIS_TLS to the CA's PEM file."
        )
    return CheckResult("ok", "Redis", "Connected.")


def check_smtp(url: str, tokens: AccessTokenSource | None) -> CheckResult:
    try:
        SmtpTransport(url, timeout=TIMEOUT_SECONDS, tokens=tokens).check_connection()
    except (SendError, ValueError) as error:
        remedy = f"Check SMTP_URL: smtp:// is for port 587, and smtps:// for 465. {_LOGIN_HINT}"
        return _build_login_failure("SMTP", error, remedy)
    return CheckResult("ok", "SMTP", "Connected, and the relay accepted the session.")


def check_imap(url: str, tokens: AccessTokenSource | None) -> CheckResult:
    try:
        mailbox = ImapMailbox(url, timeout=TIMEOUT_SECONDS, tokens=tokens)
        mailbox.check_connection()
        mailbox.close()
    except (ImapError, ValueError) as error:
        remedy = f"Check IMAP_URL: imap:// is for port 143, and imaps:// for 993. {_LOGIN_HINT}"
        return _build_login_failure("IMAP", error, remedy)
    return CheckResult("ok", "IMAP", "Logged in, and opened the inbox.")


def _build_login_failure(component: str, error: Exception, remedy: str) -> CheckResult:
    """An OAuthError's text has its own remedy."""
    return CheckResult(
        "FAIL", component, str(error), "" if isinstance(error.__cause__, OAuthError) else remedy
    )


def check_installation(context: AppContext) -> Iterator[CheckResult]:
    with context.database.open_read_session() as session:
        system_state = load_system_state(session)
        dead_letter_count = sum(
            session.exec(select(func.count()).where(model.state == "parked")).one() for model in QUEUE_MODELS
        )
        package_problems = list_package_problems(session, system_state)
        mails = select(InboxRow.source, InboxRow.created_at).where(InboxRow.kind == "mail")
        latest = session.exec(mails.order_by(col(InboxRow.id).desc()).limit(1)).first()
    yield from _check_heartbeats(context, system_state)
    for problem in package_problems:
        yield CheckResult("FAIL", "Games", problem.text, problem.remedy)
    if not package_problems:
        yield CheckResult("ok", "Games", f"Loaded: {', '.join(get_games())}.")
    yield from _check_proxies(context, system_state)
    if not context.database.is_sqlite:
        yield from _check_postgres(context)
    if "relay" in system_state and system_state["relay"].value:
        remedy = "Fix the relay or SMTP_URL. Sending resumes automatically, and clocks are extended."
        yield CheckResult(
            "FAIL", "Outbox", f"Sending is paused. The relay replied: {system_state['relay'].value}", remedy
        )
    if context.settings.imap_url and "imap" in system_state and system_state["imap"].value:
        remedy = "Fix the mailbox, or restart the service if you have changed IMAP_URL."
        yield CheckResult("FAIL", "IMAP", f"The last poll failed: {system_state['imap'].value}", remedy)
    if context.settings.ses_bucket and "ses" in system_state and system_state["ses"].value:
        yield CheckResult("FAIL", "SES", f"The last poll failed: {system_state['ses'].value}", _BUCKET_REMEDY)
    if dead_letter_count:
        remedy = "Retry or drop them on the dashboard. 'camelpost admin-link' prints a sign-in link."
        yield CheckResult("note", "Queues", f"Parked mail: {dead_letter_count}.", remedy)
    if not context.settings.practice:
        yield _check_inbound_route(context, latest)
    if context.database.is_sqlite and (free := _get_free_bytes(context)) < MIN_FREE_DISK_BYTES:
        remedy = "Free some disk space. On a full disk no move can be stored."
        yield CheckResult("FAIL", "Disk", f"Only {free // 1_000_000} MB is free.", remedy)


def _check_proxies(context: AppContext, system_state: Mapping[str, SystemState]) -> Iterator[CheckResult]:
    if "proxy" in system_state and (
        mismatch := describe_mismatch(context.settings, system_state["proxy"], context.clock())
    ):
        # Only an explicit value can make all members share one rate limit behind an internal proxy.
        yield CheckResult("note" if context.settings.proxies is None else "FAIL", "Proxies", *mismatch)


def _check_postgres(context: AppContext) -> Iterator[CheckResult]:
    with context.database.open_read_session() as session:
        # Unlike synchronous_commit, a connection cannot override it.
        fsync = session.exec(select(func.current_setting("fsync"))).one()
        is_pooled = is_pooled_connection(session.connection())
    if is_pooled:
        yield CheckResult("ok", "Pooler", "Connected through a pooler, so no statement is prepared.")
    if fsync != "on":
        text = "PostgreSQL has fsync=off, so a power failure can lose acknowledged moves."
        yield CheckResult("note", "Durability", text, "Set fsync=on in postgresql.conf.")


def _get_free_bytes(context: AppContext) -> int:
    return shutil.disk_usage(context.database.engine.url.database or ".").free


def _check_heartbeats(context: AppContext, system_state: Mapping[str, SystemState]) -> Iterator[CheckResult]:
    for component, process in _PROCESSES.items():
        age = context.clock() - system_state[component].updated_at if component in system_state else None
        if age is not None and age <= HEARTBEAT_TIMEOUT:
            yield CheckResult(
                "ok", process.title(), f"Last heartbeat {max(age.total_seconds(), 0):.0f} s ago."
            )
            continue
        command = f"camelpost {process if context.settings.redis_url else 'up'}"
        remedy = f"Start '{command}' with these same settings. If it is running, read its log."
        if component == "worker" and context.settings.redis_url:
            remedy += " A worker records a heartbeat only when the scheduler notifies it through Redis."
        text = (
            "No heartbeat was recorded." if age is None else f"Last heartbeat {describe_duration(age)} ago."
        )
        yield CheckResult("FAIL", process.title(), text, remedy)


def _check_inbound_route(context: AppContext, latest: tuple[str, datetime] | None) -> CheckResult:
    """A pipe needs no setting, so it is detected only from a mail that it delivered."""
    settings = context.settings
    route_settings = {
        "webhooks": settings.inbound_secret,
        "IMAP": settings.imap_url,
        "SES": settings.ses_bucket,
    }
    routes = [name for name, value in route_settings.items() if value]
    polled_routes = {"imap": "IMAP"} | ({"ses": "SES"} if settings.ses_bucket else {})
    if latest and (latest[0] == "pipe" or polled_routes.get(latest[0], "webhooks") in routes):
        return CheckResult(
            "ok",
            "Inbound",
            f"The last mail arrived by {latest[0]}, within {describe_duration(context.clock() - latest[1])}.",
        )
    if routes:
        text = f"Configured for {' and '.join(routes)}, but no mail has arrived recently."
        return CheckResult("note", "Inbound", text, "Try it with 'camelpost doctor --round-trip'.")
    remedy = (
        "Set IMAP_URL, or CAMELPOST_INBOUND_SECRET for a provider's webhook. "
        "If a mail server pipes to 'camelpost receive', try that with 'camelpost doctor --round-trip'."
    )
    return CheckResult("FAIL", "Inbound", "No inbound route is configured.", remedy)
