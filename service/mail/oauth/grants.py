"""The stored OAuth grant, which all processes share, and of which one at a time renews the access token."""

import base64
import functools
import time
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

import structlog
from pydantic import TypeAdapter
from sqlalchemy import ColumnElement, update
from sqlmodel import col
lazy from cryptography.fernet import Fernet, InvalidToken, MultiFernet

from service.context import AppContext
from service.mail.oauth import google, microsoft
from service.mail.oauth.base import GrantRejectedError, OAuthClient, OAuthError, TokenSet
from service.store.database import TRANSIENT_DATABASE_ERRORS
from service.store.models.mailboxes import MailboxGrant
from service.store.upsert import build_insert

# A token is renewed this long before it expires, or at half its lifetime if that is later.
RENEWAL_MARGIN = timedelta(minutes=5)
# After this, another process takes over from one that died while renewing.
RENEWAL_LEASE = timedelta(seconds=60)
RENEWAL_WAIT_TIMEOUT_SECONDS = 15
POLL_INTERVAL_SECONDS = 0.05
TRANSIENT_BACKOFF, REJECTED_BACKOFF = timedelta(seconds=10), timedelta(seconds=60)

_REFRESH_FUNCTIONS = {"google": google.refresh_tokens, "microsoft": microsoft.refresh_tokens}

log = structlog.get_logger()


@dataclass(frozen=True)
class _Grant:
    """The plaintext of `MailboxGrant.ciphertext`. Field names are stored JSON keys."""

    client: OAuthClient
    tokens: TokenSet
    issued_at: datetime

    @property
    def expires_at(self) -> datetime:
        return self.issued_at + timedelta(seconds=self.tokens.lifetime_seconds)

    @property
    def renew_at(self) -> datetime:
        return self.expires_at - min(RENEWAL_MARGIN, (self.expires_at - self.issued_at) / 2)


