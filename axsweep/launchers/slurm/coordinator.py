"""Keep a sweep's jobs in Slurm's queue, and turn each into a record, whatever becomes of it."""

import contextlib
import json
import math
import os
import shutil
import signal
import time
from collections import deque
from collections.abc import Callable, Collection, Generator, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from axsweep.errors import UserError
from axsweep.host import machine
from axsweep.launchers.job import Job, LaunchContext, Machine
from axsweep.launchers.process import read_log
from axsweep.launchers.slurm import commands
from axsweep.launchers.slurm.commands import QueueEntry, run_slurm, slurm_environment
from axsweep.launchers.slurm.request import SLACK_S
from axsweep.launchers.supervise import make_run
from axsweep.records.outcome import Outcome, Status
from axsweep.records.run import RunRecord, timestamp
from axsweep.records.typed import build
from axsweep.store.spool import Spool, write_whole

POLL_S = 1.0
LONGEST_PAUSE_S = 30.0  # between two calls of squeue
_SHARED_FOLDER_LAG_S = 60.0  # how long NFS may hide another node's new file
_ENDED = (
    "BOOT_FAIL",
    "CANCELLED",
    "COMPLETED",
    "DEADLINE",
    "FAILED",
    "NODE_FAIL",
    "OUT_OF_MEMORY",
    "PREEMPTED",
    "TIMEOUT",
)
_ORDINARY_WAITS = ("None", "Priority", "Resources", "BeginTime", "Cleaning", "Prolog")
_CLAIM = "claim.json"


@dataclass
class _QueuedJob:
    job: Job
    slurm_id: str
    give_up_at: float = math.inf
    reason: str = ""


def run_on_node(job: Job, spool: Spool, job_folder: Path) -> None:
    """The body of a job. Its claim is the record that stands if the job is lost."""
    signal.signal(signal.SIGTERM, signal.SIG_DFL)  # submitit ignores it, and a cancelled job would go on measuring
    name = os.environ.get("SLURMD_NODENAME") or machine.host_name()
    node = Machine(name, machine.hardware(), machine.cpu_count(), pool=job.machine)
    job = replace(job, provenance=job.provenance | {"slurm.job": os.environ["SLURM_JOB_ID"]})
    write_whole(job_folder / _CLAIM, job.record(node, timestamp(), Outcome("crashed")))
    record = make_run(job, node)
    # The coordinator withdraws the claim before it cancels, so that a worker killed by Ctrl-C is no outcome.
    if (job_folder / _CLAIM).exists():
        spool.put_record(record)


class QueueWatch:
    """Asks `squeue` less and less often while the jobs stay as they are, since the whole cluster shares its server."""

    def __init__(self) -> None:
        self._seen: dict[str, QueueEntry | None] = {}
        self._pause_s, self._due_at = POLL_S, 0.0

    def look(self, run_ids: Collection[str]) -> dict[str, QueueEntry] | None:
        """The queue, or None if it is too soon to ask or the controller doesn't answer."""
        if time.monotonic() < self._due_at and self._seen.keys() == set(run_ids):
            return None
        queue = None
        with contextlib.suppress(UserError):
            queue = commands.queue()
        seen = {run_id: (queue or {}).get(run_id) for run_id in run_ids}
        self._pause_s = min(1.5 * self._pause_s, LONGEST_PAUSE_S) if seen == self._seen else POLL_S
        self._seen, self._due_at = seen, time.monotonic() + self._pause_s
        return queue


