from datetime import timedelta
from itertools import permutations

from engines.message_languages import list_installed_languages


def test_every_language_code_is_read_in_every_language(app):
    mail = app.start_game()
    for pair in permutations(list_installed_languages(), 2):
        for language in pair:
            app.now += timedelta(days=1)
            app.send_reply(mail, f"set language {language}")
            assert app.get_player(mail.recipient).language == language, pair
