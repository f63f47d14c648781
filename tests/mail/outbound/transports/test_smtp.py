import contextlib
import smtplib
import socket
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import pytest

from service.mail.outbound.transports import smtp as smtp_module
from service.mail.outbound.transports.base import (
    DeliveryUnconfirmed,
    MessageRejectedError,
    RecipientDeferredError,
    RecipientRefusedError,
    RelayUnavailableError,
)
from service.mail.outbound.transports.smtp import SmtpTransport
from service.mail.server_url import ServerUrl
from tests.support.daemon import wait_until
from tests.support.servers import Postfix, SmtpServer

SENDER, ANN, BEA = "play@club.example", "ann@players.example", "bea@players.example"
MESSAGE = b"Subject: Your turn\r\n\r\nCamel A\r\n"
LOGIN = ("play@club.example", "p@ss:/w%rd?#")


@pytest.fixture
def open_relay():
    with contextlib.ExitStack() as stack:
        yield lambda url, **options: stack.enter_context(contextlib.closing(SmtpTransport(url, **options)))


@pytest.fixture
def relay(smtp, open_relay):
    return open_relay(smtp.url)


@pytest.fixture
def trust_certificate(tmp_path, monkeypatch):
    def trust_certificate(server):
        server.authority.cert_pem.write_to_path(tmp_path / "authority.pem")
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "authority.pem"))

    return trust_certificate


@pytest.fixture
def remote_host(monkeypatch):
    monkeypatch.setattr(ServerUrl, "is_loopback", False)


def list_recipients(server):
    return [mail.recipient for mail in server.mails]


def test_a_message_arrives_byte_for_byte_and_the_reply_is_returned(smtp, relay):
    message = b".Odd: header\r\n\r\n.\r\n..\r\n.dot\r\n" + b"0123456789\r\n" * 12_000 + b".\r\n"
    assert relay.send_message(SENDER, ANN, message) == "250 2.0.0 Queued as 1"
    [mail] = smtp.mails
    assert (mail.sender, mail.recipient, mail.raw) == (SENDER, ANN, message)


def test_sixteen_threads_share_connections_and_never_mix_their_mail(smtp, relay):
    def send_numbered_message(number):
        relay.send_message(SENDER, f"p{number}@players.example", b"Subject: p%d\r\n\r\n" % number)

    with ThreadPoolExecutor(16) as threads:
        list(threads.map(send_numbered_message, range(160)))
    assert sorted(list_recipients(smtp)) == sorted(f"p{number}@players.example" for number in range(160))
    assert all(mail.recipient.startswith(mail["Subject"] + "@") for mail in smtp.mails)
    assert smtp.connections_made <= 16


@pytest.mark.parametrize(
    "inject_fault",
    [
        lambda smtp: smtp.drop_connections(),
        lambda smtp: smtp.inject_disconnect(at="RCPT", times=1),
        lambda smtp: smtp.inject_rejection("421 4.4.2 Idle too long", at="MAIL", times=1),
        lambda smtp: smtp.inject_rejection("451 Too many messages in this session", times=1),
    ],
    ids=["dropped", "dropped late", "timed out", "used up"],
)
def test_a_stale_connection_is_replaced_silently(smtp, relay, inject_fault):
    relay.send_message(SENDER, ANN, MESSAGE)
    inject_fault(smtp)
    relay.send_message(SENDER, BEA, MESSAGE)
    assert (list_recipients(smtp), smtp.connections_made) == ([ANN, BEA], 2)


def test_a_connection_that_has_been_idle_for_long_is_not_reused(smtp, relay, monkeypatch):
    monkeypatch.setattr(smtp_module, "MAX_IDLE_SECONDS", 0)
    relay.send_message(SENDER, ANN, MESSAGE)
    relay.send_message(SENDER, BEA, MESSAGE)
    assert smtp.connections_made == 2


def test_a_disconnect_after_the_content_is_a_relay_error_and_is_not_retried(smtp, relay):
    relay.send_message(SENDER, ANN, MESSAGE)
    smtp.inject_disconnect(times=1)
    with pytest.raises(RelayUnavailableError):
        relay.send_message(SENDER, BEA, MESSAGE)
    smtp.wait_for_mail(lambda mail: mail.recipient == BEA)
    assert list_recipients(smtp) == [ANN, BEA]


