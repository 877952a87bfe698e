"""A run's stages per frame, and which of them moved between two sets of runs."""

import statistics
from typing import NamedTuple

from axsweep.records.run import RunRecord
from axsweep.records.schema import stages_of

SOURCE_PULL = "source_pull"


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
        times.append(StageTime(stage.name, stage.kind, (stage.mean_ms or 0.0) * calls, cpu_ms))
    return sorted(times, key=lambda time: -time.wall_ms)
