"""Numbers, counts and columns as people read them."""

import unicodedata
from bisect import bisect
from collections.abc import Sequence
from typing import Any

_SIZES = (1e-4, 0.01, 10.0, 100.0, 1000.0)
_FORMATS = (".3g", ".6f", ".3f", ".2f", ".1f", ".0f")  # below each of those sizes, and above them all


def shown(value: Any) -> str:
    """A value as people see it: a float has about four significant digits."""
    if not isinstance(value, float):
        return "-" if value is None else str(value)
    return format(value, _FORMATS[bisect(_SIZES, abs(value))])


def figure(value: float | None) -> str:
    """The same in a sentence, where no column needs the trailing zeros."""
    text = shown(value)
    return text.rstrip("0").removesuffix(".") if "." in text and "e" not in text else text


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def minute(moment: str) -> str:
    return moment[:16].replace("T", " ")


def screen_width(text: str) -> int:
    """In a terminal's cells: a Chinese character takes two, and a combining accent none."""
    if text.isascii():
        return len(text)
    visible = (each for each in text if unicodedata.category(each) not in ("Mn", "Me", "Cf"))
    return sum(2 if unicodedata.east_asian_width(each) in ("W", "F") else 1 for each in visible)


def aligned(rows: Sequence[Sequence[str]], to_right: Sequence[bool]) -> list[str]:
    """One line for each row. A cell is never cut or folded to fit the screen: half a number is a wrong number."""
    widths = [max(map(screen_width, column)) for column in zip(*rows, strict=True)]

    def padded(cell: str, width: int, right: bool) -> str:
        gap = " " * (width - screen_width(cell))
        return gap + cell if right else cell + gap

    return ["  ".join(map(padded, row, widths, to_right)).rstrip() for row in rows]


def shortened(text: str, limit: int) -> str:
    """The two ends of a text of over `limit` characters. It is cut between words, so never in a secret."""
    if len(text) <= limit:
        return text
    each_end = limit // 2 - 50
    head = "".join(text[:each_end].rsplit(maxsplit=1)[:-1])
    tail = "".join(text[-each_end:].split(maxsplit=1)[1:])
    return f"{head} [{len(text) - len(head) - len(tail):,} characters left out] {tail}".strip()
