"""Sending through an SMTP relay, over a pool of reused connections."""

import contextlib
import smtplib
import socket
import threading
import time
from base64 import b64encode
from collections import deque
from collections.abc import Iterator
from functools import partial
from typing import cast

from service.mail.oauth.base import AccessTokenSource, OAuthError, require_token_source
from service.mail.outbound.mime import encode_address
from service.mail.outbound.transports.base import (
    DeliveryUnconfirmed,
    MessageRejectedError,
    RecipientDeferredError,
    RelayUnavailableError,
    SendError,
    Transport,
)
from service.mail.outbound.transports.smtp_errors import SmtpStep, build_send_error
from service.mail.server_url import ServerUrl

# Firewalls silently drop idle connections, and detecting that would take a full timeout.
MAX_IDLE_SECONDS = 60
# RFC 5321, section 4.5.3.2.6: a shorter timeout for the reply to the final dot duplicates mail.
FINAL_REPLY_TIMEOUT_SECONDS = 600
_ENVELOPE_STEPS: tuple[SmtpStep, ...] = "sender", "recipient", "data"


class SmtpTransport(Transport):
    """For `smtp://` (STARTTLS) and `smtps://` URLs, safe to share between threads."""

    def __init__(
        self,
        url: str,
        *,
        timeout: float = 30,
        final_reply_timeout: float = FINAL_REPLY_TIMEOUT_SECONDS,
        tokens: AccessTokenSource | None = None,
        reuses_connections: bool = True,
    ) -> None:
        self._tokens, self._reuses_connections = tokens, reuses_connections
        self._server = ServerUrl.parse_url(url, {"smtp": 587, "smtps": 465})
        self._timeout, self._final_reply_timeout = timeout, final_reply_timeout
        self._sending_sockets: set[socket.socket] = set()
        self._idle: deque[tuple[smtplib.SMTP, float]] = deque()
        self._lock = threading.Lock()
        self._local_hostname: str | None = None

    def send_message(self, sender: str, recipient: str, message: bytes) -> str:
        try:
            sender = encode_address(sender)
        except ValueError as error:
            raise RelayUnavailableError(str(error)) from error
        try:
            recipient = encode_address(recipient)
        except ValueError as error:
            raise MessageRejectedError(str(error)) from error

        connection = self._begin_mail(sender, recipient)
        assert connection.sock
        with self._handle_connection_errors(connection), self._register_socket(connection.sock):
            content = _apply_dot_stuffing(message)
            response = _send_command(connection, "content", content, self._final_reply_timeout)
        self._release_connection(connection)
        return response

    def check_connection(self) -> None:
        """Connect and log in, or raise RelayUnavailableError."""
        _close_connection(self._open_session())

    def close(self) -> None:
        with self._lock:
            idle, self._idle = self._idle, deque()
            # Otherwise a thread that waits for a final reply would delay the process's exit for minutes.
            for sock in self._sending_sockets:
                with contextlib.suppress(OSError):
                    sock.shutdown(socket.SHUT_RDWR)
        for connection, _ in idle:
            _close_connection(connection)

    @contextlib.contextmanager
    def _register_socket(self, sock: socket.socket) -> Iterator[None]:
        with self._lock:
            self._sending_sockets.add(sock)
        try:
            yield
        finally:
            with self._lock:
                self._sending_sockets.discard(sock)

    def _begin_mail(self, sender: str, recipient: str) -> smtplib.SMTP:
        """Send the envelope and DATA, and return the connection, which now expects the content."""
        if connection := self._acquire_idle_connection():
            # Relays close or rate-limit old connections. No content was sent, so a retry repeats no mail.
            with contextlib.suppress(RelayUnavailableError), self._handle_connection_errors(connection):
                _send_envelope(connection, sender, recipient, is_pipelined=connection.has_extn("pipelining"))
                return connection
        connection = self._open_session()
        with self._handle_connection_errors(connection):
            # A pipelined timeout does not show which command was slow, so the last attempt is sequential.
            _send_envelope(connection, sender, recipient, is_pipelined=False)
        return connection

    @contextlib.contextmanager
    def _handle_connection_errors(self, connection: smtplib.SMTP) -> Iterator[None]:
        """After an error, return `connection` to the pool only if it is known to be usable."""
        try:
            yield
        except BaseException as error:
            concerns_one_mail = isinstance(error, SendError) and not isinstance(error, RelayUnavailableError)
            if concerns_one_mail and _reset_session(connection):
                self._release_connection(connection)
            else:
                connection.close()
            raise

    def _acquire_idle_connection(self) -> smtplib.SMTP | None:
        oldest_allowed = time.monotonic() - MAX_IDLE_SECONDS
        with self._lock:
            while self._idle and self._idle[0][1] < oldest_allowed:
                _close_connection(self._idle.popleft()[0])
            return self._idle.pop()[0] if self._idle else None

    def _release_connection(self, connection: smtplib.SMTP) -> None:
        if not self._reuses_connections:
            _close_connection(connection)
            return
        with self._lock:
            self._idle.append((connection, time.monotonic()))

    def _open_session(self) -> smtplib.SMTP:
        server = self._server
        try:
            token = (
                require_token_source(self._tokens).get_access_token(server.user) if server.uses_oauth else ""
            )
            with contextlib.ExitStack() as on_failure:
                connection = self._open_connection()
                on_failure.callback(connection.close)
                assert connection.sock
                connection.sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                connection.ehlo_or_helo_if_needed()
                if server.requires_starttls(accepts_plain_login=connection.has_extn("auth")):
                    connection.starttls(context=server.tls)
                    connection.ehlo_or_helo_if_needed()
                if server.uses_oauth:
                    self._log_in_with_token(connection, token)
                elif server.user:
                    _log_in(connection, server.user, server.password)
                on_failure.pop_all()
                return connection
        except OAuthError as error:
            raise RelayUnavailableError(str(error)) from error
        except smtplib.SMTPResponseException as error:
            raise RelayUnavailableError(_format_response(error.smtp_code, error.smtp_error)) from error
        except (OSError, UnicodeError) as error:
            raise RelayUnavailableError(f"Cannot use the relay at {server}: {error}") from error

    def _log_in_with_token(self, connection: smtplib.SMTP, access_token: str) -> None:
        username = self._server.user
        credentials = b64encode(f"user={username}\1auth=Bearer {access_token}\1\1".encode()).decode()
        # Not as an initial response: a token can exceed the length limit of a command (RFC 4954, section 4).
        code, text = connection.docmd("AUTH XOAUTH2")
        if code == 334:
            code, text = connection.docmd(credentials)
        if code == 334:  # The challenge holds an error, and the final reply follows an empty response.
            code, text = connection.docmd("")
        if code // 100 == 5:
            remedy = require_token_source(self._tokens).report_rejection(username, access_token)
            raise OAuthError(f"{_format_response(code, text).rstrip('.')}. {remedy}")
        if code != 235:
            raise smtplib.SMTPAuthenticationError(code, text)

    def _open_connection(self) -> smtplib.SMTP:
        server = self._server
        connect = partial(smtplib.SMTP_SSL, context=server.tls) if server.implicit_tls else smtplib.SMTP
        connection = connect(server.host, server.port, self._local_hostname, timeout=self._timeout)
        self._local_hostname = connection.local_hostname  # Finding it takes a DNS look-up.
        return connection


