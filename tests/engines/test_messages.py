import json
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from pydantic import TypeAdapter

from engines.message_rendering import Renderer, use_renderer
from engines.messages import Mention, Message, Text, join_texts, load_text, to_message
from engines.seats import who, whose

NAMES = ("Ada", "Bea", "Cy")
TIME = datetime(2027, 1, 8, 17, tzinfo=UTC)


def render_for(seat, text):
    return Renderer().bind_seats(NAMES, seat).render(text)


@pytest.mark.parametrize(
    ("template", "value", "expected"),
    [
        ("{value}", "{0} {value}", "{0} {value}"),
        ("{value:<4}|", Message("test.word", "ab"), "ab  |"),
        ("{value} {value:number}", 1200, "1200 1,200"),
        ("{value}", ["A", "B", "C"], "A, B and C"),
        ("{value:or}", ["A", "B", "C"], "A, B or C"),
        ("{value:comma}", ["A", "B", "C"], "A, B, C"),
        ("{value}", [], ""),
        ("{value} won. {value} beat Bea.", Mention(0), "You won. You beat Bea."),
        ("Well done, {value}.", [Mention(1), Mention(0)], "Well done, Bea and you."),
        ("On {value:possessive} card", Mention(0), "On your card"),
        ("On {value:possessive} card", Mention(1), "On Bea's card"),
        ("{value}", TIME, "Fri 8 Jan, 17:00 UTC"),
        ("{value}", timedelta(hours=72), "3 days"),
    ],
)
def test_parameter_formatting(template, value, expected):
    assert render_for(0, Message("test.value", template, value=value)) == expected


def test_second_person_template_is_selected_by_the_mentioned_parameter():
    you = {"player": "You give {owner} a card.", "owner": "{player} gives you a card."}
    message = Message(
        "test.give", "{player} gives {owner} a card.", you=you, player=Mention(0), owner=Mention(1)
    )
    assert [render_for(seat, message) for seat in (0, 1, 2)] == [
        "You give Bea a card.",
        "Ada gives you a card.",
        "Ada gives Bea a card.",
    ]


def test_web_template_is_selected_on_pages_also_for_a_stored_message():
    message = Message("test.away", "You are away. Reply 'back'.", web="You are away.")
    stored = join_texts([load_text(Message("draw.solo_game").to_json())])
    web_renderer = Renderer(is_web=True).bind_seats(["Ada"], 0)
    assert [web_renderer.render(each) for each in (message, stored)] == [
        "You are away.",
        "Bots do not agree to draws.",
    ]
    assert str(message) == "You are away. Reply 'back'." and str(stored).endswith("reply 'resign'.")


def test_count_selects_the_plural_form():
    messages = [Message("test.cards", ("{count} card", "{count} cards"), count=count) for count in (0, 1, 2)]
    assert str(join_texts(messages, "; ")) == "0 cards; 1 card; 2 cards"


def test_plain_string_placeholders_are_expanded_at_any_depth():
    plain = f"{who(0)} took {whose(1)} card."
    assert render_for(1, plain) == "Ada took your card."
    assert render_for(0, Message("test.reason", "No. {reason}", reason=to_message(plain))) == (
        "No. You took Bea's card."
    )


def test_active_renderer_applies_only_within_its_block():
    message = Message("test.time", "{time}", time=TIME)
    with use_renderer(Renderer(time_zone=ZoneInfo("America/New_York"))):
        assert f"{message}" == "Fri 8 Jan, 12:00 New York time"
    assert f"{message}" == "Fri 8 Jan, 17:00 UTC"


def test_stored_message_has_no_wording_and_is_rendered_from_the_catalogue():
    stored = json.dumps(Message("seat.possessive", "{name}'s", name=Mention(1)).to_json())
    assert json.loads(stored) == {"code": "seat.possessive", "params": {"name": {"seat": 1}}}
    assert render_for(0, load_text(json.loads(stored))) == "Bea's"


def test_pydantic_round_trip_preserves_every_parameter_type():
    nested = Message("test.nested", time=TIME, duration=timedelta(hours=2), seats=[Mention(1)], ratio=0.5)
    texts, adapter = ["plain", join_texts([nested, "plain"])], TypeAdapter(list[Text])
    assert adapter.validate_json(adapter.dump_json(texts)) == texts
    assert load_text(nested.to_json()).params == nested.params


def test_cached_formats_are_not_shared_between_locales_or_time_zones():
    message = Message("test.cached", "{names} {time:EEEE HH:mm}", names=["A", "B"], time=TIME)
    renderers = Renderer(), Renderer(locale="de"), Renderer(time_zone=ZoneInfo("Asia/Tokyo"))
    assert [renderer.render(message) for renderer in renderers] == [
        "A and B Friday 17:00",
        "A und B Freitag 17:00",
        "A and B Saturday 02:00",
    ]


def test_a_time_zone_s_city_is_spelled_in_the_reader_s_language():
    message, time_zone = Message("test.zone", "{time:zone}", time=TIME), ZoneInfo("America/New_York")
    assert Renderer(locale="es", time_zone=time_zone).render(message) == "Nueva York time"
