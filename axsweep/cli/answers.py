"""The commands that answer from the history: `show`, `history`, `compare`, `best` and `report`."""

import sys
from functools import partial
from typing import Any

import click

import axsweep
from axsweep.cli.options import answer, command, given, max_p99_option, say
from axsweep.errors import Exit, UserError

last_option = partial(click.option, "--last", type=int, metavar="N")


@command("[SWEEP|RUN] [FILTERS]", table=True)
def show(words: tuple[str, ...], **options: Any) -> Exit:
    """A sweep's table, or one run's full report with its bottleneck.

    By default, the last sweep. An id may be cut short, and last~1 is the sweep before the last.
    """
    return answer(axsweep.show, words, **options)


@command("[FILTERS]", table=True)
@click.argument("metric")
@last_option(help="Only the last N sweeps. Default: all, but 30 in an overview of many series.")
@click.option("--all", is_flag=True, help="Chart every series, and list every sweep.")
def history(metric: str, words: tuple[str, ...], format: str, **options: Any) -> Exit:
    """A metric over time, with its changes marked.

    A few series get a chart each; more get a line each.
    """
    from axsweep.api.history import stream_history
    from axsweep.api.table import write_parts

    with stream_history(metric, words, format, **options) as found:
        say(*write_parts(found.tables, sys.stdout, format), *found.messages)
    return found.exit_code


@command("A B [FILTERS]", table=True, required=True)
@click.option("--metric", "metrics", multiple=True, metavar="NAME", help="Compare these, instead of the usual ones.")
@last_option(help="Of a side that is a filter, only the last N sweeps. Default: 10.")
@click.option("--all", is_flag=True, help="List every point, however many.")
def compare(words: tuple[str, ...], **options: Any) -> Exit:
    """Two sweeps, runs or filters side by side.

    \b
      axsweep compare last~1 last
      axsweep compare tags.sdk=1.9 tags.sdk=1.10 model=yunet
      axsweep compare 'last backend=onnxruntime' 'last backend=openvino'
    """
    from axsweep.api.arguments import without_db

    sides, options["db"] = without_db(words, options["db"])
    if len(sides) < 2:
        raise UserError("compare needs two sides, such as: axsweep compare last~1 last")
    return answer(axsweep.compare, sides, **options)


@command("[SWEEP] [FILTERS]", table=True)
@max_p99_option
@click.option("--min-agreement-pct", type=float, metavar="N", help="The least agreement with the sweep's reference.")
@click.option(
    "--aim",
    type=click.Choice(["fps", "energy", "cameras"]),
    default="fps",
    help="Most fps, least energy per frame, or most cameras.",
)
@click.option("--max-dropped-pct", type=float, metavar="N", help="With --aim cameras, the limit on drops. Default: 1.")
@last_option(help="Only points that one of the last N sweeps measured. Default: 30.")
def best(words: tuple[str, ...], **options: Any) -> Exit:
    """The fastest point within a limit on latency, and the smallest window within 95% of it.

    It chooses for each track, machine, model and video, from each point's newest sweep. It reads the tracks nightly
    and default, if there are any, unless track= names others.
    """
    return answer(axsweep.best, words, **options)


@command("[SWEEP] [FILTERS]")
@click.option("-o", "--output", metavar="FILE", help="- is standard output. Default: results/report.html.")
def report(words: tuple[str, ...], **options: Any) -> Exit:
    """One offline HTML file, to send to the team.

    \b
      axsweep report
      axsweep report track=nightly since=90d -o nightly.html

    It shows what needs attention, how each model scales, where the time goes and what happened over time. The exit
    code is 0 whatever the page says, and 4 if no run matches.
    """
    return axsweep.write_report(*words, **given(options)).exit_code
