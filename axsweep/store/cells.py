"""Numbers as spreadsheets spell them: with a decimal point or comma, and with or without thousands separators."""

import re
import reprlib
from collections.abc import Iterable

from axsweep.errors import UserError

DECIMAL_MARKS = (".", ",")
_NO_VALUE = {"", "-", "--", "\u2013", "\u2014", "na", "n/a", "#n/a", "nan", "null", "none", "\\n"}
_SPELLINGS = {
    mark: re.compile(
        rf"[-+]?(?=[{mark}]?\d)([1-9]\d{{0,2}}([{other}\s'\u2019]\d{{3}})+|\d*)([{mark}]\d*)?([eE][-+]?\d+)?"
    )
    for mark, other in (".,", ",.")
}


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
