"""Reading CSV and xlsx files as rows of text."""

import io
import warnings
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import NamedTuple
lazy import csv
lazy import zipfile

lazy import openpyxl
lazy import webencodings

lazy from service.errors import CommandError
lazy from service.sanitization import sanitize_line

MAX_FILE_BYTES = 5_000_000
MAX_UNCOMPRESSED_BYTES = 50_000_000
MAX_COLUMNS = 200
# The header must be among this many rows, so that a title may precede it.
MAX_HEADER_ROW_NUMBER = 50
DEFAULT_ENCODING = "utf-8"
# By WHATWG label. The legacy encodings cannot be told apart from a file's bytes, so the admin selects one.
ENCODINGS = {
    DEFAULT_ENCODING: "Unicode (UTF-8)",
    "windows-1252": "Western European (Windows-1252)",
    "windows-1250": "Central European (Windows-1250)",
    "macintosh": "Western European (Mac)",
}
_DELIMITERS = ",;\t|"
_ZIP_SIGNATURE, _OLE_SIGNATURE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_SAVE_ADVICE = "Save it as “Excel Workbook (.xlsx)” or “CSV UTF-8”."
_ZERO_WIDTH_CHARACTERS = str.maketrans("", "", "\u200b\u200e\u200f\u2060\ufeff")

type HeaderPredicate = Callable[[list[str]], bool]


class Row(NamedTuple):
    # As a spreadsheet program numbers it, from 1.
    number: int
    cells: list[str]


def read_table(content: bytes, is_header: HeaderPredicate, max_row_count: int, encoding: str) -> list[Row]:
    """Return the first row that satisfies `is_header`, and the non-empty rows after it.

    The list is empty if there is no header. Raises CommandError if more than `max_row_count` rows follow it.
    `encoding` applies to CSV that has no byte order mark.
    """
    if len(content) > MAX_FILE_BYTES:
        raise CommandError(f"The file is larger than {MAX_FILE_BYTES // 1_000_000} MB.")
    if content.startswith(_OLE_SIGNATURE):
        raise CommandError(f"The file is an old .xls workbook, or has a password. {_SAVE_ADVICE}")
    # The header, and one row too many.
    limit = max_row_count + 2
    if content.startswith(_ZIP_SIGNATURE):
        rows = _read_workbook(content, is_header, limit)
    else:
        rows = _read_csv(webencodings.decode(content, encoding)[0], is_header, limit)
    if len(rows) > max_row_count + 1:
        raise CommandError(f"The file has more than {max_row_count:,} rows. Split it into smaller files.")
    return rows


def _iterate_from_header(records: Iterable[Iterable[object]], is_header: HeaderPredicate) -> Iterator[Row]:
    has_header = False
    for number, record in enumerate(records, 1):
        cells = [
            "" if value is None else sanitize_line(str(value).translate(_ZERO_WIDTH_CHARACTERS))
            for value in record
        ]
        has_header = has_header or is_header(cells)
        if has_header and any(cells):
            yield Row(number, cells)
        elif not has_header and number >= MAX_HEADER_ROW_NUMBER:
            return


def _read_csv(text: str, is_header: HeaderPredicate, limit: int) -> list[Row]:
    if "\0" in text:
        raise CommandError(f"The file is neither an xlsx workbook nor UTF-8 text. {_SAVE_ADVICE}")
    for delimiter in _DELIMITERS:
        reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
        try:
            rows = list(islice(_iterate_from_header(reader, is_header), limit))
        except csv.Error as error:
            raise CommandError(
                f"Line {reader.line_num} is not valid CSV: {error}. Look for an unclosed quotation mark."
            ) from None
        if rows:
            _check_quotes_closed(text, delimiter, rows[-1])
            return rows
    return []


def _check_quotes_closed(text: str, delimiter: str, last_row: Row) -> None:
    """An unclosed quote makes the rest of the file one field, and so would absorb an appended record."""
    stream = io.StringIO(f"{text}\n\0", newline="")
    if list(csv.reader(stream, delimiter=delimiter, skipinitialspace=True))[-1] != ["\0"]:
        raise CommandError(f"Row {last_row.number} has a quotation mark that is never closed.")


def _read_workbook(content: bytes, is_header: HeaderPredicate, limit: int) -> list[Row]:
    try:
        rows_by_sheet = _read_sheets(content, is_header, limit)
    except CommandError:
        raise
    except Exception:  # openpyxl passes on whatever its ZIP and XML readers raise
        raise CommandError(f"The file is damaged, or is not an xlsx workbook. {_SAVE_ADVICE}") from None
    if len(rows_by_sheet) > 1:
        titles = ", ".join(f"'{title}'" for title in rows_by_sheet)
        raise CommandError(f"More than one sheet has a list: {titles}. Save a copy with only one of them.")
    return next(iter(rows_by_sheet.values()), [])


def _read_sheets(content: bytes, is_header: HeaderPredicate, limit: int) -> dict[str, list[Row]]:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_UNCOMPRESSED_BYTES:
            raise CommandError(
                f"The workbook is larger than {MAX_UNCOMPRESSED_BYTES // 1_000_000} MB when uncompressed."
            )
    rows_by_sheet = {}
    # The warnings are about styles and extensions, which do not affect values.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        workbook = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
        for sheet in workbook.worksheets:
            # Some programs store wrong dimensions, which would truncate the sheet.
            sheet.reset_dimensions()
            records = (record[:MAX_COLUMNS] for record in sheet.iter_rows(values_only=True))
            rows = list(islice(_iterate_from_header(records, is_header), limit))
            if rows and sheet.sheet_state == "visible":
                rows_by_sheet[sheet.title] = rows
    return rows_by_sheet
