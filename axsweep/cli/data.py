"""The commands that move data in and out: `sql`, `export` and `import`."""

import os
import re
import sys

import click

from axsweep.cli.options import db_option, format_option, print_table, say, take_db
from axsweep.errors import Exit, UserError


@click.command(context_settings={"ignore_unknown_options": True})  # a query may open with a -- comment
@click.argument("words", metavar="QUERY", nargs=-1)
@db_option
@format_option
def sql(words: tuple[str, ...], db: str | None, format_name: str) -> Exit:
    """Run a read-only SQL query on the history.

    \b
      axsweep sql "select model, cores, avg(fps) from runs group by 1, 2"

    The names are runs, metrics, stages, serial_stages, counters, provenance, marks, sweeps, series, metric_catalogue
    and units_changes. A QUERY of - is read from standard input.
    """
    from axsweep.report.table import Column, Table
    from axsweep.store import locate, open_history

    queries, db = take_db(words, db)
    if len(queries) != 1:
        raise UserError('give one query, in quotes: axsweep sql "select id, fps from runs"')
    query = sys.stdin.buffer.read().decode("utf-8-sig", "replace") if queries == ["-"] else queries[0]
    with open_history(locate(db)) as history:
        names, rows = history.query(query)
    keys = _distinct(names)
    columns = [Column(key, name) for key, name in zip(keys, names, strict=True)]
    print_table(Table(columns, [dict(zip(keys, row, strict=True)) for row in rows]), format_name)
    return Exit.FINE


def _distinct(names: list[str]) -> list[str]:
    """A JSON object can't hold one name twice, so the second `id` is `id:2`."""
    keys: list[str] = []
    for name in names:
        key, number = name, 1
        while key in keys or (number > 1 and key in names):
            number += 1
            key = f"{name}:{number}"
        keys.append(key)
    return keys


@click.command()
@click.argument("words", metavar="[FILTERS]...", nargs=-1)
@db_option
def export(words: tuple[str, ...], db: str | None) -> Exit:
    """Write runs to standard output as JSON Lines.

    \b
      axsweep export > history.jsonl
      axsweep export track=nightly since=2026-03-01 > march.jsonl

    Each line is one run, complete, and `axsweep import` reads it back.
    """
    from axsweep.store import locate, open_history, parse_filters
    from axsweep.store.lines import lines_of
    from axsweep.store.writing import compact_json

    others, db = take_db(words, db)
    filters, count = parse_filters(others), 0
    with open_history(locate(db)) as history:
        for line in lines_of(history, filters):
            sys.stdout.write(compact_json(line) + "\n")
            count += 1
    say(f"Exported {_runs(count)}.")
    return Exit.FINE


@click.command("import")
@click.argument("words", metavar="FILE... [KEY=VALUE]...", nargs=-1)
@db_option
@click.option("--schema-version", type=int, metavar="N", help="The version of the results that state none.")
def import_(words: tuple[str, ...], db: str | None, schema_version: int | None) -> Exit:
    """Add runs from JSON, JSON Lines or another history.

    \b
      axsweep import history.jsonl board-1.db board-2.db
      ssh board-3 axsweep export | axsweep import -
      axsweep import result.json --schema-version 2 started_at=2026-03-01T02:00Z \\
          machine=board-1 model=yunet video=traffic cores=4

    KEY=VALUE words fill in what a line or a bare BenchmarkResult lacks: those above, and id, sweep, track, producer,
    backend, budget, repeat, cpu_model, cpu_count, pool and tags.NAME. One bad line stops everything, and importing
    twice adds nothing.
    """
    from axsweep.store import locate
    from axsweep.store.importing import STANDARD_INPUT, import_runs
    from axsweep.store.lines import parse_words

    others, db = take_db(words, db)
    fields = [word for word in others if re.match(r"(\w+|tags\.[^=]+)=", word) and not os.path.exists(word)]
    sources = [word for word in others if word not in fields]
    if not sources and sys.stdin.isatty():
        raise UserError("name a file to import, or - for standard input")
    if schema_version is not None:
        fields.append(f"schema_version={schema_version}")
    location = locate(db)
    done = import_runs(location, list(dict.fromkeys(sources)) or [STANDARD_INPUT], parse_words(fields))
    skipped = f"; it already had {_runs(done.already_there)}" if done.already_there else ""
    say(f"Imported {_runs(done.added)} into {location.shown}{skipped}.")
    return Exit.FINE


def _runs(count: int) -> str:
    return "1 run" if count == 1 else f"{count:,} runs"
