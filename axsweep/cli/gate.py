"""The nightly gate's command, `check`."""

import gc
from typing import Any

import click

import axsweep
from axsweep.cli.options import FORMATS, answer, db_option
from axsweep.errors import Exit


@click.command()
@click.argument("words", nargs=-1, metavar="[SWEEP] [FILTERS]")
@click.option("--confirm", is_flag=True, help="Measure the suspects again before alerting, and store those runs.")
@click.option("--against", metavar="TRACK", help="Take the baseline from another track, as a pull request needs.")
@click.option("--metric", "metrics", multiple=True, metavar="NAME", help="Gate only these; `output` is one.")
@click.option("--min-change", metavar="PCT", help="The least change that counts. Default: 3% of speed.")
@click.option("--min", multiple=True, metavar="METRIC=VALUE", help="An absolute limit; needs no baseline.")
@click.option("--max", multiple=True, metavar="METRIC=VALUE", help="An absolute limit; needs no baseline.")
@click.option("--max-age", metavar="TIME", help="An older newest sweep is exit 4. Default: 48h.")
@click.option("--all", is_flag=True, help="List and explain every verdict.")
@click.option("--format", type=click.Choice([*FORMATS, "junit"]), default="table", show_default=True)
@click.option("--junit", type=click.Path(dir_okay=False), help="Also write JUnit XML to this file.")
@db_option
def check(words: tuple[str, ...], **options: Any) -> Exit:
    """The nightly gate: did the newest sweep get slower?

    It judges each machine's newest sweep in one track (track=NAME; by default nightly if there is one), or the
    sweep named. Exit codes: 1 regression, 3 a refused, broken or unfinished sweep, 4 it cannot vouch for the track.
    """
    gc.set_threshold(200_000)  # a long history is millions of tuples with no cycles
    return answer(axsweep.check, words, **options)
