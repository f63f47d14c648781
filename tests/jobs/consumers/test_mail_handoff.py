"""Mail that an inbox batch passes directly to the sender, on both databases."""

import pytest
from sqlalchemy.exc import OperationalError
from sqlmodel import select

from service.jobs.consumers import inbox, outbox
from service.jobs.consumers.outbox import OutboxSender
from service.jobs.queue.leases import LEASE_DURATION
from service.mail.outbound.transports.base import RelayUnavailableError
from service.store.models.games import GameLogEntry
from service.store.models.queues import OutboxRow, Queue
from tests.support.app_harness import AppHarness
from tests.support.concurrency import Breakpoint
from tests.support.players import ADA, BEA, CEM, DESERT, RACE


@pytest.fixture
def app(any_db_seeded_app):
    return any_db_seeded_app


@pytest.fixture
def handed_off_ids(monkeypatch):
    row_ids, send_leased_rows = [], OutboxSender.send_leased_rows

    def record_and_send(sender, rows, aggregates):
        row_ids.extend(row.id for row in rows)
        send_leased_rows(sender, rows, aggregates)

    monkeypatch.setattr(OutboxSender, "send_leased_rows", record_and_send)
    return row_ids


def list_kinds(mails, address):
    return [each.kind for each in mails if each.recipient == address]


def enqueue_notice(app, address):
    """Without notifying the outbox, as if another process had enqueued it."""
    player = app.get_player(address)
    with app.context.begin_transaction() as uow:
        uow.enqueue_email("notice", player, notes=["Earlier."])
        uow.queues_to_notify.clear()


@pytest.mark.parametrize("kind", ["race", "desert", "cards"])
def test_handed_off_mail_equals_mail_rendered_from_the_database(app, monkeypatch, kind):
    mail, pairs = app.start_game(f"{kind} {ADA} {BEA}"), []
    render_deliveries = app.sender._render_deliveries

    def render_both_ways(rows, aggregates):
        deliveries = list(render_deliveries(rows, aggregates))
        stored_rows = [app.query_rows(select(OutboxRow).where(OutboxRow.id == row.id))[0] for row in rows]
        both = deliveries, render_deliveries(stored_rows, {})
        pairs.append([[each.message for group in result for each in group] for result in both])
        assert aggregates
        return deliveries

    monkeypatch.setattr(app.sender, "_render_deliveries", render_both_ways)
    for _ in range(14):
        mail = next(
            each for each in app.send_reply(mail, f"say ça va\n{mail.example}") if each.kind == "turn"
        )
    assert len(pairs) == 14
    assert [first for first, _ in pairs] == [second for _, second in pairs]


def test_handed_off_mail_is_recorded_as_sent_under_its_own_id(app, handed_off_ids):
    mail = app.play_example_move(app.start_game(RACE))
    row = next(row for row in app.query_rows(OutboxRow) if row.kind == "turn" and row.id in handed_off_ids)
    assert (row.state, row.address) == ("sent", mail.recipient)
    assert f"mail {row.id})" in mail.text


def test_mail_is_sent_once_after_a_crash_between_the_commit_and_the_send(app, monkeypatch):
    mail = app.start_game(RACE)
    with monkeypatch.context() as patch:
        patch.setattr(OutboxSender, "send_leased_rows", lambda *_: None)
        assert app.send_reply(mail, mail.example) == []
    assert len(app.query_rows(GameLogEntry)) == 1
    app.take_new_mails()
    app.advance_time(seconds=LEASE_DURATION.seconds)
    assert [each.recipient for each in app.take_new_mails() if each.kind == "turn"] == [ADA]


def test_mail_does_not_overtake_mail_that_is_already_due(app, handed_off_ids):
    mail = app.start_game(RACE)
    enqueue_notice(app, ADA)
    assert (list_kinds(app.send_reply(mail, mail.example), ADA), handed_off_ids) == (["notice", "turn"], [])


