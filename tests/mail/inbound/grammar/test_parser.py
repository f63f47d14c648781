"""Command variants, and prose that must not be parsed as a command."""

import textwrap

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engines.catalogue import get_games
from service import commands as c
from service.mail.inbound.grammar.parser import MAX_COMMANDS, parse_commands
from service.mail.inbound.grammar.verbs import PHRASES, VERB_PARSERS
from service.mail.inbound.message import MAX_LINES, InboundEmail
from tests.mail.inbound.email_builders import (
    HTML,
    MOVE,
    QUOTE,
    REPLY_TO,
    SETTINGS,
    build_email,
    parse_body_commands,
    parse_raw_commands,
)

PLAY = c.Play(line_groups=[[MOVE]])
BEA, CY, BOT = (
    c.SeatSpec(address="bea@example.org"),
    c.SeatSpec(address="cy@example.org"),
    c.SeatSpec(bot="normal"),
)


def get_failure_text(*args, **options):
    [unrecognized] = parse_body_commands(*args, **options)
    return str(unrecognized.cause)


@pytest.mark.parametrize(
    ("line", "command"),
    [
        ("Board.", c.Board()),
        ("HELP!", c.Show(topic="help")),
        ("help, please", c.Show(topic="help")),
        ("Rematch?", c.Rematch()),
        ("Rules of Through the Desert", c.Show(topic="rules", game="desert")),
        ("- my games", c.Show(topic="games")),
        ("Start with bots", c.Start(with_bots=True)),
        ("Unsubscribe", c.Stop()),
        ("Please take me off this list.", c.Stop()),
        ("stop emailing me", c.Stop()),
        ("Whose turn is it?", c.Board()),
        ("How do I play?", c.Show(topic="rules")),
        ("I give up", c.Resign()),
        ("I’m back!", c.Back()),
        ("Note: clear", c.Note(text="")),
        ("plan clear.", c.Plan(text="")),
        ("Plan: *oasis 3 A*", c.Plan(text=MOVE)),
        ("Away for 10 days.", c.Away(days=10)),
        ("away 2 weeks", c.Away(days=14)),
        ("away for two weeks", c.Away(days=14)),
        ("Join game #12", c.Join(game_id=12)),
        ("Mute Bea Smith", c.SetRelation(kind="muted", name="Bea Smith")),
        ("unblock “Bea”", c.SetRelation(kind="blocked", on=False, name="Bea")),
        ("Set my time zone to New York", c.SetPreference(key="timezone", value="New York")),
        ("set quiet hours off", c.SetPreference(key="quiet", value="off")),
        ("set quiet 22:00–07:00", c.SetPreference(key="quiet", value="22:00-07:00")),
        ("set name: “Tom”", c.SetPreference(key="name", value="Tom")),
        ("set name Tony", c.SetPreference(key="name", value="Tony")),
        ("Withdraw Bea <BEA@example.org>", c.Withdraw(guest=BEA.address)),
        ("Invite bea@example.org<mailto:bea@example.org>; bot", c.Invite(guests=[BEA, BOT])),
        ("Use address Bea@Example.org.", c.ChangeAddress(change="use", address=BEA.address)),
        ("New game of cards with bea@example.org", c.NewGame(game="cards", guests=[BEA])),
        ("new desert river 2d bot", c.NewGame(game="desert", guests=[BOT], options=["river"], turn_hours=48)),
        ("Learn", c.NewGame(game="race", guests=[c.SeatSpec(bot="easy")], teaching=True)),
        ("learn to play cards", c.NewGame(game="cards", guests=[c.SeatSpec(bot="easy")], teaching=True)),
    ],
)
def test_command_variants_are_parsed(line, command):
    assert parse_body_commands(f"Hi,\n\n{line}\n\nBest,\nAda\n\n{QUOTE}") == [command]


