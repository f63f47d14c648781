"""The inbox and outbox when rows, relays and workers fail, on both databases."""

import threading
from contextlib import closing, contextmanager
from dataclasses import replace
from datetime import timedelta

import pytest
from sqlalchemy import exc
from sqlmodel import select

from service.jobs.consumers import inbox, outbox
from service.jobs.consumers.outbox import OutboxSender
from service.jobs.queue import leases
from service.jobs.queue.leases import LEASE_DURATION, release_all_leases
from service.jobs.queue.runner import Job, JobRunner
from service.mail.outbound.transports.base import Transport
from service.mail.outbound.transports.smtp import SmtpTransport
from service.store.models.games import GameLogEntry
from service.store.models.queues import InboxRow, OutboxRow, Queue
from tests.support.app_harness import AppHarness
from tests.support.daemon import wait_until
from tests.support.players import ADA, BEA, CEM, RACE, register_players, summarize_mails


@pytest.fixture
def seeded_app(any_db_app):
    return register_players(any_db_app)


@pytest.fixture
def smtp_app(seeded_app, smtp):
    seeded_app.transport = SmtpTransport(smtp.url)
    return seeded_app


class BlockingTransport(Transport):
    """Blocks mail to BEA until `unblocked` is set."""

    def __init__(self, app):
        self.app, self.unblocked, self.blocked_count = app, threading.Event(), 0

    def send_message(self, sender, recipient, message):
        if recipient == BEA:
            self.blocked_count += 1
            assert self.unblocked.wait(20)
        return self.app.send_message(sender, recipient, message)

    def close(self):
        pass


@contextmanager
def start_sender(app, transport=None):
    """Yields a JobRunner that consumes only the outbox, as another worker process would."""
    runner = JobRunner()
    sender = OutboxSender(replace(app.context, notifier=runner), transport or app)
    runner.add_jobs({Queue.OUTBOX: Job(sender.send_emails, sender.close)})
    try:
        yield runner
    finally:
        runner.stop_jobs()


def get_states(seeded_app, model):
    return [row.state for row in sorted(seeded_app.query_rows(model), key=lambda row: row.id)]


def inject_row_error(game_id, error, monkeypatch):
    """Raise `error` after the move is applied, so that a missing rollback is detected."""
    process_row = inbox._process_row

    def process_then_raise(uow, row, parsed_row):
        result = process_row(uow, row, parsed_row)
        if row.game_id == game_id:
            raise error
        return result

    monkeypatch.setattr(inbox, "_process_row", process_then_raise)


def test_one_bad_row_is_parked_alone_and_its_player_gets_the_turn_again(seeded_app, monkeypatch):
    mails = [seeded_app.start_game(RACE) for _ in range(3)]
    seeded_app.paused_queues.add(Queue.INBOX)
    for mail in mails:
        seeded_app.send_reply(mail, mail.example)
    with monkeypatch.context() as patch:
        inject_row_error(2, ZeroDivisionError(), patch)
        seeded_app.resume_queues()
    assert get_states(seeded_app, InboxRow) == ["done", "parked", "done"]
    assert sorted(entry.game_id for entry in seeded_app.query_rows(GameLogEntry)) == [1, 3]
    assert seeded_app.play_example_move(seeded_app.find_last_mail("problem", game=2)).recipient == ADA


def test_a_database_error_never_counts_against_a_row(seeded_app, monkeypatch):
    mail = seeded_app.start_game(RACE)
    with monkeypatch.context() as patch:
        inject_row_error(1, exc.OperationalError("", None, OSError("disk full")), patch)
        for _ in range(5):
            with pytest.raises(exc.OperationalError):
                seeded_app.deliver_raw(mail.build_reply(mail.example, Message_ID="<once@players.example>"))
    assert [(row.state, row.failures) for row in seeded_app.query_rows(InboxRow)] == [("waiting", 0)]
    seeded_app.resume_queues()
    assert len(seeded_app.query_rows(GameLogEntry)) == 1


def test_one_players_mails_are_handled_in_arrival_order(seeded_app):
    mail = seeded_app.start_game(RACE)
    seeded_app.paused_queues.add(Queue.INBOX)
    for words in "set name First", "oasis 3 F", "oasis 1 D", "set name Second":
        seeded_app.send_reply(mail, words)
    seeded_app.resume_queues()
    assert (
        [entry.notation for entry in seeded_app.query_rows(GameLogEntry)],
        seeded_app.get_player(BEA).name,
    ) == (
        ["oasis 3 F"],
        "Second",
    )


