"""The table that the public functions return."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from io import StringIO
from typing import Any, TextIO, overload

from axsweep.api.calls import masked, public
from axsweep.errors import Exit, UserError, suggestion
from axsweep.records.typed import plain
from axsweep.report import table as layout
from axsweep.report.fitting import fitted_text, terminal_width

PREVIEW_ROWS = 200
Row = dict[str, Any]
Part = layout.Table | str  # a table, or text that is already laid out


class Table(Sequence[Row]):
    """A command's answer: a sequence of dicts, with the columns and values of `--format json`.

    It prints as the command's table does, and shows as HTML in a notebook.
    """

    def __init__(
        self, parts: Callable[[str], Sequence[Part]], exit_code: Exit = Exit.FINE, messages: Sequence[str] = ()
    ) -> None:
        """`parts` gives what to print in a format. `messages` follow it, on standard error."""
        self._parts, self._messages = parts, list(map(masked, messages))
        self._json: layout.Table | None = None
        self.exit_code = exit_code

    @property
    def _data(self) -> layout.Table:
        if self._json is None:  # the command line seldom needs it
            tables = (part for part in self._parts("json") if isinstance(part, layout.Table))
            self._json = next(tables, layout.Table([], []))
        return self._json

    @property
    def columns(self) -> list[str]:
        return [column.key for column in self._data.columns]

    @property
    def notes(self) -> list[str]:
        """What the command says on standard error beside its JSON."""
        return [masked(note).strip() for note in (*self._data.notes, *self._messages)]

    def __len__(self) -> int:
        return len(self._data.rows)

    @overload
    def __getitem__(self, index: int) -> Row: ...
    @overload
    def __getitem__(self, index: slice) -> list[Row]: ...
    def __getitem__(self, index: int | slice) -> Row | list[Row]:
        if isinstance(index, slice):
            return [self[each] for each in range(len(self))[index]]
        row = self._data.rows[index]
        return {column.key: plain(row.get(column.key)) for column in self._data.columns}

    @public
    def text(self, format: str = "table") -> str:
        """What the command prints on standard output: as `table`, `json`, `csv` or `markdown`."""
        self.write(out := StringIO(), format)
        return out.getvalue()

    def write(self, out: TextIO, format: str) -> list[str]:
        """Write `text(format)`. Returns the notes for which the format has no place."""
        if format not in layout.WRITERS:
            raise UserError(f"unknown format {format}; {suggestion(format, layout.WRITERS)}")
        return [*write_parts(self._parts(format), out, format), *self._messages]

    def __str__(self) -> str:
        return self._as_text(self._parts("table"))

    def __repr__(self) -> str:
        return self._as_text(map(_preview, self._parts("table")))

    def _repr_html_(self) -> str:
        parts = [*map(_preview, self._parts("table")), *self._messages]
        return "\n".join(layout.html_text(part) if isinstance(part, str) else layout.html_table(part) for part in parts)

    def _as_text(self, parts: Iterable[Part]) -> str:
        write_parts(parts, out := StringIO(), "table")
        return (out.getvalue() + "\n".join(self._messages)).rstrip("\n")


def write_parts(parts: Iterable[Part], out: TextIO, format: str) -> list[str]:
    """Returns the notes of JSON and CSV, which have no place for them."""
    notes: list[str] = []
    for index, part in enumerate(parts):
        out.write("\n" if index else "")
        if isinstance(part, str):
            out.write(fitted_text(part, terminal_width(out)) if format == "table" else part)
        else:
            layout.WRITERS[format](part, out)
            notes += part.notes if format in ("json", "csv") else ()
    return notes


def _preview(part: Part) -> Part:
    """A prompt or a notebook shows a result unasked, so a long one is cut."""
    if isinstance(part, str) or len(part.rows) <= PREVIEW_ROWS:
        return part
    note = f"These are the first {PREVIEW_ROWS} of {len(part.rows):,} rows; print() gives them all."
    return replace(part, rows=part.rows[:PREVIEW_ROWS], notes=[note, *part.notes])
