"""The `report` command."""

import gc
import os
import sys
from pathlib import Path

import click

from axsweep.cli.options import db_option, say, take_db
from axsweep.errors import Exit, UserError

STANDARD_OUTPUT = "-"


@click.command()
@click.argument("words", nargs=-1, metavar="[SWEEP] [FILTERS]")
@click.option(
    "-o", "--output", default="results/report.html", show_default=True, metavar="FILE", help="- is standard output."
)
@db_option
def report(words: tuple[str, ...], output: str, db: str | None) -> Exit:
    """One offline HTML file, to send to the team.

    \b
      axsweep report
      axsweep report track=nightly since=90d -o nightly.html

    It shows what needs attention, how each model scales, where the time goes and what happened over time. The exit
    code is 0 whatever the page says, and 4 if no run matches.
    """
    from axsweep.queries.lookup import chosen_by
    from axsweep.report.page import check_destination, render_page, write_page
    from axsweep.store import locate, open_history

    others, db = take_db(words, db)
    if misplaced := [word for word in others if "=" not in word and word.lower().endswith((".html", ".htm"))]:
        raise UserError(f"name the file to write with -o, as in: axsweep report -o {misplaced[0]}")
    location, path = locate(db), Path(os.path.expanduser(output))
    if output != STANDARD_OUTPUT:
        check_destination(path, location)
    gc.set_threshold(200_000)  # a long history is millions of tuples with no cycles; this saves a third of the time
    with open_history(location) as history:
        filters = chosen_by(history, others)
        parts = render_page(history, filters)
    if parts is None:
        say(f"No run matches {filters}, so nothing was written." if filters else "The history has no runs to report.")
        return Exit.NOTHING_TO_JUDGE
    if output == STANDARD_OUTPUT:
        sys.stdout.buffer.writelines(part.encode() for part in parts)
    else:
        write_page(path, parts)
        say(f"Wrote {path}.")
    return Exit.FINE
