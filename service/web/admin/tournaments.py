"""Views that set up and run tournaments."""

from collections.abc import Callable
from datetime import timedelta
from functools import partial
from typing import Any

from flask import Blueprint, abort, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from sqlmodel import Session, col, select
from werkzeug.wrappers import Response

from engines.catalogue import GameUnavailableError, get_games
from service.accounts.players import IS_MAILABLE_MEMBER, parse_address
from service.admin import listing
from service.admin import tournament_actions as actions
from service.admin.members import require_member
from service.errors import CommandError
from service.store.models.players import Player
from service.store.models.tournaments import UNSTARTED_STATUSES, Tournament
from service.tournaments import descriptions, entries, rounds, setup
from service.tournaments.aggregate import TournamentAggregate, load_tournament
from service.tournaments.formats.league import split_into_divisions
from service.unit_of_work import UnitOfWork
from service.web.admin.common import audit_action, get_current_admin, get_int_argument, redirect_back
from service.web.admin.tournaments_form import build_form_values, parse_tournament_form
from service.web.context import get_app_context, get_read_session
from service.web.tournaments.tables import build_tables_context
from service.web.tournaments.tournament_views import TOURNAMENT_ROUTE

blueprint = Blueprint("tournaments", __name__, url_prefix="/tournaments")
# With more members, the admin types an address.
MAX_MEMBER_CHOICES = 500


def _require_tournament(session: Session, tournament_id: int) -> TournamentAggregate:
    return load_tournament(session, tournament_id) or abort(404, f"There is no tournament {tournament_id}.")


def _get_player_id(uow: UnitOfWork, field_name: str) -> int | None:
    """The field `field_name` holds an id or an address."""
    if "@" in (text := request.form.get(field_name, "")):
        return require_member(uow.session, parse_address(uow.settings, text)).id
    return get_int_argument(field_name)


def _require_player(uow: UnitOfWork, field_name: str = "player") -> Player:
    if player := uow.session.get(Player, _get_player_id(uow, field_name) or 0):
        return player
    raise CommandError("Choose a player.")


@blueprint.get("")
def list_tournaments() -> str:
    page = listing.fetch_page(get_read_session(), Tournament, get_int_argument("before"))
    return render_template("web/admin/tournaments.html", page=page, descriptions=descriptions)


@blueprint.get("/new")
@blueprint.get(f"{TOURNAMENT_ROUTE}/edit")
def show_form(tournament_id: int | None = None) -> str:
    tournament = _require_tournament(get_read_session(), tournament_id).tournament if tournament_id else None
    return render_template(
        "web/admin/tournament_form.html",
        form_values=request.form or build_form_values(tournament),
        tournament=tournament,
        games=get_games(),
    )


@blueprint.post("/new")
@blueprint.post(f"{TOURNAMENT_ROUTE}/edit")
def save_tournament(tournament_id: int | None = None) -> ResponseReturnValue:
    try:
        tournament = parse_tournament_form(request.form, get_app_context().clock())
    except CommandError as rejection:
        flash(str(rejection), "error")
        return show_form(tournament_id), 400
    with audit_action("Tournament saved") as audited:
        session = audited.uow.session
        if tournament_id:
            stored = _require_tournament(session, tournament_id).tournament
            entries.check_unstarted(stored)
            stored.sqlmodel_update(tournament.model_dump(exclude={"id", "status", "created_at"}))
        else:
            setup.create_tournament(audited.uow, tournament)
        audited.audit_entry.detail = f"{tournament.name} was saved. Nobody was mailed."
    if not (tournament_id or audited.audit_entry.id):
        return show_form(tournament_id), 400
    return redirect(url_for(".show_tournament", tournament_id=tournament_id or tournament.id), 303)


@blueprint.get(TOURNAMENT_ROUTE)
def show_tournament(tournament_id: int) -> str:
    session = get_read_session()
    aggregate = _require_tournament(session, tournament_id)
    entered_ids = [player.id for player in aggregate.players.values()]
    member_query = select(Player).where(IS_MAILABLE_MEMBER, col(Player.id).not_in(entered_ids))
    members = session.exec(member_query.limit(MAX_MEMBER_CHOICES + 1)).all()
    is_unstarted = aggregate.tournament.status in UNSTARTED_STATUSES
    return render_template(
        "web/admin/tournament_entries.html" if is_unstarted else "web/admin/tournament.html",
        entrant_choices=_build_choices(list(aggregate.players.values())),
        member_choices=_build_choices(list(members)) if len(members) <= MAX_MEMBER_CHOICES else None,
        can_adjudicate=partial(actions.can_adjudicate, aggregate),
        **build_tables_context(aggregate),
        **(_build_entries_context(session, aggregate) if is_unstarted else {}),
    )


def _build_choices(players: list[Player]) -> list[tuple[int | str, str]]:
    """The first choice is empty, so that no action applies to a player by default."""
    ordered = sorted(players, key=lambda each: each.display_name.casefold())
    return [
        ("", "Choose…"),
        *((each.id, f"{each.display_name} ({each.address or 'deleted'})") for each in ordered),
    ]


