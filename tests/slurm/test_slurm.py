"""Sweeps on a real Slurm."""

import itertools
import signal
import subprocess
import sys
from pathlib import Path

from axsweep.store import Filters, locate, open_history
from tests.slurm.ordinary_user import PYTHON
from tests.sweep.builders import (
    BRIEF,
    GOOD,
    confirm,
    gated_recipe,
    processes_here,
    provenance,
    recipe,
    rows,
    start,
    wait_until,
)


def queue(*options):
    return subprocess.check_output(["squeue", "--noheader", "--format=%i", *options], text=True).split()


def test_a_crash_and_a_killed_coordinator_end_with_each_run_stored_once(axsweep, monkeypatch):
    # With the machine lock out of play, only exclusive jobs keep the measurements apart.
    monkeypatch.setenv("BASH_ENV", str(Path("own_lock.sh").absolute()))
    Path("own_lock.sh").write_text('export AXSWEEP_LOCK="$AXSWEEP_LOCK.$SLURM_JOB_ID"')
    timed = (
        f"began = time.time(); time.sleep(1)\nprint(began, time.time(), file=open('spans', 'a'), flush=True)\n{GOOD}"
    )
    gated_recipe("a.py")
    recipe("b.py", "ctypes.string_at(0)")
    for name in "cde":
        recipe(f"{name}.py", timed)
    earlier = queue("--states=all")
    coordinator = start("launcher=slurm", "launcher.parallel=4", "launcher.constraint=fast", "model=?.py", *BRIEF)
    wait_until(lambda: Path("a.started").exists() and len(list(Path().glob("results/*/jobs/*/*_submitted.pkl"))) == 4)
    coordinator.kill()
    coordinator.communicate()
    assert len(queue()) == 4
    Path("a.hold").unlink()
    wait_until(lambda: len(queue()) < 4)
    assert rows("select count(*) from runs") == [(0,)], "only a coordinator writes the history"
    axsweep("resume", expect=3)
    statuses = dict(rows("select model, status from runs"))
    assert statuses == {"a": "ok", "b": "crashed", "c": "ok", "d": "ok", "e": "ok"}
    assert rows("select count(*), min(machine), max(machine) from runs") == [(5, "node1", "node1")]
    assert len(queue("--states=all")) - len(earlier) == len(set(provenance("slurm.job"))) == 5
    spans = sorted(tuple(map(float, line.split())) for line in Path("spans").read_text().splitlines())
    assert len(spans) == 3
    assert all(before[1] <= after[0] for before, after in itertools.pairwise(spans))


def test_a_cancelled_job_and_a_hang_become_outcomes():
    gated_recipe("a.py")
    recipe("b.py")
    recipe("c.py", "time.sleep(600)")
    coordinator = start("launcher=slurm", "model=?.py", "timeout=8", *BRIEF)
    wait_until(lambda: Path("a.started").exists() and len(queue()) == 3)
    subprocess.run(["scancel", *sorted(queue(), key=int)[:2]], check=True)
    coordinator.communicate(timeout=50)
    assert coordinator.returncode == 3
    found = rows("select status, machine, error from runs order by model")
    assert [row[:2] for row in found] == [("crashed", "node1"), ("crashed", "slurm:lab"), ("timeout", "node1")]
    assert "CANCELLED" in found[1][2]
    wait_until(lambda: not processes_here(), seconds=20)


def test_ctrl_c_cancels_the_jobs_and_resume_makes_them_afresh(axsweep):
    gated_recipe("a.py")
    words = ["launcher=slurm", "model=a.py", "cores=1,2", *BRIEF]
    coordinator = start(*words, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    wait_until(Path("a.started").exists)
    coordinator.send_signal(signal.SIGINT)
    coordinator.communicate(timeout=30)
    assert coordinator.returncode == 130
    wait_until(lambda: not queue(), seconds=20)
    Path("a.hold").unlink()
    axsweep("resume")
    assert rows("select status from runs") == [("ok",), ("ok",)]


def test_identical_nodes_share_a_series_and_other_hardware_does_not(axsweep, monkeypatch):
    monkeypatch.setenv("BASH_ENV", str(Path("node.sh").absolute()))
    for node in ("", "export SLURMD_NODENAME=node2", "taskset -pc 0 $$ >/dev/null; export SLURMD_NODENAME=small"):
        Path("node.sh").write_text(node)
        axsweep("launcher=slurm", "cores=1", *BRIEF)
    series = dict(rows("select machine, series from runs"))
    assert series["node1"] == series["node2"] != series["small"]
    with open_history(locate()) as history:
        (run,) = history.records(Filters().where(machine="small"))
    monkeypatch.setattr(sys, "executable", PYTHON)  # this process is root's, and so is the job that it submits
    (again,) = confirm(run)
    assert (again.status, again.confirmation, again.pool) == ("ok", 1, "slurm:lab")


def test_what_the_cluster_would_refuse_is_found_in_planning(axsweep):
    assert "partition" in axsweep("launcher=slurm", "launcher.partition=none", expect=2).stderr
    assert not Path("results").exists()
