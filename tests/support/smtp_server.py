"""An SMTP server that records messages, with injectable faults."""

import asyncio
import logging
import ssl
import threading
from dataclasses import dataclass
from urllib.parse import quote

import trustme
from aiosmtpd.smtp import SMTP, AuthResult

from tests.support.daemon import HOST, find_free_port
from tests.support.mail import SentMail

logging.getLogger("mail.log").setLevel(logging.ERROR)  # aiosmtpd logs every received line


@dataclass
class SmtpFault:
    command: str
    to: str | None
    times: int | None
    response: str | None = None
    seconds: float = 0
    disconnect: bool = False


class SmtpServer:
    """`tls` is None, "starttls" or "implicit"; `login` is a (user, password) that clients must give.

    Clients trust its certificate when SSL_CERT_FILE names a copy of `authority.cert_pem`.
    A fault triggers `at` "MAIL", "RCPT" or "DATA" (after the content), for mail `to` one address or to all,
    `times` times or until clear_faults().
    """

    def __init__(self, *, tls=None, login=None, smtputf8=True, pipelining=False, certified_name=HOST):
        self.port, self.tls, self.login, self.smtputf8 = find_free_port(), tls, login, smtputf8
        self.pipelining, self.mails = pipelining, []
        self.attempted_mails = []  # Includes those that a fault at DATA delays or rejects.
        self.connections_made = 0
        self._faults = []
        self._sessions = []
        self._arrival = threading.Condition()
        self._thread = self._context = None
        if tls:
            self.authority = trustme.CA()
            self._context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
            self.authority.issue_cert(certified_name).configure_cert(self._context)

    @property
    def url(self):
        login = ":".join(quote(part, safe="") for part in self.login) + "@" if self.login else ""
        return f"{'smtps' if self.tls == 'implicit' else 'smtp'}://{login}{HOST}:{self.port}"

    def wait_for_mail(self, predicate=lambda mail: True, timeout=10):
        """Return the first mail that satisfies `predicate`, waiting up to `timeout` seconds."""
        with self._arrival:
            found = self._arrival.wait_for(lambda: next(filter(predicate, self.mails), None), timeout)
        if found is None:
            latest = [(mail.recipient, str(mail["Subject"])) for mail in self.mails[-10:]]
            raise TimeoutError(f"no such mail came in {timeout} s; the latest were {latest}")
        return found

    def inject_rejection(self, response, *, at="RCPT", to=None, times=None):
        self._faults.append(SmtpFault(at, to, times, response=response))

    def inject_delay(self, seconds, *, at="DATA", to=None, times=None):
        self._faults.append(SmtpFault(at, to, times, seconds=seconds))

    def inject_disconnect(self, *, at="DATA", to=None, times=None):
        """At DATA the mail is recorded first, so the client cannot know that it arrived."""
        self._faults.append(SmtpFault(at, to, times, disconnect=True))

    def clear_faults(self):
        self._faults = []

    def drop_connections(self):
        self._run_coroutine(self._drop_connections())

    def start(self):
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        context = self._context if self.tls == "implicit" else None
        self._listener = self._run_coroutine(
            self._loop.create_server(self._create_session, HOST, self.port, ssl=context)
        )

    def stop(self):
        if self._thread is None:
            return
        self._loop.call_soon_threadsafe(self._listener.close)
        self.drop_connections()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()
        self._thread = None

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def _run_coroutine(self, coroutine):
        """On the server's own thread, since Playwright keeps an event loop running on the tests'."""
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()

    def _create_session(self):
        session = SMTP(
            self,
            hostname="relay.test",
            enable_SMTPUTF8=self.smtputf8,
            tls_context=self._context if self.tls == "starttls" else None,
            authenticator=self._check_credentials,
            auth_require_tls=self.tls == "starttls",
        )
        self.connections_made += 1
        self._sessions.append(session)
        return session

    async def _drop_connections(self):
        sessions, self._sessions = self._sessions, []
        for session in sessions:
            if session.transport:
                session.transport.abort()
        tasks = asyncio.all_tasks() - {asyncio.current_task()}
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    def _check_credentials(self, server, session, envelope, mechanism, credentials):
        is_valid = (credentials.login.decode(), credentials.password.decode()) == self.login
        return AuthResult(success=is_valid, handled=False)

    async def _apply_faults(self, server, at, recipients):
        """Apply the matching faults, and return the SMTP response if one is a rejection."""
        for injected_fault in self._faults:
            if (
                injected_fault.command != at
                or injected_fault.times == 0
                or injected_fault.to not in (None, *recipients)
            ):
                continue
            if injected_fault.times:
                injected_fault.times -= 1
            if injected_fault.seconds:
                await asyncio.sleep(injected_fault.seconds)
            if injected_fault.disconnect:
                server.transport.abort()
            if injected_fault.response:
                return injected_fault.response
        return None

    async def handle_EHLO(self, server, session, envelope, hostname, responses):
        session.host_name = hostname
        return [responses[0], *["250-PIPELINING"] * self.pipelining, *responses[1:]]

    async def handle_MAIL(self, server, session, envelope, address, options):
        if self.login and not session.authenticated:
            return "530 5.7.0 Authentication required"
        if rejection := await self._apply_faults(server, "MAIL", []):
            return rejection
        envelope.mail_from = address
        return "250 OK"

    async def handle_RCPT(self, server, session, envelope, address, options):
        if rejection := await self._apply_faults(server, "RCPT", [address]):
            return rejection
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        self.attempted_mails += [
            SentMail(envelope.mail_from, to, envelope.content) for to in envelope.rcpt_tos
        ]
        if rejection := await self._apply_faults(server, "DATA", envelope.rcpt_tos):
            return rejection
        with self._arrival:
            self.mails += [SentMail(envelope.mail_from, to, envelope.content) for to in envelope.rcpt_tos]
            self._arrival.notify_all()
        return f"250 2.0.0 Queued as {len(self.mails)}"
