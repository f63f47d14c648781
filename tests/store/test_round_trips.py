"""Values survive a write and a read unchanged, and writes are batched."""

import re
from datetime import timedelta

import pytest
from sqlalchemy import delete, event
from sqlalchemy.orm.exc import StaleDataError
from sqlmodel import select

from service.jobs.consumers.inbox import drain_inbox
from service.store.bulk import BulkWrite, write_rows
from service.store.deferred_writes import defer_changes, defer_insert, defer_new_objects
from service.store.models.games import Game, GameLogEntry, Seat
from service.store.models.queues import OutboxRow
from tests.support.app_harness import START_TIME

SPECIAL_STRINGS = ["", "null", "'); DROP TABLE seat; --", '"{a,b}" \\u0000 $1 %s', "駱駝 🐪\n"]
DOCUMENT = {"z": ["\0", 2**60, 0.1, None], "a": {"é": "\\"}}


def build_outbox_row(index, status_detail):
    created_at = START_TIME + timedelta(microseconds=index)
    return OutboxRow(
        kind="notice", status_detail=status_detail, data=DOCUMENT, created_at=created_at, bulk=index % 2 == 1
    )


def test_new_rows_keep_every_value_and_get_their_ids(any_db_app):
    rows = [build_outbox_row(index, status_detail) for index, status_detail in enumerate(SPECIAL_STRINGS)]
    with any_db_app.context.database.begin_exclusive() as session:
        session.add_all(rows)
    stored = sorted(any_db_app.query_rows(OutboxRow), key=lambda row: row.id)
    assert [row.model_dump() for row in stored] == [row.model_dump() for row in rows]
    assert [(row.status_detail, list(row.data)) for row in stored] == [
        (status_detail, ["z", "a"]) for status_detail in SPECIAL_STRINGS
    ]


def test_deferred_rows_keep_every_value_and_get_their_ids(any_db_app):
    rows = [build_outbox_row(index, status_detail) for index, status_detail in enumerate(SPECIAL_STRINGS)]
    with any_db_app.context.database.begin_exclusive() as session:
        session.add_all(rows)
        defer_new_objects(session, OutboxRow)
    stored = sorted(any_db_app.query_rows(OutboxRow), key=lambda row: row.id)
    assert [row.model_dump() for row in stored] == [row.model_dump() for row in rows]
    assert list(stored[0].data) == ["z", "a"]


def test_a_deferred_row_is_visible_after_a_flush_and_has_its_defaults(any_db_app):
    any_db_app.start_game()
    values = {"game_id": 1, "turn": 0, "kind": "pause", "via": "admin", "created_at": START_TIME}
    with any_db_app.context.database.begin_exclusive() as session:
        game = session.get_one(Game, 1)
        defer_insert(session, GameLogEntry, values)
        game.turn += 1
        assert session.exec(select(GameLogEntry)).one().model_dump() == GameLogEntry(**values).model_dump()


def test_a_bulk_update_changes_only_rows_that_match_every_key(any_db_app):
    database = any_db_app.context.database
    with database.begin_exclusive() as session:
        session.add_all(build_outbox_row(index, "old") for index in range(3))
    changes = {"status_detail": SPECIAL_STRINGS[3], "finished_at": START_TIME, "due_at": None}
    rows = [{"id": 1, "kind": "notice"} | changes, {"id": 2, "kind": "turn"} | changes]
    with database.connect_autocommit() as connection:
        write_rows(connection, {BulkWrite(OutboxRow, tuple(rows[0]), ("id", "kind")): rows})
    stored = {row.id: (row.status_detail, row.finished_at) for row in any_db_app.query_rows(OutboxRow)}
    assert stored == {1: (SPECIAL_STRINGS[3], START_TIME), 2: ("old", None), 3: ("old", None)}


@pytest.mark.parametrize("is_deferred", [False, True])
def test_changed_rows_keep_every_value_and_no_other_row_changes(any_db_app, is_deferred):
    any_db_app.start_game(), any_db_app.start_game()
    other_game, other_seat = (
        any_db_app.load_game(2).game.model_dump(),
        any_db_app.load_game(1).seats[0].model_dump(),
    )
    with any_db_app.context.database.begin_exclusive() as session:
        game, seat = session.get_one(Game, 1), session.get_one(Seat, (1, 1))
        game.outcome, game.deadline, game.snapshot, game.strict = DOCUMENT, None, None, True
        seat.note, seat.rating, seat.nudged_at = SPECIAL_STRINGS[3], 0.1 + 0.2, START_TIME
        if is_deferred:
            defer_changes(session, [game, seat])
            assert not session.dirty
    aggregate = any_db_app.load_game(1)
    assert aggregate.game.model_dump() == game.model_dump()
    assert [each.model_dump() for each in aggregate.seats] == [other_seat, seat.model_dump()]
    assert any_db_app.load_game(2).game.model_dump() == other_game


def test_a_deleted_row_and_a_changed_key_are_left_to_the_flush(any_db_app):
    any_db_app.start_game()
    with any_db_app.context.database.begin_exclusive() as session:
        first, second = session.get_one(Seat, (1, 0)), session.get_one(Seat, (1, 1))
        first.note, second.number, second.note = "deleted", 2, "renumbered"
        session.delete(first)
        defer_changes(session, [first, second])
    assert [(seat.number, seat.note) for seat in any_db_app.query_rows(Seat)] == [(2, "renumbered")]


def test_a_change_to_a_row_that_was_deleted_fails_the_whole_transaction(any_db_app):
    any_db_app.start_game()
    with pytest.raises(StaleDataError), any_db_app.context.database.begin_exclusive() as session:
        row = session.get_one(OutboxRow, 1)
        session.connection().execute(delete(OutboxRow))
        row.status_detail = "too late"
    assert len(any_db_app.query_rows(OutboxRow)) == 2


@pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)
def test_a_batch_of_moves_is_written_with_one_statement(any_db_app):
    mails = [any_db_app.start_game(f"race a{n}@example.org b{n}@example.org") for n in range(5)]
    any_db_app.paused_queues |= {"inbox", "outbox"}
    for each in mails:
        any_db_app.send_reply(each, each.example)
    written_tables = []

    @event.listens_for(any_db_app.context.database.write_engine, "before_cursor_execute")
    def record_write(_connection, _cursor, statement, *_):
        if tables := re.findall(r"(?:^|\()(?:INSERT INTO|UPDATE) (\w+)", statement):
            written_tables.append(sorted(tables))

    drain_inbox(any_db_app.context)
    # A player's first moves decrement `auto_receipts_left`.
    assert written_tables == [["player"], ["entry", "game", "inbound", "outbound", "seat"]]
    assert len(any_db_app.query_rows(GameLogEntry)) == 5
