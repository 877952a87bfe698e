"""Runs on a host that is too busy, or is paused."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from axsweep.host import load
from axsweep.host.load import CpuTimes
from axsweep.report.sweep_table import sweep_table
from benchmarks.bottlenecks import neighbours
from tests.store.builders import make_run
from tests.sweep.builders import BRIEF, recipe, rows, start, wait_until

TIMED = [*BRIEF, "budget.frames=null", "budget.seconds=0.6", "cores=2"]
COMPUTES = "import hashlib\nreturn op.device(lambda frame: len(hashlib.sha512(bytes(2_000_000)).digest()))"


@pytest.mark.parametrize(
    ("busy_s", "steal_s", "own_s", "cause"),
    [
        (8.0, 0, 7.9, None),
        (8.0, 0, 6.0, "other processes took 25%"),
        (4.0, 0, 1.0, None),  # half of the CPUs were still idle
        (5.5, 0, 0.5, "other processes took 62%"),
        (6.0, 2.0, 6.0, "the hypervisor withheld 25%"),
        (7.6, 0.4, 7.6, None),
    ],
)
def test_a_run_is_disturbed_by_what_it_would_have_used(busy_s, steal_s, own_s, cause):
    found = CpuTimes(2.0, 8.0, busy_s, steal_s, own_s).disturbance()
    assert found == (cause and f"{cause} of the CPU time")


def test_a_few_clock_ticks_disturb_nothing():
    assert CpuTimes(0.01, 0.02, 0.02, 0.0, 0.0).disturbance() is None


def test_an_offline_cpu_does_not_shift_the_others(monkeypatch):
    stat = "cpu 9 9 9 9 9 9 9 9\ncpu0 100 0 0 0 0 0 0 0\ncpu2 200 0 0 50 0 0 0 0\ncpu3 400 0 0 0 0 0 0 0\nintr 5"
    monkeypatch.setattr(load, "read_kernel_file", lambda path: stat if path == "/proc/stat" else "")
    monkeypatch.setattr(load, "allowed_cpus", lambda: [2])
    assert CpuTimes.now()[1:3] == (2.5, 2.0)


def test_a_pipelines_own_living_processes_are_not_others():
    before = CpuTimes.now()
    spin = "import time\nwhile time.process_time() < 0.5: pass\nprint(flush=True); input()"
    with subprocess.Popen([sys.executable, "-c", spin], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        child.stdout.readline()
        assert CpuTimes.now().since(before).own_s > 0.4
        child.kill()


def test_a_host_that_stays_busy_is_named_everywhere_and_costs_no_extra_run(axsweep):
    recipe("r.py", COMPUTES)
    with neighbours():
        done = axsweep("model=r.py", *TIMED)
    assert rows("select status, disturbed, excluded from runs") == [("ok", 1, 0)]
    assert "busy host" in done.stdout
    assert "other processes took" in done.stdout
    assert "Bottleneck: busy host" in axsweep("show", rows("select id from runs")[0][0]).stdout
    assert "A busy host disturbed" in axsweep("best").stdout
    assert "disturbed" in axsweep("history", "fps").stdout
    assert "A busy host disturbed" in axsweep("report", "-o", "-").stdout


def test_a_run_whose_passes_are_too_short_to_tell_is_judged_as_a_whole(axsweep):
    recipe("r.py", "time.sleep(0.5)\nreturn op.device(len)")
    with neighbours():
        axsweep("model=r.py", *BRIEF)
    assert rows("select disturbed from runs") == [(1,)]


def test_a_paused_run_is_measured_again_and_leaves_the_statistics(axsweep):
    step = "lambda frame: (pathlib.Path('pid').write_text(str(os.getpid())) if next(calls) == 30 else time.sleep(0.01))"
    recipe("r.py", f"import itertools; calls = itertools.count()\nreturn op.device({step})")
    sweep = start("model=r.py", *TIMED, "--format=json")
    wait_until(lambda: Path("pid").exists() and Path("pid").read_text())
    os.kill(worker := int(Path("pid").read_text()), signal.SIGSTOP)
    time.sleep(1.5)
    os.kill(worker, signal.SIGCONT)
    (row,) = json.loads(sweep.communicate()[0])
    first, second = rows("select id, disturbed, excluded, replaces, fps from runs order by started_at")
    assert (first[1:4], second[1:4]) == ((1, 1, None), (0, 0, first[0]))
    assert (row["runs"], row["fps"], row["disturbed"]) == (1, second[4], 0)
    assert rows("select planned, stored from sweeps") == [(1, 1)]
    assert "paused for about" in axsweep("show", first[0]).stdout
    assert {pick["run"] for pick in json.loads(axsweep("best", "--format=json").stdout)} == {second[0]}
    axsweep("import", "-", "--db=copy.db", input=axsweep("export").stdout)
    assert rows("select id from runs where excluded = 1", "copy.db") == [(first[0],)]


def test_a_point_that_is_measured_again_keeps_its_row_in_the_table():
    first, second = make_run(id="s.1", cores=1, disturbance="busy"), make_run(id="s.2", cores=4)
    table = sweep_table([first, second, make_run(id="s.1r", cores=1, replaces="s.1")])
    assert [(row["cores"], row["run"]) for row in table.rows] == [(1, "s.1r"), (4, "s.2")]
