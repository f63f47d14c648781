"""An installation that polls IMAP and has no base URL."""

import re
from datetime import timedelta

import pytest

from service.jobs.scheduler.imap_polling import poll_mailbox
from service.jobs.scheduler.outages import load_system_state
from service.mail.inbound.imap.poller import ImapMailbox
from service.store.models.queues import InboxRow
from service.store.models.system import set_system_state
from tests.support.app_harness import ADDRESS, AppHarness
from tests.support.mail import build_raw_mail
from tests.support.servers import Dovecot

ADA, BEA = "ada@example.org", "bea@example.org"


@pytest.fixture(scope="module")
def dovecot():
    with Dovecot(login=ADDRESS) as server:
        yield server


@pytest.fixture
def app(tmp_path, dovecot):
    """`append_and_poll` appends an email to the mailbox, polls, and returns the emails sent in response."""
    with AppHarness(tmp_path, base_url=None, inbound_secret=None, imap_url=dovecot.url) as app:
        mailbox = ImapMailbox(dovecot.url)
        with app.context.begin_transaction() as uow:
            app.installed_at = load_system_state(uow.session)["key"].updated_at

        def append_and_poll(raw, directory="INBOX", **options):
            app.take_new_mails()
            dovecot.append_message(raw, directory, **options)
            poll_mailbox(app.context, mailbox)
            return app.take_new_mails()

        app.append_and_poll = append_and_poll
        yield app
        mailbox.close()
    with dovecot.connect_client() as client:
        for *_, name in client.list_folders():
            client.select_folder(name)
            client.delete_messages(client.search())
            client.expunge()


def test_unregistered_players_complete_a_game_by_email_with_no_urls(app, dovecot):
    [question] = app.append_and_poll(build_raw_mail(f"Ada <{ADA}>", ADDRESS, f"new race short {BEA}"))
    app.append_and_poll(question.build_reply("yes"), "Junk")
    app.append_and_poll(app.find_last_mail("invitation", to=BEA).build_reply("Yes please!"))
    mail = app.find_last_mail("turn")
    assert "mailto:" in mail.html
    for body in ("help", "rules", "games", "nonsense", "set mail text\nset receipts off"):
        assert app.append_and_poll(mail.build_reply(body))
    app.append_and_poll(app.find_last_mail("start").build_reply("set receipts off"))
    dovecot.drop_connections()
    while mail.kind == "turn":
        mail = app.append_and_poll(mail.build_reply(mail.example))[-1]

    assert (mail.kind, app.load_game().game.status) == ("result", "finished")
    for each in app.sent:
        assert not re.search(r"https?://(?!www\.w3\.org/)", f"{each.text} {each.html} {each.message.items()}")


def test_old_or_unrelated_email_is_not_stored_or_flagged(app, dovecot):
    mail = app.start_game()
    assert (
        app.append_and_poll(mail.build_reply(mail.example), arrived=app.installed_at - timedelta(hours=1))
        == []
    )
    for sender, to, body in [
        ("aunt@example.org", ADDRESS, "Are you coming on Sunday?"),
        ("shop@example.org", ADDRESS, "New offers\nstop"),
        (ADA, ADDRESS, "Lunch tomorrow?"),
        (ADA, "someone-else@club.example", "help"),
    ]:
        assert app.append_and_poll(build_raw_mail(sender, to, body)) == []
    assert app.query_rows(InboxRow) == []
    with dovecot.connect_client() as client:
        client.select_folder("INBOX")
        assert [set(flags) - {rb"\Recent"} for flags in client.get_flags(client.search()).values()] == [
            set()
        ] * 5


def test_a_new_email_with_a_command_in_the_senders_language_is_answered(app):
    mail = app.start_game()
    app.send_reply(mail, "set language de")
    [answer] = app.append_and_poll(build_raw_mail(mail.recipient, ADDRESS, "hilfe"))
    assert answer["Subject"] == "Was du schreiben kannst"


def test_failed_poll_keeps_last_poll_time_and_doctor_reports_it(app, dovecot, run_cli, smtp):
    last_read = app.now
    with app.context.begin_transaction() as uow:
        set_system_state(uow.session, "imap", last_read)
    app.now += timedelta(hours=1)
    poll_mailbox(app.context, ImapMailbox(dovecot.url.replace("p%40ss", "wrong")))
    with app.context.database.open_read_session() as session:
        assert load_system_state(session)["imap"].updated_at == last_read
    report = run_cli("doctor", at=app, SMTP_URL=smtp.url).stdout
    assert re.search("ok +IMAP +Logged in", report)
    assert re.search("FAIL +IMAP +The last poll failed: Cannot log in", report)
