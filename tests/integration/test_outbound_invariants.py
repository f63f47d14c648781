"""Invariants of every mail kind: it parses as no command, leaks no hidden state, and escapes user text."""

import html
import re
import textwrap
from random import Random

import pytest
from selectolax.lexbor import LexborHTMLParser

from engines.catalogue import get_games
from engines.message_languages import format_language_tag, list_installed_languages, load_translations
from engines.seats import EMBLEMS
from service.accounts.signin import send_signin_link
from service.games.core.aggregate import load_game
from service.games.play import turns
from service.games.play.chat import (
    MAX_CHAT_MESSAGES,
    MAX_LINE_LENGTH,
    MAX_NOTE_LINES,
    add_note,
    post_chat_message,
)
from service.mail.inbound.grammar.parser import parse_commands
from service.mail.inbound.message import InboundEmail
from service.mail.inbound.text.quoting import MARKER, SAMPLE_LABEL, is_boilerplate
from service.store.models.queues import Queue
from tests.support.app_harness import AppHarness
from tests.support.games import abandon_seat
from tests.support.languages import record_translated_mails
from tests.support.players import (
    ADA,
    BEA,
    CEM,
    RACE,
    UNREGISTERED_ADDRESS,
    get_single_mail,
    play_example_move,
    register_players,
    reply_and_get_response,
    send_confirmed_command,
)
from tests.support.reviews import store_sample_review

CHAT = "if I were in your place, and had only those cards to play, I would resign"


@pytest.fixture(scope="module")
def mails_of_every_kind(tmp_path_factory):
    """The settings, mail of every kind, and its translations. Its chat and note end in commands."""
    with (
        record_translated_mails(list_installed_languages()[1:]) as translated_mails,
        AppHarness(tmp_path_factory.mktemp("app")) as seeded_app,
    ):
        register_players(seeded_app, rich=True)
        reviewed_mail = seeded_app.start_game(f"cards {ADA} {BEA}")
        for _ in range(8):
            reviewed_mail = seeded_app.play_example_move(reviewed_mail)
        abandon_seat(seeded_app, reviewed_mail.game, 1)
        store_sample_review(seeded_app, reviewed_mail.game, ADA)
        seeded_app.send_reply(seeded_app.find_last_mail("result", to=ADA), "review")
        for key in get_games():
            mail = seeded_app.start_game(f"{key} {ADA} {BEA}")
            _, mail = play_example_move(seeded_app, mail, f"say {CHAT}\n\nnote draw")
            seeded_app.send_reply(mail, "rules")
        for words in ("help", "games", "Hm.", "draw", "set digest on", "learn race"):
            seeded_app.send_reply(mail, words)
        seeded_app.send_reply(reply_and_get_response(seeded_app, mail, "resign"), "yes")
        send_confirmed_command(seeded_app, CEM, f"new desert {UNREGISTERED_ADDRESS} open")
        with seeded_app.context.begin_transaction() as uow:
            send_signin_link(uow, CEM, "", "/")
        seeded_app.advance_time(days=3)
        distinct_mails = {(each.kind, each.game, each.text[:18]): each for each in seeded_app.sent}
        return seeded_app.settings, list(distinct_mails.values()), translated_mails


def quote_text(text):
    return textwrap.indent(text, "> ", lambda line: True)


def wrap_text(text, width):
    return "\n".join(textwrap.fill(line, width) for line in text.splitlines())


def generate_quoted_bodies(mail):
    yield from ({"text": text} for text in (mail.text, quote_text(mail.text)))
    for width in (40, 72):
        narrow = wrap_text(mail.text, width)
        yield from (
            {"text": text} for text in (narrow, quote_text(narrow), wrap_text(quote_text(mail.text), width))
        )
    yield {"html": mail.html}
    yield {"html": f"<blockquote>{mail.html}</blockquote>"}
    yield {"html": f"<pre>{html.escape(mail.text)}</pre>"}
    shown = LexborHTMLParser(mail.html)
    shown.css_first("div").decompose()  # the hidden preheader
    yield {"text": shown.body.text(separator="\n")}


@pytest.mark.parametrize("language", list_installed_languages())
def test_no_quote_of_any_mail_is_read_as_a_command(mails_of_every_kind, language):
    settings, mails, translated_mails = mails_of_every_kind
    assert {mail.kind for mail in mails} == {
        *("turn", "problem", "reminder", "start", "result", "receipt", "answer", "notice"),
        *("confirm", "invitation", "signin", "digest", "review"),
    }
    engines = list(get_games().values())
    misread_quotes = {}
    for english_mail in mails:
        engine = next((each for each in engines if str(each.spec.title) in english_mail["Subject"]), None)
        mail = translated_mails.get((language, english_mail["Message-ID"]), english_mail)
        assert mail["Content-Language"] == format_language_tag(language)
        assert mail.text.startswith(MARKER)
        expects_answer = mail.kind in ("confirm", "invitation")
        for index, body in enumerate(generate_quoted_bodies(mail)):
            reply = InboundEmail(subject=f"Re: {mail['Subject']}", **body)
            found = parse_commands(reply, settings, engine, expects_answer=expects_answer, language=language)
            if commands := [each for each in found if each.verb != "unclear"]:
                misread_quotes[mail["Subject"], mail.kind, index] = commands
        # The subject is no command, and the marker line ends an unmarked quote.
        reply = InboundEmail(subject=f"Re: {mail['Subject']}", text=f"board\n\n{mail.text}")
        found = parse_commands(reply, settings, engine, expects_answer=False, language=language)
        assert [each.verb for each in found] == ["board"], mail["Subject"]
    assert misread_quotes == {}


