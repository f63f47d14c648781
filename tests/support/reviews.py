"""Reviews that need little CPU time."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from random import Random
from unittest.mock import patch

from engines import review
from engines.bots import choose_turn
from engines.history import list_states
from engines.review_difference import describe_difference
from engines.review_result import Attribution, BestTurn, Mistake, Review
from engines.turns import write_turn
from service.games.core.aggregate import load_game
from service.games.core.game_log import filter_effective_moves, load_entries
from service.jobs.consumers import reviews
from service.reviews.requests import list_judged_steps
from service.store.models.jobs import ReviewRow
from tests.support import games


@contextmanager
def use_minimum_search():
    """A thread also replaces the subprocess, which takes a second to start."""
    with (
        patch.object(review, "CPU_BUDGET_SECONDS", 0),
        patch.object(reviews, "create_low_priority_pool", ThreadPoolExecutor),
    ):
        yield


def finish_game(app, key="race", turn_count=4, via="link"):
    """Bea resigns after `turn_count` turns. Returns Ada's result mail."""
    game_id = games.start_game(app, f"{key} {games.TWO_PLAYERS}")
    games.abandon_seat(app, games.play_turns(app, game_id, turn_count, lambda _: via), 1)
    app.resume_queues()
    return app.find_last_mail("result", to=games.ADA)


def store_sample_review(app, game_id, address):
    """Cache a review with the game's real moves and fixed chances. Returns it."""
    with app.context.begin_transaction() as uow:
        aggregate = load_game(uow.session, game_id)
        engine, seat = aggregate.engine, aggregate.find_seat(app.get_player(address).id)
        entries = load_entries(uow.session, game_id)
        turns = [move.notation for move in filter_effective_moves(entries)]
        states, mistakes = list_states(engine, aggregate.setup, turns), []
        best_step, *steps = list_judged_steps(entries, seat)
        for step in steps:
            view = engine.view(states[step - 1], seat.number)
            played, better = (
                engine.read(view, turns[step - 1]),
                choose_turn(engine, view, "normal", Random(0)),
            )
            if list(played) != better and len(mistakes) < 4:
                mistakes.append(
                    Mistake(
                        step=step,
                        played=turns[step - 1],
                        better=write_turn(engine, better),
                        played_chance=0.3,
                        better_chance=(0.6, 0.45, 0.38, 0.36)[len(mistakes)],
                        difference=describe_difference(engine, view, seat.number, played, better),
                    )
                )
        sample = Review(
            step_count=len(turns),
            chances=[(best_step, 0.5), *((step, 0.3) for step in steps), (len(turns), 0)],
            decision_count=len(steps) + 1,
            mistakes=mistakes,
            best_turn=BestTurn(
                step=best_step, played=turns[best_step - 1], chance=0.5, alternative_chance=0.4
            ),
            attribution=Attribution(own_choices=-0.59, opponent_choices=0.2, luck=-0.11),
        )
        row = ReviewRow(game_id=game_id, player_id=seat.player_id, created_at=uow.now)
        row.result = sample.model_dump(mode="json")
        row.mark_finished("done", uow.now, "")
        uow.session.add(row)
    return sample