def test_mail_claimed_by_a_dead_worker_is_sent_when_the_lease_expires(seeded_app):
    seeded_app.paused_queues.add(Queue.OUTBOX)
    seeded_app.start_game(RACE)
    assert len(OutboxSender(seeded_app.context, seeded_app).claim_rows()) == 2
    seeded_app.resume_queues()
    assert seeded_app.sent == []
    seeded_app.advance_time(seconds=LEASE_DURATION.seconds)
    assert summarize_mails(seeded_app.sent) == ["ada start", "bea turn"]


def test_releasing_all_leases_makes_leased_mail_due_but_not_scheduled_mail(seeded_app):
    seeded_app.send_reply(seeded_app.start_game(RACE), "set quiet 08:00-12:00")
    seeded_app.paused_queues.add(Queue.OUTBOX)
    seeded_app.start_game(RACE)
    assert len(OutboxSender(seeded_app.context, seeded_app).claim_rows()) == 1
    release_all_leases(seeded_app.context)
    seeded_app.take_new_mails()
    seeded_app.resume_queues()
    assert summarize_mails(seeded_app.take_new_mails()) == ["ada start"]


def test_two_workers_share_the_outbox_and_send_each_mail_once(seeded_app):
    seeded_app.paused_queues.add(Queue.OUTBOX)
    for number in range(30):
        seeded_app.start_game(f"race a{number}@example.org b{number}@example.org")
    with start_sender(seeded_app) as first, start_sender(seeded_app) as second:
        for runner in first, second:
            runner.notify_queue(Queue.OUTBOX)
        wait_until(lambda: get_states(seeded_app, OutboxRow) == ["sent"] * 60, "all mail to be sent")
    assert len(seeded_app.sent) == len({mail["Message-ID"] for mail in seeded_app.sent}) == 60


def test_a_turn_mail_that_is_obsolete_is_dropped_and_its_events_are_in_the_next(seeded_app):
    first = seeded_app.start_game(f"desert {ADA} {BEA}")
    seeded_app.paused_queues.add(Queue.OUTBOX)
    seeded_app.send_reply(first, f"{first.example}\nsay Catch me")
    seeded_app.send_reply(first, f"undo\n{first.example}")
    seeded_app.take_new_mails()
    seeded_app.resume_queues()
    [turn] = (mail for mail in seeded_app.take_new_mails() if mail.kind == "turn")
    assert turn.turn == 4 and "took back that move" in turn.text and "Catch me" in turn.text
    assert "dropped" in get_states(seeded_app, OutboxRow)


def test_a_mail_that_may_have_arrived_is_repeated_under_the_same_id(smtp_app, smtp):
    smtp.inject_disconnect(to=BEA, times=1)
    smtp_app.start_game(RACE)
    smtp_app.advance_time(minutes=1)
    copies = [mail["Message-ID"] for mail in smtp.mails if mail.recipient == BEA]
    assert len(copies) == 2 and len(set(copies)) == 1


def test_a_deferred_mail_is_retried_for_days_and_a_refused_one_never(smtp_app, smtp):
    smtp.inject_rejection("451 4.7.1 try later", to=ADA)
    smtp.inject_rejection("550 5.1.1 no such user", to=BEA)
    smtp_app.start_game(f"{RACE} 14d")
    smtp_app.advance_time(days=3)
    assert {(row.address, row.state) for row in smtp_app.query_rows(OutboxRow)} == {
        (ADA, "waiting"),
        (BEA, "refused"),
    }
    assert (smtp_app.get_player(ADA).mail_stop, smtp_app.get_player(BEA).mail_stop) == (None, "bounced")
    smtp.clear_faults()
    smtp_app.advance_time(hours=1)
    assert {mail.recipient for mail in smtp.mails} == {ADA}


@pytest.mark.parametrize("response", ["535 5.7.8 wrong password", "550 5.4.5 daily sending quota exceeded"])
def test_a_relay_that_rejects_the_sender_pauses_the_queue_and_marks_no_player(smtp_app, smtp, response):
    smtp.inject_rejection(response)
    smtp_app.start_game(RACE)
    smtp_app.advance_time(minutes=3)
    assert [(row.state, row.failures, row.deferrals) for row in smtp_app.query_rows(OutboxRow)] == [
        ("waiting", 0, 0)
    ] * 2
    smtp.clear_faults()
    smtp_app.advance_time(minutes=1)
    assert summarize_mails(smtp.mails) == ["ada start", "bea turn"]
    assert smtp_app.get_player(BEA).mail_stop is None


