"""Managing notices on their page and by mail."""

import base64

import pytest

from service import commands as c
from service.mail.inbound.grammar.parser import parse_commands
from service.mail.inbound.mime.parser import parse_mime
from service.settings import Settings
from service.store.models.jobs import WebhookRow
from service.store.models.players import MemberMessage
from service.store.models.webhooks import Webhook
from tests.support.app_harness import ADDRESS, ADMIN
from tests.support.forms import get_page_text, sign_up_member, submit_form
from tests.support.mail import build_raw_mail
from tests.support.players import ADA, BEA, RACE, get_single_mail, send_confirmed_command
from tests.support.webhook_receiver import PATH_SECRET, add_webhook

PAGE = "/account/notices"
DISCORD_URL = f"https://discord.com/api/webhooks/123456789012345678/_{'aB3-' * 12}{PATH_SECRET}"
SECRET = "whsec_" + base64.b64encode(bytes(range(220, 252))).decode()


def parse_body(body):
    return parse_commands(
        parse_mime(build_raw_mail(ADA, ADDRESS, body)), Settings(), None, expects_answer=False
    )


def test_page_adds_tests_and_removes_a_notice(app, receiver):
    client = app.create_client(ADA)
    assert PAGE in client.get("/account").text
    rejected = submit_form(client, PAGE, "Add and test", url="http://example.org/a")
    assert rejected.status_code == 400 and "must begin with https://" in get_page_text(rejected)
    page = submit_form(client, PAGE, "Add and test", url=receiver.url, results=None)
    [webhook] = app.query_rows(Webhook)
    assert "Working" in get_page_text(page) and webhook.topics == ["turns", "rounds"]
    assert webhook.secret in page.text and PATH_SECRET not in page.text
    assert webhook.secret not in client.get("/account/data.json").text

    submit_form(client, PAGE, "Add and test", url=receiver.url, turns=None)
    assert [(each.topics, each.secret) for each in app.query_rows(Webhook)] == [
        (["results", "rounds"], webhook.secret)
    ]
    receiver.status = 404
    assert "does not exist (404)" in get_page_text(submit_form(client, PAGE, "Send a test"))
    submit_form(client, PAGE, "Remove")
    assert not (app.query_rows(Webhook) or app.query_rows(WebhookRow) or app.get_player(ADA).has_webhooks)
    assert app.sent == []


def test_another_player_can_neither_test_nor_remove_a_notice(app, receiver):
    add_webhook(app, receiver.url, ADA)
    add_webhook(app, receiver.url, BEA)
    receiver.take_requests()
    for line in "test notice 1", "remove notice 1":
        assert "one of your notices: Notice 2" in get_single_mail(send_confirmed_command(app, BEA, line)).text
    assert len(app.query_rows(Webhook)) == 2 and receiver.requests == []


def test_notices_and_tests_are_limited(app, receiver):
    client = app.create_client(ADA)
    for number in range(5):
        add_webhook(app, f"{receiver.url}/{number}")
    assert "You can have 5 notices" in get_page_text(
        submit_form(client, PAGE, "Add and test", url=receiver.url)
    )
    for _ in range(15):
        add_webhook(app, f"{receiver.url}/0")
    assert "20 times an hour" in get_page_text(submit_form(client, PAGE, "Send a test"))
    assert len(receiver.requests) == 20


def test_a_forwarded_mail_cannot_add_a_notice_without_the_owners_yes(app, receiver):
    confirmation = get_single_mail(
        app.send_reply(app.start_game(RACE), f"add notice {receiver.url} {SECRET}")
    )
    assert (confirmation.kind, confirmation.recipient) == (
        "confirm",
        BEA,
    ) and "…club.example" in confirmation.text
    assert app.query_rows(Webhook) == [] and receiver.requests == []
    response = get_single_mail(app.send_reply(confirmation, "yes"))
    assert "is saved" in response.text and len(receiver.requests) == 1
    assert [(each.url, each.secret) for each in app.query_rows(Webhook)] == [(receiver.url, SECRET)]
    assert "Last delivered" in get_single_mail(app.send_reply(app.find_last_mail("turn"), "notices")).text
    assert "is removed" in get_single_mail(send_confirmed_command(app, BEA, "remove notice")).text
    assert app.query_rows(Webhook) == []