def test_commands_keep_their_order_and_source_text():
    body = f"Undo.\n*green F7*\nblue K3\nsay  Hi…\n{QUOTE}green F7, blue K3\nundo"
    runs = [["green F7", "blue K3"], ["green F7, blue K3"]]
    assert parse_raw_commands(build_email(body), "desert") == [
        c.Undo(source_text="Undo"),
        c.Play(line_groups=runs, source_text="green F7 / blue K3 / green F7, blue K3"),
        c.Say(text="Hi…", source_text="say  Hi…"),
    ]


def test_prose_between_move_lines_starts_a_new_run():
    assert parse_body_commands("F7\nor else\nK3", game="desert") == [c.Play(line_groups=[["F7"], ["K3"]])]


def test_done_is_appended_to_the_previous_move_line():
    assert parse_body_commands("F7 K3\nDone!", game="desert") == [c.Play(line_groups=[["F7 K3, Done"]])]


def test_the_last_duplicate_setting_is_kept():
    assert parse_body_commands("stop\nresume\nstop") == [c.Resume(), c.Stop()]


PROSE = [
    *("New York, NY", "New address: ada@example.org", "New phone, sorry for typos"),
    *("New cards arrive this week too", "Draw your own conclusions", "Yes", "No thanks"),
    *("Note: this message is confidential", "NOTE: I do not work on Fridays", "Note that I am slow", "Note:"),
    *("Set up a call with me", "Set sail!", "Plan B is to wait", "Plan your visit", "Away from my desk"),
    *("Start date: 4 January", "Stop by any time", "Back on Monday", "Help us grow"),
    *("Block B", "Block 4, Science Park", "Mute swans are lovely birds", "Join us on Friday", "Learn more"),
    *("Rules are rules", "Invite your friends today", "Use address book entries with care", "Add me to it"),
    *("Say, that was close", "Saying nothing", "Withdraw cash anywhere", "Board of Directors"),
]  # fmt: skip


@pytest.mark.parametrize("line", PROSE)
def test_prose_is_ignored_and_the_move_is_parsed(line):
    assert parse_body_commands(f"{line}\n{MOVE}") == parse_body_commands(f"{MOVE}\n{line}") == [PLAY]
    assert parse_body_commands(f"Dear Sir,\nWe have news.\n{line}", game=None) == []


@pytest.mark.parametrize(
    "sign_off",
    [
        *("Best,\nAda", "Cheers,", "Thanks\nAda", "Ada", "– Ada\nAcme Ltd", "Ada Lovelace"),
        *("Mit freundlichen Grüßen", "Sent from my iPhone", "Tel: 020 7946 0000", "+44 20 7946 0000"),
        *("Dr. A. King", "Love, Ada", "This email is confidential."),
    ],
)  # fmt: skip
def test_capitalized_commands_in_a_signature_are_ignored(sign_off):
    signature = "Say hi to Tom\nNote: I am out on Fridays\nSandstorm\nResume\nAway 3 days\nunsubscribe"
    assert parse_body_commands(f"{MOVE}\n\n{sign_off}\n{signature}") == [PLAY]


def test_commands_after_a_signature_are_parsed_or_reported():
    assert parse_body_commands(f"Sent from my iPhone\n{MOVE}\nboard\nSet mail text") == [
        PLAY,
        c.Board(),
        c.SetPreference(key="mail", value="text"),
    ]
    assert "part of your signature" in str(parse_body_commands(f"{MOVE}\nBest,\nAda\nsay hi")[1].cause)
    assert "part of your signature" in get_failure_text("Best,\nAda\nResign")


def test_a_one_word_move_is_parsed_only_after_a_phone_signature():
    [play] = parse_body_commands("Sent from my iPhone\n\nSandstorm")
    assert play.line_groups == [["Sandstorm"]]
    assert "If it is your move, put it first" in get_failure_text("Best,\nAda\nSandstorm")
    assert "If it is your move, put it first" in get_failure_text(
        "Sent from my iPhone\nSandstorm\n12 Oasis Way"
    )
    assert parse_body_commands(f"{MOVE}\nSent from my iPhone\nSandstorm") == [PLAY]


