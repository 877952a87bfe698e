"""The strategy that measures a sweep's disturbed runs again, if the host has become quiet."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from axsweep.host.load import is_quiet
from axsweep.host.lock import machine_lock
from axsweep.launchers import Job
from axsweep.records.run import RunRecord, without_replaced
from axsweep.sweep.plan import Plan


class Remeasure:
    """Each new run takes its disturbed one's place. It stops as soon as the host is busy again."""

    def __init__(self, plan: Plan, records: Sequence[RunRecord], say: Callable[[str], None]) -> None:
        disturbed = {run.id for run in without_replaced(records) if run.disturbance}
        jobs = (job for job in plan.jobs() if job.id in disturbed) if disturbed else ()
        self._waiting = [job for job in jobs if job.spec.launcher.MEASURES_HERE]  # no other host can be watched
        self._say = say

    def ask(self) -> Sequence[Job]:
        if not self._waiting:
            return ()
        with machine_lock(self._say):
            if not is_quiet():
                return ()
        job = self._waiting.pop(0)
        self._say(f"Run {job.id} was disturbed, and the host is quiet now.")
        return [replace(job, id=f"{job.id}r", replaces=job.id)]

    def tell(self, record: RunRecord) -> None:
        if record.disturbance:
            self._waiting.clear()
