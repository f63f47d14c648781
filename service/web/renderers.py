"""The renderer that is active during a request. See docs/messages.md."""

from contextlib import ExitStack
from dataclasses import replace

from flask import Response, g, request

from engines.message_languages import format_language_tag, match_language_tag
from engines.message_rendering import get_renderer, use_renderer
from service.accounts.renderers import create_renderer
from service.games.core.aggregate import GameAggregate
from service.store.models.players import Player
from service.web.auth import get_signed_in_player
from service.web.context import get_app_context

# Operators' pages are in English. The others render no text.
_UNTRANSLATED_ENDPOINTS = ("admin", "health", "healthz", "static")


def activate_default_renderer() -> None:
    """Render for the signed-in player. A view that authenticates a link then activates its owner's."""
    if (request.endpoint or "").partition(".")[0] in _UNTRANSLATED_ENDPOINTS:
        return
    # The error page needs a renderer even if loading the player fails.
    activate_renderer(None)
    if request.endpoint:
        activate_renderer(get_signed_in_player())


def activate_renderer(player: Player | None, aggregate: GameAggregate | None = None) -> None:
    """Render the rest of this request for `player`, with the seats of `aggregate` bound.

    An unregistered player gets the browser's language. If `player` is None, the request keeps its language.
    """
    if player is None and "renderer_stack" in g:
        language: str | None = get_renderer().language
    else:
        language = None if player and player.joined_at else find_browser_language()
    renderer = replace(create_renderer(get_app_context(), player, language), is_web=True)
    if aggregate:
        renderer = aggregate.bind_renderer(renderer, aggregate.find_seat(player.id) if player else None)
    g.setdefault("renderer_stack", ExitStack()).enter_context(use_renderer(renderer))


def find_browser_language() -> str | None:
    """Return the installed language that Accept-Language prefers, if it lists any."""
    matches = (match_language_tag(tag) for tag, quality in request.accept_languages if quality > 0)
    return next(filter(None, matches), None)


def add_language_headers(response: Response) -> Response:
    if response.mimetype == "text/html":
        response.headers.setdefault("Content-Language", format_language_tag(get_renderer().language))
        response.vary.add("Accept-Language")
    return response


def deactivate_renderers(_error: BaseException | None = None) -> None:
    if stack := g.pop("renderer_stack", None):
        stack.close()
