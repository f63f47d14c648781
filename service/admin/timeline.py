"""The history of a game or a player, redacted so that it is safe for an admin who also plays.

Templates receive TimelineItems and never the rows, which contain hands, tokens and mail bodies.
"""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any, Literal, NamedTuple

from babel.dates import format_timedelta
from babel.units import format_unit
from sqlmodel import Session, col, select

from service.admin.listing import load_players_by_id
from service.admin.redaction import get_redacted_body
from service.games.core.aggregate import GameAggregate, load_games
from service.games.core.game_log import filter_effective_moves, find_handovers, load_entries, load_event_texts
from service.mail.redaction import redact_text, redact_tokens
from service.store.models.audit import AuditLogEntry
from service.store.models.games import GameLogEntry
from service.store.models.jobs import BotTurnRow
from service.store.models.players import Player
from service.store.models.queues import FailureCause, InboxRow, OutboxRow

type Severity = Literal["", "success", "warning", "error"]

PAGE_SIZE = 30
_SECONDS_PER_DAY = 86400
_SEVERITIES: dict[str, Severity] = {
    "sent": "success",
    "done": "success",
    "waiting": "warning",
    "refused": "error",
    "parked": "error",
}
BOUNCE_EXPLANATIONS: dict[FailureCause, str] = {
    "unknown_mailbox": "The mailbox does not exist.",
    "mailbox_unavailable": "The mailbox is full, disabled or receiving too much mail.",
    "sender_rejected": "Our mail is blocked. Check SPF, DKIM, reverse DNS, block lists and quotas.",
    "suppressed": "Your provider discards mail to this address. Remove it from the suppression list there.",
    "message_rejected": "The message was rejected for its content or size.",
    "transient": "The receiving server did not accept it in time.",
    "unclassified": "The report gives no known cause.",
}
_SOURCE_LABELS = {
    "reply": "by reply",
    "link": "on the page",
    "api": "through the API",
    "bot": "by a bot",
    "plan": "as planned",
    "timeout": "by a bot, as time ran out",
}


class TimelineItem(NamedTuple):
    timestamp: datetime
    category: Literal["in", "out", "bots", "move", "audit"]
    id: int
    title: str
    details: Sequence[str]
    badge: str = ""
    severity: Severity = ""
    game_id: int | None = None
    player_id: int | None = None
    player_name: str | None = None
    # The redacted body or notation. It is empty until the game is over.
    text: Sequence[str] = ()
    is_dead_lettered: bool = False


class Timeline(NamedTuple):
    entries: list[TimelineItem]
    has_more: bool


def build_game_timeline(session: Session, aggregate: GameAggregate, page: int) -> Timeline:
    entries = load_entries(session, aggregate.game.id)
    effective_turns = {move.turn for move in filter_effective_moves(entries)}
    handovers = find_handovers(entries)
    moves = [
        _build_log_item(aggregate, entry, handovers, is_effective=entry.turn in effective_turns)
        for entry in entries
    ]
    return _merge_timeline(session, "game_id", aggregate.game.id, page, moves)


def build_player_timeline(session: Session, player: Player, page: int) -> Timeline:
    return _merge_timeline(session, "player_id", player.id, page, [])


def _merge_timeline(session: Session, key: str, value: int, page: int, moves: list[TimelineItem]) -> Timeline:
    end = page * PAGE_SIZE

    def fetch_latest(model: Any, *filters: Any) -> Sequence[Any]:
        query = select(model).where(getattr(model, key) == value, *filters)
        return session.exec(query.order_by(model.created_at.desc(), model.id.desc()).limit(end + 1)).all()

    # A successful bot turn is already in the game log.
    bot_turns = fetch_latest(BotTurnRow, col(BotTurnRow.state).in_(("waiting", "held", "parked")))
    mails = build_mail_items(session, [*fetch_latest(InboxRow), *bot_turns, *fetch_latest(OutboxRow)])
    items = [*moves, *mails, *build_audit_items(session, fetch_latest(AuditLogEntry))]
    # For equal timestamps: the cause, then the move, then the resulting mail.
    items.sort(
        key=lambda item: (
            item.timestamp,
            ("in", "bots", "audit", "move", "out").index(item.category),
            item.id,
        ),
        reverse=True,
    )
    return Timeline(items[end - PAGE_SIZE : end], len(items) > end)


def _build_log_item(
    aggregate: GameAggregate, entry: GameLogEntry, handovers: Mapping[int | None, int], *, is_effective: bool
) -> TimelineItem:
    events = [aggregate.render_message(text, None) for text in load_event_texts(entry, handovers)]
    if entry.kind != "move":
        return TimelineItem(entry.created_at, "move", entry.turn, f"Turn {entry.turn}", events)
    title = f"Turn {entry.turn}, played {_SOURCE_LABELS[entry.via]}"
    text = [entry.notation] if aggregate.is_over else []
    return TimelineItem(
        entry.created_at, "move", entry.turn, title, events, "" if is_effective else "taken back", text=text
    )