@pytest.mark.parametrize("below", ["", "\n\nSent from my iPhone"])
def test_chat_after_a_sign_off_is_reported_and_not_sent(below):
    play, unrecognized = parse_body_commands(f"{MOVE}\nCheers,\nAda\nSay good luck{below}")
    assert play == PLAY
    assert "We took 'Say good luck' for part of your signature" in str(unrecognized.cause)


def test_chat_is_parsed_after_thanks_or_a_signature_above_the_quote():
    assert parse_body_commands(f"Thanks!\nSay well played\n{MOVE}") == [c.Say(text="well played"), PLAY]
    assert parse_body_commands(f"Sent from my iPhone\n{QUOTE}Say well played") == [c.Say(text="well played")]


def test_newsletter_link_labels_are_ignored():
    body = "Spring is here.\nOur prices fell.\nSee them now.\nDo not wait.\nHelp\nunsubscribe\nB12"
    assert parse_body_commands(body, game=None, subject="Say hello to spring") == []


@pytest.mark.parametrize(
    ("line", "expected_text"),
    [
        ("away soon", "how many days"),
        ("Away 1.5", "how many days"),
        ("New dessert bea@example.org", "no game called 'dessert'"),
        ("new chess bot", "no game called 'chess'"),
        ("new caravan bot", "more than one game"),
        ("new race", "at least one opponent"),
        ("new cards bot bot", "for 2 players"),
        ("new race bea@example", "not a mail address"),
        (f"invite {REPLY_TO}", "own address"),
        ("invite bea.example.org", "not a mail address"),
        ("add address", "Give one address"),
        ("Set reciepts off", "no setting 'reciepts'"),
        ("rules chess", "no game called 'chess'"),
        ("plan osis 3 A", "is not a move"),
        ("mute", "Say whom"),
        ("say", "on the same line"),
    ],
)
def test_an_invalid_command_is_reported_even_with_a_valid_move(line, expected_text):
    play, unrecognized = parse_body_commands(f"{MOVE}\n{line}")
    assert play == PLAY
    assert expected_text in str(unrecognized.cause)
    assert expected_text in get_failure_text(line, game=None)


@pytest.mark.parametrize("line", ["resign?", "Draw…", "note", "New dessert"])
def test_an_ambiguous_line_is_reported_only_without_another_command(line):
    assert [type(command) for command in parse_body_commands(line)] == [c.Unrecognized]
    assert parse_body_commands(f"{line}\n{MOVE}") == [PLAY]


@pytest.mark.parametrize(
    ("game", "line", "move"),
    [
        ("race", "Maybe oasis 3 A next time", MOVE),
        ("race", "oasis 3 A?", MOVE),
        ("race", "How about a sandstorm, then", "a sandstorm"),
        ("desert", "I'll go green F7, blue K3 and hope.", "green F7, blue K3"),
        ("cards", "Not sure about (Kd E2)...", "Kd E2"),
    ],
)
def test_an_embedded_move_is_reported_unless_a_move_has_its_own_line(game, line, move):
    assert [command.guesses for command in parse_body_commands(line, game=game)] == [[move]]
    assert parse_body_commands(f"{line}\n{move}", game=game) == [c.Play(line_groups=[[move]])]


def test_a_common_word_is_not_reported_as_an_embedded_move():
    assert parse_body_commands("Well done, that was close", game="desert") == []


def test_without_a_game_all_notation_except_short_words_is_parsed():
    for move in (MOVE, "sandstorm", "green F7", "7h A"):
        assert parse_body_commands(move, game=None) == [c.Play(line_groups=[[move]])]
    assert parse_body_commands("Done\nF7\nstorm", game=None) == []


@pytest.mark.parametrize(
    ("choice", "forms"),
    [
        ("yes", ["Yes please!", "ok", "OK 👍🏽", "y", "Sure, count me in :)"]),
        ("yes", ["Yes, I’d love to.", "no problem, yes"]),
        ("no", ["No thanks", "Sorry, not this time.", "nope", "N", "I decline"]),
        ("always", ["Always", "yes, and add this address", "yes\nalways"]),
        ("block", ["block", "No, and block further invitations"]),
    ],
)  # fmt: skip
def test_answer_variants_are_parsed_only_if_an_answer_is_expected(choice, forms):
    for form in forms:
        assert parse_body_commands(f"{form}\n\nThanks\nN\n\n{QUOTE}", expects_answer=True) == [
            c.Answer(choice=choice)
        ], form
        assert c.Answer(choice=choice) not in parse_body_commands(form)


