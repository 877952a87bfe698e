"""Partitions that hide or limit their jobs, and users with defaults of their own."""

import os
import signal
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest

from axsweep.launchers.slurm import commands, coordinator
from tests.slurm.ordinary_user import USER
from tests.sweep.builders import BRIEF, provenance, rows, start, wait_until

DEFAULTS = {
    "SQUEUE_PARTITION": "main",
    "SQUEUE_NAMES": "mine",
    "SCANCEL_PARTITION": "main",
    "SCANCEL_STATE": "RUNNING",
    "SBATCH_JOB_NAME": "mine",
    "SBATCH_ARRAY_INX": "1-3",
    "SBATCH_WAIT": "1",
    "SBATCH_PARTITION": "main",
}


def jobs(columns, *options):
    return subprocess.check_output(["squeue", "--noheader", f"--format={columns}", *options], text=True).splitlines()


def set_state(partition, state):
    subprocess.run(["scontrol", "update", f"PartitionName={partition}", f"State={state}"], check=True)


@pytest.mark.parametrize(("partition", "defaults"), [("hidden", {}), ("short", DEFAULTS)], ids=["hidden", "defaults"])
def test_a_pending_job_is_tracked_and_ctrl_c_cancels_it(partition, defaults, request):
    set_state(partition, "DOWN")
    request.addfinalizer(lambda: set_state(partition, "UP"))
    words = ["launcher=slurm", f"launcher.partition={partition}", "cores=1", "timeout=60", *BRIEF]
    sweep = start(*words, env=os.environ | defaults, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    request.addfinalizer(sweep.kill)
    os.set_blocking(sweep.stderr.fileno(), False)
    wait_until(lambda: b"is waiting: PartitionDown" in (sweep.stderr.buffer.read() or b""), seconds=60)
    assert jobs("%u %P %T") == [f"{USER} {partition} PENDING"]
    sweep.send_signal(signal.SIGINT)
    assert sweep.wait(30) == 130
    wait_until(lambda: not jobs("%i"), seconds=20)
    assert rows("select count(*) from runs") == [(0,)]


@pytest.mark.parametrize(
    ("words", "asked"),
    [
        (["launcher.partition=per_node"], "4000M 6:00"),
        (["launcher.partition=per_cpu"], f"{100 * os.cpu_count()}M 6:00"),
        (["launcher.partition=short", "launcher.mem=3000"], "3000M 2:00"),
    ],
)
def test_a_job_is_fitted_to_its_partition(axsweep, words, asked):
    axsweep("launcher=slurm", *words, "cores=1", "timeout=60", *BRIEF)
    assert rows("select status from runs") == [("ok",)]
    assert jobs("%m %l", "--states=all", f"--jobs={provenance('slurm.job')[0]}") == [asked]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["launcher.partition=per_node", "launcher.mem=8G"], "at most 4000M"),
        (["launcher.partition=short", "timeout=100"], "MaxTime of 2 min, which leaves 90 s"),
        (["launcher.mem=lots"], "such as launcher.mem=8G"),
    ],
)
def test_a_job_that_would_wait_for_ever_is_refused_in_planning(axsweep, words, message):
    assert message in axsweep("plan", "launcher=slurm", *words, expect=2).stderr
    assert not Path("results").exists()


def test_squeue_is_asked_less_as_jobs_wait_and_at_once_when_there_is_a_new_one(monkeypatch):
    asked_at, watch = [], coordinator.QueueWatch()
    monkeypatch.setattr(commands, "queue", lambda: asked_at.append(now) or {})
    monkeypatch.setattr(coordinator, "time", SimpleNamespace(monotonic=lambda: now))
    for now in range(601):
        watch.look(["a"] if now < 600 else ["a", "b"])
    assert asked_at[:4] == [0, 1, 3, 6]
    assert (len(asked_at), asked_at[-2] - asked_at[-3], asked_at[-1]) == (28, 30, 600)
