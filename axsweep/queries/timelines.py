"""A metric over time, for every series that the filters choose."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from axsweep.analysis.causes import Difference, differences, facts_of
from axsweep.analysis.timeline import Moment, moments_of
from axsweep.analysis.units import meanings, metric_named
from axsweep.queries.lookup import records_of
from axsweep.records.series import Series
from axsweep.store import Filters, History


class Timeline(NamedTuple):
    series: Series
    moments: list[Moment]  # oldest first


def timelines(history: History, filters: Filters, metric: str) -> Iterator[Timeline]:
    """A series with nothing to show is left out."""
    metrics = meanings(metric_named(metric).name)
    for series, samples in history.samples(filters, metrics):
        if moments := moments_of(samples, metrics):
            yield Timeline(series, moments)


def remarks(history: History, moments: Sequence[Moment]) -> dict[str, list[str | Difference]]:
    """By run: what else changed with each new level, why a sweep is broken, and the reasons for people's marks."""
    measured = [moment for moment in moments if moment.state == "ok"]
    steps = [(before.run, after.run) for before, after in pairwise(measured) if after.change_pct is not None]
    marked = [moment for moment in moments if moment.state != "ok" or moment.accepted]
    records = records_of(history, [*(run for step in steps for run in step), *(moment.run for moment in marked)])
    found: dict[str, list[str | Difference]] = {}
    for moment in marked:
        record = records[moment.run]
        error = [record.error.strip().partition("\n")[0]] if record.error and moment.state == "broken" else []
        found[moment.run] = [*error, *(mark.reason for mark in record.marks)]
    for before, after in steps:
        found.setdefault(after, []).extend(differences(facts_of(records[before]), facts_of(records[after])))
    return found
