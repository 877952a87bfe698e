"""The options and the output that commands share."""

import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from axsweep.report.table import Table

FORMATS = ("table", "json", "csv", "markdown")

db_option = click.option("--db", metavar="PATH|URL", help="The history. Default: $AXSWEEP_DB, else results/axsweep.db.")
format_option = click.option("--format", "format_name", type=click.Choice(FORMATS), default="table", show_default=True)


def take_db(words: Iterable[str], db: str | None) -> tuple[list[str], str | None]:
    """Separate a `db=...` word, which means the same as `--db`, from the others."""
    others = []
    for word in words:
        if word.startswith("db="):
            db = word.removeprefix("db=")
        else:
            others.append(word)
    return others, db


def say(message: str) -> None:
    """Tell the user something on standard error, with no password or control character in it."""
    from axsweep.records.redact import redact
    from axsweep.report.table import printable

    print(printable(redact(message)), file=sys.stderr, flush=True)


def print_table(table: "Table", format_name: str) -> None:
    """Data goes to standard output. JSON and CSV have no place for notes, so theirs go to standard error."""
    from axsweep.report.table import WRITERS

    WRITERS[format_name](table, sys.stdout)
    if format_name in ("json", "csv"):
        for note in table.notes:
            say(note)