def test_an_outage_is_a_relay_error_and_sending_resumes_after_it(smtp, relay):
    relay.send_message(SENDER, ANN, MESSAGE)
    smtp.stop()
    with pytest.raises(RelayUnavailableError, match="refused"):
        relay.send_message(SENDER, BEA, MESSAGE)
    smtp.start()
    relay.send_message(SENDER, BEA, MESSAGE)
    assert list_recipients(smtp) == [ANN, BEA]


def test_a_relay_that_never_greets_is_a_relay_error():
    with (
        socket.create_server(("127.0.0.1", 0)) as silent,
        pytest.raises(RelayUnavailableError, match="timed out"),
    ):
        SmtpTransport(f"smtp://127.0.0.1:{silent.getsockname()[1]}", timeout=0.05).check_connection()


@pytest.mark.parametrize(
    ("at", "error_type"),
    [("MAIL", RelayUnavailableError), ("RCPT", RecipientDeferredError), ("DATA", DeliveryUnconfirmed)],
)
def test_the_error_type_of_a_timeout_depends_on_the_step(smtp, open_relay, at, error_type):
    relay = open_relay(smtp.url, timeout=0.4, final_reply_timeout=0.4)
    smtp.inject_delay(60, at=at, times=1)
    with pytest.raises(error_type):
        relay.send_message(SENDER, ANN, MESSAGE)
    relay.send_message(SENDER, BEA, MESSAGE)
    assert list_recipients(smtp) == [BEA]


def test_the_reply_to_the_final_dot_has_its_own_longer_timeout(smtp, open_relay):
    relay = open_relay(smtp.url, timeout=0.4)
    smtp.inject_delay(0.8, at="DATA", times=1)
    assert relay.send_message(SENDER, ANN, MESSAGE).startswith("250")
    smtp.inject_delay(5, at="RCPT", times=1)
    with pytest.raises(RecipientDeferredError):
        relay.send_message(SENDER, BEA, MESSAGE)
    assert list_recipients(smtp) == [ANN]


def test_close_interrupts_the_wait_for_a_final_reply(smtp, relay):
    smtp.inject_delay(60, at="DATA", times=1)
    with ThreadPoolExecutor(1) as executor:
        future = executor.submit(relay.send_message, SENDER, ANN, MESSAGE)
        wait_until(lambda: smtp._faults[0].times == 0, "the final dot")
        relay.close()
        assert isinstance(future.exception(timeout=20), RelayUnavailableError)


def test_one_slow_recipient_delays_no_one_else(smtp, relay):
    smtp.inject_delay(60, at="RCPT", to=ANN)
    with ThreadPoolExecutor(1) as thread:
        slow = thread.submit(relay.send_message, SENDER, ANN, MESSAGE)
        relay.send_message(SENDER, BEA, MESSAGE)
        assert (list_recipients(smtp), slow.done()) == ([BEA], False)
        smtp.stop()