def test_a_slow_recipient_delays_no_one_else_and_gets_mail_in_order(seeded_app):
    transport = BlockingTransport(seeded_app)
    seeded_app.paused_queues.add(Queue.OUTBOX)
    with start_sender(seeded_app, transport) as runner:
        for line in RACE, RACE, f"race {ADA} {CEM}":
            seeded_app.start_game(line)
            runner.drain_queue(Queue.OUTBOX)
        wait_until(lambda: len(seeded_app.sent) == 4, "the other players' mail")
        assert BEA not in {mail.recipient for mail in seeded_app.sent}
        assert transport.blocked_count == 1
        transport.unblocked.set()
        wait_until(lambda: len(seeded_app.sent) == 6, "the slow recipient's mail")
    assert [mail.game for mail in seeded_app.sent if mail.recipient == BEA] == [1, 2]
    assert get_states(seeded_app, OutboxRow) == ["sent"] * 6


def test_the_lease_of_a_slow_send_is_renewed_and_stop_waits_for_it(seeded_app, monkeypatch):
    monkeypatch.setattr(leases, "RENEWAL_INTERVAL_SECONDS", 0.02)
    transport = BlockingTransport(seeded_app)
    seeded_app.paused_queues.add(Queue.OUTBOX)
    seeded_app.start_game(RACE)
    with start_sender(seeded_app, transport) as runner:
        runner.drain_queue(Queue.OUTBOX)
        seeded_app.now += timedelta(minutes=10)
        expiry_times = select(OutboxRow.due_at).where(OutboxRow.kind == "turn")
        expected = [seeded_app.now + LEASE_DURATION]
        wait_until(lambda: seeded_app.query_rows(expiry_times) == expected, "the lease renewal")
        threading.Timer(0.1, transport.unblocked.set).start()
    assert get_states(seeded_app, OutboxRow) == ["sent"] * 2


def test_a_lease_is_renewed_until_the_last_block_that_holds_it_ends(seeded_app, monkeypatch):
    monkeypatch.setattr(leases, "RENEWAL_INTERVAL_SECONDS", 0.02)
    seeded_app.paused_queues.add(Queue.OUTBOX)
    seeded_app.start_game(RACE)
    claim = leases.build_claim(OutboxRow, OutboxRow.kind == "turn", [OutboxRow.id])
    with closing(leases.LeaseHolder(seeded_app.context, OutboxRow)) as holder:
        with seeded_app.context.database.begin_concurrent() as session:
            rows = holder.claim_rows(session, claim, 1)
        with holder.renew_leases(rows):
            with holder.renew_leases(rows):
                pass
            seeded_app.now += timedelta(minutes=10)
            expiry_times = select(OutboxRow.due_at).where(OutboxRow.kind == "turn")
            expected = [seeded_app.now + LEASE_DURATION]
            wait_until(lambda: seeded_app.query_rows(expiry_times) == expected, "the lease renewal")


def test_sent_mail_is_not_repeated_when_committing_its_result_fails(app, monkeypatch):
    def fail_to_commit(_context, _leases, deliveries):
        if deliveries:
            raise exc.OperationalError("", None, OSError("disk full"))

    register_players(app).take_new_mails()
    with monkeypatch.context() as patch:
        patch.setattr(outbox, "commit_deliveries", fail_to_commit)
        app.start_game(RACE)
    assert get_states(app, OutboxRow) == ["waiting"] * 2
    app.advance_time(minutes=1)
    assert summarize_mails(app.take_new_mails()) == ["ada start", "bea turn"]
    assert get_states(app, OutboxRow) == ["sent"] * 2


def test_the_send_rate_is_enforced(tmp_path, database_url):
    with AppHarness(tmp_path, database_url=database_url, send_rate="4/hour") as seeded_app:
        for number in range(5):
            seeded_app.start_game(f"race a{number}@example.org b{number}@example.org")
        counts = []
        for _ in range(3):
            counts.append(len(seeded_app.sent))
            seeded_app.now += timedelta(minutes=61)
            seeded_app.resume_queues()
    assert counts == [4, 8, 10]
