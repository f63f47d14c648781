import re

import pytest

from service.store.models.players import MemberMessage


@pytest.mark.parametrize("language", ["de", "fr"])
def test_a_pasted_hand_is_hidden_in_the_writers_language(app, language):
    turn = app.send_reply(app.start_game(), f"set language {language}\nboard")[-1]
    hand = re.search(r"(?m)^(Deine Hand|Votre main).*", turn.text)[0]
    app.send_reply(turn, f"contact Hello\n{hand}")
    assert [message.text for message in app.query_rows(MemberMessage)] == ["Hello\n[hidden]"]