class Coordinator:
    """Keeps `parallel` jobs in the queue. A job is named after its run, so a later coordinator finds it again."""

    def __init__(self, request: Callable[[Job], dict[str, str]], parallel: int, context: LaunchContext) -> None:
        self._request, self._parallel = request, parallel
        self._spool, self._say, self._stored = context.spool, context.say, context.stored
        self._queued: dict[str, _QueuedJob] = {}
        self._watch = QueueWatch()

    def run(self, jobs: Sequence[Job]) -> Generator[RunRecord, None, None]:
        try:
            queue = commands.queue()
            waiting = deque(job for job in jobs if not self._adopt(job, queue.get(job.id)))
            while waiting or self._queued:
                while waiting and len(self._queued) < self._parallel:
                    self._submit(waiting.popleft())
                time.sleep(POLL_S)
                yield from self._finished_records()
        except (KeyboardInterrupt, GeneratorExit):
            self._cancel([job.id for job in jobs])
            raise

    def _folder(self, run_id: str) -> Path:
        return self._spool.folder / "jobs" / run_id

    def _adopt(self, job: Job, state: QueueEntry | None) -> bool:
        """Take over what an earlier coordinator submitted: a job that is queued, or one that has since ended."""
        folder = self._folder(job.id)
        # Without submitit's file, the coordinator died while submitting, and the job has nothing to run.
        submitted = next(folder.glob("*_submitted.pkl"), None)
        if submitted:
            self._queued[job.id] = _QueuedJob(job, submitted.name.partition("_")[0])
        elif state and state.state not in _ENDED:
            run_slurm("scancel", state.job_id)
        return bool(submitted)

    def _submit(self, job: Job) -> None:
        import submitit

        folder = self._folder(job.id)
        executor = submitit.SlurmExecutor(folder, max_num_timeout=0)
        executor.update_parameters(
            job_name=f"axsweep-{job.id}",
            exclusive=True,
            use_srun=False,  # the batch script itself has every core of the node
            stderr_to_stdout=True,
            signal_delay_s=5,
            wckey=None,
            additional_parameters={"no-requeue": True, "chdir": job.spec.directory},
            **self._request(job),
        )
        try:
            with slurm_environment():
                submitted = executor.submit(run_on_node, job, self._spool, folder)
        except submitit.core.utils.FailedJobError as error:
            sweep = job.sweep.id
            raise UserError(f"Slurm refused a job: {error}; go on later with `axsweep resume {sweep}`") from None
        self._queued[job.id] = _QueuedJob(job, submitted.job_id)

    def _finished_records(self) -> Iterator[RunRecord]:
        queue = self._watch.look(self._queued)
        for run_id, queued in list(self._queued.items()):
            state = queue.get(run_id, QueueEntry(queued.slurm_id, "", "")) if queue is not None else None
            record = self._spool.record(run_id)
            if record is None and state and (status := self._why_lost(queued, state)):
                record = self._stored(run_id) or self._record_loss(queued, *status)
            elif record is None and state and state.state == "COMPLETED":
                record = self._stored(run_id)
            if record:
                del self._queued[run_id]
                shutil.rmtree(self._folder(run_id), ignore_errors=True)
                yield record

    def _why_lost(self, queued: _QueuedJob, state: QueueEntry) -> tuple[Status, str] | None:
        """Why a job that has left no record never will, once that is certain."""
        now, name = time.monotonic(), state.state
        if name in ("PENDING", "SUSPENDED"):
            queued.give_up_at = math.inf
        if name == "PENDING" and state.reason not in (*_ORDINARY_WAITS, queued.reason):
            queued.reason = state.reason
            self._say(f"Slurm job {queued.slurm_id} is waiting: {state.reason}")
        elif name in ("", "COMPLETED"):
            queued.give_up_at = min(queued.give_up_at, now + _SHARED_FOLDER_LAG_S)
            if now > queued.give_up_at:
                return "crashed", f"ended and left no record; does every node share {self._spool.folder}?"
        elif name in _ENDED:
            return "timeout" if name in ("TIMEOUT", "DEADLINE") else "crashed", f"ended as {name}"
        elif name == "RUNNING":
            queued.give_up_at = min(queued.give_up_at, now + queued.job.spec.longest_s + 2 * SLACK_S)
        return ("timeout", "outlasted its time limit") if now > queued.give_up_at else None

    def _record_loss(self, queued: _QueuedJob, status: Status, cause: str) -> RunRecord:
        job, folder = queued.job, self._folder(queued.job.id)
        record = job.record(Machine(job.machine or "slurm", pool=job.machine), timestamp(), Outcome(status))
        with contextlib.suppress(OSError):
            record = build(RunRecord, json.loads((folder / _CLAIM).read_bytes()))
        with contextlib.suppress(OSError), open(folder / f"{queued.slurm_id}_0_log.out", "rb") as log:
            record = replace(record, log=read_log(log))
        record = replace(record, status=status, error=f"Slurm job {queued.slurm_id} {cause}")
        self._spool.put_record(record)
        self._cancel([record.id])
        return record

    def _cancel(self, run_ids: Sequence[str]) -> None:
        for run_id in run_ids:
            shutil.rmtree(self._folder(run_id), ignore_errors=True)
        with contextlib.suppress(UserError):
            queue = commands.queue()
            if live := [queue[run].job_id for run in run_ids if run in queue and queue[run].state not in _ENDED]:
                run_slurm("scancel", *live)
