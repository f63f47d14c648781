import pytest

from service.store.models.queues import Queue
from tests.support.admin_client import ADA, BEA, CY


def test_a_delayed_pause_notice_is_dropped_when_the_game_resumes(any_db_admin_client):
    app = any_db_admin_client.app
    app.start_game()
    app.take_new_mails()
    app.paused_queues.add(Queue.OUTBOX)
    for action in "pause", "resume":
        any_db_admin_client.assert_action_succeeds(f"games/1/{action}")
    app.resume_queues()
    texts = [mail.text for mail in app.take_new_mails()]
    assert len(texts) == 2 and all("resumed" in text and "No clock runs" not in text for text in texts)


@pytest.mark.parametrize(
    ("command", "reversal", "template"),
    [("away 3", "back", "{} is away for 3 days"), ("stop", "resume", "We cannot reach {} by mail")],
)
def test_a_delayed_notice_is_dropped_only_for_the_player_who_returned(app, command, reversal, template):
    app.start_game(f"race Ada <{ADA}> Bea <{BEA}> Cy <{CY}>")
    ada_mail, bea_mail = (app.find_last_mail(to=address) for address in (ADA, BEA))
    app.paused_queues.add(Queue.OUTBOX)
    for mail, text in (ada_mail, command), (bea_mail, command), (ada_mail, reversal):
        app.send_reply(mail, text)
    app.resume_queues()
    text = " ".join(mail.text for mail in app.sent if mail.recipient == CY)
    assert template.format("Bea") in text and template.format("Ada") not in text