def _build_entries_context(session: Session, aggregate: TournamentAggregate) -> dict[str, Any]:
    tournament = aggregate.tournament
    uninvited_count = entries.count_uninvited_members(session, tournament)
    # Until entries open, the estimate assumes that everyone enters.
    assumed_count = len(aggregate.entrants) or uninvited_count
    estimate, game_duration, obstacle = None, None, ""
    try:
        game_duration = setup.estimate_game_duration(tournament)
        estimate = setup.estimate_length(tournament, assumed_count)
    except (CommandError, GameUnavailableError) as rejection:
        obstacle = str(rejection)
    return {
        "uninvited_count": uninvited_count,
        "assumed_count": assumed_count,
        "estimate": estimate,
        "obstacle": obstacle,
        "game_duration": game_duration,
        "divisions": split_into_divisions(list(aggregate.entrants), tournament.division_count),
    }


def _run_action(
    tournament_id: int, action: str, handler: Callable[[UnitOfWork, TournamentAggregate], str]
) -> Response:
    with audit_action(action) as audited:
        audited.audit_entry.detail = handler(
            audited.uow, _require_tournament(audited.uow.session, tournament_id)
        )
        audited.audit_entry.game_id, audited.audit_entry.player_id = (
            get_int_argument("game"),
            _get_player_id(audited.uow, "player"),
        )
        audited.audit_entry.recipient_id = _get_player_id(audited.uow, "substitute")
    # The scheduler would do this within seconds, but the next page should already show it.
    rounds.advance_tournament(get_app_context(), tournament_id)
    return redirect_back(url_for(".show_tournament", tournament_id=tournament_id))


@blueprint.post(f"{TOURNAMENT_ROUTE}/open")
def open_entries(tournament_id: int) -> Response:
    return _run_action(tournament_id, "Entries opened", entries.open_entries)


@blueprint.post(f"{TOURNAMENT_ROUTE}/add")
def add_entrant(tournament_id: int) -> Response:
    def add_player(uow: UnitOfWork, aggregate: TournamentAggregate) -> str:
        entries.add_entrant(uow, aggregate.tournament, _require_player(uow))
        return f"A player was entered in {aggregate.tournament.name}."

    return _run_action(tournament_id, "Player entered", add_player)


@blueprint.post(f"{TOURNAMENT_ROUTE}/seed")
def set_seed(tournament_id: int) -> Response:
    seed = get_int_argument("seed") or 0
    return _run_action(
        tournament_id,
        "Player seeded",
        lambda uow, aggregate: actions.set_seed(aggregate, _require_player(uow), seed),
    )


@blueprint.post(f"{TOURNAMENT_ROUTE}/start")
def start_tournament(tournament_id: int) -> Response:
    return _run_action(tournament_id, "Tournament started", setup.start_tournament)


@blueprint.post(f"{TOURNAMENT_ROUTE}/visibility")
def set_visibility(tournament_id: int) -> Response:
    is_public = request.form.get("public") == "yes"
    return _run_action(
        tournament_id,
        "Page changed",
        lambda _, aggregate: actions.set_visibility(aggregate, is_public=is_public),
    )


@blueprint.post(f"{TOURNAMENT_ROUTE}/extend")
def extend_round(tournament_id: int) -> Response:
    duration = timedelta(days=get_int_argument("days", 100_000) or 0)
    return _run_action(tournament_id, "Round extended", partial(actions.extend_round, duration=duration))


@blueprint.post(f"{TOURNAMENT_ROUTE}/adjudicate")
def adjudicate_game(tournament_id: int) -> Response:
    def apply_verdict(uow: UnitOfWork, aggregate: TournamentAggregate) -> str:
        winner = actions.VERDICTS.get(request.form.get("winner", "")) or _require_player(uow, "winner")
        return actions.adjudicate_game(
            uow, aggregate, get_current_admin(), get_int_argument("game") or 0, winner
        )

    return _run_action(tournament_id, "Game adjudicated", apply_verdict)


@blueprint.post(f"{TOURNAMENT_ROUTE}/withdraw")
def withdraw_player(tournament_id: int) -> Response:
    return _run_action(
        tournament_id,
        "Player withdrawn",
        lambda uow, aggregate: actions.withdraw_player(
            uow, aggregate, get_current_admin(), _require_player(uow)
        ),
    )


@blueprint.post(f"{TOURNAMENT_ROUTE}/substitute")
def substitute_player(tournament_id: int) -> Response:
    return _run_action(
        tournament_id,
        "Player substituted",
        lambda uow, aggregate: actions.substitute_player(
            uow, aggregate, get_current_admin(), _require_player(uow), _require_player(uow, "substitute")
        ),
    )


@blueprint.post(f"{TOURNAMENT_ROUTE}/cancel")
def cancel_tournament(tournament_id: int) -> Response:
    return _run_action(tournament_id, "Tournament called off", actions.cancel_tournament)
