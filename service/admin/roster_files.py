"""Parsing and writing a roster: a table of members' names, addresses and preferences."""

import functools
import re
import unicodedata
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from sqlmodel import Session, col, select

from service.accounts.languages import parse_language
from service.accounts.local_time import parse_zone
from service.accounts.players import parse_address, parse_name
from service.admin.spreadsheets import DEFAULT_ENCODING, Row, read_table
from service.csv_export import serialize_csv
from service.errors import CommandError
from service.sanitization import unescape_formula
from service.settings import Settings
from service.store.models.players import Player

MAX_ROWS = 10_000
MAX_REPORTED_ERRORS = 10
# By Player attribute, in export order.
COLUMN_TITLES = {
    "name": "name",
    "address": "email",
    "zone": "time zone",
    "language": "language",
    "rich_mail": "mail style",
}

# Spelled as `_normalize_title` returns them.
_TITLE_ALIASES = {
    "name": "name fullname membername playername displayname nom nombre",
    "first_name": "firstname givenname forename vorname prenom",
    "last_name": "lastname surname familyname nachname apellido apellidos nomdefamille",
    "address": "email mail emailaddress mailaddress emailadresse mailadresse courriel adresseemail correo "
    "correoelectronico",
    "zone": "timezone tz zeitzone fuseauhoraire zonahoraria",
    "language": "language lang sprache langue idioma",
    "rich_mail": "mailstyle emailstyle mailformat emailformat",
}
_FIELDS_BY_TITLE = {title: field for field, titles in _TITLE_ALIASES.items() for title in titles.split()}
_MAIL_STYLES = {"rich": True, "html": True, "text": False, "plain": False, "plain text": False}
_ADDRESS_CELL = re.compile(r"(?:[^<>@]*<)?(?:mailto:)?([^<>]*)>?", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class MemberDetails:
    """Validated values of Player attributes. None means that the cell was empty."""

    address: str
    name: str | None = None
    zone: str | None = None
    language: str | None = None
    rich_mail: bool | None = None

    def get_given_values(self) -> dict[str, Any]:
        values = {field: getattr(self, field) for field in COLUMN_TITLES if field != "address"}
        return {field: value for field, value in values.items() if value is not None}


class _EncodingError(CommandError):
    """A cell has undecodable bytes. The cause is the whole file's, so it is reported once."""


class Roster(NamedTuple):
    members: list[MemberDetails]
    # The parts of the file that were not used.
    notes: list[str]


def _normalize_keyword(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold().removesuffix(".")


def parse_mail_style(text: str) -> bool:
    if (is_rich := _MAIL_STYLES.get(_normalize_keyword(text))) is None:
        raise CommandError("It must be rich or text.")
    return is_rich


def format_value(field: str, value: object) -> str:
    """Return the roster's spelling of `value`, for the Player attribute `field`."""
    if field == "rich_mail":
        return "rich" if value else "text"
    return str(value or "")


class MemberParser:
    """Validates members' details. It caches results, because most rows repeat a few values."""

    def __init__(self, settings: Settings) -> None:
        def parse_address_cell(text: str) -> str:
            match = _ADDRESS_CELL.fullmatch(text)
            return parse_address(settings, match[1] if match else text)

        self._parsers: dict[str, Callable[[str], Any]] = {
            "name": parse_name,
            "address": parse_address_cell,
            "zone": functools.cache(parse_zone),
            "language": functools.cache(parse_language),
            "rich_mail": parse_mail_style,
        }

    def parse_details(self, texts: Mapping[str, str]) -> MemberDetails:
        """`texts` is keyed by Player attribute. Other keys are ignored."""
        values = {
            field: self._parse_value(field, text)
            for field in COLUMN_TITLES
            if (text := texts.get(field, "").strip())
        }
        if "address" not in values:
            raise CommandError(f"'{next(filter(None, texts.values()), '')[:80]}' has no email address.")
        return MemberDetails(**values)

    def _parse_value(self, field: str, text: str) -> Any:
        try:
            if "\N{REPLACEMENT CHARACTER}" in text:
                raise _EncodingError(
                    "The file is not UTF-8. Select its encoding, which for Excel's plain CSV is usually "
                    "Windows-1252, or save it as “CSV UTF-8” or as xlsx."
                )
            return self._parsers[field](text)
        except CommandError as error:
            if f"'{text}'" in str(error):
                raise
            raise type(error)(f"The {COLUMN_TITLES[field]} '{text[:80]}' is invalid. {error}") from None


def _normalize_title(title: str) -> str:
    """Remove case, accents, punctuation and a remark in parentheses."""
    return re.sub(r"\(.*\)|[^a-z0-9]", "", unicodedata.normalize("NFKD", title.casefold()))


def _is_header(cells: list[str]) -> bool:
    """An address column and one more, since a title row may also hold the word "email"."""
    fields = {_FIELDS_BY_TITLE.get(_normalize_title(cell[:80])) for cell in cells} - {None}
    return "address" in fields and len(fields) > 1


def _map_columns(header: Row) -> dict[str, int]:
    """Return each recognised field's column index."""
    indexes: dict[str, int] = {}
    for index, title in enumerate(header.cells):
        if (field := _FIELDS_BY_TITLE.get(_normalize_title(title))) is None:
            continue
        if field in indexes:
            raise CommandError(
                f"Row {header.number}: The columns '{header.cells[indexes[field]]}' and '{title}' "
                "mean the same. Rename or delete one."
            )
        indexes[field] = index
    # Next to "Vorname" or "Prénom", "Name" or "Nom" is the last name, and "Nombre" is the first name.
    if "name" in indexes and ("first_name" in indexes) != ("last_name" in indexes):
        indexes["last_name" if "first_name" in indexes else "first_name"] = indexes.pop("name")
    if not indexes.keys() & {"name", "first_name", "last_name"}:
        raise CommandError(f"Row {header.number}: No column has the heading 'name'.")
    return indexes


def _extract_texts(row: Row, indexes: Mapping[str, int]) -> dict[str, str]:
    texts = {
        field: unescape_formula(row.cells[index])
        for field, index in indexes.items()
        if index < len(row.cells)
    }
    first_name, last_name = texts.pop("first_name", ""), texts.pop("last_name", "")
    if f" {first_name} " in f" {last_name} " or f" {last_name} " in f" {first_name} ":
        full_name = max(first_name, last_name, key=len)
    else:
        full_name = f"{first_name} {last_name}"
    # The last entry identifies a row that has text only in unused columns.
    return texts | {"name": texts.get("name") or full_name.strip(), "": next(filter(None, row.cells))}


def parse_roster(settings: Settings, content: bytes, encoding: str = DEFAULT_ENCODING) -> Roster:
    """Raises CommandError, with one line per invalid row, unless every row of `content` is valid."""
    rows = read_table(content, _is_header, MAX_ROWS, encoding)
    if not rows:
        raise CommandError("No row has the headings 'name' and 'email'. Put them above the list of members.")
    header, parser = rows[0], MemberParser(settings)
    indexes = _map_columns(header)
    members_by_address: dict[str, tuple[int, MemberDetails]] = {}
    errors, repeated_row_numbers = [], []
    for row in rows[1:]:
        if row.cells == header.cells:
            continue
        try:
            member = parser.parse_details(_extract_texts(row, indexes))
            first_number, first_member = members_by_address.setdefault(member.address, (row.number, member))
            if first_member != member:
                raise CommandError(f"'{member.address}' is also in row {first_number}, with other details.")
            if first_number != row.number:
                repeated_row_numbers.append(row.number)
        except CommandError as error:
            errors.append(f"Row {row.number}: {error}")
            if len(errors) == MAX_REPORTED_ERRORS or isinstance(error, _EncodingError):
                errors.append("Later rows were not checked.")
                break
    if errors:
        raise CommandError("\n".join(errors))
    if not members_by_address:
        raise CommandError(f"There are no members below the headings in row {header.number}.")
    notes = _describe_unused_columns(rows, set(indexes.values()))
    if repeated_row_numbers:
        numbers = ", ".join(map(str, repeated_row_numbers[:MAX_REPORTED_ERRORS]))
        suffix = " and more" if len(repeated_row_numbers) > MAX_REPORTED_ERRORS else ""
        notes.append(f"Rows skipped because they repeat an earlier row: {numbers}{suffix}.")
    return Roster([member for _, member in members_by_address.values()], notes)


def _describe_unused_columns(rows: list[Row], used_indexes: set[int]) -> list[str]:
    titles = dict(enumerate(rows[0].cells))
    unused_indexes = {index for row in rows for index, cell in enumerate(row.cells) if cell} - used_indexes
    labels = [titles.get(index, "")[:40] or f"column {index + 1}" for index in sorted(unused_indexes)]
    return [f"Columns not imported: {', '.join(labels)}."] if labels else []


def export_roster(session: Session) -> bytes:
    members = select(*(getattr(Player, each) for each in COLUMN_TITLES)).where(
        col(Player.joined_at).is_not(None), col(Player.bot_name).is_(None), Player.status != "deleted"
    )
    rows = [
        [format_value(each, getattr(member, each)) for each in COLUMN_TITLES]
        for member in session.exec(members.where(Player.address != "").order_by(col(Player.id)))
    ]
    return serialize_csv([COLUMN_TITLES.values(), *rows])
