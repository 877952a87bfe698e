"""The commands that compare sides on the spot: `ab` and `bisect`."""

from typing import Any

import click

import axsweep
from axsweep.cli.measure import sweep_options
from axsweep.cli.options import answer, db_option, format_option, junit_options, stacked, threshold_options
from axsweep.errors import Exit

_comparing_options = stacked(
    sweep_options,
    threshold_options,
    click.option("--max-seconds", type=float, help="The time after which a comparison is undecided. Default: 120."),
    click.option("--whole-runs", is_flag=True, help="Take turns in whole runs, with one side alive at a time."),
    db_option,
)


@click.command(short_help="Is B slower than A? Measure them in turns; needs no history.")
@_comparing_options
@junit_options
def ab(overrides: tuple[str, ...], **options: Any) -> Exit:
    """Measure two sides in short turns, until it is decided whether the second is worse.

    OVERRIDES are one key with two values, A then B, and then any matrix. git=. is the working tree.

    \b
      axsweep ab git=main,. model=detector.py cores=4
      axsweep ab backend.python=old/bin/python,new/bin/python sweep=nightly

    Exit codes: 0 B is no worse, 1 B is worse, 3 a side broke, 4 undecided.
    """
    return answer(axsweep.ab, overrides, **options)


@click.command(short_help="Find the commit that made a point slower.")
@click.argument("good")
@click.argument("bad")
@_comparing_options
@format_option
def bisect(good: str, bad: str, overrides: tuple[str, ...], **options: Any) -> Exit:
    """Show that BAD is worse than GOOD, then find the commits between them that made it so.

    \b
      axsweep bisect v1.9 HEAD model=detector.py cores=4

    Exit codes: 0 a commit or a range was found, 3 GOOD or BAD broke, 4 BAD wasn't shown to be worse.
    """
    return answer(axsweep.bisect, (good, bad, *overrides), **options)
