"""Adding and editing members, singly or from a roster."""

import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import batched
from typing import Any, NamedTuple

from sqlmodel import Session, col, select

from engines.messages import Message
from engines.wording import format_count
from service.accounts.local_time import defer_past_quiet_hours
from service.accounts.players import find_player, register_player
from service.accounts.preferences import schedule_digest
from service.admin.roster_files import COLUMN_TITLES, MemberDetails, Roster, format_value
from service.context import AppContext
from service.errors import CommandError
from service.games.core.clocks import get_remaining_vacation
from service.players import vacations
from service.players.announcements import MAX_TEXT_LENGTH
from service.players.erased_addresses import find_erased_addresses
from service.players.schedule import reschedule_on_change
from service.players.typed_text import format_typed_text
from service.store.models.players import Address, Player
from service.store.models.system import get_system_value, set_system_state
from service.tokens import TokenSigner
from service.unit_of_work import UnitOfWork

# Members per transaction. Each one blocks all games, so it must be short.
BATCH_SIZE = 100
# Longer than SQLite's shortest retry delays, so that a writer in another process gets the lock.
BATCH_PAUSE_SECONDS = 0.03


class Difference(NamedTuple):
    """A roster value that differs from the one that a member has, both in the roster's spelling."""

    address: str
    title: str
    stored: str
    given: str


@dataclass
class ImportReport:
    added: list[MemberDetails] = field(default_factory=list)
    # The existing members who had an attribute set.
    updated_count: int = 0
    unchanged_count: int = 0
    # Applied only with `overwrite`, since the member may have chosen the stored value.
    differences: list[Difference] = field(default_factory=list)
    # Added addresses that get no welcome, because their mail is stopped or their account suspended.
    unreachable: list[str] = field(default_factory=list)
    # Addresses that were skipped, because their member has deleted their account.
    erased: list[str] = field(default_factory=list)

    def record_member(
        self, details: MemberDetails, player: Player | None, *, overwrite: bool
    ) -> dict[str, Any]:
        """Count `details`, whose address belongs to `player`, and return the attributes to set."""
        values = details.get_given_values()
        if player is None or player.joined_at is None:
            self.added.append(details)
            if player and not _is_reachable(player):
                self.unreachable.append(details.address)
            return values
        changes = {}
        for name, value in values.items():
            if (stored := getattr(player, name)) == value:
                continue
            is_set = stored not in (None, "")
            if is_set:
                self.differences.append(
                    Difference(
                        details.address,
                        COLUMN_TITLES[name],
                        format_value(name, stored),
                        format_value(name, value),
                    )
                )
            if overwrite or not is_set:
                changes[name] = value
        self.updated_count += bool(changes)
        self.unchanged_count += not changes
        return changes

    def format_summary(self) -> str:
        return (
            f"{format_count(len(self.added), 'new member')}, {self.updated_count:,} updated, "
            f"{self.unchanged_count:,} unchanged."
        )

    def list_warnings(self) -> list[str]:
        warnings = []
        if unnamed := [member.address for member in self.added if not member.name]:
            warnings.append(
                f"Without a name, shown as “Traveller” and a number: {_format_short_list(unnamed)}."
            )
        if self.unreachable:
            warnings.append(
                f"No welcome, because their mail is stopped: {_format_short_list(self.unreachable)}."
            )
        if self.erased:
            warnings.append(
                f"Not added, because their account was deleted: {_format_short_list(self.erased)}. "
                "If they want to return, add them singly."
            )
        return warnings


def _format_short_list(items: Sequence[str], limit: int = 5) -> str:
    return ", ".join(items[:limit]) + (f" and {len(items) - limit:,} more" if len(items) > limit else "")


def _is_reachable(player: Player) -> bool:
    return player.status == "active" and not player.mail_stop


def get_welcome_text(session: Session) -> str:
    return get_system_value(session, "welcome") or ""


def parse_welcome_text(text: str) -> str:
    if len(text := format_typed_text(text)) > MAX_TEXT_LENGTH:
        raise CommandError(f"The welcome may have {MAX_TEXT_LENGTH:,} characters, and it has {len(text):,}.")
    return text


def save_welcome_text(uow: UnitOfWork, text: str) -> None:
    set_system_state(uow.session, "welcome", uow.now, parse_welcome_text(text))


def _load_owners(session: Session, members: Iterable[MemberDetails]) -> dict[str, Player]:
    addresses = [member.address for member in members]
    owners = select(Address.address, Player).join(Player).where(col(Address.address).in_(addresses))
    return dict(session.exec(owners).all())


def _skip_erased_members(
    session: Session, tokens: TokenSigner, members: Sequence[MemberDetails], report: ImportReport
) -> list[MemberDetails]:
    """Return `members` without those who deleted their account and have not registered again."""
    erased = find_erased_addresses(session, tokens, (each.address for each in members))
    owners = _load_owners(session, (each for each in members if each.address in erased))
    erased -= {address for address, player in owners.items() if player.joined_at}
    report.erased += (each.address for each in members if each.address in erased)
    return [each for each in members if each.address not in erased]


