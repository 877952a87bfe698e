"""Run Slurm's commands so that the user's own defaults can't change what they do or show."""

import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from axsweep.errors import UserError
from axsweep.launchers.process import WITHHELD

# These filter or reshape what a command shows, or make it ask a question.
_DISPLAY_DEFAULTS = ("SQUEUE_", "SCANCEL_", "SINFO_", "SCONTROL_")
# A variable overrides a job's script. These would rename, multiply, move, share or limit the job, or wait for it.
# The others, such as SBATCH_RESERVATION, are honoured.
_JOB_DEFAULTS = (
    *("ARRAY_INX", "CLUSTERS", "ERROR", "EXCLUSIVE", "EXPORT", "GET_USER_ENV", "INPUT", "JOB_NAME", "MEM_PER_"),
    *("NO_REQUEUE", "OPEN_MODE", "OUTPUT", "OVERCOMMIT", "REQUEUE", "SIGNAL", "TIMELIMIT", "WAIT"),
    *("ACCOUNT", "CONSTRAINT", "GRES", "PARTITION", "QOS"),  # `placement` reads these itself
)
_IGNORED = (*_DISPLAY_DEFAULTS, *(f"SBATCH_{name}" for name in _JOB_DEFAULTS))


class QueueEntry(NamedTuple):
    job_id: str
    state: str
    reason: str


@contextmanager
def slurm_environment() -> Iterator[None]:
    """Slurm keeps a copy of a job's environment, so the history's password is taken out of it too."""
    names = [name for name in os.environ if name in WITHHELD or name.startswith(_IGNORED)]
    removed = {name: os.environ.pop(name) for name in names if name != "SBATCH_GRES_FLAGS"}
    try:
        yield
    finally:
        os.environ.update(removed)


def run_slurm(*command: str) -> str:
    try:
        with slurm_environment():
            done = subprocess.run(command, capture_output=True, text=True, timeout=60, start_new_session=True)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise UserError(f"launcher=slurm: cannot run {command[0]} ({error}); start the sweep on a login node") from None
    if done.returncode:
        raise UserError(f"launcher=slurm: {' '.join(done.stderr.split()) or f'{command[0]} failed'}")
    return done.stdout


def queue() -> dict[str, QueueEntry]:
    """Each run's newest job. `squeue` shows ended jobs too for some minutes, and needs no accounting."""
    # Without --all, only root sees the jobs of a hidden partition.
    mine = ("--all", "--states=all", f"--user={os.getuid()}")
    listed = run_slurm("squeue", *mine, "--noheader", "--sort=i", "--format=%i|%T|%r|%j")
    rows = (line.split("|", 3) for line in listed.splitlines())
    return {row[3].removeprefix("axsweep-"): QueueEntry(*row[:3]) for row in rows if len(row) == 4}