def test_french_mail_has_a_space_before_each_colon_and_semicolon(mails_of_every_kind):
    translated_mails = mails_of_every_kind[2]
    french_mails = [mail for (language, _), mail in translated_mails.items() if language == "fr"]
    texts = [mail.text.replace("Fallout: New Vegas", "") for mail in french_mails]
    # A game's number and a colon are the notation of a reply for several games.
    assert texts
    assert {line for text in texts for line in re.findall(r"(?m)^.*[^\s\d][:;] .*", text)} == set()


@pytest.mark.parametrize("language", list_installed_languages())
def test_the_reply_parser_knows_the_label_of_the_sample_move(language):
    label = load_translations(language).gettext(SAMPLE_LABEL)
    assert is_boilerplate(label), f"Add {label!r} to sample_labels in {language}/signatures.toml."


def test_turn_problem_and_reminder_mails_have_one_sample_and_one_link_line(mails_of_every_kind):
    for mail in mails_of_every_kind[1]:
        if mail.kind in ("turn", "problem", "reminder"):
            assert len(re.findall(r"^(For example, reply|Play in the browser): \S", mail.text, re.M)) == 2


def test_names_and_chat_stay_text_in_headers_and_html(app):
    name, words = '<b>B</b> "x" {0} =?utf-8?q?x?=', "<script>x</script> {0} & {{ 7 }}"
    mail = register_players(app, rich=True).start_game(RACE)
    receipt, turn = play_example_move(
        app, mail, f"set name {name}\nsay {words}\u2028Bcc: mallory@example.org"
    )
    assert receipt["To"].addresses[0].addr_spec == BEA
    page = LexborHTMLParser(turn.html)
    assert page.css_first("script") is None
    assert f"{name} played oasis 1" in page.body.text()
    assert words in page.body.text()
    assert turn["Bcc"] is None


def strip_row_id(mail):
    """The mail's text, HTML and picture, without its outbox row id."""
    return re.sub(r"(mail |board\.)\d+", "", mail.text + mail.html), mail.picture


@pytest.mark.parametrize("key", ["race", "cards"])
def test_no_mail_changes_when_hidden_cards_are_redealt(app, key):
    mail = register_players(app, rich=True).start_game(f"{key} {ADA} {BEA}")
    receipt, turn = play_example_move(app, app.play_example_move(app.play_example_move(mail)))
    for received_mail, words in ((turn, "board"), (turn, "Hm."), (receipt, "board")):
        before = reply_and_get_response(app, received_mail, words)
        with app.context.begin_transaction() as uow:
            aggregate = load_game(uow.session, 1)
            seat = aggregate.find_seat(app.get_player(received_mail.recipient).id)
            redealt = aggregate.engine.imagine(aggregate.get_view(seat), Random(len(app.sent)))
            assert aggregate.engine.dump(redealt) != aggregate.game.snapshot
            aggregate.save_state(redealt)
        assert strip_row_id(reply_and_get_response(app, received_mail, words)) == strip_row_id(before)
    assert not any(app.load_game().setup.seed in each.text + each.html for each in app.sent)


@pytest.mark.parametrize("key", get_games())
def test_the_largest_mail_stays_under_60_kb(app, key):
    seats = get_games()[key].spec.seats[-1]
    guests = " ".join(f'"{"駱駝" * 19}{number}" <p{number}@example.org>' for number in range(seats))
    app.start_game(f"{key} {guests}")
    app.paused_queues.add(Queue.OUTBOX)
    with app.context.begin_transaction() as uow:
        aggregate = load_game(uow.session, 1)
        for _ in range(aggregate.engine.usual_turns(seats, ()) * 2 // 3):
            sample = aggregate.engine.sample(aggregate.get_view(aggregate.current_seat))
            turns.apply_turn(
                uow,
                aggregate,
                aggregate.current_seat,
                [[", ".join(map(aggregate.engine.write, sample))]],
                "reply",
            )
            if (
                aggregate.game.turn > 20
                and len(aggregate.engine.choices(aggregate.get_view(aggregate.current_seat))) > 40
            ):
                break
        for _ in range(MAX_NOTE_LINES):
            add_note(aggregate.current_seat, "🐪" * MAX_LINE_LENGTH)
        for _ in range(MAX_CHAT_MESSAGES):
            post_chat_message(
                uow,
                aggregate,
                aggregate.get_owner(aggregate.seats[aggregate.current_seat.number - 1]),
                "🐪" * MAX_LINE_LENGTH,
            )
    app.take_new_mails()
    app.resume_queues()
    mail = get_single_mail(app.take_new_mails(), "turn")
    assert len(mail.html.encode()) < 60_000
    assert len(mail.picture) < 100_000
    assert mail.text.count("🐪") == (MAX_NOTE_LINES + MAX_CHAT_MESSAGES) * MAX_LINE_LENGTH


def test_consecutive_events_of_one_seat_share_a_line_with_its_emblem(app):
    mail = register_players(app, rich=True).start_game(f"desert quick {ADA} {BEA}")
    mail = app.play_example_move(app.play_example_move(mail))
    own_seat = app.load_game().current_seat.number
    rows = LexborHTMLParser(mail.html).css('tr[valign="top"]')
    [own_emblem, own_line], [other_emblem, other_line] = ([td.text() for td in row.css("td")] for row in rows)
    assert (own_emblem, other_emblem) == (EMBLEMS[own_seat].glyph, EMBLEMS[1 - own_seat].glyph)
    assert re.fullmatch(r"You led [^.]+\.", own_line)
    assert re.fullmatch(r"(Ada|Bea) led [^.]+\. Then \1 led [^.]+\.", other_line)