def test_failed_test_is_reported_by_mail_if_it_was_requested_by_mail(app):
    send_confirmed_command(app, ADA, f"add notice {DISCORD_URL}")
    assert "We found no public server" in app.find_last_mail("notice", to=ADA).text


def test_url_appears_in_no_mail_export_or_admin_page(app, receiver):
    admin = sign_up_member(app, ADMIN, "Keeper")
    turn_mail = app.start_game(RACE)
    confirmation = get_single_mail(app.send_reply(turn_mail, f"add notice\n{receiver.url}"))
    app.send_reply(confirmation, f"add notice {receiver.url}")
    assert "signing secret is on your account's page" in app.send_reply(confirmation, "yes")[0].text
    for text in (
        f"add notice {receiver.url} sometimes",
        f"add notice http://example.org/{PATH_SECRET}",
        f"remove notice {receiver.url}",
        f"Here is mine {DISCORD_URL}",
        f"contact My webhook is {receiver.url} and it fails",
        "notices\nmy data",
    ):
        assert app.send_reply(turn_mail, text)
    app.send_reply(turn_mail, f"add notice {receiver.url}", sender="other@example.org")
    send_confirmed_command(app, BEA, "resign")
    assert len(app.query_rows(Webhook)) == len(app.query_rows(MemberMessage)) == 1
    parts = [part for mail in app.sent for part in mail.message.walk() if not part.is_multipart()]
    pages = [
        admin.get(f"/admin/{path}").text for path in ("", "games/1", "players/2", "mail", "messages", "audit")
    ]
    assert "add notice" in pages[1]
    assert [
        text
        for text in [*pages, *(str(part.get_content()) for part in parts)]
        if "pathSecret" in text or "whsec_" in text
    ] == []


@pytest.mark.parametrize("line", ["sign out everywhere", "delete my account"])
def test_revocation_and_deletion_remove_notices(app, receiver, line):
    for address in ADA, BEA:
        add_webhook(app, receiver.url, address)
    mails = send_confirmed_command(app, ADA, line)
    assert [row.player_id for model in (Webhook, WebhookRow) for row in app.query_rows(model)] == [2, 2]
    assert any("Your notices ended" in mail.text for mail in mails) == line.startswith("sign")


@pytest.mark.parametrize(
    ("body", "fields"),
    [
        (f"add notice {DISCORD_URL}", {}),
        (f"Hello,\n\nPlease add a webhook:\n{DISCORD_URL}\n\nThanks,\nAda", {}),
        (f"Add notice {DISCORD_URL}.\n\nSent from my iPhone", {}),
        (f"add notice <{DISCORD_URL}>", {}),
        (f"add notice {DISCORD_URL}<https://safelinks.example.org/?url=a>", {}),
        (f"add notice\n{DISCORD_URL}\nfor turns and results", {"topics": ["turns", "results"]}),
        ("add notice ntfy.sh/Ada_1 turns", {"url": "ntfy.sh/Ada_1", "topics": ["turns"]}),
        (
            "add notice ntfy https://example.org/a?auth=b",
            {"url": "https://example.org/a?auth=b", "format": "ntfy"},
        ),
        (f"add notice https://example.org/a\n{SECRET}", {"url": "https://example.org/a", "secret": SECRET}),
    ],
)
def test_add_command_is_read_as_mail_clients_write_it(body, fields):
    [command] = parse_body(body)
    assert command == c.AddWebhook(**{"url": DISCORD_URL, "source_text": command.source_text} | fields)


@pytest.mark.parametrize(
    ("body", "expected_codes"),
    [
        ("add notice", ["parse.add_notice_usage"]),
        ("add notice https://example.org/a whsec_c2hvcnQ=", ["webhook.invalid_secret"]),
        ("test notice please do", ["parse.notice_number_required"]),
        ("Add a notice to the board in the hall", []),
    ],
)
def test_invalid_command_names_its_cause_and_prose_is_ignored(body, expected_codes):
    assert [command.cause.code for command in parse_body(body)] == expected_codes
