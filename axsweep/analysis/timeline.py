"""One metric of one series over time, with its changes, failures and units changes."""

from collections.abc import Sequence
from itertools import pairwise, product
from statistics import median
from typing import Literal, NamedTuple

from axsweep.analysis import find_changes
from axsweep.analysis.nights import by_sweep, comparable, nights_of, sensor_sets, sensors_changed
from axsweep.analysis.units import reason_between
from axsweep.records.run import RunRecord
from axsweep.records.series import Sample, Series

State = Literal["ok", "excluded", "broken"]


class Moment(NamedTuple):
    """One sweep. Only an `ok` one has a value."""

    sweep: str
    started_at: str
    run: str  # the first of its runs, or the one accepted
    state: State
    metric: str  # on the far side of a units change, not the metric that was asked for
    value: float | None = None  # the median of its runs
    low: float | None = None  # the least and the greatest of them
    high: float | None = None
    runs: int = 0
    broken_runs: int = 0
    accepted: bool = False
    level: float | None = None  # the median between the changes on either side
    change_pct: float | None = None  # set on the first sweep at a new level
    units_change: str | None = None  # the reason, on the first sweep after a break
    disturbed: bool = False  # the value rests on a run that the host disturbed
    p99_too_few_frames: bool = False


class Past(NamedTuple):
    series: Series
    sweeps: dict[str, list[Sample]]  # by id, oldest first
    timelines: list[list[Moment]]  # one for each metric
    facts: dict[str, dict[str, str]]  # each run's provenance, by its id
    records: dict[str, RunRecord]  # of the accepted runs, and of the newest that are broken or excluded


def moments_of(samples: Sequence[Sample], metrics: Sequence[str], columns: Sequence[str]) -> list[Moment]:
    """Changes are sought within each of `metrics`: one, then its other meanings. `columns` names the values."""
    sweeps = by_sweep(samples)
    found: dict[str, Moment] = {}
    sensors_in: dict[str, str | None] = {}  # by sweep
    for metric, sensors in product(metrics, sensor_sets(samples, metrics[0])):
        column = columns.index(metric)
        alike = (comparable(runs, metric, sensors) for runs in sweeps.values()) if sensors else sweeps.values()
        nights = nights_of(alike, column)
        sensors_in |= {night.sweep: sensors for night in nights} if sensors else {}
        values = [night.value for night in nights]
        previous: float | None = None
        for start, end in pairwise([0, *find_changes(values), len(values)] if values else []):
            level = median(values[start:end])
            change_pct = 100 * (level / previous - 1) if previous else None
            for value, _, runs in nights[start:end]:
                first = runs[0]
                run, sweep, accepted = first.run, first.sweep, first.accepted
                spread, disturbed = (value, value, value, 1, 0), first.disturbed
                if len(sweeps[sweep]) > 1:
                    each = [sample.values[column] or 0.0 for sample in runs]
                    spread = (value, min(each), max(each), len(runs), _broken(sweeps[sweep]))
                    run, accepted = next(((sample.run, True) for sample in runs if sample.accepted), (run, False))
                    disturbed = any(sample.disturbed for sample in runs)
                found[sweep] = Moment(
                    sweep, first.started_at, run, "ok", metric, *spread, accepted, level, change_pct, None, disturbed
                )
                change_pct = None
            previous = level

    moments, meaning, last_sensors = [], None, None
    for sweep, runs in sweeps.items():
        if moment := found.get(sweep):
            if meaning not in (None, moment.metric):
                moment = moment._replace(units_change=reason_between(str(meaning), moment.metric))
            elif last_sensors not in (None, sensors_in.get(sweep)):
                moment = moment._replace(units_change=sensors_changed(last_sensors, sensors_in.get(sweep)))
            moments.append(moment)
            meaning, last_sensors = moment.metric, sensors_in.get(sweep)
        elif (broken := _broken(runs)) or all(sample.excluded for sample in runs):
            state: State = "broken" if broken else "excluded"
            moments.append(
                Moment(sweep, runs[0].started_at, runs[0].run, state, meaning or metrics[0], broken_runs=broken)
            )
    return moments


def _broken(runs: Sequence[Sample]) -> int:
    return sum(run.status != "ok" and not run.excluded for run in runs)
