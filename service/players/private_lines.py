"""Hiding a hand or a note that a player has pasted into text for someone else."""

import re
from collections.abc import Iterator

from engines.catalogue import is_game_available
from engines.message_languages import SOURCE_LANGUAGE, load_translations
from engines.message_rendering import Renderer, use_renderer
from service.accounts.languages import get_player_language
from service.games.core.aggregate import GameAggregate, list_player_games
from service.sanitization import sanitize_line
from service.store.models.games import Seat
from service.store.models.players import Player
from service.unit_of_work import UnitOfWork

HIDDEN = "[hidden]"
_MIN_FRAGMENT_LENGTH = 5
# A label and its value, a list with semicolons, or several numbers or symbols in a line that is no sentence.
_HAND_LIKE_LINE = re.compile(r"\w ?: \S|;|^(?!.*[.?!]$)[^\d■-⛿]*[\d■-⛿]\S* .*[\d■-⛿]")
# These differ between text and HTML mail, and between languages.
_SEPARATORS = re.compile(r"[\s;,]+")


def redact_private_lines(uow: UnitOfWork, player: Player, text: str) -> str:
    """Hide each line of `text` that was copied from the hand or note in one of `player`'s turn mails."""
    renderers = [Renderer()]
    if (language := get_player_language(uow.settings, player)) != SOURCE_LANGUAGE:
        renderers.append(Renderer(load_translations(language), language))
    private_lines: set[str] = set()
    has_held_game = False
    for aggregate in list_player_games(uow.session, player, ["running", "paused"]):
        seat = aggregate.find_seat(player.id)
        assert seat
        private_lines.update(seat.note.splitlines())
        if not is_game_available(aggregate.game.kind):
            has_held_game = True
            continue
        for renderer in renderers:
            with use_renderer(aggregate.bind_renderer(renderer, seat)):
                private_lines.update(_iterate_hand_lines(aggregate, seat))
    fragments = [line for line in map(_normalize_line, private_lines) if len(line) >= _MIN_FRAGMENT_LENGTH]

    def is_private(line: str) -> bool:
        # Without the engine the hand is unknown, but the member must be able to ask about the hold.
        if has_held_game and _HAND_LIKE_LINE.search(sanitize_line(line)):
            return True
        normalized_line = _normalize_line(line)
        return any(fragment in normalized_line for fragment in fragments)

    return "\n".join(HIDDEN if is_private(line) else line for line in text.split("\n"))


def _iterate_hand_lines(aggregate: GameAggregate, seat: Seat) -> Iterator[str]:
    engine, view = aggregate.engine, aggregate.get_view(seat)
    public_lines = engine.text_board(aggregate.get_view(None), []).splitlines()
    yield from set(engine.text_board(view, []).splitlines()).difference(public_lines)
    yield " ".join(aggregate.render_message(piece.label, seat) for piece in engine.summary(view).hand)


def _normalize_line(line: str) -> str:
    return _SEPARATORS.sub(" ", sanitize_line(line)).strip()
