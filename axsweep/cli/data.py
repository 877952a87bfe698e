"""The commands that move data in and out: `sql`, `export` and `import`."""

import click

from axsweep.cli.options import db_option, format_option, print_table, take_db
from axsweep.errors import Exit, UserError


@click.command()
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
    query = click.get_text_stream("stdin", "utf-8-sig", "replace").read() if queries == ["-"] else queries[0]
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
def export() -> Exit:
    """Write runs as JSON Lines."""
    raise NotImplementedError


@click.command("import")
def import_() -> Exit:
    """Add runs."""
    raise NotImplementedError
