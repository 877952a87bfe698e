"""`doctor`: is this host fit to measure on?"""

import click

import axsweep
from axsweep.cli.options import answer, format_option
from axsweep.errors import Exit


@click.command(short_help="Say whether this host is fit to measure on.")
@format_option
def doctor(format: str) -> Exit:
    """Watch the host for a second, and report what each run records of it, with remedies, and its devices."""
    return answer(axsweep.doctor, (), format)