REJECTIONS = [
    ("MAIL", "550 5.1.1 User unknown", RelayUnavailableError),
    ("MAIL", "451 4.3.0 Try later", RelayUnavailableError),
    ("RCPT", "421 4.3.0 Shutting down", RelayUnavailableError),
    ("RCPT", "554 relay denied", RelayUnavailableError),
    ("RCPT", "454 4.7.1 <ann@players.example>: Relay access denied", RelayUnavailableError),
    ("RCPT", "550 5.1.1 Relaying denied", RelayUnavailableError),
    ("RCPT", "554 5.7.1 Recipient address rejected: Access denied", RelayUnavailableError),
    ("RCPT", "550 5.1.0 <play@club.example>: Sender address rejected: User unknown", RelayUnavailableError),
    ("RCPT", "550 Sender verify failed: no such user", RelayUnavailableError),
    ("RCPT", "550 Daily quota exceeded", RelayUnavailableError),
    ("RCPT", "550 User has exceeded its sending quota", RelayUnavailableError),
    ("RCPT", "530 Must issue a STARTTLS command first", RelayUnavailableError),
    ("DATA", "550 5.4.5 Come back tomorrow", RelayUnavailableError),
    ("DATA", "454 Throttling error_type: Maximum sending rate exceeded", RelayUnavailableError),
    ("DATA", "554 5.2.2 SubmissionQuotaExceededException", RelayUnavailableError),
    ("DATA", "554 Message rejected: Email address is not verified", RelayUnavailableError),
    ("RCPT", "450 4.7.1 Greylisted", RecipientDeferredError),
    ("RCPT", "450 4.1.1 User unknown", RecipientDeferredError),
    ("RCPT", "452 4.2.2 Over quota", RecipientDeferredError),
    ("RCPT", "552 5.2.2 Quota exceeded", RecipientDeferredError),
    ("RCPT", "550 Mailbox is full", RecipientDeferredError),
    ("RCPT", "552 User is over quota", RecipientDeferredError),
    ("RCPT", "550 5.2.1 That user is receiving mail too quickly", RecipientDeferredError),
    ("RCPT", "550 Requested action not taken", RecipientDeferredError),
    ("RCPT", "550 No route through 10.5.1.1", RecipientDeferredError),
    ("DATA", "451 4.3.0 Try later", RelayUnavailableError),
    ("DATA", "554 Access denied", RelayUnavailableError),
    ("DATA", "554 5.2.2 mailbox full; STOREDRV.Submission.Exception:QuotaExceeded", RelayUnavailableError),
    ("DATA", "552 5.2.2 Mailbox full", RecipientDeferredError),
    ("RCPT", "550 5.2.1 Slow down", RecipientDeferredError),
    ("RCPT", "550 5.1.1 Not here", RecipientRefusedError),
    (
        "RCPT",
        "550 5.1.1 <quota@players.example>: User unknown in relay recipient table",
        RecipientRefusedError,
    ),
    ("RCPT", "556 5.1.10 That domain takes no mail", RecipientRefusedError),
    ("RCPT", "550 No such user here", RecipientRefusedError),
    ("RCPT", "501 5.1.3 Bad recipient address syntax", MessageRejectedError),
    ("DATA", "552 5.3.4 Message too big", MessageRejectedError),
    ("DATA", "554 5.7.1 This looks like spam", MessageRejectedError),
]


@pytest.mark.parametrize(("at", "response", "error_type"), REJECTIONS)
def test_a_rejection_raises_its_error_type_and_the_next_mail_is_sent(smtp, relay, at, response, error_type):
    smtp.inject_rejection(response, at=at, times=1)
    with pytest.raises(error_type) as raised:
        relay.send_message(SENDER, ANN, MESSAGE)
    assert str(raised.value) == response
    relay.send_message(SENDER, BEA, MESSAGE)
    assert list_recipients(smtp) == [BEA]
    assert smtp.connections_made == (2 if error_type is RelayUnavailableError else 1)


@pytest.mark.parametrize(("pipelining", "expected_write_count"), [(False, 4), (True, 2)])
def test_the_envelope_is_one_write_if_the_relay_offers_pipelining(
    open_relay, pipelining, expected_write_count
):
    with SmtpServer(pipelining=pipelining) as server:
        relay = open_relay(server.url)
        relay.send_message(SENDER, ANN, MESSAGE)
        with mock.patch.object(smtplib.SMTP, "send", autospec=True, side_effect=smtplib.SMTP.send) as send:
            assert relay.send_message(SENDER, BEA, MESSAGE) == "250 2.0.0 Queued as 2"
        assert (send.call_count, server.mails[1].raw) == (expected_write_count, MESSAGE)


@pytest.mark.parametrize(
    ("inject_fault", "expected_error"),
    [
        (lambda server: server.inject_rejection("550 5.1.1 User unknown", to=BEA), RecipientRefusedError),
        (lambda server: server.inject_rejection("450 4.2.0 Greylisted", to=BEA), RecipientDeferredError),
        (lambda server: server.inject_delay(60, at="RCPT", to=BEA), RecipientDeferredError),
        (lambda server: server.inject_rejection("451 Try later", at="MAIL", times=2), RelayUnavailableError),
    ],
)
def test_a_pipelined_rejection_has_its_cause_and_affects_no_later_mail(
    open_relay, inject_fault, expected_error
):
    with SmtpServer(pipelining=True) as server:
        relay = open_relay(server.url, timeout=0.5)
        relay.send_message(SENDER, ANN, MESSAGE)
        inject_fault(server)
        with pytest.raises(expected_error):
            relay.send_message(SENDER, BEA, MESSAGE)
        assert relay.send_message(SENDER, ANN, MESSAGE) == "250 2.0.0 Queued as 2"
        assert list_recipients(server) == [ANN, ANN]