def build_mail_items(
    session: Session, rows: Sequence[InboxRow | OutboxRow | BotTurnRow]
) -> list[TimelineItem]:
    players = load_players_by_id(session, (row.player_id for row in rows))
    aggregates = load_games(session, {row.game_id for row in rows if row.game_id})
    items = []
    for row in rows:
        # An inbound mail's claim to a game or a player is unchecked until it has been handled.
        player, aggregate = players.get(row.player_id or 0), aggregates.get(row.game_id or 0)
        if isinstance(row, InboxRow):
            item = _build_inbox_item(row, player)
        elif isinstance(row, OutboxRow):
            item = _build_outbox_item(row, player)
        else:
            item = _build_bot_turn_item(row)
        subject_ids: dict[str, Any] = {
            "game_id": aggregate and aggregate.game.id,
            "player_id": player and player.id,
            "player_name": player and player.display_name,
        }
        items.append(
            item._replace(
                text=get_redacted_body(session, row, aggregate),
                is_dead_lettered=row.state == "parked",
                **subject_ids,
            )
        )
    return items


def _build_bot_turn_item(row: BotTurnRow) -> TimelineItem:
    details, severity = (
        [row.status_detail or "It has not been played yet."],
        _SEVERITIES.get(row.state, "warning"),
    )
    return TimelineItem(row.created_at, "bots", row.id, "A bot's turn", details, row.state, severity)


def _build_inbox_item(row: InboxRow, player: Player | None) -> TimelineItem:
    sender, name = redact_tokens(row.sender), player.display_name if player else ""
    title = {
        "mail": f"Mail from {name if player and row.sender == player.address else sender or 'nobody'}",
        "order": f"{name} pressed a button",
        "reports": "A report from the mail provider",
    }[row.kind]
    details = [redact_text(row.status_detail) or "It has not been read yet."]
    badge: str = "read" if row.state == "done" else row.state
    severity: Severity = "" if row.state == "done" else _SEVERITIES.get(row.state, "warning")
    if was_move_rejected(row):
        badge, severity = "not played", "warning"
    return TimelineItem(row.created_at, "in", row.id, title, details, badge, severity)


def was_move_rejected(row: InboxRow) -> bool:
    """Whether `row` was processed and may have contained a move, but no move was played."""
    return row.state == "done" and row.outcome == "unplayed_move"


def has_bounced(row: OutboxRow) -> bool:
    return row.bounce_cause is not None


def _build_outbox_item(row: OutboxRow, player: Player | None) -> TimelineItem:
    title = f"{row.kind.capitalize().replace('_', ' ')} mail to {player.display_name if player else 'nobody'}"
    status_detail, details = redact_text(row.status_detail), []
    if row.state == "sent" and row.finished_at:
        elapsed = format_elapsed_seconds((row.finished_at - row.created_at).total_seconds())
        details.append(
            f"The relay took it for {redact_tokens(row.address or '')} after {elapsed}: {status_detail}"
        )
    elif status_detail:
        details.append(status_detail)
    elif row.due_at and not row.lease and row.due_at > row.created_at:
        details.append("It is held until the player's quiet hours end.")
    if row.bounce_cause:
        details.insert(0, BOUNCE_EXPLANATIONS[row.bounce_cause])
    if failure_count := row.deferrals + row.failures:
        details.append("One try failed." if failure_count == 1 else f"{failure_count} tries failed.")
    badge = "bounced" if has_bounced(row) else row.state
    severity: Severity = "error" if has_bounced(row) else _SEVERITIES.get(row.state, "")
    return TimelineItem(row.created_at, "out", row.id, title, details, badge, severity)


def build_audit_items(session: Session, audit_entries: Sequence[AuditLogEntry]) -> list[TimelineItem]:
    players = load_players_by_id(
        session,
        (
            each
            for audit_entry in audit_entries
            for each in (audit_entry.admin_id, audit_entry.player_id, audit_entry.recipient_id)
        ),
    )

    def build_item(audit_entry: AuditLogEntry) -> TimelineItem:
        admin, player = players[audit_entry.admin_id], players.get(audit_entry.player_id or 0)
        title = f"{audit_entry.action} by {admin.name or admin.address}"
        details = [audit_entry.detail] if audit_entry.detail else []
        if recipient := players.get(audit_entry.recipient_id or 0):
            details.append(f"The seat went to {recipient.display_name}, player {recipient.id}.")
        subject_ids: dict[str, Any] = {
            "game_id": audit_entry.game_id,
            "player_id": player and player.id,
            "player_name": player and player.display_name,
        }
        return TimelineItem(audit_entry.created_at, "audit", audit_entry.id, title, details, **subject_ids)

    return [build_item(audit_entry) for audit_entry in audit_entries]


def format_elapsed_seconds(seconds: float) -> str:
    # `format_timedelta` has no fractions of a second, and rounds long durations to weeks or months.
    if seconds < 1:
        return format_unit(round(max(seconds, 0) * 1000), "duration-millisecond", "short", locale="en")
    if seconds < 10:
        return format_unit(round(seconds, 1), "duration-second", "short", locale="en")
    if seconds >= 2 * _SECONDS_PER_DAY:
        return format_unit(round(seconds / _SECONDS_PER_DAY), "duration-day", "short", locale="en")
    return format_timedelta(round(seconds), threshold=2, format="short", locale="en")
