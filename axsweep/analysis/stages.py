"""A run's stages per frame, and which of them moved between two sets of runs."""

import statistics
from collections.abc import Sequence
from typing import Literal, NamedTuple

from axsweep.records.run import RunRecord
from axsweep.records.schema import schema_of, stage_kind, stages_of

SOURCE_PULL = "source_pull"
LEAST_MOVE = 0.05  # of the stage's own time
LEAST_SHARE = 0.01  # of the time of all stages


class StageTime(NamedTuple):
    name: str
    kind: str | None
    wall_ms: float  # per frame
    cpu_ms: float | None  # per frame, on the calling thread


def stage_times(run: RunRecord) -> list[StageTime]:
    """Per frame, the slowest first. A row's means are per call, and a step may be called more than once a frame."""
    stages = [stage for stage in stages_of(run) if stage.mean_ms is not None]
    frames = statistics.mode([stage.count for stage in stages if stage.count] or [1.0])
    times = []
    for stage in stages:
        calls = (stage.count or frames) / frames
        cpu_ms = None if stage.cpu_mean_ms is None else stage.cpu_mean_ms * calls
        times.append(StageTime(stage.name, stage_kind(run, stage), (stage.mean_ms or 0.0) * calls, cpu_ms))
    return sorted(times, key=lambda time: -time.wall_ms)


class StageMove(NamedTuple):
    """Wall time per frame; None where the stage wasn't there."""

    name: str
    before_ms: float | None
    after_ms: float | None

    @property
    def change_ms(self) -> float:
        return (self.after_ms or 0.0) - (self.before_ms or 0.0)


def stage_moves(before: Sequence[RunRecord], after: Sequence[RunRecord]) -> list[StageMove] | None:
    """The stages that moved by more than their spread, the largest move first.

    None where that can't be told: a side has no stages, or a units change lies between them.
    """
    table = _stage_table(after[-1])
    old, new = (
        [times for run in runs if _stage_table(run) == table and (times := _wall_ms(run))] for runs in (before, after)
    )
    if not (old and new):
        return None
    floor_ms = LEAST_SHARE * statistics.median(sum(times.values()) for times in old)
    moves = []
    for name in dict.fromkeys(name for times in (*old, *new) for name in times):
        sides = [[times[name] for times in side if name in times] for side in (old, new)]
        move = StageMove(name, *(statistics.median(side) if side else None for side in sides))
        spread_ms = statistics.median([abs(value - (move.before_ms or 0.0)) for value in sides[0]] or [0.0])
        if abs(move.change_ms) > max(floor_ms, 4 * spread_ms, LEAST_MOVE * (move.before_ms or 0.0)):
            moves.append(move)
    return sorted(moves, key=lambda move: -abs(move.change_ms))


def slowed_where(before: Sequence[RunRecord], after: Sequence[RunRecord], loss: float) -> Literal["all", "one"] | None:
    """Whether that share of speed went to more CPU time in all stages, which marks a slower CPU, or in one.

    Wall time wouldn't tell, since one slow stage makes the others wait.
    """
    old, new = ([{t.name: t.cpu_ms or 0.0 for t in stage_times(run)} for run in runs] for runs in (before, after))
    names = {name for times in (*old, *new) for name in times} - {SOURCE_PULL}
    then, now = ({name: statistics.median(t.get(name, 0.0) for t in side) for name in names} for side in (old, new))
    computing = [name for name in names if now[name] > 2 * LEAST_SHARE * sum(now.values())]
    if doubled := [now[name] - then[name] for name in computing if now[name] > 2 * then[name]]:
        return "one" if len(doubled) == 1 and doubled[0] >= loss / 2 * sum(then.values()) else None
    return "all" if len(computing) > 1 and all(now[name] >= (1 + loss / 4) * then[name] for name in computing) else None


def _wall_ms(run: RunRecord) -> dict[str, float]:
    return {time.name: time.wall_ms for time in stage_times(run)}


def _stage_table(run: RunRecord) -> str | None:
    return schema_of(run.producer, run.schema_version).stage_table if run.result else None
