"""A metric over time, for every series that the filters choose."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from axsweep.analysis.causes import FACT_NAMES, Difference, differences, facts_of
from axsweep.analysis.nights import by_sweep
from axsweep.analysis.tails import sweeps_with_too_few_frames, with_sample_counts
from axsweep.analysis.timeline import Moment, Past, moments_of
from axsweep.analysis.units import meanings, metric_named
from axsweep.groups import batches
from axsweep.queries.lookup import records_of
from axsweep.records.series import Sample, Series
from axsweep.store import Filters, History

RUNS_AT_ONCE = 6000
CAUSES_READ = 20  # of a series' broken or excluded runs, the newest; reading a record is slow


class Timeline(NamedTuple):
    series: Series
    moments: list[Moment]  # oldest first


def timelines(history: History, filters: Filters, metric: str) -> Iterator[Timeline]:
    """A series with nothing to show is left out."""
    metrics = meanings(metric_named(metric).name, history.user_metrics())
    columns = with_sample_counts(metrics)
    for series, samples in history.samples(filters, columns):
        if moments := _marked_moments(samples, metrics, columns):
            yield Timeline(series, moments)


def _marked_moments(samples: Sequence[Sample], metrics: Sequence[str], columns: Sequence[str]) -> list[Moment]:
    """As `moments_of` gives them, with a mark on each p99 that is from too few frames."""
    moments = moments_of(samples, metrics, columns)
    if brief := sweeps_with_too_few_frames(samples, metrics[0], columns):
        return [each._replace(p99_too_few_frames=True) if each.sweep in brief else each for each in moments]
    return moments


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


def pasts(history: History, filters: Filters, metrics: Sequence[str]) -> Iterator[Past]:
    """Several metrics of each series, with what explains them. Memory holds a few series at a time.

    A metric that the series never had gets no moments, except the first, which still shows the broken sweeps.
    """
    names = [meanings(metric) for metric in metrics]
    columns = with_sample_counts([name for each in names for name in each])
    for batch in batches(history.samples(filters, columns), RUNS_AT_ONCE, lambda pair: len(pair[1])):
        facts = history.provenance(filters.where(series=[series.id for series, _ in batch]), FACT_NAMES)
        records = records_of(history, (run for _, samples in batch for run in _worth_reading(samples)))
        for series, samples in batch:
            by_column = zip(columns, zip(*(sample.values for sample in samples), strict=True), strict=True)
            present = {metrics[0], *(name for name, values in by_column if values.count(None) < len(values))}
            moments = [_marked_moments(samples, each, columns) if present.intersection(each) else [] for each in names]
            yield Past(series, by_sweep(samples), moments, facts, records)


def _worth_reading(samples: list[Sample]) -> list[str]:
    odd = [sample.run for sample in samples if sample.status != "ok" or sample.excluded]
    return [*odd[-CAUSES_READ:], *(sample.run for sample in samples if sample.accepted)]
