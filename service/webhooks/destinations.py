"""Validating a destination URL and detecting its format. No error message quotes the URL."""

import base64
import re
from typing import NamedTuple

lazy from yarl import URL

from engines.messages import Message
from service.errors import CommandError
from service.settings import Settings
from service.store.models.queues import WebhookFormat
from service.webhooks.guard import is_exempt_url, is_public_address, parse_ip_literal

MAX_URL_LENGTH = 1000
SECRET_PREFIX = "whsec_"
# The key sizes of the Standard Webhooks specification.
MIN_SECRET_BYTES, MAX_SECRET_BYTES = 24, 64

# The last label starts with a letter, which excludes IPv4 addresses in octal, hexadecimal or short form.
_HOST_NAME = re.compile(r"(?:[\w-]{1,63}\.)*[a-z][\w-]{0,62}", re.ASCII)
_INTERNAL_HOST = re.compile(r"[^.]+|.+\.(?:localhost|local|internal|lan|home\.arpa)")
_SERVICE_HOSTS: dict[WebhookFormat, re.Pattern[str]] = {
    "discord": re.compile(r"(?:.+\.)?discord(?:app)?\.(?:com|gg)"),
    "slack": re.compile(r"(?:.+\.)?slack(?:-gov)?\.com"),
    "ntfy": re.compile(r"ntfy\..+"),
}
_SERVICE_PATHS: dict[WebhookFormat, re.Pattern[str]] = {
    "discord": re.compile(r"/api(?:/v\d+)?/webhooks/\d+/[\w-]+/?"),
    "slack": re.compile(r"/services/\w+/\w+/\w+/?"),
    "ntfy": re.compile(r"/[\w-]{1,64}/?"),
}
_WRONG_PATH_MESSAGES: dict[WebhookFormat, Message] = {
    "discord": Message(
        "webhook.wrong_discord_url",
        "That is not the address of a Discord webhook. In the channel's settings, open Integrations, "
        "make a webhook and copy its whole URL.",
    ),
    "slack": Message(
        "webhook.wrong_slack_url",
        "That is not the address of a Slack webhook. In your Slack app's settings, open Incoming Webhooks "
        "and copy the whole URL.",
    ),
    "ntfy": Message(
        "webhook.wrong_ntfy_url",
        "An ntfy address is the server, a slash and your topic, of up to 64 letters, digits, - or _.",
    ),
}
_INVALID_URL = Message(
    "webhook.invalid_url",
    "That is not a web address of up to {maximum:number} characters. Paste all of it, with no spaces.",
    maximum=MAX_URL_LENGTH,
)


class Destination(NamedTuple):
    url: str
    format: WebhookFormat
    masked_host: str


def parse_destination(settings: Settings, text: str, requested_format: WebhookFormat | None) -> Destination:
    """Raises CommandError. A host name is not resolved here: its addresses are checked at each delivery."""
    url = _parse_url(text)
    host = url.raw_host or ""
    address = parse_ip_literal(host)
    if not (address or _HOST_NAME.fullmatch(host)):
        raise CommandError(_INVALID_URL)
    if not is_exempt_url(settings, str(url)):
        if not is_public_address(address) if address else _INTERNAL_HOST.fullmatch(host):
            raise CommandError(
                Message(
                    "webhook.private_host",
                    "That address is on a private network. It works only if the club's operator allows its "
                    "host and port.",
                )
            )
        if url.scheme != "https":
            raise CommandError(Message("webhook.https_required", "The address must begin with https://."))
    detected_format = next((name for name, hosts in _SERVICE_HOSTS.items() if hosts.fullmatch(host)), None)
    webhook_format = requested_format or detected_format or "signed"
    if webhook_format == detected_format:
        if not _SERVICE_PATHS[webhook_format].fullmatch(url.path):
            raise CommandError(_WRONG_PATH_MESSAGES[webhook_format])
        url = url.with_path(url.path.rstrip("/"), keep_query=True)
    return Destination(str(url), webhook_format, get_masked_host(text))


def _parse_url(text: str) -> URL:
    """A missing scheme means HTTPS, as ntfy's apps show a topic without one."""
    text = text.strip().strip("<>\"'“”‘’")
    if len(text) > MAX_URL_LENGTH or " " in text or not text.isprintable():
        raise CommandError(_INVALID_URL)
    try:
        url = URL(text if "://" in text else f"https://{text}")
        if url.scheme in ("http", "https") and url.host and url.port:
            return url.with_host(url.host.rstrip(".")).with_fragment(None)
    except ValueError:
        pass
    raise CommandError(_INVALID_URL)


def get_masked_host(url: str) -> str:
    """Omits the first label of a subdomain, where some services put the secret part of `url`."""
    host = _parse_url(url).raw_host or ""
    labels = host.split(".")
    return (
        host
        if len(labels) <= 2 or parse_ip_literal(host)
        else "…" + ".".join(labels[max(1, len(labels) - 3) :])
    )


def check_secret(secret: str) -> None:
    try:
        key = base64.b64decode(secret.removeprefix(SECRET_PREFIX).rstrip("="), validate=True, padded=False)
    except ValueError:
        key = b""
    if not MIN_SECRET_BYTES <= len(key) <= MAX_SECRET_BYTES:
        raise CommandError(
            Message(
                "webhook.invalid_secret",
                "A signing secret is whsec_ and then {minimum} to {maximum} random bytes in base64.",
                minimum=MIN_SECRET_BYTES,
                maximum=MAX_SECRET_BYTES,
            )
        )
