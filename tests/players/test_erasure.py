"""A deleted player's name and addresses are in no column of the database."""

import email
import email.policy
import functools
import html

import pytest
from sqlalchemy import MetaData

from engines.messages import Message
from service.accounts.players import find_player
from service.mail.inbound.intake import store_reports
from service.mail.inbound.message import DeliveryReport
from service.players import announcements
from service.players.deletion import delete_account
from service.store.models.audit import Announcement
from service.store.models.games import ChatMessage, GameLogEntry
from service.store.models.queues import InboxRow, OutboxRow, Queue
from tests.support.app_harness import ADMIN, AppHarness
from tests.support.forms import get_page_text, submit_form
from tests.support.players import (
    ADA,
    BEA,
    CEM,
    RACE,
    get_single_mail,
    register_players,
    send_confirmed_command,
)

NAME, ADDRESS, ALIAS = "Zoë O'Quill", "zq_1@leaver.example", "zq@work.example"
TERMS = ("quill", "zoë", "leaver.example", "work.example")


def decode_value(value):
    return decode_mail(value) if isinstance(value, bytes) else str(value)


@functools.cache
def decode_mail(raw):
    message = email.message_from_bytes(raw, policy=email.policy.default)
    parts = [part.get_content() for part in message.walk() if part.get_content_maintype() == "text"]
    return html.unescape(" ".join([*message.values(), *parts]))


def contains_term(text):
    return any(term in text for term in TERMS)


def find_personal_data(app):
    """Returns each "table.column" that contains one of TERMS."""
    metadata = MetaData()
    with app.context.database.engine.connect() as connection:
        metadata.reflect(connection)
        return {
            f"{table.name}.{column}"
            for table in metadata.tables.values()
            for row in connection.execute(table.select()).mappings()
            for column, value in row.items()
            if contains_term(decode_value(value).lower())
        }


def report_bounce(app, message_id):
    detail = f"550 5.1.1 <{ADDRESS.upper()}>: no such user"
    store_reports(app.context, [DeliveryReport("bounce", ADDRESS, detail, (message_id,))], "postmark")


def delete_on_page(client):
    assert "Your account is deleted" in get_page_text(
        submit_form(client, "/account/delete", "Delete my account", sure="on")
    )


@pytest.fixture
def mailbox_app(tmp_path, database_url):
    with AppHarness(tmp_path, database_url=database_url, smtp_url=None) as app:
        yield register_players(app, rich=True)


@pytest.mark.parametrize("route", ["page", "mail", "admin"])
def test_no_column_contains_a_deleted_players_name_or_addresses(mailbox_app, route):
    mailbox_app.start_game(f"race {ADDRESS} {BEA}")
    own_mail, opponent_mail = mailbox_app.find_last_mail(to=ADDRESS), mailbox_app.find_last_mail(to=BEA)
    mailbox_app.send_reply(own_mail, f"set name {NAME}\nsay I am {NAME}")
    client = mailbox_app.create_client(ADDRESS)
    submit_form(client, "/account", "Add", address=ALIAS)
    mailbox_app.send_reply(mailbox_app.find_last_mail("confirm", to=ALIAS), "yes")
    submit_form(mailbox_app.create_client(), "/signin", "Mail me a link", address=ADDRESS)
    mailbox_app.send_reply(opponent_mail, f"say Hello {NAME}!\nnote {NAME} is {ADDRESS}\nmute {NAME.lower()}")
    mailbox_app.send_reply(opponent_mail, "say Forwarded", sender=ALIAS)
    mailbox_app.send_reply(own_mail, "away 2")
    send_confirmed_command(mailbox_app, ADA, f"new race {ADDRESS}")
    send_confirmed_command(mailbox_app, ADDRESS, f"new race {CEM}")
    mailbox_app.send_new_mail(CEM, f"new desert {ALIAS}")
    mailbox_app.send_new_mail(ADDRESS, "contact Zoë here. When does the league begin?")
    assert mailbox_app.find_last_mail("member_message")
    submit_form(mailbox_app.create_client(CEM), "/account", "Add", address=ALIAS)
    report_bounce(mailbox_app, "first@club.example")
    mailbox_app.start_game(f"desert {ADMIN} bot")
    admin, admin_path = (
        mailbox_app.create_client(ADMIN),
        f"/admin/players/{mailbox_app.get_player(ADDRESS).id}",
    )
    submit_form(admin, admin_path, "Restart mail and resend")
    assert find_personal_data(mailbox_app) >= {
        "inbound.sender", "inbound.payload", "outbound.address", "outbound.data", "usage.key", "chat.text",
        "request.question", "request.data", "seat.note", "seat.invited_as", "mailboxitem.raw",
    }  # fmt: skip
    if route == "page":
        delete_on_page(client)
    elif route == "admin":
        new_address = "new@leaver.example"
        submit_form(
            admin, admin_path, "Change the address", address=new_address, repeated_address=new_address
        )
        assert "deed.detail" in find_personal_data(mailbox_app)
        submit_form(admin, admin_path, "Delete the account", sure="on")
    else:
        mailbox_app.send_reply(
            get_single_mail(mailbox_app.send_reply(own_mail, "delete my account"), "confirm"), "yes"
        )
    assert find_personal_data(mailbox_app) == set()
    assert [line.text for line in mailbox_app.query_rows(ChatMessage)] == ["Hello Former player!"]


