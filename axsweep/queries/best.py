"""The best points of each model and video on each machine."""

from typing import Any

from axsweep.analysis.intervals import median_interval
from axsweep.analysis.nights import by_sweep, comparable, counts, newest_sensors, nights_of, value_of
from axsweep.analysis.outputs import OUTPUT_FACTS, Output, differing_originals
from axsweep.analysis.tradeoff import NO_LIMITS, Candidate, Choice, LiveFigures, PickLimits, choose
from axsweep.queries.lookup import records_of
from axsweep.records.agreement import AGREEMENT
from axsweep.records.run import RunRecord
from axsweep.records.series import Sample
from axsweep.records.tails import too_few
from axsweep.store import Filters, History

_ENERGY = "energy_j_per_frame"
_COLUMNS = ("fps", "loaded_p99_ms", "in_flight", "frames", _ENERGY, AGREEMENT, *LiveFigures._fields)
RECENT_SWEEPS = 30  # by default, a point that none of these measured is taken to be retired


def choices(history: History, filters: Filters, limits: PickLimits = NO_LIMITS) -> list[Choice]:
    """Uses each series' most recent measurement. The fastest choice is first, unless it disagrees."""
    groups: dict[tuple[object, ...], dict[str, Candidate]] = {}
    for series, samples in history.samples(filters, _COLUMNS):
        newest = (night for runs in reversed(by_sweep(samples).values()) for night in nights_of([_calmest(runs)], 0))
        if (night := next(newest, None)) is None:
            continue
        p99, window, frames = (value_of(night.samples, column) for column in (1, 2, 3))
        fps = median_interval([sample.values[0] or 0.0 for sample in night.samples])
        cores = series.cores or (None if window is None else round(window))
        sensors = newest_sensors(night.samples, _ENERGY)
        candidate = Candidate(
            series,
            night.samples[0].run,
            night.started_at,
            cores,
            fps,
            p99,
            night.samples[0].disturbed,
            p99 is not None and too_few(frames),
            value_of(comparable(night.samples, _ENERGY, sensors), 4),
            sensors,
            _live_figures(night.samples),
            _least_agreement(night.samples),
        )
        group = groups.setdefault((series.machine, series.cpu_model, series.cpu_count, series.model, series.video), {})
        # One point in two tracks is still one point.
        if (rival := group.get(series.point_id)) is None or rival.started_at < candidate.started_at:
            group[series.point_id] = candidate
    marked = _with_differing_outputs(history, [list(group.values()) for group in groups.values()])
    return sorted((choose(group, limits) for group in marked), key=_order)


def _order(choice: Choice) -> tuple[bool, bool, float]:
    return (False, choice.fastest.disagrees, -choice.fastest.fps.value) if choice.fastest else (True, True, 0.0)


def _with_differing_outputs(history: History, groups: list[list[Candidate]]) -> list[list[Candidate]]:
    candidates = [each for group in groups for each in group]
    facts = history.provenance(Filters().where(run=[each.run for each in candidates]), OUTPUT_FACTS) if groups else {}
    outputs = {each.run: Output(each.series, facts.get(each.run, {})) for each in candidates}
    originals = differing_originals(outputs)
    return [
        [
            each._replace(output_differs_from=originals.get(each.run)) if each.agreement_pct is None else each
            for each in group
        ]
        for group in groups
    ]


def _least_agreement(runs: list[Sample]) -> float | None:
    column = _COLUMNS.index(AGREEMENT)
    return min((value for run in runs if (value := run.values[column]) is not None), default=None)


def _live_figures(runs: list[Sample]) -> LiveFigures | None:
    medians: dict[str, Any] = {name: value_of(runs, _COLUMNS.index(name)) for name in LiveFigures._fields}
    return None if medians["live_p99_ms"] is None else LiveFigures(**medians)


def _calmest(runs: list[Sample]) -> list[Sample]:
    """A sweep's runs without the disturbed ones, if that leaves any."""
    return [run for run in runs if counts(run) and not run.disturbed] or runs


def runs_behind(history: History, filters: Filters, choice: Choice) -> list[RunRecord]:
    """The runs that gave each candidate its figures."""
    firsts = records_of(history, (candidate.run for candidate in choice.candidates))
    sweeps = {candidate.series.id: firsts[candidate.run].sweep for candidate in choice.candidates}
    found = history.samples(filters.where(series=sweeps, sweep=set(sweeps.values())), ())
    runs = (run.run for series, samples in found for run in samples if counts(run) and run.sweep == sweeps[series.id])
    return list(records_of(history, runs).values())
