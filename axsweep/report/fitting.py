"""Lay tables and text out within a terminal's width. No word or number is ever cut, and no cell is left out."""

import re
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import TextIO

from axsweep.formatting import aligned, screen_width

_GAP = 2  # between two columns
_LONGEST_RULE = 60
_NARROWEST_TEXT = 16  # text in a narrower column is hard to read
# A word with the spaces before it. A number keeps the word after it, which may be its unit.
_WORD = re.compile(r" *(?:[-+(]*\d[\d.,]* )?[^ ]+")
_COMMAND = re.compile(r"\baxsweep \S")


@dataclass
class _Column:
    heading: str
    cells: Sequence[str]
    numeric: bool
    width: int

    def least_width(self) -> int:
        """Headings and long text wrap between words. A cell in a column of numbers stays on one line."""
        widest_cell = max(map(screen_width, self.cells), default=0)
        words = (word for text in (self.heading, *self.cells) for word in _WORD.findall(text.rstrip()))
        widest_word = max((screen_width(word.lstrip()) for word in words), default=0)
        return max(widest_word, widest_cell if self.numeric else min(widest_cell, _NARROWEST_TEXT))


def terminal_width(out: TextIO) -> int | None:
    """None for a pipe or a file, whose lines are never wrapped."""
    return shutil.get_terminal_size().columns if out.isatty() else None


def fitted_text(text: str, screen: int | None) -> str:
    """Long lines wrap between words, and keep their indent. One that gives a command stays whole, to be copied."""

    def fitted(line: str) -> str:
        if screen is None or screen_width(line) <= screen or _COMMAND.search(line):
            return line
        indent = " " * (len(line) - len(line.lstrip(" ")))
        return "\n".join(indent + piece for piece in _wrap(line, screen - len(indent)))

    return "\n".join(map(fitted, text.split("\n")))


def table_lines(
    headings: Sequence[str], rows: Sequence[Sequence[str]], numeric: Sequence[bool], screen: int | None
) -> list[str]:
    """The headings, a rule and the rows. With no `screen` width, each row is one line, however long.

    A table that is too wide even with its text wrapped is printed in parts, one below another, with numbered rows.
    """
    columns = [
        _Column(heading, cells, right, max(map(screen_width, (heading, *cells))))
        for (heading, *cells), right in zip(zip(headings, *rows, strict=True), numeric, strict=True)
    ]
    if screen is None or _total([column.width for column in columns]) <= screen:
        return aligned([headings, [_rule(column.width) for column in columns], *rows], numeric)
    lines: list[str] = []
    for part in _parts(columns, screen):
        _narrow(part, screen)
        lines += ["", *_wrapped_lines(part)]
    return lines[1:]


def _rule(width: int) -> str:
    return "-" * min(width, _LONGEST_RULE)


def _total(widths: Sequence[int]) -> int:
    return sum(widths) + _GAP * (len(widths) - 1)


def _parts(columns: list[_Column], screen: int) -> list[list[_Column]]:
    least_widths = [column.least_width() for column in columns]
    if len(columns) == 1 or _total(least_widths) <= screen:
        return [columns]
    count = len(columns[0].cells)
    numbers = _Column("#", [str(row + 1) for row in range(count)], True, len(str(count)))
    parts: list[list[_Column]] = []
    room = 0
    for column, least in zip(columns, least_widths, strict=True):
        if _GAP + least > room:
            parts.append([numbers])
            room = screen - numbers.width
        parts[-1].append(column)
        room -= _GAP + least
    return parts


def _narrow(columns: list[_Column], screen: int) -> None:
    """Narrows the columns until they fit: first the headings over numbers, then the text with the most to spare."""
    least_widths = [column.least_width() for column in columns]
    spare = [max(0, min(column.width, screen) - least) for column, least in zip(columns, least_widths, strict=True)]
    while any(spare) and _total(least_widths) + sum(spare) > screen:
        with_room = (index for index, extra in enumerate(spare) if extra)
        spare[max(with_room, key=lambda index: (columns[index].numeric, spare[index]))] -= 1
    for column, least, extra in zip(columns, least_widths, spare, strict=True):
        column.width = least + extra


def _wrap(text: str, width: int) -> list[str]:
    """Unlike `textwrap`, this counts a terminal's cells and not characters."""
    lines = [""]
    for word in _WORD.findall(text.rstrip()):
        if lines[-1] and screen_width(lines[-1] + word) > width:
            lines.append("")
        lines[-1] += word if lines[-1] else word.lstrip()
    return lines


def _wrapped_lines(columns: list[_Column]) -> list[str]:
    def row_lines(cells: Sequence[str]) -> list[tuple[str, ...]]:
        wrapped = (_wrap(cell, column.width) for cell, column in zip(cells, columns, strict=True))
        return list(zip_longest(*wrapped, fillvalue=""))

    head = row_lines([column.heading for column in columns])
    body = [line for row in zip(*(column.cells for column in columns), strict=True) for line in row_lines(row)]
    rule = [_rule(max(map(screen_width, cells))) for cells in zip(*head, *body, strict=True)]
    return aligned([*head, rule, *body], [column.numeric for column in columns])