def test_queued_retried_and_late_mail_restores_nothing_and_plays_nothing(any_db_app):
    app = register_players(any_db_app)
    app.start_game(f"desert Quill <{ADDRESS}> {ADA} {BEA}")
    while (turn := app.find_last_mail("turn")).recipient != ADDRESS:
        app.play_example_move(turn)
    move = turn.build_reply(turn.example)
    app.deliver_raw(move)
    confirmation = get_single_mail(app.send_reply(turn, "delete my account"), "confirm").build_reply("yes")
    app.paused_queues.add(Queue.INBOX)
    app.deliver_raw(confirmation)
    app.send_reply(turn, "say Queued behind the deletion")
    app.resume_queues()
    entry_count = len(app.query_rows(GameLogEntry))
    for raw in (
        move,
        confirmation,
        turn.build_reply("games"),
        turn.build_reply("Away", Auto_Submitted="auto-replied"),
    ):
        assert app.deliver_raw(raw) == []
    report_bounce(app, turn["Message-ID"].strip("<>"))
    assert find_personal_data(app) == set()
    assert len(app.query_rows(GameLogEntry)) == entry_count
    assert {row.state for row in app.query_rows(InboxRow)} == {"done", "ignored"}


def test_other_people_with_the_same_name_keep_it(app):
    register_players(app)
    unrelated = app.start_game(RACE)
    app.send_reply(unrelated, "say Hello Ada")
    app.start_game(f"desert Ada <{ADDRESS}> Ada Lovelace <lovelace@example.org> {BEA}")
    app.send_reply(app.find_last_mail(to=BEA, game=2), "say Ada Lovelace beats Ada in Adana")
    delete_on_page(app.create_client(ADDRESS))
    expected = ["Hello Ada", "Ada Lovelace beats Former player in Adana"]
    assert [line.text for line in app.query_rows(ChatMessage)] == expected


@pytest.mark.parametrize("name", [NAME, "oasis"])
def test_another_players_queued_mail_is_redacted_and_its_move_is_played(app, name):
    register_players(app).start_game(f"race {ADDRESS} {ADA} {BEA}")
    while (turn := app.find_last_mail("turn")).recipient == ADDRESS:
        app.play_example_move(turn)
    app.send_reply(app.find_last_mail(to=ADDRESS), f"set name {name}")
    app.paused_queues.add(Queue.INBOX)
    app.send_reply(turn, f"{turn.example}\nsay Goodbye {name}, or {ADDRESS}")
    with app.context.begin_transaction() as uow:
        delete_account(uow, find_player(uow.session, ADDRESS), "admin")
    app.resume_queues()
    assert find_personal_data(app) == set()
    assert [line.text for line in app.query_rows(ChatMessage)] == ["Goodbye Former player, or Former player"]
    assert turn.example.startswith("oasis")
    assert turn.example in [entry.notation for entry in app.query_rows(GameLogEntry)]


@pytest.mark.parametrize("is_committed", [True, False])
def test_message_parameters_are_redacted_and_codes_are_kept(app, is_committed):
    register_players(app).start_game(f"race {ADDRESS} {ADA} {BEA}")
    app.send_reply(app.find_last_mail(to=ADDRESS), "set name leaver")

    def build_note(name, address):
        return Message("test.leaver", guests=[Message("test.guest", who=name), address], count=2)

    def enqueue_note(uow):
        uow.enqueue_email("notice", find_player(uow.session, ADA), notes=[build_note("leaver", ADDRESS)])

    app.paused_queues.add(Queue.OUTBOX)
    if is_committed:
        with app.context.begin_transaction() as uow:
            enqueue_note(uow)
    with app.context.begin_transaction() as uow:
        if not is_committed:
            enqueue_note(uow)
        delete_account(uow, find_player(uow.session, ADDRESS), "admin")
    [row] = [row for row in app.query_rows(OutboxRow) if row.kind == "notice" and row.game_id is None]
    assert row.data["notes"] == [build_note("Former player", "Former player").to_json()]


def test_former_names_are_erased_from_chat_and_announcements(mailbox_app):
    app = mailbox_app
    app.start_game(f"race {ADDRESS} {BEA}")
    for name in "Quill", "Zoë", "Zed":
        app.send_reply(app.find_last_mail(to=ADDRESS), f"set name {name}")
        app.send_reply(app.find_last_mail(to=BEA), f"say Hello {name}")
    app.start_game(f"race Zed Smith <smith@example.org> {CEM}")
    with app.context.begin_transaction() as uow:
        draft = announcements.create_draft(uow, "Quill wins", "Zoë, now Zed, beat Zed Smith.", "everyone")
        draft.state = "queueing"
    announcements.enqueue_announcement(app.context, draft.id)
    assert find_personal_data(app) >= {"announcement.text", "outbound.data", "player.former_names"}
    delete_on_page(app.create_client(ADDRESS))
    assert find_personal_data(app) == set()
    assert [line.text for line in app.query_rows(ChatMessage)] == ["Hello Former player"] * 3
    assert app.query_rows(Announcement)[0].text == "Former player, now Former player, beat Zed Smith."