@pytest.mark.parametrize("body", ["yes\nno", "Yes, no", "ok\nblock", f"yes\n{QUOTE}no"])
def test_conflicting_answers_are_rejected(body):
    assert "both a yes and a no" in get_failure_text(body, expects_answer=True)


@pytest.mark.parametrize(
    "body", ["yes?", "Yes...", "Yes, but not yet", "No problem", "Not sure", "Yesterday"]
)
def test_an_ambiguous_answer_is_rejected(body):
    assert "'yes' or 'no'" in get_failure_text(body, expects_answer=True)


def test_a_guest_list_can_span_lines():
    body = 'new desert\n- "Smith, Bea" <bea@example.org>\ncy@example.org, bot\nada@example.org\nboard'
    guests = [BEA.model_copy(update={"name": "Smith, Bea"}), CY, BOT]
    assert parse_body_commands(body) == [c.NewGame(game="desert", guests=guests), c.Board()]
    assert parse_body_commands("invite\nbea@example.org\nMail me at cy@example.org") == [
        c.Invite(guests=[BEA])
    ]
    assert "'cy@example' is not a mail address" in get_failure_text("invite bea@example.org\ncy@example")


@pytest.mark.parametrize("width", range(70, 79, 2))
def test_a_wrapped_guest_list_is_joined(width):
    names = ["Beatrice van der Berg", "Cyrus Montgomery Jones", "Dorothea Hollingsworth", "Edward Li"]
    guests = ", ".join(f"{name} <{name.split()[0]}@example.org>" for name in names)
    [new] = parse_body_commands(textwrap.fill(f"new desert {guests} river 2d", width))
    assert ([guest.name for guest in new.guests], new.options, new.turn_hours) == (names, ["river"], 48)


@pytest.mark.parametrize("between", ["\n", ",\n", "\n- ", " "])
def test_a_deck_can_span_lines_until_a_move(between):
    codes = [item.code for item in get_games()["cards"].spec.loadout.items[:30]]
    deck, play = parse_body_commands(
        f"set deck\n{between.join(codes)}\nking of clubs\n7h A\nAs ever", game="cards"
    )
    assert set(get_games()["cards"].read_loadout(deck.value).split()) == {*codes, "Kc"}
    assert play == c.Play(line_groups=[["7h A"]])


@pytest.mark.parametrize("form", ["say {}", "Say: {}", "*say* {}", "- SAY\u00a0{}", "*say {}*"])
def test_chat_text_is_not_normalized(form):
    text = "½ a _chance_ — “resign”… <b>👩\u200d👧</b>!"
    assert parse_body_commands(form.format(text)) == [c.Say(text=text)]


def test_only_what_follows_say_is_chat():
    assert parse_body_commands(f"say hello\nI hold two mirages\n{QUOTE}") == [c.Say(text="hello")]


@pytest.mark.parametrize(
    "joined", ["Camelpost | Your hand: mirage 2", f"On Monday {REPLY_TO} wrote", "https://camelpost.example/m/abc"]
)  # fmt: skip
def test_chat_containing_service_mail_is_rejected(joined):
    assert "did not pass it on" in get_failure_text(f"say hello {joined}")


FULL_WIDTH_LINE = "that was a very fine move, and if I were in your place I think I would"


def test_wrapped_chat_is_joined_without_moves_notes_or_signatures():
    chat = c.Say(text=FULL_WIDTH_LINE)
    assert parse_body_commands(f"say {FULL_WIDTH_LINE}\nbe rather pleased") == [
        c.Say(text=f"{FULL_WIDTH_LINE} be rather pleased")
    ]
    assert parse_body_commands(f"say {FULL_WIDTH_LINE}\n\nbe rather pleased") == [chat]
    assert parse_body_commands(f"say {FULL_WIDTH_LINE}\nSent from my iPhone") == [chat]
    assert parse_body_commands(f"say {FULL_WIDTH_LINE}\n{MOVE}") == [chat, PLAY]
    said, unrecognized = parse_body_commands(f"say {FULL_WIDTH_LINE}\nnote I hold a mirage")
    assert said == chat
    assert "end of the long line" in str(unrecognized.cause)


