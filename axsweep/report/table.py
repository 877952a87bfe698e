"""One table model, and its renderers. In each of them a user's text stays text."""

import csv
import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from html import escape
from typing import Any, TextIO

from axsweep.formatting import shown
from axsweep.records.typed import plain
from axsweep.report.fitting import fitted_text, table_lines, terminal_width

_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_MARKDOWN = re.compile(r"[\\`*\[\]|~$!#@]|(?<![^\W_])_|_(?![^\W_])")
# Jupyter would set the text between two dollar signs as mathematics.
_NO_MATHEMATICS = 'class="tex2jax_ignore mathjax_ignore"'


@dataclass(frozen=True)
class Column:
    key: str  # the name in JSON and CSV
    heading: str | None = None  # the name that people see, if it isn't the key
    show: Callable[[dict[str, Any]], str] | None = None  # how people see the cell, given the whole row
    for_people: bool = True  # False keeps it to JSON and CSV


@dataclass(frozen=True)
class Table:
    columns: Sequence[Column]
    rows: Sequence[dict[str, Any]]
    title: str | None = None
    notes: Sequence[str] = field(default_factory=tuple)


def printable(text: str) -> str:
    """Text with its control characters spelt out, so that it cannot steer a terminal. Line feeds stay."""
    return _CONTROL.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def markdown_text(text: str) -> str:
    escaped = printable(text).replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return _MARKDOWN.sub(r"\\\g<0>", escaped).replace("\n", "<br>")


def cells_for_people(table: Table) -> tuple[list[str], list[bool], list[list[str]]]:
    """Headings, whether each column holds numbers, and the cells."""
    columns = [column for column in table.columns if column.for_people]
    numeric = [any(isinstance(row.get(column.key), int | float) for row in table.rows) for column in columns]
    cells = [[c.show(row) if c.show else shown(row.get(c.key)) for c in columns] for row in table.rows]
    return [column.heading or column.key for column in columns], numeric, cells


def _write_terminal(table: Table, out: TextIO) -> None:
    headings, numeric, cells = cells_for_people(table)
    headings, *rows = ([printable(cell).replace("\n", " ") for cell in row] for row in (headings, *cells))
    screen = terminal_width(out)
    if table.title:
        out.write(fitted_text(printable(table.title), screen) + "\n\n")
    out.writelines(line + "\n" for line in table_lines(headings, rows, numeric, screen))
    if table.notes:
        out.write("\n" + "".join(fitted_text(printable(note), screen) + "\n" for note in table.notes))


def _write_markdown(table: Table, out: TextIO) -> None:
    headings, numeric, cells = cells_for_people(table)
    lines = [[markdown_text(cell) for cell in row] for row in (headings, *cells)]
    lines.insert(1, ["---:" if right else "---" for right in numeric])
    if table.title:
        out.write(f"**{markdown_text(table.title)}**\n\n")
    out.writelines(f"| {' | '.join(line)} |\n" for line in lines)
    out.writelines(f"\n{markdown_text(note)}\n" for note in table.notes)


def html_text(text: str) -> str:
    return f'<pre {_NO_MATHEMATICS} style="white-space: pre-wrap">{escape(printable(text))}</pre>'


def html_table(table: Table) -> str:
    headings, numeric, cells = cells_for_people(table)

    def line(tag: str, texts: list[str]) -> str:
        aligned = zip(texts, ("right" if right else "left" for right in numeric), strict=True)
        return "".join(f'<{tag} style="text-align: {side}">{escape(printable(text))}</{tag}>' for text, side in aligned)

    body = "".join(f"<tr>{line('td', row)}</tr>" for row in cells)
    grid = f"<table {_NO_MATHEMATICS}><thead><tr>{line('th', headings)}</tr></thead><tbody>{body}</tbody></table>"
    return "".join([html_text(table.title) if table.title else "", grid, *map(html_text, table.notes)])


def _write_json(table: Table, out: TextIO) -> None:
    rows = (json.dumps({column.key: plain(row.get(column.key)) for column in table.columns}) for row in table.rows)
    out.write("[")
    out.writelines(f",\n {row}" if index else row for index, row in enumerate(rows))
    out.write("]\n")


def _csv_cell(value: Any) -> Any:
    # A spreadsheet runs a cell that starts like a formula; a leading apostrophe keeps it text.
    if isinstance(value, str):
        return "'" + printable(value) if value.lstrip().startswith(("=", "+", "-", "@")) else printable(value)
    return json.dumps(value) if isinstance(value, list | dict) else value


def _write_csv(table: Table, out: TextIO) -> None:
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow(_csv_cell(column.key) for column in table.columns)
    writer.writerows([_csv_cell(plain(row.get(column.key))) for column in table.columns] for row in table.rows)


WRITERS = {"table": _write_terminal, "json": _write_json, "csv": _write_csv, "markdown": _write_markdown}
