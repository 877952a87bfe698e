"""How many cameras a point holds: which count to try next, and what runs out at the first that fails."""

import math
from collections.abc import Mapping, Sequence
from itertools import takewhile
from typing import Any, NamedTuple

from axsweep.analysis.bottleneck import SATURATED, bottleneck
from axsweep.errors import UserError
from axsweep.groups import grouped
from axsweep.records.point import FIT_IN_MEMORY, MAX_CAMERAS
from axsweep.records.run import RunRecord, without_replaced
from axsweep.records.schema import metrics_of
from axsweep.records.tails import too_few

FIRST_OVERLOAD = 1.15
FIRST_STEP = 0.04  # of the count
POINT_NUMBER = "capacity.point"  # in a run's provenance: which point's search it belongs to
RESERVE = "capacity.reserve_pct"  # there too


class Limits(NamedTuple):
    max_p99_ms: float = 100.0
    max_dropped_pct: float = 1.0
    reserve_pct: float = 10.0  # of the cameras that the CPUs can serve, since their speed changes from minute to minute

    @classmethod
    def checked(
        cls, max_p99_ms: float | None, max_dropped_pct: float | None, reserve_pct: float | None = None
    ) -> "Limits":
        """None stands for the default. Raises UserError."""
        if max_p99_ms is not None and not 0 < max_p99_ms < math.inf:
            raise UserError(f"--max-p99-ms must be a positive number, not {max_p99_ms:g}")
        if max_dropped_pct is not None and not 0 <= max_dropped_pct <= 100:
            raise UserError(f"--max-dropped-pct must be a number from 0 to 100, not {max_dropped_pct:g}")
        if reserve_pct is not None and not 0 <= reserve_pct < 100:
            raise UserError(f"--reserve-pct must be at least 0 and under 100, not {reserve_pct:g}")
        given = zip(cls._fields, (max_p99_ms, max_dropped_pct, reserve_pct), strict=True)
        return cls(**{name: float(value) for name, value in given if value is not None})


class Trial(NamedTuple):
    cameras: int
    fits: bool
    ceiling: float = math.inf  # of one that doesn't fit: the most cameras that its figures leave possible
    lacked_cpus: bool = False


class Capacity(NamedTuple):
    """What was found for one point."""

    point: dict[str, Any]  # its fields, without `cameras`
    runs: Sequence[RunRecord]  # the survey, then the trials
    cameras: int | None = None  # None if a run broke, or the search is unfinished
    held: RunRecord | None = None  # the run at that count
    failed: RunRecord | None = None  # the run at one more, or the one that broke
    runs_out: str | None = None
    in_reserve: bool = False  # whether one more met the limits, and only left too little in reserve

    @property
    def trials(self) -> Sequence[RunRecord]:
        return self.runs[1:]


def capacity_of(point: dict[str, Any], runs: Sequence[RunRecord], limits: Limits) -> Capacity:
    """`runs` are those of one point's search so far, in order."""
    if (trials := trials_in(runs, limits)) is None:
        return Capacity(point, runs, failed=runs[-1])
    held, failed = bracket(trials)
    last_runs = {run.settings["cameras"]: run for run in runs[1:]}
    if held == MAX_CAMERAS:
        return Capacity(point, runs, held, last_runs[held])
    if failed != held + 1:
        return Capacity(point, runs)
    missed = min(trial.cameras for run in runs[1:] if (trial := trial_of(run, limits)) and not trial.fits)
    runs_out = what_runs_out(last_runs[missed], runs[0], limits)
    return Capacity(point, runs, held, last_runs.get(held), last_runs[held + 1], runs_out, missed > held + 1)


def capacities_in(runs: Sequence[RunRecord]) -> tuple[list[Capacity], Limits]:
    """What a stored sweep of `capacity` found, from its runs in order. A point whose survey is missing is left out."""
    own = [run for run in without_replaced(runs) if POINT_NUMBER in run.provenance]
    trial = next((run.settings for run in own if "cameras" in run.settings), {})
    reserve_pct = next((float(run.provenance[RESERVE]) for run in own if RESERVE in run.provenance), None)
    limits = Limits.checked(trial.get("budget.live_max_p99_ms"), trial.get("budget.live_max_dropped_pct"), reserve_pct)
    found = [
        capacity_of(without_count_and_budget(search[-1].point_fields) | {"budget": None}, search, limits)
        for search in grouped(own, lambda run: run.provenance[POINT_NUMBER]).values()
        if "cameras" not in search[0].settings
    ]
    return found, limits


def without_count_and_budget(fields: Mapping[str, Any]) -> dict[str, Any]:
    """`capacity` chooses those anew for each trial."""
    return {key: value for key, value in fields.items() if key.partition(".")[0] not in ("cameras", "budget")}


