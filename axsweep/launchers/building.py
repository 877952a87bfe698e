"""Let a back end build its engine before a run, outside the run's timeout."""

from dataclasses import replace

from axsweep.launchers.job import Job
from axsweep.records.durations import build_allowance
from axsweep.records.point import Budget, Counters

_ONE_FRAME = Budget(warmup=1, iterations=1, frames=1, device_frames=1)


def build_job(job: Job) -> Job | None:
    """A run of one frame, which leaves the engine in the back end's cache. None if the back end builds nothing."""
    if not (allowance_s := build_allowance(job.spec.point, job.spec.timeout_s)):
        return None
    video = replace(job.spec.point.video, rate=None)
    point = replace(job.spec.point, video=video, cameras=None, budget=_ONE_FRAME, counters=Counters())
    return replace(job, spec=replace(job.spec, point=point, timeout_s=allowance_s))