def test_leases_are_released_if_another_thread_starts_a_batch_before_the_send(app, monkeypatch):
    mail, pause, pending_leases = app.start_game(RACE), Breakpoint(), []
    send_leased_rows, claim_rows = app.sender.send_leased_rows, app.sender.claim_rows

    def suspend_and_claim():
        pause.suspend_thread()
        return claim_rows()

    def send_during_another_batch(rows, aggregates):
        with monkeypatch.context() as patch:
            patch.setattr(app.sender, "claim_rows", suspend_and_claim)
            with pause.run_in_thread(app.sender.send_emails):
                send_leased_rows(rows, aggregates)
                pending_leases.extend(app.query_rows(select(OutboxRow.lease).filter_by(state="waiting")))

    monkeypatch.setattr(app.sender, "send_leased_rows", send_during_another_batch)
    assert list_kinds(app.send_reply(mail, mail.example), ADA) == ["turn"]
    assert pending_leases == [None, None]


def test_a_retried_batch_sends_each_mail_before_the_next_row_is_processed(app, monkeypatch):
    mail, process_row = app.start_game(DESERT), inbox._process_row
    opponent = ADA if mail.recipient == BEA else BEA

    def process_or_raise(uow, row, parsed_row):
        if row.sender == CEM:
            raise ZeroDivisionError
        return process_row(uow, row, parsed_row)

    monkeypatch.setattr(inbox, "_process_row", process_or_raise)
    app.paused_queues.add(Queue.INBOX)
    app.send_reply(mail, mail.example)
    app.send_reply(mail, "undo")
    app.send_new_mail(CEM, "help")
    app.take_new_mails()
    app.resume_queues()
    assert list_kinds(app.take_new_mails(), opponent) == ["turn", "notice"]


def test_a_failed_send_is_retried_without_a_scheduler_tick(app, monkeypatch):
    mail, send_message = app.start_game(RACE), app.send_message
    errors = [RelayUnavailableError("Connection reset.")]

    def fail_once(sender, recipient, message):
        if recipient == ADA and errors:
            raise errors.pop()
        return send_message(sender, recipient, message)

    monkeypatch.setattr(app, "send_message", fail_once)
    assert (list_kinds(app.send_reply(mail, mail.example), ADA), errors) == (["turn"], [])


def test_a_database_error_while_rendering_repeats_no_mail_and_loses_none(app, monkeypatch):
    mail, render_delivery = app.start_game(RACE), outbox._render_delivery
    errors = [OperationalError("", None, OSError("connection lost")), None]

    def fail_second_call(composer, row):
        if errors and (error := errors.pop()):
            raise error
        return render_delivery(composer, row)

    monkeypatch.setattr(outbox, "_render_delivery", fail_second_call)
    app.take_new_mails()
    app.send_reply(mail, mail.example)
    assert [row.state for row in app.query_rows(select(OutboxRow).order_by(OutboxRow.id))[-2:]] == [
        "sent",
        "waiting",
    ]
    app.advance_time(seconds=LEASE_DURATION.seconds)
    assert sorted(each.kind for each in app.take_new_mails()) == ["receipt", "turn"]


def test_mail_for_quiet_hours_keeps_its_due_time(app, handed_off_ids):
    app.send_reply(app.find_last_mail("start", game=app.start_game(RACE).game), "set quiet 08:00-12:00")
    mail = app.find_last_mail("turn")
    app.send_reply(mail, mail.example)
    [row] = app.query_rows(select(OutboxRow).where(OutboxRow.state == "waiting"))
    assert (row.kind, row.due_at.hour, row.lease, handed_off_ids) == ("turn", 12, None, [])


def test_a_send_rate_also_limits_the_mail_of_moves(tmp_path, handed_off_ids):
    with AppHarness(tmp_path, send_rate="2/hour") as app:
        mail = app.start_game(RACE)
        assert (app.send_reply(mail, mail.example), handed_off_ids) == ([], [])
