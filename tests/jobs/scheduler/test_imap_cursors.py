"""Each mail is handled once, also on a server that stores no keywords."""

from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest
from sqlalchemy import delete

from service.jobs.scheduler import imap_polling
from service.mail.inbound.imap.poller import PROCESSED_KEYWORD, ImapMailbox
from service.store.models.mailboxes import ImapCursor
from service.store.models.queues import InboxRow
from service.store.models.system import SystemState
from tests.support.app_harness import ADDRESS, AppHarness
from tests.support.mail import build_raw_mail
from tests.support.servers import Dovecot


@pytest.fixture
def dovecot(request):
    with Dovecot(login=ADDRESS, stores_keywords=getattr(request, "param", False)) as server:
        yield server


def build_request(name):
    return build_raw_mail(f"{name}@example.org", ADDRESS, "help")


def poll_after_restart(app, dovecot):
    """Return the senders of the new inbox rows, and delete the rows, as pruning eventually does."""
    with closing(ImapMailbox(dovecot.url)) as mailbox:
        imap_polling.poll_mailbox(app.context, mailbox)
    senders = [row.sender.partition("@")[0] for row in app.query_rows(InboxRow)]
    with app.context.database.begin_exclusive() as session:
        session.exec(delete(InboxRow))
    return senders


def test_restarts_moves_and_renumbering_repeat_no_mail_and_skip_none(any_db_app, dovecot):
    app = any_db_app
    dovecot.append_message(build_request("ada"))
    dovecot.append_message(build_request("bea"), "Junk")
    assert sorted(poll_after_restart(app, dovecot)) == ["ada", "bea"]
    with dovecot.connect_client() as client:
        assert rb"\*" not in client.select_folder("Junk")[b"PERMANENTFLAGS"]
        client.move(client.search(), "INBOX")
    assert poll_after_restart(app, dovecot) == []
    [before] = [row for row in app.query_rows(ImapCursor) if row.mailbox_name == "INBOX"]
    assert before.last_uid == 2
    with dovecot.connect_client() as client:
        client.select_folder("INBOX")
        client.delete_messages([1])
        client.expunge()
    dovecot.append_message(build_request("cem"))
    dovecot.renumber_inbox()
    assert poll_after_restart(app, dovecot) == ["cem"]
    [after] = [row for row in app.query_rows(ImapCursor) if row.mailbox_name == "INBOX"]
    assert (after.uid_validity != before.uid_validity, after.last_uid) == (True, 2)


def test_the_cursor_stops_before_a_mail_that_could_not_be_stored(app, dovecot, monkeypatch):
    for name in ("ada", "bea", "cem"):
        dovecot.append_message(build_request(name))
    store_mail = imap_polling.store_mail

    def store_unless_bea(context, mail, source):
        if mail.sender.startswith("bea"):
            raise OSError
        store_mail(context, mail, source)

    with monkeypatch.context() as patch:
        patch.setattr(imap_polling, "store_mail", store_unless_bea)
        assert poll_after_restart(app, dovecot) == ["ada", "cem"]
    assert poll_after_restart(app, dovecot) == ["bea"]


@pytest.mark.parametrize("dovecot", [True], indirect=True)
def test_an_upgrade_handles_only_the_mail_without_the_keyword(tmp_path, dovecot):
    yesterday = datetime.now(UTC) - timedelta(days=1)
    with AppHarness(tmp_path) as app, dovecot.connect_client() as client:
        with app.context.database.begin_exclusive() as session:
            session.get_one(SystemState, "key").updated_at = yesterday - timedelta(days=1)
        for name, flags in [("ada", [PROCESSED_KEYWORD]), ("bea", []), ("cem", [PROCESSED_KEYWORD])]:
            client.append("INBOX", build_request(name), flags, yesterday)
        assert poll_after_restart(app, dovecot) == ["bea"]
        client.select_folder("INBOX")
        client.remove_flags(client.search(), [PROCESSED_KEYWORD])
        client.append("INBOX", build_request("dan"))
        dovecot.renumber_inbox()
        assert poll_after_restart(app, dovecot) == ["dan"]
