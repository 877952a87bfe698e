"""The commands that answer from the history: `show`, `history`, `compare` and `best`."""

import math
import sys
from dataclasses import replace
from functools import partial
from itertools import chain, islice

import click

from axsweep.cli.options import db_option, format_option, print_table, say, take_db
from axsweep.errors import Exit, UserError

CHARTED_SERIES = 4
OVERVIEW_SWEEPS = 30
last_option = partial(click.option, "--last", type=click.IntRange(min=1), metavar="N")


def _only_last(count: int) -> str:
    return f"Only the last {count} sweeps of each track and machine count here; --last N takes more."


@click.command()
@click.argument("words", nargs=-1, metavar="[SWEEP|RUN] [FILTERS]")
@format_option
@db_option
def show(words: tuple[str, ...], format_name: str, db: str | None) -> Exit:
    """A sweep's table, or one run's full report with its bottleneck.

    By default, the last sweep. An id may be cut short, and last~1 is the sweep before the last.
    """
    from axsweep.queries.lookup import sweep_or_run
    from axsweep.records.run import RunRecord
    from axsweep.report.cells import FOR_PEOPLE
    from axsweep.store import locate, open_history, parse_filters

    others, db = take_db(words, db)
    filters = parse_filters(word for word in others if "=" in word)
    if len(named := [word for word in others if "=" not in word]) > 1:
        raise UserError(f"show takes one sweep or run, not {' and '.join(named)}; for two, use compare")
    with open_history(locate(db)) as opened:
        if named or not filters:
            found = sweep_or_run(opened, named[0] if named else "last")
        elif matching := opened.sweeps(filters):
            found = matching[-1]
        else:
            say(f"No run matches {filters}.")
            return Exit.NOTHING_TO_JUDGE
        runs = [] if isinstance(found, RunRecord) else list(opened.records(filters.where(sweep=found.id)))
    if isinstance(found, RunRecord):
        from axsweep.report.run_text import run_table, run_text

        if format_name == "table":
            sys.stdout.write(run_text(found))
        else:
            print_table(run_table(found, for_people=format_name in FOR_PEOPLE), format_name)
    else:
        from axsweep.report.sweep_table import sweep_table

        print_table(sweep_table(runs), format_name)
        if found.stored < (found.planned or 0):
            say(f"Only {found.stored} of its {found.planned} runs are stored. Finish it: axsweep resume {found.id}")
    return Exit.FINE


@click.command()
@click.argument("metric")
@click.argument("words", nargs=-1, metavar="[FILTERS]")
@last_option(help=f"Only the last N sweeps. Default: all, but {OVERVIEW_SWEEPS} in an overview of many series.")
@click.option("--all", "everything", is_flag=True, help="Chart every series, and list every sweep.")
@format_option
@db_option
def history(
    metric: str, words: tuple[str, ...], last: int | None, everything: bool, format_name: str, db: str | None
) -> Exit:
    """A metric over time, with its changes marked.

    A few series get a chart each; more get a line each.
    """
    from axsweep.analysis.labels import labels
    from axsweep.queries.lookup import newest
    from axsweep.queries.timelines import remarks, timelines
    from axsweep.report import history_table as tables
    from axsweep.report.cells import FOR_PEOPLE
    from axsweep.report.chart import chart
    from axsweep.store import locate, open_history, parse_filters

    others, db = take_db(words, db)
    if "=" in metric:
        raise UserError(f"name the metric first, such as: axsweep history fps {metric}")
    asked = parse_filters(others)
    with open_history(locate(db)) as opened:
        names = labels(opened.series(asked))
        overview = format_name in FOR_PEOPLE and not everything and len(names) > CHARTED_SERIES
        last = last or (OVERVIEW_SWEEPS if overview else None)
        filters, cut = newest(opened, asked, last) if last else (asked, False)
        rest = timelines(opened, filters, metric)
        first = list(islice(rest, 1))
        found = chain(first, rest)
        if format_name not in FOR_PEOPLE:
            print_table(tables.moments_table(found), format_name)
        elif overview and first:
            notes = [*([_only_last(last)] if cut and last else []), "Add filters, such as cores=4, for a chart."]
            print_table(tables.overview_table(metric, found, names, notes), format_name)
        else:
            for index, (series, moments) in enumerate(found):
                table = tables.series_table(moments, remarks(opened, moments), everything=everything)
                title = tables.title_of(metric, names[series.id])
                drawn = chart(moments) if format_name == "table" else ""
                sys.stdout.write("\n" if index else "")
                print_table(replace(table, title=f"{title}\n\n{drawn}" if drawn else title), format_name)
    if not first:
        say(f"No run{f' that matches {asked}' if asked else ''} has {metric}.")
    return Exit.FINE if first else Exit.NOTHING_TO_JUDGE


