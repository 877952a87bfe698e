"""Run a plan, or what is left of one: launch each job, and store its record as it comes."""

import contextlib
import subprocess
from collections.abc import Callable, Generator, Mapping, Sequence
from dataclasses import replace

from axsweep.config.keys import Launcher
from axsweep.errors import Faults, UserError
from axsweep.host.machine import host_name
from axsweep.launchers.passwords import reveal
from axsweep.launchers.supervise import make_run, on_this_machine
from axsweep.records.run import RunRecord
from axsweep.store import Filters, HistoryError, Location, open_history
from axsweep.store.pending import Keeper
from axsweep.store.spool import Spool
from axsweep.sweep.plan import Job, Plan
from axsweep.sweep.progress import Progress, counted, duration

Say = Callable[[str], None]


class Interrupted(KeyboardInterrupt):
    """Ctrl-C stopped a sweep, which can be resumed."""

    def __init__(self, sweep_id: str) -> None:
        self.sweep_id = sweep_id


def run_sweep(plan: Plan, location: Location, say: Say, typed_urls: Mapping[str, str]) -> list[RunRecord]:
    """The records come from memory, so they are there even if the history was locked throughout."""
    keeper, spool = Keeper(location, say), Spool(location.spool)
    keeper.open()
    spool.put_plan(plan)
    with spool.hold_plan(plan.sweep.id):
        return _finish(plan, list(plan.jobs()), location, keeper, say, typed_urls)


def resume_sweep(word: str | None, location: Location, say: Say) -> list[RunRecord]:
    """Run what a sweep lacks, and give all its records; none if no sweep is unfinished. By default, the newest."""
    keeper, spool = Keeper(location, say), Spool(location.spool)
    if spool.run_ids() or spool.sweep_ids():
        keeper.open()
    if word is None and not spool.sweep_ids():
        return []
    with open_history(location) as history:
        sweep = history.sweep(word or spool.sweep_ids()[-1])
    of_sweep = Filters().where(sweep=sweep.id)
    if sweep.id in spool.sweep_ids():
        with spool.hold_plan(sweep.id) as plan:
            # The spool first: a record moves only from there to the history, so none can be missed in both.
            done = set(spool.run_ids())
            with open_history(location) as history:
                done |= history.run_ids(of_sweep)
            jobs = [job for job in plan.jobs() if job.blank.id not in done]
            _refuse_other_inputs(plan, jobs)
            _finish(plan, jobs, location, keeper, say, {})
    elif sweep.stored < (sweep.planned or 0):
        raise UserError(f"the plan of sweep {sweep.id} is not in {spool.folder}; resume it where it began")
    with open_history(location) as history:
        return list(history.records(of_sweep))


def _refuse_other_inputs(plan: Plan, jobs: Sequence[Job]) -> None:
    if jobs and plan.launcher.kind == "local" and plan.host != host_name():
        raise UserError(f"sweep {plan.sweep.id} began on {plan.host}, and this is {host_name()}; resume it there")
    files = {file.paths[0]: file for job in jobs for file in job.files.values()}
    if changes := [change for file in files.values() if (change := file.change())]:
        advice = "and one sweep never mixes two files; put it back, or start a new sweep"
        raise Faults(f"{change} since the sweep began, {advice}" for change in changes)
    for job in jobs:
        reveal(job.point.video.path or "", {})


def _finish(
    plan: Plan, jobs: Sequence[Job], location: Location, keeper: Keeper, say: Say, typed_urls: Mapping[str, str]
) -> list[RunRecord]:
    spool, progress, records = Spool(location.spool), Progress(jobs, say), []
    try:
        length = f", about {duration(progress.left_s)}" if plan.launcher.kind == "local" else " on Slurm"
        say(f"Sweep {plan.sweep.id}: {counted(len(jobs), 'run')} to make{length}")
        keeper.store(first=True)
        with contextlib.closing(launch(jobs, plan.launcher, location, say, typed_urls)) as launched:
            for record in launched:
                records.append(record)
                keeper.store(last=len(records) == len(jobs))
                progress.finished(record)
    except KeyboardInterrupt:
        raise Interrupted(plan.sweep.id) from None
    spool.drop_plan(plan.sweep.id)
    return records


def launch(
    jobs: Sequence[Job], launcher: Launcher, location: Location, say: Say, typed_urls: Mapping[str, str]
) -> Generator[RunRecord, None, None]:
    """Yields each job's record once it is safe in the spool."""
    spool = Spool(location.spool)
    commit = git_provenance(jobs[0].directory) if jobs else {}
    jobs = [job._replace(blank=replace(job.blank, provenance=job.blank.provenance | commit)) for job in jobs]
    if launcher.kind == "slurm":
        from axsweep.launchers.slurm import Coordinator

        yield from Coordinator(launcher, spool, say).run(jobs, lambda run_id: _stored(location, run_id))
        return
    for job in jobs:
        record = make_run(job, on_this_machine(job), say, typed_urls)
        spool.put_record(record)
        yield record


def _stored(location: Location, run_id: str) -> RunRecord | None:
    with contextlib.suppress(HistoryError), open_history(location) as history:
        return next(iter(history.records(Filters().where(run=run_id))), None)
    return None


def git_provenance(directory: str) -> dict[str, str]:
    """The commit of the launch directory, if it is in a repository."""
    command = ["git", "--no-optional-locks", "-C", directory, "status", "--porcelain=v2", "--branch", "-uno"]
    try:
        lines = subprocess.run(command, capture_output=True, check=True, timeout=30).stdout.splitlines()
    except (OSError, subprocess.SubprocessError):
        return {}
    commit = next((line.split()[-1].decode() for line in lines if line.startswith(b"# branch.oid ")), "")
    dirty = any(not line.startswith(b"#") for line in lines)
    return {"git.commit": commit, "git.dirty": str(dirty).lower()} if commit.isalnum() else {}
