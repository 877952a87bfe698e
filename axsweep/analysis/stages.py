"""A run's stages per frame, and which of them moved between two sets of runs."""

import statistics
from collections.abc import Sequence
from typing import NamedTuple

from axsweep.records.run import RunRecord
from axsweep.records.schema import finite, schema_of, stage_kind, stages_of

SOURCE_PULL = "source_pull"
LEAST_MOVE = 0.05  # of the stage's own time
LEAST_SHARE = 0.01  # of the time of all stages
SPREADS = 4  # a stage has moved when it is off by so many times its usual spread
LEAST_EXCESS = 0.05  # of the time of all stages, for one to be blamed whatever the host did
FASTEST_PACE = 0.9  # small stages may gain more from a fast host than a large one does, or may have been improved
WAITING_SHARE = 0.1  # a stage that computes for less of its time waits, as for an accelerator
FEWEST_RUNS = 4  # from which a stage's usual spread is known


class StageTime(NamedTuple):
    name: str
    kind: str | None
    wall_ms: float  # per frame
    cpu_ms: float | None  # per frame, on the calling thread


def stage_times(run: RunRecord) -> list[StageTime]:
    """Per frame, the slowest first. A row's means are per call, and a step may be called more than once a frame."""
    if not (stages := [stage for stage in stages_of(run) if stage.mean_ms is not None]):
        return []
    frames = statistics.mode([stage.count for stage in stages if stage.count] or [1.0])
    times = []
    for stage in stages:
        calls = (stage.count or frames) / frames
        cpu_ms = None if stage.cpu_mean_ms is None else stage.cpu_mean_ms * calls
        times.append(StageTime(stage.name, stage_kind(run, stage), (stage.mean_ms or 0.0) * calls, cpu_ms))
    return sorted(times, key=lambda time: -time.wall_ms)


class BatchUse(NamedTuple):
    """How full a stage's batches were, on average."""

    items: float  # frames or crops in one inference
    padding: float  # empty places that were computed too
    limit: float


def batch_use(run: RunRecord, stage: str) -> BatchUse | None:
    """None for a stage that gathers no batches."""
    row = (run.result or {})["per_operator"][stage]
    items, padding, limit = (finite(row.get(key)) for key in ("batch_mean", "batch_padding_mean", "batch_limit"))
    return BatchUse(items, padding or 0.0, limit) if items and limit else None


class StageMove(NamedTuple):
    """Wall time per frame; None where the stage wasn't there."""

    name: str
    before_ms: float | None
    after_ms: float | None

    @property
    def change_ms(self) -> float:
        return (self.after_ms or 0.0) - (self.before_ms or 0.0)


def stage_moves(
    before: Sequence[RunRecord], after: Sequence[RunRecord], first: str | None = None
) -> list[StageMove] | None:
    """The stages that moved by more than their spread, the largest move first, or else the stage `first`.

    None where that can't be told: a side has no stages, or a units change lies between them.
    """
    table = _stage_table(after[-1])
    old, new = (
        [times for run in runs if _stage_table(run) == table and (times := _wall_ms(run))] for runs in (before, after)
    )
    return moves_between(old, new, first) if old and new else None


def moves_between(
    old: Sequence[dict[str, float]], new: Sequence[dict[str, float]], first: str | None = None
) -> list[StageMove]:
    """The same, from each run's times by name."""
    floor_ms = LEAST_SHARE * statistics.median(sum(times.values()) for times in old)
    moves = []
    for name in dict.fromkeys(name for times in (*old, *new) for name in times):
        sides = [[times[name] for times in side if name in times] for side in (old, new)]
        move = StageMove(name, *(statistics.median(side) if side else None for side in sides))
        spread_ms = statistics.median([abs(value - (move.before_ms or 0.0)) for value in sides[0]] or [0.0])
        if name == first or abs(move.change_ms) > max(
            floor_ms, SPREADS * spread_ms, LEAST_MOVE * (move.before_ms or 0.0)
        ):
            moves.append(move)
    return sorted(moves, key=lambda move: (move.name != first, -abs(move.change_ms)))


def stage_that_slowed(before: Sequence[RunRecord], after: Sequence[RunRecord]) -> str | None:
    """The stage that took more time than the pace of the other stages explains, in nearly every run.

    A slow or a fast host changes all stages' CPU times alike, so this holds at any speed of the host. Wall time
    wouldn't tell, since one slow stage makes the others wait; it is only used for a stage that hardly computes.
    """
    before = [run for run in before if _stage_table(run) == _stage_table(after[-1])]
    old, new = ([times for run in runs if (times := _by_name(run))] for runs in (before, after))
    if len(old) < FEWEST_RUNS or not new:
        return None
    waiting = {name for name, time in new[-1].items() if (time.cpu_ms or 0.0) < WAITING_SHARE * time.wall_ms}
    then, now = (
        [{name: time.wall_ms if name in waiting else time.cpu_ms or 0.0 for name, time in run.items()} for run in side]
        for side in (old, new)
    )
    usual = {name: statistics.median(run.get(name, 0.0) for run in then) for name in now[-1]}
    total_ms, found = sum(usual.values()), {}

    def excess(run: dict[str, float], name: str) -> float:
        """As a share of a frame's time in all stages."""
        others = [other for other in usual if other != name and other not in waiting]
        if (others_ms := sum(usual[other] for other in others)) < LEAST_SHARE * total_ms:
            return (run.get(name, 0.0) - usual[name]) / total_ms if name in waiting else 0.0
        pace = sum(run.get(other, 0.0) for other in others) / others_ms
        return (run.get(name, 0.0) - usual[name] * max(pace, 1 if name in waiting else FASTEST_PACE)) / total_ms

    for name in usual if total_ms else ():
        spread = sorted(abs(excess(run, name)) for run in then)[2 * len(then) // 3]  # a normal standard deviation
        shown = sorted(excess(run, name) for run in now)[len(now) // 5]
        if shown >= max(LEAST_EXCESS, SPREADS * spread):
            found[name] = shown
    return max(found, key=found.__getitem__, default=None)


def least_cpu_rise(before: Sequence[RunRecord], after: Sequence[RunRecord]) -> float:
    """The share by which every stage that computes took more CPU time, which marks a slower host. Else 0."""
    before = [run for run in before if _stage_table(run) == _stage_table(after[-1])]
    old, new = ([times for run in runs if (times := _by_name(run))] for runs in (before, after))
    names = {name for times in old for name in times}.intersection(*new) if old and new else set()
    then, now = (
        {name: statistics.median(run[name].cpu_ms or 0.0 for run in side if name in run) for name in names}
        for side in (old, new)
    )
    rises = [now[name] / then[name] - 1 for name in names if then[name] > 2 * LEAST_SHARE * sum(then.values())]
    return max(min(rises), 0.0) if len(rises) > 1 else 0.0


def _by_name(run: RunRecord) -> dict[str, StageTime]:
    """Empty if the run has no CPU times. Waiting for the next frame is no stage of the pipeline."""
    times = {time.name: time for time in stage_times(run) if time.name != SOURCE_PULL}
    return times if all(time.cpu_ms is not None for time in times.values()) else {}


def _wall_ms(run: RunRecord) -> dict[str, float]:
    return {time.name: time.wall_ms for time in stage_times(run)}


def _stage_table(run: RunRecord) -> str | None:
    return schema_of(run.producer, run.schema_version).stage_table if run.result else None
