"""The `preview` command."""

from typing import Any

import click

import axsweep
from axsweep.cli.measure import sweep_options
from axsweep.cli.options import answer, format_option
from axsweep.errors import Exit


@click.command(short_help="Draw a few frames as the model sees them, beside its boxes or classes.")
@sweep_options
@click.option("-o", "--output", metavar="FILE", help="Default: results/preview.png.")
@click.option("--frames", type=int, help="How many, from 1 to 8. Default: 4.")
@click.option("--labels", multiple=True, metavar="FILE", help="A class's name on each line. A second is for the crops.")
@format_option
def preview(overrides: tuple[str, ...], **options: Any) -> Exit:
    """Check by eye that a model gets the right picture and gives the right answers. Nothing is measured or stored.

    OVERRIDES are those of a sweep of one point.

    \b
      axsweep preview model=detector video=shop.mp4 -o frames.png
    """
    return answer(axsweep.preview, overrides, **options)
