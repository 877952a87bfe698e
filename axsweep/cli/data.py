"""The commands that move data in and out: `sql`, `export` and `import`."""

import sys
from typing import Any

import click

import axsweep
from axsweep.cli.options import answer, command, given
from axsweep.cli.streams import stop_when_output_fails
from axsweep.errors import Exit, UserError


# A query may open with a -- comment, which is no option.
@command("QUERY", table=True, context_settings={"ignore_unknown_options": True})
def sql(words: tuple[str, ...], db: str | None, format: str) -> Exit:
    """Run a read-only SQL query on the history.

    \b
      axsweep sql "select model, cores, avg(fps) from runs group by 1, 2"

    The names are runs, metrics, stages, serial_stages, layers, counters, provenance, marks, undone_marks, sweeps,
    refusals, series, metric_catalogue and units_changes. A QUERY of - is read from standard input.
    """
    from axsweep.api.arguments import without_db

    queries, named_db = without_db(words, db)
    if len(queries) != 1:
        raise UserError('give one query, in quotes: axsweep sql "select id, fps from runs"')
    query = sys.stdin.buffer.read().decode("utf-8-sig", "replace") if queries == ["-"] else queries[0]
    return answer(axsweep.sql, [query], format, db=named_db)


@command("[FILTERS]...")
def export(words: tuple[str, ...], db: str | None) -> None:
    """Write runs to standard output as JSON Lines.

    \b
      axsweep export > history.jsonl
      axsweep export track=nightly since=2026-03-01 > march.jsonl

    Each line is one run, complete, and `axsweep import` reads it back.
    """
    stop_when_output_fails()
    axsweep.export(*words, output="-", db=db)


@command("FILE... [KEY=VALUE]...", name="import")
@click.option("--schema-version", type=int, metavar="N", help="The version of the results that state none.")
@click.option("--column", "columns", multiple=True, metavar="HEADING=NAME", help="What a table's column is.")
@click.option("--date-order", metavar="dmy|mdy|ymd", help="How to read a date such as 01/02/2026.")
@click.option("--decimal", metavar=".|,", help="How to read a number such as 1,234.")
@click.option("--timezone", metavar="ZONE", help="The zone of a table's or file name's times, such as UTC.")
def import_(words: tuple[str, ...], columns: tuple[str, ...], **options: Any) -> None:
    """Add runs from JSON, a CSV table, a folder or another history.

    \b
      axsweep import history.jsonl board-1.db board-2.db
      ssh board-3 axsweep export | axsweep import -
      axsweep import table.csv --schema-version 2 --column Date=started_at \\
          --column SDK=tags.sdk machine=board-1 video=traffic
      axsweep import results/ --schema-version 2 producer=voyager \\
          machine=board-1 model=yunet video=traffic cores=4

    KEY=VALUE words fill in what a line, a row or a bare BenchmarkResult lacks: those above, and started_at, id, sweep,
    track, backend, budget, repeat, cpu_model, cpu_count, pool and tags.NAME. `--column HEADING=` leaves a column out.
    One bad line stops everything, and importing twice adds nothing.
    """
    from axsweep.api.transfer import sources_among

    names: dict[str, str] = {}
    for column in columns:
        heading, equals, name = column.rpartition("=")
        if not equals or names.setdefault(heading, name) != name:
            raise UserError(f"--column {column}: give each heading one name, as in --column Date=started_at")
    piped = [] if sources_among(words) or sys.stdin.isatty() else ["-"]
    axsweep.import_(*words, *piped, columns=names, **given(options))
