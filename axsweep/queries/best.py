"""The best points of each model and video, in each track on each machine."""

from typing import Any

from axsweep.analysis.intervals import median_interval
from axsweep.analysis.nights import by_sweep, comparable, counts, newest_sensors, value_of
from axsweep.analysis.outputs import OUTPUT_FACTS, Output, differing_originals
from axsweep.analysis.tradeoff import (
    NO_LIMITS,
    CameraChoice,
    Candidate,
    Choice,
    LiveFigures,
    PickLimits,
    choose,
    choose_cameras,
    with_answers_of_surveys,
)
from axsweep.groups import grouped
from axsweep.queries.lookup import records_of
from axsweep.records.agreement import AGREEMENT
from axsweep.records.run import CAPACITY_TRACK, RunRecord
from axsweep.records.series import Sample, Series
from axsweep.records.tails import too_few
from axsweep.store import Filters, History

_ENERGY = "energy_j_per_frame"
_COLUMNS = ("fps", "loaded_p99_ms", "in_flight", "frames", _ENERGY, AGREEMENT, *LiveFigures._fields)
RECENT_SWEEPS = 30  # by default, a point that none of these measured is taken to be retired


def choices(history: History, filters: Filters, limits: PickLimits = NO_LIMITS) -> list[Choice]:
    """One for each track, machine, model and video. The fastest choice is first, unless it disagrees."""
    with_fps = [each for each in _candidates(history, filters) if each.fps.value or not each.live]
    return sorted((choose(group, limits) for group in grouped(with_fps, _choice_key).values()), key=_order)


def camera_choices(
    history: History, filters: Filters, limits: PickLimits, max_dropped_pct: float
) -> list[CameraChoice]:
    """One for each track, machine, model, video and rate that has a live pass. The most cameras are first."""
    live = [each for each in with_answers_of_surveys(_candidates(history, filters)) if each.live and each.cameras]
    groups = grouped(live, lambda each: (_choice_key(each), each.live and each.live.live_rate)).values()
    found = (choose_cameras(group, limits, max_dropped_pct) for group in groups)
    return sorted(found, key=lambda choice: (choice.most.disagrees, -choice.most.cameras) if choice.most else (True, 0))


def runs_behind(history: History, filters: Filters, choice: Choice) -> list[RunRecord]:
    """The runs that gave each candidate its figures."""
    firsts = records_of(history, (candidate.run for candidate in choice.candidates))
    sweeps = {candidate.series.id: firsts[candidate.run].sweep for candidate in choice.candidates}
    found = history.samples(filters.where(series=sweeps, sweep=set(sweeps.values())), ())
    runs = (run.run for series, samples in found for run in samples if counts(run) and run.sweep == sweeps[series.id])
    return list(records_of(history, runs).values())


def _choice_key(candidate: Candidate) -> tuple[object, ...]:
    """Tracks may run different code, as a pull request's does, so their points never compete."""
    series = candidate.series
    return series.track, series.machine, series.cpu_model, series.cpu_count, series.model, series.video


def _order(choice: Choice) -> tuple[bool, bool, float]:
    return (False, choice.fastest.disagrees, -choice.fastest.fps.value) if choice.fastest else (True, True, 0.0)


def _candidates(history: History, filters: Filters) -> list[Candidate]:
    found = [each for pair in history.samples(filters, _COLUMNS) if (each := _newest_measurement(*pair))]
    facts = history.provenance(Filters().where(run=[each.run for each in found]), OUTPUT_FACTS) if found else {}
    originals = differing_originals({each.run: Output(each.series, facts.get(each.run, {})) for each in found})
    return [
        each._replace(output_differs_from=originals.get(each.run)) if each.agreement_pct is None else each
        for each in found
    ]


def _newest_measurement(series: Series, samples: list[Sample]) -> Candidate | None:
    broke_since = False
    for sweep in reversed(by_sweep(samples).values()):
        runs = [run for run in sweep if counts(run) and _values([run], "fps") + _values([run], "live_p99_ms")]
        if runs:
            # `capacity` repeats a count until it has held often enough or has failed, so its last run decides.
            runs = runs[-1:] if series.track == CAPACITY_TRACK else runs
            return _candidate(series, [run for run in runs if not run.disturbed] or runs, broke_since)
        broke_since |= any(run.status != "ok" and not run.excluded for run in sweep)
    return None


def _candidate(series: Series, runs: list[Sample], broke_since: bool) -> Candidate:
    p99_ms, window = _median(runs, "loaded_p99_ms"), _median(runs, "in_flight")
    sensors = newest_sensors(runs, _ENERGY)
    live: dict[str, Any] = {name: _median(runs, name) for name in LiveFigures._fields}
    return Candidate(
        series=series,
        run=runs[0].run,
        started_at=runs[0].started_at,
        window=series.cores or (None if window is None else round(window)),
        fps=median_interval(_values(runs, "fps") or [0.0]),
        loaded_p99_ms=p99_ms,
        disturbed=runs[0].disturbed,
        p99_too_few_frames=p99_ms is not None and too_few(_median(runs, "frames")),
        energy_j_per_frame=_median(comparable(runs, _ENERGY, sensors), _ENERGY),
        energy_sensors=sensors,
        live=None if live["live_p99_ms"] is None else LiveFigures(**live),
        agreement_pct=min(_values(runs, AGREEMENT), default=None),
        broke_since=broke_since,
    )


def _values(runs: list[Sample], metric: str) -> list[float]:
    column = _COLUMNS.index(metric)
    return [value for run in runs if (value := run.values[column]) is not None]


def _median(runs: list[Sample], metric: str) -> float | None:
    return value_of(runs, _COLUMNS.index(metric))
