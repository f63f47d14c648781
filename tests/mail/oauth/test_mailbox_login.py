"""`camelpost mailbox login` and XOAUTH2, against Postfix, Dovecot and a token server on loopback."""

import gzip
import re
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import click
import pytest
import structlog

from camelpost.workers import create_transport
from service.jobs.scheduler.imap_polling import poll_mailbox
from service.mail.inbound.imap.poller import ImapMailbox
from service.mail.oauth import grants
from service.mail.oauth.base import GrantRejectedError, OAuthError, TokenSet
from service.mail.oauth.grants import GrantStore
from service.mail.oauth.redirects import parse_redirect_url
from service.store.models.mailboxes import MailboxGrant
from service.store.models.queues import OutboxRow
from tests.support.admin_client import AdminClient
from tests.support.app_harness import ADDRESS, AppHarness
from tests.support.mail_host import run_mail_host
from tests.support.token_server import CLIENT_ID, CLIENT_SECRET, USER_CODE

PROVIDERS = ["google", "microsoft"]


@pytest.fixture(scope="module")
def running_host(tmp_path_factory):
    with run_mail_host(tmp_path_factory.mktemp("host"), ADDRESS) as host:
        yield host


@pytest.fixture
def host(running_host, monkeypatch):
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(running_host.tokens.authority_file))
    monkeypatch.setattr(running_host.tokens, "refresh_count", 0)
    return running_host


@pytest.fixture
def app(tmp_path, host):
    with AppHarness(tmp_path, smtp_url=host.smtp_url, imap_url=host.imap_url) as app:
        yield app


@pytest.fixture
def log_in(run_cli, host, monkeypatch):
    """Runs the command as an operator who answers each question that it asks."""

    def get_answer(question, *_, **__):
        if "address" in question:
            output = sys.stdout.buffer.getvalue().decode()
            return host.tokens.approve_login(re.findall(r"https://\S+/authorize\S+", output)[-1])
        if "JSON" in question:
            return host.tokens.google_client_json
        return CLIENT_ID if "client" in question else host.tokens.microsoft_authority

    def run_login(app, *arguments, exit_code=0):
        with monkeypatch.context() as patch:
            patch.setattr(click, "prompt", get_answer)
            result = run_cli("mailbox", "login", *arguments, at=app)
        assert result.exit_code == exit_code, result.output
        return result.output

    return run_login


@pytest.mark.parametrize("provider", PROVIDERS)
def test_a_revoked_grant_holds_mail_and_clocks_until_a_new_login(app, host, log_in, run_cli, provider):
    output, admin_client = log_in(app, provider), AdminClient(app)
    assert (USER_CODE in output) == (provider == "microsoft")
    app.transport, mailbox = (
        create_transport(app.context),
        ImapMailbox(host.imap_url, tokens=GrantStore(app.context)),
    )
    first_turn = app.start_game("race strict ada@example.org bea@example.org")
    assert "queued as" in app.query_rows(OutboxRow)[-1].status_detail
    host.tokens.revoke_grants()
    app.transport.close()
    with structlog.testing.capture_logs() as events:
        app.send_reply(first_turn, first_turn.example)
        time_remaining, sent_count = app.load_game().game.deadline - app.now, len(app.sent)
        app.advance_time(minutes=2)
        poll_mailbox(app.context, mailbox)
    remedy = rf"rejected the OAuth grant \(invalid_grant.*\). Run 'camelpost mailbox login {provider}'"
    report = run_cli("doctor", at=app).stdout
    assert re.search(f"FAIL +SMTP .*{remedy}", report)
    assert re.search(f"FAIL +IMAP .*{remedy}", report)
    assert len(re.findall(remedy.replace(".*", "[^)]*"), admin_client.get_page_text(""))) == 2
    assert (len(app.sent), host.tokens.refresh_count <= 3) == (sent_count, True)
    assert not [secret for secret in host.tokens.issued_secrets if secret in f"{events}{report}{output}"]

    app.now += timedelta(days=10)
    log_in(app, provider)
    app.resume_queues()
    second_turn = app.find_last_mail("turn")
    assert second_turn.recipient != first_turn.recipient
    assert app.load_game().game.deadline - app.now >= time_remaining
    host.dovecot.append_message(second_turn.build_reply(second_turn.example))
    poll_mailbox(app.context, mailbox)
    mailbox.close()
    assert app.find_last_mail("turn").recipient == first_turn.recipient
    assert "last poll failed" not in run_cli("doctor", at=app).stdout


@pytest.mark.parametrize("provider", PROVIDERS)
def test_an_expiring_token_is_renewed_and_used_while_the_endpoint_is_down(
    app, host, log_in, provider, monkeypatch
):
    log_in(app, provider)
    store, seen_tokens = GrantStore(app.context), []
    for minutes in (0, 50, 6, 60):
        app.now += timedelta(minutes=minutes)
        seen_tokens.append(store.get_access_token(ADDRESS.upper()))
    assert [seen_tokens.index(token) for token in seen_tokens] == [0, 0, 2, 3]
    with monkeypatch.context() as patch:
        patch.setattr(host.tokens, "is_unavailable", True)
        patch.setattr("time.sleep", lambda seconds: None)  # google-auth retries with a backoff.
        app.now += timedelta(minutes=58)
        assert store.get_access_token(ADDRESS) == seen_tokens[-1]
        app.now += timedelta(minutes=5)
        with pytest.raises(OAuthError, match=r"temporarily unavailable\.$"):
            store.get_access_token(ADDRESS)
    app.now += grants.TRANSIENT_BACKOFF
    assert (
        store.get_access_token(ADDRESS) == host.tokens.issued_secrets[-2 if provider == "microsoft" else -1]
    )


