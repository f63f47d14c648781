"""The members whom a player may see and invite, and finding one by name."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import ColumnElement
from sqlalchemy.orm import aliased
from sqlmodel import Session, col, or_, select

from engines.messages import Message
from service.accounts.names import get_name_key
from service.errors import CommandError
from service.i18n.translations import list_translations
from service.store.models.games import Game, Seat
from service.store.models.players import Player, Relation, describe_player_name

_MAX_SUGGESTIONS = 5
_ID_SUFFIX = re.compile(r"(.*?)\s*#([0-9]{1,9})", re.S)


class Member(NamedTuple):
    player_id: int
    name: str
    # `name`, with "#" and `player_id` appended if another visible member has the same name.
    label: str
    is_opponent: bool


def _build_opponent_filter(viewer: Player) -> ColumnElement[bool]:
    """Match players who share a started game with `viewer`, unless either has blocked the other."""
    viewer_seat = aliased(Seat)
    opponent_ids = (
        select(Seat.player_id)
        .join(Game)
        .join(viewer_seat, col(viewer_seat.game_id) == Seat.game_id)
        .where(viewer_seat.player_id == viewer.id, viewer_seat.state == "taken", Seat.state == "taken")
        .where(col(Game.started_at).is_not(None), col(Seat.player_id).is_not(None))
    )
    blocked_ids = select(Relation.other_id).where(Relation.player_id == viewer.id, Relation.kind == "blocked")
    blocker_ids = select(Relation.player_id).where(Relation.other_id == viewer.id, Relation.kind == "blocked")
    player_id = col(Player.id)
    return player_id.in_(opponent_ids) & player_id.not_in(blocked_ids) & player_id.not_in(blocker_ids)


def build_visibility_filter(viewer: Player | None) -> ColumnElement[bool]:
    """Ids are guessable, so only opponents see a player who has not opted in to the leaderboard."""
    viewer_filters = [col(Player.id) == viewer.id, _build_opponent_filter(viewer)] if viewer else []
    return (col(Player.status) == "active") & or_(col(Player.on_leaderboard), *viewer_filters)


def _has_name_key(member: Member, key: str) -> bool:
    """A member who has chosen no name is found by the placeholder name in any language."""
    placeholder = describe_player_name(member.player_id, "")
    is_unnamed = member.name == str(placeholder)
    return key in map(get_name_key, list_translations(placeholder if is_unnamed else member.name))


def list_members(session: Session, viewer: Player) -> list[Member]:
    """Return the players whose profile `viewer` may see, including `viewer`: opponents first, by name."""
    query = select(Player.id, Player.name, _build_opponent_filter(viewer))
    rows = [
        (player_id, str(describe_player_name(player_id, name)), is_opponent)
        for player_id, name, is_opponent in session.exec(query.where(build_visibility_filter(viewer)))
    ]
    name_counts = Counter(get_name_key(name) for _, name, _ in rows)
    members = (
        Member(player_id, name, f"{name} #{player_id}" if name_counts[get_name_key(name)] > 1 else name, flag)
        for player_id, name, flag in rows
    )
    return sorted(members, key=lambda member: (not member.is_opponent, member.label.casefold()))


def find_member(members: Sequence[Member], text: str) -> Member:
    """`text` is a whole name, optionally with "#" and an id. Case and accents are ignored."""
    key = get_name_key(text)
    # An id takes precedence, so that a player named "Bea #2" cannot receive the invitations of player 2.
    if suffix := _ID_SUFFIX.fullmatch(text):
        key = get_name_key(suffix[1])
        matches = [
            member
            for member in members
            if member.player_id == int(suffix[2]) and (not key or _has_name_key(member, key))
        ]
    else:
        matches = [member for member in members if _has_name_key(member, key)]
    if len(matches) == 1:
        return matches[0]
    if matches:
        labels = [member.label for member in matches[:_MAX_SUGGESTIONS]]
        raise CommandError(
            Message(
                "member.ambiguous",
                "More than one member is called '{text}'. Write {names:or}. For the list, reply 'players'.",
                web="More than one member is called '{text}'. Write {names:or}.",
                text=text[:60],
                names=labels,
            )
        )
    labels = [member.label for member in members if key and get_name_key(member.name).startswith(key)]
    if labels:
        raise CommandError(
            Message(
                "member.partial_name",
                "We know no member called '{text}'. Write the whole name, as in {names:or}.",
                text=text[:60],
                names=labels[:_MAX_SUGGESTIONS],
            )
        )
    raise CommandError(
        Message(
            "member.not_found",
            "'{text}' is not a mail address, or the name of someone whom you have played or who is on the "
            "leaderboard. Put commas between names. For the list, reply 'players'.",
            web="'{text}' is not a mail address, or the name of someone whom you have played or who is on "
            "the leaderboard. Put commas between names.",
            text=text[:60],
        )
    )