def preview_import(
    session: Session, tokens: TokenSigner, roster: Roster, *, overwrite: bool = False
) -> ImportReport:
    report = ImportReport()
    for batch in batched(roster.members, 10 * BATCH_SIZE, strict=False):
        owners = _load_owners(session, batch)
        for details in _skip_erased_members(session, tokens, batch, report):
            report.record_member(details, owners.get(details.address), overwrite=overwrite)
    return report


def import_roster(context: AppContext, roster: Roster, *, overwrite: bool = False) -> ImportReport:
    """A member and their welcome commit together, so a repeated or concurrent import welcomes them once."""
    report = ImportReport()
    for batch in batched(roster.members, BATCH_SIZE, strict=False):
        with context.begin_transaction() as uow:
            members = _skip_erased_members(uow.session, uow.links.tokens, batch, report)
            _import_batch(uow, members, report, overwrite=overwrite)
        time.sleep(BATCH_PAUSE_SECONDS)
    return report


def _import_batch(
    uow: UnitOfWork, members: Sequence[MemberDetails], report: ImportReport, *, overwrite: bool
) -> None:
    owners, created_players, new_members = _load_owners(uow.session, members), [], []
    for details in members:
        player = owners.get(details.address)
        changes = report.record_member(details, player, overwrite=overwrite)
        if player is None:
            player = Player(address=details.address, created_at=uow.now, **changes)
            created_players.append(player)
        elif changes:
            _set_attributes(uow, player, changes)
        if player.joined_at is None:
            register_player(uow, player)
            new_members.append(player)
    uow.session.add_all(created_players)
    uow.session.flush()
    paragraphs = list(filter(None, get_welcome_text(uow.session).split("\n\n")))
    uow.session.add_all(Address(address=each.address, player_id=each.id) for each in created_players)
    for player in filter(_is_reachable, new_members):
        uow.enqueue_email("welcome", player, None, paragraphs, due_at=defer_past_quiet_hours(player, uow.now))


def _set_attributes(uow: UnitOfWork, player: Player, values: dict[str, Any]) -> None:
    with reschedule_on_change(uow, player):
        if "name" in values:
            player.set_name(values["name"])
        for name, value in values.items():
            setattr(player, name, value)
        if "zone" in values:
            schedule_digest(player, uow.now)


def require_member(session: Session, address: str) -> Player:
    if (player := find_player(session, address)) is None:
        raise CommandError(f"No member has the address {address}.")
    return player


def add_member(uow: UnitOfWork, details: MemberDetails) -> tuple[Player, str]:
    """Return the new member and the audit detail."""
    if not details.name:
        raise CommandError("A new member needs a name.")
    if (player := find_player(uow.session, details.address)) and player.joined_at:
        raise CommandError(f"{details.address} is already a member, as {player.display_name}.")
    report = ImportReport()
    _import_batch(uow, [details], report, overwrite=False)
    outcome = "but gets no welcome, because their mail is stopped" if report.unreachable else "and welcomed"
    return require_member(uow.session, details.address), f"The member was added, {outcome}."


def update_member(uow: UnitOfWork, player: Player, details: MemberDetails) -> str:
    """Set the given values of `details` except its address, and return the audit detail."""
    values = details.get_given_values()
    changes = {name: value for name, value in values.items() if getattr(player, name) != value}
    _set_attributes(uow, player, changes)
    return f"Changed: {', '.join(COLUMN_TITLES[name] for name in changes) or 'nothing'}."


def set_absence(uow: UnitOfWork, player: Player, days: int) -> str:
    """Start a vacation of `days`, or end it if `days` is 0. Return the audit detail."""
    if player.status != "active":
        raise CommandError(f"This account is {player.status}.")
    available_days = vacations.get_available_vacation_days(player, uow.now)
    if days > available_days:
        raise CommandError(
            f"{player.display_name} has {format_count(available_days, 'day')} away left this year, so "
            f"{days} is too many. For a longer absence, pause their games."
        )
    if not days and not get_remaining_vacation(player, uow.now):
        raise CommandError(f"{player.display_name} is not away.")
    with reschedule_on_change(uow, player):
        notes = (
            [vacations.start_vacation(uow, player, days)]
            if days
            else vacations.end_vacation(uow, player, "admin")
        )
    subject = (
        Message("admin.absence_started_subject", "The club has marked you as away")
        if days
        else Message("admin.absence_ended_subject", "The club has marked you as back")
    )
    uow.enqueue_email(
        "notice", player, None, notes, due_at=defer_past_quiet_hours(player, uow.now), subject=subject
    )
    return f"Their clocks are stopped for {format_count(days, 'day')}." if days else "Their clocks run again."