def test_of_several_processes_only_one_renews(tmp_path, database_url, host, log_in, monkeypatch):
    settings = {"database_url": database_url, "smtp_url": host.smtp_url}
    with AppHarness(tmp_path, **settings) as first, AppHarness(tmp_path, **settings) as second:
        log_in(first, "microsoft")
        first.now = second.now = first.now + timedelta(hours=2)
        # The renewal completes only once another caller has had to wait for it.
        has_waited = threading.Event()
        monkeypatch.setattr(host.tokens, "before_refresh", lambda: has_waited.wait(10))
        monkeypatch.setattr("time.sleep", lambda seconds: has_waited.set() or threading.Event().wait(seconds))
        with ThreadPoolExecutor(4) as pool:
            tokens = set(
                pool.map(lambda app: GrantStore(app.context).get_access_token(ADDRESS), [first, second] * 2)
            )
    assert has_waited.is_set()
    assert (tokens, host.tokens.refresh_count) == ({host.tokens.issued_secrets[-2]}, 1)


def test_a_login_during_a_renewal_is_not_overwritten(app, host, log_in, monkeypatch):
    log_in(app, "google")
    store, new_tokens = GrantStore(app.context), TokenSet("new access token", "new refresh token", 3600)
    client = store.find_client(ADDRESS)
    monkeypatch.setattr(host.tokens, "before_refresh", lambda: store.save_grant(ADDRESS, client, new_tokens))
    app.now += timedelta(hours=2)
    store.get_access_token(ADDRESS)
    assert store.get_access_token(ADDRESS) == new_tokens.access_token


def test_a_lease_left_by_a_dead_process_expires(app, host, log_in, monkeypatch):
    log_in(app, "google")
    app.now += timedelta(hours=2)
    with app.context.database.begin_exclusive() as session:
        session.get_one(MailboxGrant, ADDRESS).locked_until = app.now + grants.RENEWAL_LEASE
    monkeypatch.setattr(grants, "RENEWAL_WAIT_TIMEOUT_SECONDS", 0)
    with pytest.raises(OAuthError, match="still renewing"):
        GrantStore(app.context).get_access_token(ADDRESS)
    app.now += grants.RENEWAL_LEASE
    assert GrantStore(app.context).get_access_token(ADDRESS) == host.tokens.issued_secrets[-1]


def test_a_grant_is_encrypted_and_no_backup_contains_it(tmp_path, database_url, host, log_in, run_cli):
    with AppHarness(tmp_path, database_url=database_url, smtp_url=host.smtp_url) as app:
        log_in(app, "google")
        [row] = app.query_rows(MailboxGrant)
        assert run_cli("backup", "backup.gz", at=app).exit_code == 0
        assert not [secret for secret in [CLIENT_SECRET, *host.tokens.issued_secrets] if secret in repr(row)]
        assert row.ciphertext[:40].encode() not in gzip.decompress((tmp_path / "backup.gz").read_bytes())
        assert run_cli("restore", "backup.gz", at=app).exit_code == 0
        assert [each.ciphertext for each in app.query_rows(MailboxGrant)] == [row.ciphertext]


def test_a_grant_survives_a_change_of_the_secret_key(app, tmp_path, host, log_in):
    log_in(app, "google")
    with AppHarness(tmp_path, secret_key="n" * 32, old_secret_key="k" * 32) as rotated:
        rotated.now += timedelta(hours=2)
        access_token = GrantStore(rotated.context).get_access_token(ADDRESS)
    with AppHarness(tmp_path, secret_key="n" * 32) as rotated:
        assert GrantStore(rotated.context).get_access_token(ADDRESS) == access_token
    with pytest.raises(OAuthError, match="another secret key"):
        GrantStore(app.context).get_access_token(ADDRESS)


def test_a_login_as_another_account_keeps_the_stored_grant(app, host, log_in, monkeypatch):
    log_in(app, "google")
    [stored] = app.query_rows(MailboxGrant)
    monkeypatch.setattr(host.tokens, "account", "ada@example.org")
    assert f"Sign in as {ADDRESS}" in log_in(app, "google", exit_code=1)
    assert app.query_rows(MailboxGrant)[0].ciphertext == stored.ciphertext


def test_a_tenant_that_blocks_device_codes_can_use_a_redirect(app, host, log_in, monkeypatch):
    monkeypatch.setattr(host.tokens, "blocks_device_codes", True)
    assert "AADSTS53003" in log_in(app, "microsoft", exit_code=1)
    assert "Stored the grant" in log_in(app, "microsoft", "--no-device-code")


def test_a_missing_grant_and_a_password_url_each_name_the_next_step(app, run_cli, smtp):
    assert re.search("FAIL +SMTP .*Run 'camelpost mailbox login", run_cli("doctor", at=app).stdout)
    result = run_cli("mailbox", "login", "google", at=app, SMTP_URL=smtp.url, IMAP_URL=None)
    assert (result.exit_code, "a user and no password" in result.output) == (1, True)


@pytest.mark.parametrize(
    ("url", "error_type", "cause"),
    [
        ("http://localhost/?state=other&code=1", ValueError, "another login"),
        ("4/0Abc", ValueError, "no code="),
        ("http://localhost/?state=s&error=access_denied", GrantRejectedError, "access_denied"),
    ],
)
def test_a_wrong_redirect_url_is_rejected(url, error_type, cause):
    with pytest.raises(error_type, match=cause):
        parse_redirect_url(url, "s")


def test_a_redirect_url_may_lack_its_scheme():
    assert parse_redirect_url(" localhost:53682/?state=s&code=4%2F0\n", "s")["code"] == "4/0"