class GrantStore:
    """An AccessTokenSource. It caches nothing, so a new login takes effect without a restart."""

    def __init__(self, context: AppContext) -> None:
        self._context = context

    def save_grant(self, username: str, client: OAuthClient, tokens: TokenSet) -> None:
        now = self._context.clock()
        ciphertext = self._encrypt_grant(_Grant(client, tokens, now))
        values = {"provider": client.provider, "ciphertext": ciphertext, "locked_until": now, "error": ""}
        with self._context.database.begin_connection() as connection:
            insert = build_insert(connection.dialect.name, MailboxGrant)
            insert = insert.values(username=username.lower(), **values)
            connection.execute(insert.on_conflict_do_update(index_elements=["username"], set_=values))

    def find_client(self, username: str) -> OAuthClient | None:
        try:
            return self._load_grant(username)[1].client
        except OAuthError:
            return None

    def get_access_token(self, username: str) -> str:
        deadline = time.monotonic() + RENEWAL_WAIT_TIMEOUT_SECONDS
        try:
            while (access_token := self._try_get_access_token(username)) is None:
                if time.monotonic() > deadline:
                    raise OAuthError("Another process is still renewing the OAuth access token.")
                time.sleep(POLL_INTERVAL_SECONDS)
        except TRANSIENT_DATABASE_ERRORS as error:
            raise OAuthError(
                "The OAuth grant cannot be read, because the database is unavailable."
            ) from error
        return access_token

    def report_rejection(self, username: str, access_token: str) -> str:
        """Shorten the token's lifetime, so that a renewal replaces it or shows that the grant is revoked."""
        provider = None
        with suppress(OAuthError, *TRANSIENT_DATABASE_ERRORS):
            row, grant = self._load_grant(username)
            if row.error:
                return row.error
            provider, max_lifetime = row.provider, REJECTED_BACKOFF.total_seconds()
            if grant.tokens.access_token == access_token and grant.tokens.lifetime_seconds > max_lifetime:
                # Not zero: a server that rejects every token must not cause a renewal on each attempt.
                shortened = replace(grant, tokens=replace(grant.tokens, lifetime_seconds=max_lifetime))
                is_unlocked = col(MailboxGrant.locked_until) <= self._context.clock()
                self._update_row(row, is_unlocked, ciphertext=self._encrypt_grant(shortened))
        return f"The mailbox must allow SMTP and IMAP. If it does, run {_format_login_command(provider)}."

    def _try_get_access_token(self, username: str) -> str | None:
        """None while another process or thread is renewing an expired token."""
        (row, grant), now = self._load_grant(username), self._context.clock()
        if now < grant.renew_at:
            return grant.tokens.access_token
        is_unlocked = col(MailboxGrant.locked_until) <= now
        has_lease = row.locked_until <= now and self._update_row(
            row, is_unlocked, locked_until=now + RENEWAL_LEASE, error=""
        )
        if has_lease and (tokens := self._renew_tokens(row, grant)):
            return tokens.access_token
        if now < grant.expires_at:
            return grant.tokens.access_token
        if row.error and row.locked_until > now:
            raise OAuthError(row.error)
        return None

    def _renew_tokens(self, row: MailboxGrant, grant: _Grant) -> TokenSet | None:
        """Call with the lease held. No transaction is open during the request. None if it failed."""
        requested_at = self._context.clock()
        try:
            tokens = _REFRESH_FUNCTIONS[grant.client.provider](grant.client, grant.tokens.refresh_token)
        except GrantRejectedError as error:
            cause, backoff = f"{error} Run {_format_login_command(row.provider)}.", REJECTED_BACKOFF
        except OAuthError as error:
            cause, backoff = str(error), TRANSIENT_BACKOFF
        except Exception as error:
            # A library's message may quote the response. This must be an outage, not a failure of one mail.
            cause, backoff = f"Renewing the OAuth token failed ({type(error).__name__}).", TRANSIENT_BACKOFF
        else:
            ciphertext = self._encrypt_grant(_Grant(grant.client, tokens, requested_at))
            self._update_row(row, ciphertext=ciphertext, locked_until=requested_at, error="")
            log.info("oauth token renewed", provider=row.provider)
            return tokens
        log.warning("oauth renewal failed", provider=row.provider, cause=cause)
        self._update_row(row, locked_until=self._context.clock() + backoff, error=cause)
        return None

    def _update_row(self, row: MailboxGrant, *conditions: ColumnElement[bool], **values: object) -> bool:
        """Compare and swap: False if a login or a renewal has replaced the grant since `row` was read."""
        statement = update(MailboxGrant).where(
            col(MailboxGrant.username) == row.username,
            col(MailboxGrant.ciphertext) == row.ciphertext,
            *conditions,
        )
        with self._context.database.connect_autocommit() as connection:
            return connection.execute(statement.values(**values)).rowcount == 1

    def _load_grant(self, username: str) -> tuple[MailboxGrant, _Grant]:
        with self._context.database.open_read_session() as session:
            row = session.get(MailboxGrant, username.lower())
        if row is None:
            raise OAuthError(f"The login has no password and no OAuth grant. Run {_format_login_command()}.")
        try:
            return row, _get_grant_adapter().validate_json(self._create_cipher().decrypt(row.ciphertext))
        except InvalidToken:
            command = _format_login_command(row.provider)
            raise OAuthError(f"The OAuth grant was stored with another secret key. Run {command}.") from None

    def _encrypt_grant(self, grant: _Grant) -> str:
        return self._create_cipher().encrypt(_get_grant_adapter().dump_json(grant)).decode()

    def _create_cipher(self) -> MultiFernet:
        """The newest key encrypts, so each renewal also completes a change of the secret key."""
        keys = reversed(self._context.tokens.derive_keys("mailbox-grant"))
        return MultiFernet([Fernet(base64.urlsafe_b64encode(key)) for key in keys])


@functools.cache
def _get_grant_adapter() -> TypeAdapter[_Grant]:
    return TypeAdapter(_Grant)


def _format_login_command(provider: str | None = None) -> str:
    return f"'camelpost mailbox login {provider or 'google|microsoft'}'"