def _log_in(connection: smtplib.SMTP, user: str, password: str) -> None:
    if (user + password).isascii():
        connection.login(user, password)
        return
    # smtplib encodes a login as ASCII, though AUTH PLAIN is defined on UTF-8.
    credentials = b64encode(f"\0{user}\0{password}".encode()).decode()
    code, text = connection.docmd("AUTH PLAIN", credentials)
    if code != 235:
        raise smtplib.SMTPAuthenticationError(code, text)


def _send_envelope(connection: smtplib.SMTP, sender: str, recipient: str, *, is_pipelined: bool) -> None:
    option = ""
    if not (sender + recipient).isascii():
        if not connection.has_extn("smtputf8"):
            error_type = MessageRejectedError if sender.isascii() else RelayUnavailableError
            raise error_type("The relay lacks SMTPUTF8, so it cannot carry a non-ASCII local part.")
        option = " SMTPUTF8"
    requests = [f"MAIL FROM:<{sender}>{option}\r\n", f"RCPT TO:<{recipient}>\r\n", "DATA\r\n"]
    if is_pipelined:  # RFC 2920: one round trip instead of three.
        requests = ["".join(requests), "", ""]
    try:
        for step, request in zip(_ENVELOPE_STEPS, requests, strict=True):
            _send_command(connection, step, request.encode())
    except SendError:
        if is_pipelined:  # Replies are outstanding, and the relay may be waiting for content.
            connection.close()
        raise


def _send_command(
    connection: smtplib.SMTP, step: SmtpStep, request: bytes, reply_timeout: float | None = None
) -> str:
    is_sent = False
    try:
        if request:
            connection.send(request)
        is_sent = True
        code, text = _read_reply(connection, reply_timeout)
    except OSError as error:
        connection.close()
        if step == "content" and is_sent:
            raise DeliveryUnconfirmed(f"The relay did not confirm the message: {error}") from error
        # A relay that has just answered for the sender is alive, so it is this recipient that is slow.
        if step == "recipient" and isinstance(error.__context__, TimeoutError):
            detail = "The relay did not answer in time for this recipient."
            raise RecipientDeferredError(detail, "transient") from error
        raise RelayUnavailableError(f"The relay closed the connection or timed out: {error}") from error
    response = _format_response(code, text)
    if code // 100 != (3 if step == "data" else 2):
        raise build_send_error(step, code, response)
    return response


def _read_reply(connection: smtplib.SMTP, timeout: float | None) -> tuple[int, bytes]:
    """`timeout` replaces the connection's own, for this reply only."""
    if timeout is None:
        return connection.getreply()
    sock = cast(socket.socket, connection.sock)
    sock.settimeout(timeout)
    reply = connection.getreply()
    sock.settimeout(connection.timeout)
    return reply


def _apply_dot_stuffing(message: bytes) -> bytes:
    """As `SMTP.data` does, but that method cannot give the final reply its own timeout."""
    start = b"." if message.startswith(b".") else b""
    end = b".\r\n" if message.endswith(b"\r\n") else b"\r\n.\r\n"
    return b"".join((start, message.replace(b"\n.", b"\n.."), end))


def _format_response(code: int, text: bytes | str) -> str:
    words = text.decode(errors="replace") if isinstance(text, bytes) else text
    return " ".join([str(code), *words.replace("\0", " ").split()])


def _reset_session(connection: smtplib.SMTP) -> bool:
    try:
        return connection.rset()[0] == 250
    except OSError:
        return False


def _close_connection(connection: smtplib.SMTP) -> None:
    """Send QUIT without waiting for the reply, so that an unresponsive relay cannot block the caller."""
    with contextlib.suppress(OSError):
        connection.putcmd("QUIT")
    connection.close()
