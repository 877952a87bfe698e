"""The `report` command."""

import gc
from typing import Any

import click

import axsweep
from axsweep.cli.options import db_option, given
from axsweep.errors import Exit


@click.command()
@click.argument("words", nargs=-1, metavar="[SWEEP] [FILTERS]")
@click.option("-o", "--output", metavar="FILE", help="- is standard output. Default: results/report.html.")
@db_option
def report(words: tuple[str, ...], **options: Any) -> Exit:
    """One offline HTML file, to send to the team.

    \b
      axsweep report
      axsweep report track=nightly since=90d -o nightly.html

    It shows what needs attention, how each model scales, where the time goes and what happened over time. The exit
    code is 0 whatever the page says, and 4 if no run matches.
    """
    gc.set_threshold(200_000)  # a long history is millions of tuples with no cycles; this saves a third of the time
    return axsweep.write_report(*words, **given(options)).exit_code
