"""The study that finds how many cameras each point holds."""

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import replace

from axsweep.analysis.capacity import (
    POINT_NUMBER,
    RESERVE,
    Capacity,
    Limits,
    bracket,
    capacity_of,
    next_count,
    trial_of,
    trials_in,
)
from axsweep.backends import EngineBackend
from axsweep.config.keys import ResolvedConfig
from axsweep.errors import Faults
from axsweep.launchers import Job
from axsweep.records.durations import default_timeout
from axsweep.records.point import Budget, Point
from axsweep.records.run import CAPACITY_TRACK, RunRecord
from axsweep.records.spec import RunSpec
from axsweep.records.tails import LEAST_FOR_P99
from axsweep.sweep.matrix import replacements
from axsweep.sweep.plan import Plan
from axsweep.sweep.planner import CheckedPlan, plan_sweep

TRIAL_SECONDS = 8.0
LEAST_FRAMES_IN_ALL = 459  # if none of so many is late, a share of 1% or more is ruled out at the 99% level
_SURVEY = Budget("survey", iterations=20, latency_seconds=0.3, seconds=1, device_seconds=0.3)


def plan_capacity(configs: Sequence[ResolvedConfig], faults: list[str], say: Callable[[str], None]) -> CheckedPlan:
    """Each point is checked with one camera. Raises Faults, with those that are given."""
    for config in configs:
        if not isinstance(config.backend, EngineBackend):
            faults.append(f"capacity needs the live pass, which backend={config.backend.kind} doesn't have")
        if config.cameras not in (None, 1):
            faults.append("capacity chooses the number of cameras itself; leave out cameras=")
    planned = plan_sweep([replace(config, cameras=1, track=CAPACITY_TRACK) for config in configs], faults, say)
    if planned.faults:
        raise Faults(planned.faults)
    return planned._replace(plan=replace(planned.plan, sweep=replace(planned.plan.sweep, planned=None)))


class _Search:
    """One point's. A brief run with the usual passes, the survey, gives the first guess; then come the trials."""

    def __init__(self, spec: RunSpec, repeats: int, limits: Limits) -> None:
        self._spec, self._repeats, self._limits = spec, repeats, limits
        self.runs: list[RunRecord] = []

    def next_spec(self) -> RunSpec | None:
        point = self._spec.point
        if not self.runs:
            budget = replace(_SURVEY, warmup=point.budget.warmup)
            return self._with(replace(point, cameras=None, video=replace(point.video, rate=None), budget=budget))
        survey, trials = self.runs[0].result, trials_in(self.runs, self._limits)
        if not survey or trials is None:
            return None
        rate = point.video.rate or survey["source"]["rate"]
        count, (held, _) = next_count(survey["throughput"]["fps"] / rate, trials), bracket(trials)
        if count is None and 0 < sum(trial.cameras == held for trial in trials) < self._repeats:
            count = held
        return self._with(replace(point, cameras=count, budget=self._trial_budget(count, rate))) if count else None

    def is_failure(self, run: RunRecord) -> bool:
        return bool(self.runs and (trial := trial_of(run, self._limits)) and not trial.fits)

    def found(self) -> Capacity:
        point = {key: value for key, value in self._spec.point_fields.items() if key != "cameras"}
        return capacity_of(point, self.runs, self._limits)

    def _trial_budget(self, cameras: int, rate: float) -> Budget:
        asked = self._spec.point.budget
        seconds = asked.live_seconds or max(asked.seconds or 0, TRIAL_SECONDS)
        least_frames = max(LEAST_FOR_P99, math.ceil(LEAST_FRAMES_IN_ALL / cameras))
        return Budget(
            "trial",
            warmup=asked.warmup,
            live_seconds=max(seconds, least_frames / rate),
            live_max_p99_ms=self._limits.max_p99_ms,
            live_max_dropped_pct=self._limits.max_dropped_pct,
            live_only=True,
        )

    def _with(self, point: Point) -> RunSpec:
        """A timeout that the user gave stays. Only the survey's answers are compared with a reference's."""
        spec = replace(self._spec, reference=None) if point.cameras else self._spec
        is_default = spec.timeout_s == default_timeout(spec.point)
        return replace(spec, point=point, timeout_s=default_timeout(point) if is_default else spec.timeout_s)


class CapacityStudy:
    """A round has the next run of each point that is still open."""

    def __init__(self, plan: Plan, limits: Limits, say: Callable[[str], None]) -> None:
        self._plan, self._limits, self._say, self._numbers = plan, limits, say, itertools.count(1)
        self._searches = [_Search(*each, limits) for each in zip(plan.specs, plan.repeats, strict=True)]
        self._asked: dict[str, tuple[_Search, Job]] = {}
        self._disturbed: list[RunRecord] = []

    def ask(self) -> Sequence[Job]:
        if again := self._measure_again():
            return again
        self._asked = {}
        for number, search in enumerate(self._searches, 1):
            if spec := search.next_spec():
                facts = {POINT_NUMBER: str(number), RESERVE: str(self._limits.reserve_pct)}
                job = replace(self._plan.job(next(self._numbers), spec), provenance=facts)
                self._asked[job.id] = search, job
        return [job for _, job in self._asked.values()]

    def tell(self, record: RunRecord) -> None:
        search, job = self._asked[record.replaces or record.id]
        if record.disturbance and not record.replaces and job.spec.launcher.MEASURES_HERE and search.is_failure(record):
            self._disturbed.append(record)
        else:
            search.runs.append(record)

    def found(self) -> list[Capacity]:
        return [search.found() for search in self._searches]

    def _measure_again(self) -> list[Job]:
        """A count that failed on a busy host gets one more try, if the host is quiet now."""
        disturbed, self._disturbed = self._disturbed, []
        if not (again := replacements([self._asked[run.id][1] for run in disturbed], self._say)):
            for run in disturbed:
                self._asked[run.id][0].runs.append(run)
        return again
