"""The command that finds how many cameras a point holds."""

from typing import Any

import click

import axsweep
from axsweep.cli.measure import sweep_options
from axsweep.cli.options import answer, db_option, format_option
from axsweep.errors import Exit


@click.command(short_help="Find how many cameras each point holds.")
@sweep_options
@click.option("--max-p99-ms", type=float, metavar="N", help="The limit on the worst camera's p99. Default: 100.")
@click.option("--max-dropped-pct", type=float, metavar="N", help="The limit on its dropped frames. Default: 1.")
@click.option("--reserve-pct", type=float, metavar="N", help="The share of the CPUs to keep in reserve. Default: 10.")
@db_option
@format_option
def capacity(overrides: tuple[str, ...], **options: Any) -> Exit:
    """Find the most cameras that each point holds within the limits, and what runs out first.

    \b
      axsweep capacity model=det.onnx video=shop.mp4
      axsweep capacity model=det.onnx video=shop.mp4 video.rate=15 backend=onnxruntime,openvino

    OVERRIDES are those of a sweep. Exits 4 if a point holds not even one camera.
    """
    return answer(axsweep.capacity, overrides, **options)
