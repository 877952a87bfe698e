"""`history`: a metric over time."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain, islice
from typing import Any, NamedTuple

from axsweep.analysis.labels import labels
from axsweep.api.arguments import File, Word, filter_words, take_db
from axsweep.api.calls import public
from axsweep.api.recent import only_last
from axsweep.api.table import Table
from axsweep.errors import Exit, UserError
from axsweep.queries.lookup import outside_studies
from axsweep.queries.timelines import Timeline, remarks, timelines
from axsweep.report import history_table
from axsweep.report import table as layout
from axsweep.report.cells import FOR_PEOPLE
from axsweep.report.chart import chart
from axsweep.store import History, open_history, parse_filters

CHARTED_SERIES = 4
OVERVIEW_SWEEPS = 30


class StreamedHistory(NamedTuple):
    tables: Iterator[layout.Table]  # read from the history as they are used, so that memory stays flat
    exit_code: Exit
    messages: list[str]


@public
def history(
    metric: str, *words: Word, last: int | None = None, all: bool = False, db: File | None = None, **filters: Any
) -> Table:
    """A metric over time: a row for each sweep of each series, or for the `last` few.

    It prints as a chart for each series, or as a line for each if there are many. With `all`, always as charts.
    """
    asked = filter_words(words, filters)
    with stream_history(metric, asked, "json", last=last, all=all, db=db) as found:
        data = [replace(table, rows=list(table.rows)) for table in found.tables]
    parts = {"json": data, "csv": data}
    for format in FOR_PEOPLE:
        with stream_history(metric, asked, format, last=last, all=all, db=db) as for_people:
            parts[format] = list(for_people.tables)
    return Table(parts.__getitem__, found.exit_code, found.messages)


@contextmanager
def stream_history(
    metric: str, words: Sequence[str], format: str, *, last: int | None, all: bool, db: File | None
) -> Iterator[StreamedHistory]:
    """`history` in one format, to be used once."""
    others, location = take_db(words, db)
    if "=" in metric:
        raise UserError(f"name the metric first, such as: axsweep history fps {metric}")
    asked = parse_filters(others)
    with open_history(location) as opened:
        asked = outside_studies(opened, asked)
        names = labels(opened.series(asked))
        overview = format in FOR_PEOPLE and not all and len(names) > CHARTED_SERIES
        filters, notes = only_last(opened, asked, OVERVIEW_SWEEPS if overview and last is None else last)
        rest = timelines(opened, filters, metric)
        first = list(islice(rest, 1))
        found = chain(first, rest)
        if format not in FOR_PEOPLE:
            tables = iter([history_table.moments_table(found)])
        elif overview and first:
            notes.append("Add filters, such as cores=4, for a chart.")
            tables = iter([history_table.overview_table(metric, found, names, notes)])
        else:
            tables = (_one_series(opened, metric, names[each.series.id], each, format, all) for each in found)
        if first:
            yield StreamedHistory(tables, Exit.FINE, [])
        else:
            message = f"No run{f' that matches {asked}' if asked else ''} has {metric}."
            yield StreamedHistory(tables, Exit.NOTHING_TO_JUDGE, [message])


def _one_series(opened: History, metric: str, name: str, timeline: Timeline, format: str, all: bool) -> layout.Table:
    table = history_table.series_table(timeline.moments, remarks(opened, timeline.moments), everything=all)
    title = history_table.title_of(metric, name, timeline.moments)
    drawn = chart(timeline.moments) if format == "table" else ""
    return replace(table, title=f"{title}\n\n{drawn}" if drawn else title)