@pytest.mark.parametrize("tail", ["resign", "stop", "say that I hold two mirages"])
def test_the_end_of_a_wrapped_sentence_is_no_command(tail):
    assert "end of the long line" in get_failure_text(f"{FULL_WIDTH_LINE}\n{tail}")
    for commands in (
        parse_body_commands(f"{FULL_WIDTH_LINE}.\n{tail}"),
        parse_body_commands(f"{FULL_WIDTH_LINE}\n\n{tail}"),
        parse_body_commands(f"{FULL_WIDTH_LINE}<br>{tail}", HTML),
    ):
        assert commands == parse_body_commands(tail)


def test_a_move_at_the_end_of_a_wrapped_sentence_is_reported():
    [unrecognized] = parse_body_commands(f"{FULL_WIDTH_LINE} not play\n{MOVE}")
    assert unrecognized.guesses == [MOVE]


def test_a_long_command_does_not_hide_the_one_below_it():
    body = "new desert river quick 2d bea@example.org, cy@example.org, bot:hard, bot\nboard"
    assert [type(command) for command in parse_body_commands(body)] == [c.NewGame, c.Board]


def test_the_subject_is_read_only_if_it_was_typed_and_the_body_holds_no_command():
    assert parse_body_commands("Sent from my iPhone", subject=MOVE) == [PLAY]
    assert parse_body_commands("", subject="new race bot", game=None) == [
        c.NewGame(game="race", guests=[BOT])
    ]
    assert parse_body_commands("board", subject="resign") == [c.Board()]
    assert parse_body_commands("", subject="Re: resign") == []


def test_command_and_line_limits_are_inclusive():
    chat = [f"say {number}" for number in range(MAX_COMMANDS)]
    assert len(parse_body_commands("\n".join(chat))) == MAX_COMMANDS
    assert "may hold 20 commands" in get_failure_text("\n".join([*chat, MOVE]))
    assert parse_body_commands(MOVE + "\nla la" * (MAX_LINES - 1)) == [PLAY]
    assert "more than 1,000 lines" in get_failure_text(MOVE + "\nla la" * MAX_LINES)
    assert parse_body_commands("la la\n" * (MAX_LINES + 1), game=None) == []


def test_an_oversized_body_yields_its_rejection_reason():
    assert "longer than 250 kB" in get_failure_text(MOVE.ljust(300_000), subject="board")


EDGE_CASE_WORDS = (
    'F7 7h say Note: yes address deck game bot bot: a@b.org @ < > " * _ : , ? 0 2d ² ٣ İ ſ Thanks --'
)
BREAKS = ["\n", "\n", "\n", "\u2028", "\u200d"]
WORDS = st.sampled_from(
    [
        *VERB_PARSERS,
        *PHRASES,
        *get_games(),
        MOVE,
        FULL_WIDTH_LINE,
        "9" * 30,
        *EDGE_CASE_WORDS.split(),
        *BREAKS,
    ]
)


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(
    st.lists(WORDS | st.text(max_size=3), max_size=12),
    st.sampled_from([None, *get_games().values()]),
    st.booleans(),
)
def test_arbitrary_text_yields_serializable_commands_and_only_explicit_chat(words, engine, expects_answer):
    text = " ".join(words)
    commands = parse_commands(InboundEmail(text=text), SETTINGS, engine, expects_answer=expects_answer)
    batch = c.CommandBatch(player_id=1, commands=commands)
    assert c.CommandBatch.model_validate(batch.model_dump(mode="json")) == batch
    assert sum(isinstance(command, c.Play) for command in commands) <= 1
    assert all("say" in command.source_text.casefold() for command in commands if isinstance(command, c.Say))