def trials_in(runs: Sequence[RunRecord], limits: Limits) -> list[Trial] | None:
    """Of a survey and the runs after it. None if one of them broke."""
    trials = [trial for run in runs[1:] if (trial := trial_of(run, limits))]
    return _with_reserve(trials, limits) if runs[0].status == "ok" and len(trials) == len(runs) - 1 else None


def _with_reserve(trials: list[Trial], limits: Limits) -> list[Trial]:
    """If the least count that failed lacked CPUs, it shows how many they can serve. A count near that doesn't fit."""
    least = min((trial for trial in trials if not trial.fits), key=lambda trial: trial.cameras, default=None)
    if not (least and least.lacked_cpus and limits.reserve_pct):
        return trials
    most = max(1.0, (1 - limits.reserve_pct / 100) * least.ceiling)
    return [trial if trial.cameras <= most else Trial(trial.cameras, False, most) for trial in trials]


def trial_of(run: RunRecord, limits: Limits) -> Trial | None:
    """None for a run that broke."""
    cameras = run.settings["cameras"]
    if FIT_IN_MEMORY in run.provenance:
        return Trial(cameras, False, int(run.provenance[FIT_IN_MEMORY]))
    if run.status != "ok":
        return None
    live = _live(run)
    within = live["p99_ms"] <= limits.max_p99_ms and live["dropped_pct"] <= limits.max_dropped_pct
    if within and not too_few(live["frames"]):
        return Trial(cameras, True)
    # Dropped frames were decoded too. Where CPUs are short, fewer cameras would leave that time to the pipeline.
    served, decoding = max(live["fps"] / live["rate"], 1e-9), _decoding_share(live) if _uses_all_cpus(live) else 0.0
    return Trial(cameras, False, 1 / (decoding / cameras + (1 - decoding) / served), _uses_all_cpus(live))


def bracket(trials: Sequence[Trial]) -> tuple[int, int | None]:
    """The greatest count that fits (0 if none does), and the least that has failed. One failure outweighs any fit."""
    failed = min((trial.cameras for trial in trials if not trial.fits), default=None)
    return max((trial.cameras for trial in trials if trial.cameras < (failed or math.inf)), default=0), failed


def next_count(estimate: float, trials: Sequence[Trial]) -> int | None:
    """None once the answer is known. It comes from above, since a count that fails takes far less time to try."""
    held, failed = bracket(trials)
    if held == MAX_CAMERAS or failed == held + 1:
        return None
    if failed is None:
        return min(2 * held or max(1, math.ceil(FIRST_OVERLOAD * estimate)), MAX_CAMERAS)
    last, middle = trials[-1], (held + failed) // 2
    in_a_row = len(list(takewhile(lambda trial: trial.fits == last.fits, reversed(trials))))
    step = max(1, round(FIRST_STEP * last.cameras)) * 2 ** max(0, in_a_row - 2)
    count = min(held + step, middle) if last.fits else min(max(failed - step, middle), last.ceiling)
    return max(math.floor(count), held + 1)


def what_runs_out(failed: RunRecord, survey: RunRecord, limits: Limits) -> str:
    """In a few words. `survey` is a run of the same point with the usual passes."""
    if FIT_IN_MEMORY in failed.provenance:
        return "memory"
    if failed.disturbance:
        return "busy host"
    live, usual, verdict = _live(failed), metrics_of(survey), bottleneck(survey)
    if (usual.get("latency_p50_ms") or 0) > limits.max_p99_ms:
        return "one frame's latency"
    if _uses_all_cpus(live):
        return "CPUs, mostly decoding" if _decoding_share(live) > 0.5 else "CPUs"
    if live["decode_ms"] * live["rate"] >= 1000 * SATURATED:
        return "a camera's decoder"
    offered_fps = live["cameras"] * live["rate"]
    if offered_fps < SATURATED * (usual.get("fps") or 0):
        return "slow frames"
    if verdict and verdict.kind in ("device", "host", "window"):
        return verdict.label
    if offered_fps >= SATURATED * (usual.get("device_fps") or math.inf) and not (verdict and verdict.kind == "cpu"):
        return "device"
    return "CPUs" if verdict and verdict.kind == "cpu" else "pipeline"


def _live(run: RunRecord) -> dict[str, Any]:
    assert run.result
    return dict(run.result["live"])


def _uses_all_cpus(live: dict[str, Any]) -> bool:
    return bool((live["cpu_cores"] or 0) >= SATURATED * live["cpu_count"])


def _decoding_share(live: dict[str, Any]) -> float:
    """Of the CPU time that the pass took."""
    return min(1.0, float(live["cameras"] * live["rate"] * live["decode_cpu_ms"] / 1000 / live["cpu_cores"]))