@click.command()
@click.argument("words", nargs=-1, required=True, metavar="A B [FILTERS]")
@click.option("--metric", "metrics", multiple=True, metavar="NAME", help="Compare these, instead of the usual five.")
@last_option(default=10, help="Of a side that is a filter, only the last N sweeps. Default: 10.")
@click.option("--all", "everything", is_flag=True, help="List every point, however many.")
@format_option
@db_option
def compare(
    words: tuple[str, ...], metrics: tuple[str, ...], last: int, everything: bool, format_name: str, db: str | None
) -> Exit:
    """Two sweeps, runs or filters side by side.

    \b
      axsweep compare last~1 last
      axsweep compare tags.sdk=1.9 tags.sdk=1.10 model=yunet
      axsweep compare 'last backend=onnxruntime' 'last backend=openvino'
    """
    from axsweep.queries import compare as comparing
    from axsweep.queries.lookup import chosen_by, newest
    from axsweep.report.cells import FOR_PEOPLE
    from axsweep.report.compare_table import compare_table
    from axsweep.store import locate, open_history, parse_filters

    others, db = take_db(words, db)
    if len(others) < 2:
        raise UserError("compare needs two sides, such as: axsweep compare last~1 last")
    both = parse_filters(others[2:])
    with open_history(locate(db)) as opened:
        sides, cuts = [], []
        for text in others[:2]:
            own = chosen_by(opened, _side_words(text))
            side, cut = newest(opened, replace(own, terms=(*own.terms, *both.terms)), last)
            if not opened.series(side):
                raise UserError(f"no run matches {' '.join([text, *others[2:]])}")
            sides.append(side)
            cuts.append(cut)
        names = [name.strip() for text in metrics for name in text.split(",")]
        comparison = comparing.compare(opened, sides[0], sides[1], names or comparing.METRICS)
    everything = everything or format_name not in FOR_PEOPLE
    table = compare_table(comparison, f"A is {others[0]}, B is {others[1]}; intervals are 95%", everything=everything)
    print_table(replace(table, notes=[*table.notes, *([_only_last(last)] if any(cuts) else [])]), format_name)
    return Exit.FINE if comparison.pairs else Exit.NOTHING_TO_JUDGE


def _side_words(text: str) -> list[str]:
    """A side is one or more words. A word with no `=` after a filter is part of its value, as in `video=my clip`."""
    words: list[str] = []
    for word in text.split(" "):
        if words and "=" in words[-1] and "=" not in word:
            words[-1] += f" {word}"
        elif word:
            words.append(word)
    if not words:
        raise UserError("a side of compare is empty; give a sweep, a run or filters")
    return [word.strip() for word in words]


@click.command()
@click.argument("words", nargs=-1, metavar="[SWEEP] [FILTERS]")
@click.option("--max-p99-ms", type=float, metavar="N", help="The limit on the 99th percentile of latency under load.")
@last_option(default=30, help="Only points that one of the last N sweeps measured. Default: 30.")
@format_option
@db_option
def best(words: tuple[str, ...], max_p99_ms: float | None, last: int, format_name: str, db: str | None) -> Exit:
    """The fastest point within a limit on latency, and the smallest window within 95% of it.

    It chooses for each model, video and machine, from each point's newest sweep.
    """
    from axsweep.queries.best import choices
    from axsweep.queries.lookup import chosen_by, newest
    from axsweep.report.best_table import best_table
    from axsweep.report.cells import FOR_PEOPLE
    from axsweep.store import locate, open_history

    if max_p99_ms is not None and not 0 < max_p99_ms < math.inf:
        raise UserError(f"--max-p99-ms must be a positive number, not {max_p99_ms:g}")
    others, db = take_db(words, db)
    with open_history(locate(db)) as opened:
        filters, cut = newest(opened, chosen_by(opened, others), last)
        found = choices(opened, filters, max_p99_ms)
    notes = [*([_only_last(last)] if cut else []), *([] if found else ["No ok run matches."])]
    print_table(best_table(found, max_p99_ms, notes, for_people=format_name in FOR_PEOPLE), format_name)
    return Exit.FINE if any(choice.fastest for choice in found) else Exit.NOTHING_TO_JUDGE
