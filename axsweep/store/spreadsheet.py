"""Read a CSV file as a spreadsheet saves it: find its header and rows, and read numbers however they are spelt."""

import csv
import io
import re
import reprlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from axsweep.errors import UserError

DELIMITERS = ",;\t|"
MOST_TITLE_ROWS = 50
DECIMAL_MARKS = (".", ",")
_NO_VALUE = {"", "-", "--", "\u2013", "\u2014", "na", "n/a", "#n/a", "nan", "null", "none", "\\n"}
_SPELLINGS = {
    mark: re.compile(
        rf"[-+]?(?=[{mark}]?\d)([1-9]\d{{0,2}}([{other}\s'\u2019]\d{{3}})+|\d*)([{mark}]\d*)?([eE][-+]?\d+)?"
    )
    for mark, other in (".,", ",.")
}


class Row(NamedTuple):
    line: int
    cells: list[str]


class Sheet(NamedTuple):
    delimiter: str
    header: Row
    rows: list[Row]  # each as wide as the header
    title_rows: int


def read_sheet(data: bytes, is_heading: Callable[[str], bool]) -> Sheet:
    """A column with values and no heading is called `column N`. Raises UserError, which starts with the line."""
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise UserError(f"line {line}: it isn't UTF-8 text; save the table as CSV UTF-8") from None
    delimiter, title_rows = _find_header(text, is_heading)
    header, *rows = islice(_rows(text, delimiter), title_rows, None)
    rows = [row for row in rows if row.cells != header.cells]  # tables that were joined repeat their header
    for line, cells in rows:
        if any(cells[len(header.cells) :]) or any(header.cells[len(cells) :]):
            fix = f"give it one for each column, and put a value that holds {delimiter!r} in quotes"
            raise UserError(f"line {line}: it has {len(cells)} cells, and the header has {len(header.cells)}; {fix}")
    width = len(header.cells)
    rows = [Row(line, (cells + [""] * width)[:width]) for line, cells in rows]
    used = [index for index, heading in enumerate(header.cells) if heading or any(row.cells[index] for row in rows)]
    header = Row(header.line, [header.cells[index] or f"column {index + 1}" for index in used])
    return Sheet(delimiter, header, [Row(line, [cells[index] for index in used]) for line, cells in rows], title_rows)


def _find_header(text: str, is_heading: Callable[[str], bool]) -> tuple[str, int]:
    """The delimiter, and how many rows lie above the first with two known headings, or else with one."""
    candidates = []
    for delimiter in DELIMITERS:
        with suppress(UserError):  # quotes are out of place under the wrong delimiter
            for index, row in enumerate(islice(_rows(text, delimiter), MOST_TITLE_ROWS + 1)):
                if known := sum(map(is_heading, row.cells)):
                    candidates.append((known < 2, index, -known, delimiter))
    if not candidates:
        raise UserError(
            "line 1: it is neither JSON nor a table with a header; "
            "name the columns as in `runs` (started_at, model, fps), or give --column HEADING=NAME"
        )
    _, index, _, delimiter = min(candidates)
    return delimiter, index


def _rows(text: str, delimiter: str) -> Iterator[Row]:
    """Those that aren't empty."""
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True, strict=True)
    line = 1
    try:
        for cells in reader:
            if any(stripped := [cell.strip().strip("\0\ufeff\u200b") for cell in cells]):
                yield Row(line, stripped)
            line = reader.line_num + 1
    except csv.Error as error:
        raise UserError(f"line {line}: it isn't valid CSV ({error}); check its quotes") from None


def is_blank(text: str) -> bool:
    return text.lower() in _NO_VALUE


def readings_of(text: str, unit: str) -> dict[str, float]:
    """The number under each decimal mark that its spelling allows. The column's own unit may follow it."""
    text = text.lower().removesuffix(unit.lower()).rstrip().replace("\u2212", "-")
    return {
        mark: float(re.sub(rf"[^-+\de{mark}]", "", text).replace(mark, "."))
        for mark, spelling in _SPELLINGS.items()
        if spelling.fullmatch(text)
    }


def decimal_mark(cells: Iterable[tuple[str, str]], delimiter: str) -> str | None:
    """The mark that a table's numbers (each with its unit) prove, as 99,9 does and 1,234 doesn't."""
    proven: set[str] = set()
    has_comma = False
    for text, unit in cells:
        has_comma |= "," in text
        if len(readings := readings_of(text, unit)) == 1:
            proven.update(readings)
    if not proven and delimiter == "," and not has_comma:
        return "."
    return proven.pop() if len(proven) == 1 else None


def read_number(heading: str, text: str, unit: str, mark: str | None) -> float:
    readings = readings_of(text, unit)
    if mark in readings:
        return readings[mark]
    if mark or not readings:
        wanted = "a number" + (f" in {unit}" if unit else "") + (f" with the decimal mark '{mark}'" if readings else "")
        raise UserError(f"{heading} must be {wanted}, not {reprlib.repr(text)}; correct the cell, or empty it")
    if len(set(readings.values())) > 1:
        choices = " or ".join(f"{value:.15g} (--decimal {each})" for each, value in readings.items())
        raise UserError(f"{heading} {text} may be {choices}; give one of those options")
    return next(iter(readings.values()))
