"""`resume`, `rerun` and confirmation."""

import random
import signal
import time
from dataclasses import replace
from pathlib import Path

import pytest

from axsweep.errors import UserError
from axsweep.store import Filters, locate, open_history
from tests.sweep.builders import BRIEF, DB, confirm, gated_recipe, processes_here, recipe, rows, start, wait_until


@pytest.fixture
def halfway():
    """A sweep that has stored its first run and is held in its second."""
    recipe("a.py")
    gated_recipe("b.py")
    recipe("c.py")
    sweep = start("model=a.py,b.py,c.py", *BRIEF, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    wait_until(Path("b.started").exists)
    yield sweep
    sweep.kill()
    sweep.communicate()


def test_ctrl_c_keeps_finished_runs_and_prints_how_to_resume(halfway, axsweep):
    halfway.send_signal(signal.SIGINT)
    said = halfway.communicate(timeout=20)[1]
    assert halfway.returncode == 130
    wait_until(lambda: not processes_here(), seconds=10)
    ((first,),) = rows("select started_at from runs")
    Path("b.hold").unlink()
    axsweep(*said.splitlines()[-1].split()[1:])
    assert rows("select model, status from runs order by started_at") == [("a", "ok"), ("b", "ok"), ("c", "ok")]
    assert rows("select min(started_at), count(distinct sweep) from runs") == [(first, 1)]
    assert "No sweep" in axsweep("resume").stderr


def test_resume_refuses_a_live_sweep_and_changed_bytes_but_not_a_touched_file(halfway, axsweep):
    assert "still running" in axsweep("resume", expect=2).stderr
    halfway.kill()
    Path("b.hold").unlink()
    original = Path("c.py").read_text()
    Path("c.py").write_text(original + "# edited")
    assert "c.py has changed" in axsweep("resume", expect=2).stderr
    assert rows("select count(*) from runs") == [(1,)]
    Path("c.py").write_text(original)
    Path("elsewhere").mkdir()
    axsweep("resume", f"db=../{DB}", cwd="elsewhere")
    assert rows("select count(*) from runs where status = 'ok'") == [(3,)]


def test_kills_at_random_moments_leave_each_run_stored_once(axsweep):
    chance = random.Random(3)
    recipe("r.py")
    sweep = start("model=r.py", "cores=1,2,3,4", "repeats=3", *BRIEF)
    assert "12 runs" in sweep.stderr.readline()
    for _ in range(8):
        time.sleep(chance.uniform(0, 0.8))
        sweep.kill()
        sweep.communicate()
        sweep = start("resume")
    sweep.communicate()
    assert sweep.returncode == 0
    assert rows("select count(*), count(distinct cores || '/' || repeat) from runs where status = 'ok'") == [(12, 12)]
    assert rows("pragma integrity_check") == [("ok",)]


def test_rerun_measures_the_same_point_and_says_what_changed(axsweep):
    recipe("r.py")
    axsweep("model=r.py", "cores=2", "machine=bench", "tags.sdk=1.10", *BRIEF)
    ((run,),) = rows("select id from runs")
    assert "are the same" in axsweep("rerun", run).stderr
    Path("r.py").write_text(Path("r.py").read_text() + "# edited")
    assert "r.py has changed" in axsweep("rerun", run, "repeats=2").stderr
    assert rows("select count(*), count(distinct sweep), count(distinct series) from runs") == [(4, 3, 1)]


def test_confirmations_join_their_sweep_unless_the_inputs_or_machine_differ(axsweep):
    recipe("r.py")
    axsweep("model=r.py", *BRIEF)
    with open_history(locate()) as history:
        (run,) = history.records(Filters())
    assert [new.confirmation for new in confirm(run, run)] == [1, 2]
    with pytest.raises(UserError, match="measured on"):
        confirm(replace(run, provenance=run.provenance | {"host.name": "another"}))
    with pytest.raises(UserError, match="numpy has changed"):
        confirm(replace(run, provenance=run.provenance | {"version.numpy": "0.1"}))
    Path("r.py").write_text(Path("r.py").read_text() + "# edited")
    with pytest.raises(UserError, match=r"r\.py has changed"):
        confirm(run)
    assert rows("select count(*), count(distinct sweep), count(distinct series) from runs") == [(3, 1, 1)]
    assert not list(Path(f"{DB}.spool").iterdir())