def test_a_real_postfix_takes_mail_for_its_domain_and_its_refusal_to_relay_is_a_relay_error(open_relay):
    with Postfix("club.example", ["echo", "${original_recipient}"]) as postfix:
        relay = open_relay(postfix.url)
        assert "queued" in relay.send_message(ANN, "play+abc@club.example", MESSAGE)
        postfix.wait_for_log("status=sent")
        assert [run.stdout for run in postfix.runs] == [b"play+abc@club.example\n"]
        # Postfix offers pipelining, which a reused connection uses.
        assert "queued" in relay.send_message(ANN, "play+def@club.example", MESSAGE)
        with pytest.raises(RelayUnavailableError, match="Relay access denied"):
            relay.send_message(SENDER, ANN, MESSAGE)


@pytest.mark.parametrize("address", ["", "ann", f"{ANN}>\r\nRCPT TO:<{BEA}", f"{ANN} NOTIFY=NEVER"])
def test_a_malformed_address_never_reaches_the_relay(smtp, relay, address):
    with pytest.raises(MessageRejectedError):
        relay.send_message(SENDER, address, MESSAGE)
    with pytest.raises(RelayUnavailableError):
        relay.send_message(address, ANN, MESSAGE)
    assert smtp.connections_made == 0


def test_an_international_address_needs_smtputf8_unless_only_its_domain_is_non_ascii(smtp, relay, open_relay):
    relay.send_message(SENDER, "zoë@players.example", MESSAGE)
    assert list_recipients(smtp) == ["zoë@players.example"]
    with SmtpServer(smtputf8=False) as ascii_server:
        relay = open_relay(ascii_server.url)
        with pytest.raises(MessageRejectedError, match="cannot carry"):
            relay.send_message(SENDER, "zoë@players.example", MESSAGE)
        relay.send_message(SENDER, "ann@bücher.example", MESSAGE)
        assert list_recipients(ascii_server) == ["ann@xn--bcher-kva.example"]


@pytest.mark.parametrize("login", [LOGIN, ("zoë", "pässword")], ids=["punctuation", "beyond ASCII"])
@pytest.mark.parametrize("tls", ["starttls", "implicit"])
def test_mail_goes_over_tls_with_a_percent_encoded_login(tls, login, trust_certificate, open_relay):
    with SmtpServer(tls=tls, login=login) as server:
        trust_certificate(server)
        relay = open_relay(server.url)
        relay.check_connection()
        relay.send_message(SENDER, ANN, MESSAGE)
        assert list_recipients(server) == [ANN]


@pytest.mark.parametrize("password", ["hunter2", "hünter2"])
def test_a_wrong_password_is_a_relay_error(password):
    with SmtpServer(login=LOGIN) as server, pytest.raises(RelayUnavailableError, match=r"^535 5\.7\.8"):
        SmtpTransport(f"smtp://play:{password}@127.0.0.1:{server.port}").send_message(SENDER, ANN, MESSAGE)


@pytest.mark.parametrize("tls", ["starttls", "implicit"])
def test_a_certificate_from_an_unknown_authority_or_for_another_name_is_refused(
    tls, trust_certificate, remote_host
):
    with SmtpServer(tls=tls, certified_name="other.example") as server:
        with pytest.raises(RelayUnavailableError, match="unable to get local issuer"):
            SmtpTransport(server.url).check_connection()
        trust_certificate(server)
        with pytest.raises(RelayUnavailableError, match="mismatch"):
            SmtpTransport(server.url).check_connection()


def test_a_remote_relay_without_starttls_gets_nothing(smtp, relay, remote_host):
    with pytest.raises(RelayUnavailableError, match="STARTTLS"):
        relay.send_message(SENDER, ANN, MESSAGE)
    assert smtp.mails == []


@pytest.mark.parametrize(
    ("host", "may_be_plain"),
    [
        ("localhost", True),
        ("127.0.0.1", True),
        ("[::1]", True),
        ("relay.example", False),
        ("localhost.example", False),
        ("127.0.0.1.example", False),
        ("192.0.2.1", False),
    ],
)
def test_only_loopback_may_be_plain(host, may_be_plain):
    server = ServerUrl.parse_url(f"smtp://{host}", {"smtp": 587})
    assert server.requires_starttls(accepts_plain_login=True) is not may_be_plain


@pytest.mark.parametrize(
    "url", ["relay.example", "http://a:secret@relay.example", "smtp://a:secret/x@relay.example", "smtp://"]
)
def test_a_bad_url_is_explained_without_showing_its_password(url):
    with pytest.raises(ValueError, match="smtp:// or smtps://") as error:
        SmtpTransport(url)
    assert "secret" not in str(error.value)
