"""Views for the overview, the search and the audit log."""

from flask import Blueprint, redirect, render_template, url_for
from flask.typing import ResponseReturnValue

from service.admin import listing, overview, timeline, trends
from service.games.core.aggregate import load_games
from service.games.core.holds import list_package_problems
from service.jobs.scheduler.outages import load_system_state
from service.store.models.games import Game
from service.store.models.queues import InboxRow, OutboxRow
from service.web.admin.charts import build_delay_chart, build_moves_chart
from service.web.admin.common import get_int_argument, get_text_argument
from service.web.context import get_app_context, get_read_session

blueprint = Blueprint("overview", __name__)


@blueprint.get("/")
def show_overview() -> str:
    session, now = get_read_session(), get_app_context().clock()
    problems = overview.find_problems(session, now)
    queues = {
        "in": overview.measure_queue_depth(session, InboxRow, now),
        "out": overview.measure_queue_depth(session, OutboxRow, now),
    }
    return render_template(
        "web/admin/overview.html",
        counts=overview.count_games(session),
        queues=queues,
        late_queues=[box for box, queue in queues.items() if queue.is_late(now)],
        components=overview.list_component_health(session, get_app_context().settings, now),
        problems=problems,
        package_problems=list_package_problems(session, load_system_state(session)),
        dead_letters=timeline.build_mail_items(
            session, [row for box in ("in", "out", "bots") for row in problems[box].rows]
        ),
        undelivered=timeline.build_mail_items(session, problems["undelivered"].rows),
        stalled=load_games(session, [game.id for game in problems["stalled"].rows]).values(),
        moves=build_moves_chart(trends.count_moves_by_day(session, now)),
        delays=build_delay_chart(trends.compute_delays_by_day(session, now)),
    )


@blueprint.get("/find")
def search_records() -> ResponseReturnValue:
    """Redirect to the game with that id, to the only matching player, or to the player list."""
    if (game_id := listing.parse_id(get_text_argument())) and get_read_session().get(Game, game_id):
        return redirect(url_for("admin.games.show_game", game_id=game_id))
    players = listing.find_players(get_read_session(), get_text_argument(), "", None).rows
    if len(players) == 1:
        return redirect(url_for("admin.players.show_player", player_id=players[0].id))
    return redirect(url_for("admin.players.list_players", q=get_text_argument()))


@blueprint.get("/audit")
def show_audit_log() -> str:
    page = listing.find_audit_entries(get_read_session(), get_text_argument(), get_int_argument("before"))
    return render_template(
        "web/admin/audit.html", page=page, items=timeline.build_audit_items(get_read_session(), page.rows)
    )
