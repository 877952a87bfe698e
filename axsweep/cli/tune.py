"""The command that searches for the fastest settings: `tune`."""

from typing import Any

import click

import axsweep
from axsweep.cli.measure import sweep_options
from axsweep.cli.options import answer, db_option, format_option, max_p99_option
from axsweep.errors import Exit


@click.command(short_help="Find the fastest settings that still give the right answers.")
@sweep_options
@max_p99_option
@click.option(
    "--min-agreement-pct", type=float, metavar="N", help="The least agreement with the reference. Default: 95."
)
@click.option("-o", "--output", metavar="FILE", help="Write the winner as a sweep file, such as fast.yaml.")
@db_option
@format_option
def tune(overrides: tuple[str, ...], **options: Any) -> Exit:
    """Search the installed back ends, precisions, threads, windows and batches, and confirm the winner.

    OVERRIDES are those of a sweep. A key with one value is fixed, and a list bounds the search. Of several models, the
    first is the original that the others must agree with.

    \b
      axsweep tune model=detector video=shop.mp4 -o fast.yaml
      axsweep tune model=net.onnx,net_int8.onnx model.postprocess.kind=top_k cores=1,2,4 --max-p99-ms 30

    Exit codes: 0 there is a winner, 3 a run that it needed broke, 4 no point is within the limits.
    """
    return answer(axsweep.tune, overrides, **options)
