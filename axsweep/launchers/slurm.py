"""Launch runs as Slurm jobs. A job makes its run as a local sweep does, and leaves the record in the spool."""

import contextlib
import json
import math
import os
import re
import shutil
import signal
import subprocess
import time
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

from axsweep.errors import UserError
from axsweep.host import machine
from axsweep.launchers.job import Job, LaunchContext, Machine
from axsweep.launchers.process import WITHHELD, read_log
from axsweep.launchers.supervise import make_run
from axsweep.records.run import Outcome, RunRecord, Status, timestamp
from axsweep.records.spec import Launcher, RunSpec
from axsweep.records.typed import Name, PositiveInt, build
from axsweep.store.spool import Spool, write_whole

POLL_S = 1.0
SLACK_S = 300.0  # what a job may take beyond its run's timeout: starting, hashing, waiting for the node's lock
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


class _State(NamedTuple):
    job_id: str
    state: str
    reason: str


@dataclass
class _Flight:
    job: Job
    job_id: str
    give_up_at: float = math.inf
    reason: str = ""


def _slurm(*command: str) -> str:
    try:
        done = subprocess.run(command, capture_output=True, text=True, timeout=60, start_new_session=True)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise UserError(f"launcher=slurm: cannot run {command[0]} ({error}); start the sweep on a login node") from None
    if done.returncode:
        raise UserError(f"launcher=slurm: {' '.join(done.stderr.split()) or f'{command[0]} failed'}")
    return done.stdout


@dataclass(frozen=True)
class Slurm(Launcher):
    kind: str = "slurm"
    partition: Name | None = None
    constraint: Name | None = None
    gres: Name | None = None
    account: Name | None = None
    qos: Name | None = None
    parallel: PositiveInt = 8

    def placement(self) -> dict[str, str]:
        names = ("partition", "constraint", "gres", "account", "qos")
        return {name: value for name in names if (value := getattr(self, name))}

    def check(self, specs: Sequence[RunSpec]) -> str:
        """Refuses what the cluster would. Returns the name under which its identical nodes share their series."""
        if not find_spec("submitit"):
            raise UserError('launcher=slurm needs an extra; install axsweep with "[slurm]"')
        options = [f"--{name}={value}" for name, value in self.placement().items()]
        _slurm("sbatch", "--test-only", "--exclusive", *options, "--wrap=true")
        cluster = re.search(r"^ClusterName\s*=\s*(\S+)", _slurm("scontrol", "show", "config"), re.M)
        return f"slurm:{cluster[1]}" if cluster else "slurm"

    def series_settings(self) -> dict[str, Any]:
        return {"launcher.gres": self.gres} if self.gres else {}

    def launch(self, jobs: Sequence[Job], context: LaunchContext) -> Generator[RunRecord, None, None]:
        return Coordinator(self, context).run(jobs)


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


