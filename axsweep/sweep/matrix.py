"""Measure a fixed matrix: all of a plan, or what an interrupted sweep left of it, and then its disturbed runs again."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from axsweep.errors import Faults, UserError
from axsweep.host.load import is_quiet
from axsweep.host.lock import machine_lock
from axsweep.host.machine import host_name
from axsweep.launchers import Job
from axsweep.launchers.passwords import reveal
from axsweep.records.run import RunRecord, without_replaced
from axsweep.records.typed import build
from axsweep.store import Filters, open_history
from axsweep.sweep.confirmation import confirm_sweep
from axsweep.sweep.format_0001 import upgraded_plan
from axsweep.sweep.loop import RunLoop
from axsweep.sweep.plan import Plan
from axsweep.sweep.revisions import make_checkouts


class Interrupted(KeyboardInterrupt):
    """Ctrl-C stopped a sweep, which can be resumed."""

    def __init__(self, sweep_id: str) -> None:
        self.sweep_id = sweep_id


class FixedJobs:
    """The strategy whose one round is known from the start."""

    def __init__(self, jobs: Sequence[Job]) -> None:
        self._rounds = iter([jobs])

    def ask(self) -> Sequence[Job]:
        return next(self._rounds, ())

    def tell(self, record: RunRecord) -> None:
        pass


class Remeasure:
    """The strategy that gives each disturbed run a new one to take its place, for as long as the host is quiet."""

    def __init__(self, plan: Plan, records: Sequence[RunRecord], say: Callable[[str], None]) -> None:
        disturbed = {run.id for run in without_replaced(records) if run.disturbance}
        jobs = (job for job in plan.jobs() if job.id in disturbed) if disturbed else ()
        self._waiting = [job for job in jobs if job.spec.launcher.MEASURES_HERE]  # no other host can be watched
        self._say = say

    def ask(self) -> Sequence[Job]:
        if again := replacements(self._waiting[:1], self._say):
            self._say(f"Run {self._waiting.pop(0).id} was disturbed, and the host is quiet now.")
        return again

    def tell(self, record: RunRecord) -> None:
        if record.disturbance:
            self._waiting.clear()


def replacements(disturbed: Sequence[Job], say: Callable[[str], None]) -> list[Job]:
    """A job to take the place of each of these, if this host is quiet now. Otherwise none."""
    if not disturbed:
        return []
    with machine_lock(say):
        return [replace(job, id=f"{job.id}r", replaces=job.id) for job in disturbed] if is_quiet() else []


def run_sweep(plan: Plan, loop: RunLoop) -> list[RunRecord]:
    loop.open_history()
    loop.spool.put_plan(plan.sweep, plan)
    with _holding_plan(plan.sweep.id, loop):
        records = loop.run(FixedJobs(list(plan.jobs())))
        records += loop.run(Remeasure(plan, records, loop.listener.say))
        confirm_sweep(plan, loop)
    return records


def resume_sweep(word: str | None, loop: RunLoop) -> list[RunRecord]:
    """Run what a sweep lacks, and give all its records; none if no sweep is unfinished. By default, the newest."""
    spool = loop.spool
    if spool.run_ids() or spool.sweep_ids():
        loop.open_history()
    if word is None and not spool.sweep_ids():
        return []
    with open_history(loop.location) as history:
        sweep = history.sweep(word or spool.sweep_ids()[-1])
    of_sweep = Filters().where(sweep=sweep.id)
    if sweep.id in spool.sweep_ids():
        with _holding_plan(sweep.id, loop):
            plan = spool.read_plan(sweep.id, lambda data: build(Plan, upgraded_plan(data)))
            # The spool first: a record moves only from there to the history, so none can be missed in both.
            done = set(spool.run_ids())
            with open_history(loop.location) as history:
                done |= history.run_ids(of_sweep)
            jobs = [job for job in plan.jobs() if job.id not in done]
            make_checkouts(plan.specs, loop.listener.say)
            _refuse_other_inputs(plan, jobs)
            loop.run(FixedJobs(jobs))
            with open_history(loop.location) as history:
                records = list(history.records(of_sweep))
            loop.run(Remeasure(plan, records, loop.listener.say))
            confirm_sweep(plan, loop)
    elif sweep.stored < (sweep.planned or 0):
        raise UserError(f"the plan of sweep {sweep.id} is not in {spool.folder}; resume it where it began")
    with open_history(loop.location) as history:
        return [record for record in history.records(of_sweep) if not record.confirmation]


@contextlib.contextmanager
def _holding_plan(sweep_id: str, loop: RunLoop) -> Iterator[None]:
    """Keeps other processes off the plan, and removes it once all its runs are made."""
    with loop.spool.lock_plan(sweep_id):
        try:
            yield
        except KeyboardInterrupt:
            raise Interrupted(sweep_id) from None
        loop.spool.drop_plan(sweep_id)


def _refuse_other_inputs(plan: Plan, jobs: Sequence[Job]) -> None:
    if plan.host != host_name() and any(job.spec.launcher.MEASURES_HERE for job in jobs):
        raise UserError(f"sweep {plan.sweep.id} began on {plan.host}, and this is {host_name()}; resume it there")
    files = {file.paths[0]: file for job in jobs for file in job.files.values()}
    if changes := [change for file in files.values() if (change := file.change())]:
        advice = "and one sweep never mixes two files; put it back, or start a new sweep"
        raise Faults(f"{change} since the sweep began, {advice}" for change in changes)
    for job in jobs:
        reveal(job.spec.point.video.path or "", {})
