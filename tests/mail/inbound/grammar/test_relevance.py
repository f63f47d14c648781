"""Which text beside a move stops it, and which is a signature or small talk."""

import pytest

from service import commands as c
from tests.mail.inbound.email_builders import MOVE, parse_body_commands


def is_played(body, **headers):
    return any(isinstance(command, c.Play) for command in parse_body_commands(body, **headers))


@pytest.mark.parametrize(
    "text",
    [
        *(
            "Bazinga",
            "Pump the brakes",
            "Only pulling your leg",
            "Not before Monday",
            "Leave it until Sunday",
        ),
        *("Consider the foregoing null", "That line belongs to the other table", "withdraw that", "undo?"),
        *("Best,\nAda\nPS leave it with me", "Sent from my iPhone\nno, leave it", "Cheers,\nAda\nWait"),
        *("I'll make my choice at home tonight.", "My daughter wants me to pick something else."),
        *("I'll tell you for sure on Sunday.", "Need to run this past my husband first."),
        *("This email was sent in haste, so bin it", "This email is confidential.\nPS scratch that"),
    ],
)
def test_text_below_a_move_that_may_qualify_it_stops_it(text):
    [doubted] = parse_body_commands(f"{MOVE}\n\n{text}")
    assert (doubted.cause.code, doubted.guesses) == ("parse.doubted_move", [MOVE])


@pytest.mark.parametrize(
    "text",
    [
        *("The plumber still hasn't turned up.", "Are you coming on Thursday?", "How was Lisbon?"),
        "Your last move really hurt.",
        *(
            "Sorry I didn't reply sooner, work has been mad",
            "That should slow you down",
            "PS thanks for the jam",
        ),
        *(
            "Ada\nSenior engineer\nAcme",
            "Wysłane z iPhone'a",
            "山田太郎",
            "From: Dice & Dunes\nSubject: Your turn",
        ),
        *("Cheers,\nWojtek", "Thanks\nWojtek", "Priya", "AL", "Ada Lovelace\nHead of Change Management"),
    ],
)
def test_a_signature_or_small_talk_below_a_move_does_not_stop_it(text):
    assert is_played(f"{MOVE}\n\n{text}")


@pytest.mark.parametrize("form", ["{move}, thanks, {name}", "{move} -- {name}", "{move}\n{name}"])
@pytest.mark.parametrize("sender", ["Wojtek Nowak <w@example.org>", "wojtek.nowak@example.org"])
def test_an_unlisted_name_after_a_move_must_be_that_of_the_sender(form, sender):
    body = form.format(move=MOVE, name="Wojtek")
    assert is_played(body, from_=sender)
    assert not is_played(body)


def test_a_line_above_a_move_stops_it_only_by_referring_to_it():
    assert is_played(f"Sorry I haven't played sooner.\n{MOVE}")
    assert not is_played(f"The following is only a test.\n{MOVE}")


def test_a_sentence_after_the_move_on_its_line_needs_a_listed_topic():
    assert is_played(f"{MOVE}. How is the family?")
    assert not is_played(f"{MOVE}. The other plan beckons me still")