class Coordinator:
    """Keeps `parallel` jobs in the queue. A job is named after its run, so a later coordinator finds it again."""

    def __init__(self, launcher: Slurm, context: LaunchContext) -> None:
        self._launcher, self._spool, self._say, self._stored = launcher, context.spool, context.say, context.stored
        self._flights: dict[str, _Flight] = {}

    def run(self, jobs: Sequence[Job]) -> Generator[RunRecord, None, None]:
        try:
            queue = self._queue()
            waiting = deque(job for job in jobs if not self._adopt(job, queue.get(job.id)))
            while waiting or self._flights:
                while waiting and len(self._flights) < self._launcher.parallel:
                    self._submit(waiting.popleft())
                time.sleep(POLL_S)
                yield from self._landed()
        except (KeyboardInterrupt, GeneratorExit):
            self._cancel([job.id for job in jobs])
            raise

    def _folder(self, run_id: str) -> Path:
        return self._spool.folder / "jobs" / run_id

    def _queue(self) -> dict[str, _State]:
        """Each run's newest job. `squeue` shows ended jobs too for some minutes, and needs no accounting."""
        listed = _slurm(
            "squeue", "--noheader", "--states=all", f"--user={os.getuid()}", "--sort=i", "--format=%i|%T|%r|%j"
        )
        rows = (line.split("|", 3) for line in listed.splitlines())
        return {row[3].removeprefix("axsweep-"): _State(*row[:3]) for row in rows if len(row) == 4}

    def _adopt(self, job: Job, state: _State | None) -> bool:
        """Take over what an earlier coordinator submitted: a job that is queued, or one that has since ended."""
        folder = self._folder(job.id)
        # Without submitit's file, the coordinator died while submitting, and the job has nothing to run.
        submitted = next(folder.glob("*_submitted.pkl"), None)
        if submitted:
            self._flights[job.id] = _Flight(job, submitted.name.partition("_")[0])
        elif state and state.state not in _ENDED:
            _slurm("scancel", state.job_id)
        return bool(submitted)

    def _submit(self, job: Job) -> None:
        import submitit

        folder = self._folder(job.id)
        executor = submitit.SlurmExecutor(folder, max_num_timeout=0)
        executor.update_parameters(
            job_name=f"axsweep-{job.id}",
            time=math.ceil((job.spec.longest_s + SLACK_S) / 60),
            exclusive=True,
            mem="0",  # all of the node's
            use_srun=False,  # the batch script itself has every core of the node
            stderr_to_stdout=True,
            signal_delay_s=5,
            wckey=None,
            additional_parameters={"no-requeue": True, "chdir": job.spec.directory},
            **self._launcher.placement(),
        )
        # Slurm keeps a copy of the environment, so the history's password is taken out of it.
        withheld = {name: os.environ.pop(name) for name in WITHHELD if name in os.environ}
        try:
            submitted = executor.submit(run_on_node, job, self._spool, folder)
        except submitit.core.utils.FailedJobError as error:
            sweep = job.sweep.id
            raise UserError(f"Slurm refused a job: {error}; go on later with `axsweep resume {sweep}`") from None
        finally:
            os.environ.update(withheld)
        self._flights[job.id] = _Flight(job, submitted.job_id)

    def _landed(self) -> Iterator[RunRecord]:
        try:
            queue = self._queue()
        except UserError:
            queue = None  # a controller that doesn't answer says nothing about the jobs
        for run_id, flight in list(self._flights.items()):
            state = queue.get(run_id, _State(flight.job_id, "", "")) if queue is not None else None
            record = self._spool.record(run_id)
            if record is None and (status := self._lost(flight, state)):
                record = self._stored(run_id) or self._record_loss(flight, *status)
            elif record is None and state and state.state == "COMPLETED":
                record = self._stored(run_id)
            if record:
                del self._flights[run_id]
                shutil.rmtree(self._folder(run_id), ignore_errors=True)
                yield record

    def _lost(self, flight: _Flight, state: _State | None) -> tuple[Status, str] | None:
        """Why a job that has left no record never will, once that is certain."""
        now, name = time.monotonic(), state.state if state else None
        if name == "PENDING" and state and state.reason not in (*_ORDINARY_WAITS, flight.reason):
            flight.reason = state.reason
            self._say(f"Slurm job {flight.job_id} is waiting: {state.reason}")
        elif name in ("", "COMPLETED"):
            flight.give_up_at = min(flight.give_up_at, now + _SHARED_FOLDER_LAG_S)
            if now > flight.give_up_at:
                return "crashed", f"ended and left no record; does every node share {self._spool.folder}?"
        elif name in _ENDED:
            return "timeout" if name in ("TIMEOUT", "DEADLINE") else "crashed", f"ended as {name}"
        elif name == "RUNNING":
            flight.give_up_at = min(flight.give_up_at, now + flight.job.spec.longest_s + 2 * SLACK_S)
        return ("timeout", "outlasted its time limit") if now > flight.give_up_at else None

    def _record_loss(self, flight: _Flight, status: Status, cause: str) -> RunRecord:
        job, folder = flight.job, self._folder(flight.job.id)
        record = job.record(Machine(job.machine or "slurm", pool=job.machine), timestamp(), Outcome(status))
        with contextlib.suppress(OSError):
            record = build(RunRecord, json.loads((folder / _CLAIM).read_bytes()))
        with contextlib.suppress(OSError), open(folder / f"{flight.job_id}_0_log.out", "rb") as log:
            record = replace(record, log=read_log(log))
        record = replace(record, status=status, error=f"Slurm job {flight.job_id} {cause}")
        self._spool.put_record(record)
        self._cancel([record.id])
        return record

    def _cancel(self, run_ids: Sequence[str]) -> None:
        for run_id in run_ids:
            shutil.rmtree(self._folder(run_id), ignore_errors=True)
        with contextlib.suppress(UserError):
            queue = self._queue()
            if live := [queue[run].job_id for run in run_ids if run in queue and queue[run].state not in _ENDED]:
                _slurm("scancel", *live)
