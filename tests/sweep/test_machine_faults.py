"""Files that vanish or rot, workers that flood, and a holder of the lock that is suspended."""

import getpass
import pwd
import shutil
import signal
import sqlite3
import subprocess
import sys
import threading
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

import axsweep as api
from axsweep.host.lock import machine_lock
from tests.store.databases import obey_permissions
from tests.sweep.builders import BRIEF, DB, GOOD, gated_recipe, recipe, rows, start, wait_until

PLANNED = "select model from runs where status = 'ok' group by model order by model"


def held_sweep(*words):
    """A sweep that has stored a.py's run, and is held in b.py's."""
    recipe("a.py")
    gated_recipe("b.py")
    sweep = start("model=a.py,b.py", *BRIEF, *words)
    wait_until(Path("b.started").exists)
    return sweep


def finish(sweep):
    Path("b.hold").unlink()
    said = sweep.communicate()[1]
    assert sweep.returncode == 0, said
    return said


@pytest.mark.parametrize("delete", [lambda: Path(DB).unlink(), lambda: shutil.rmtree("results")])
def test_runs_are_stored_again_if_the_history_is_deleted_in_mid_sweep(delete):
    sweep = held_sweep()
    delete()
    assert "has lost 1 run" in finish(sweep)
    assert (rows(PLANNED), rows("select planned, stored from sweeps")) == ([("a",), ("b",)], [(2, 2)])


def test_runs_are_stored_again_if_the_history_is_deleted_during_a_resume():
    with held_sweep() as sweep:
        sweep.send_signal(signal.SIGINT)
    Path("b.started").unlink()
    resumed = start("resume")
    wait_until(Path("b.started").exists)
    Path(DB).unlink()
    finish(resumed)
    assert rows(PLANNED) == [("a",), ("b",)]


def test_a_run_whose_record_rots_in_the_spool_is_made_again(axsweep):
    sweep = held_sweep()
    with closing(sqlite3.connect(DB, isolation_level=None)) as browser:
        browser.execute("begin exclusive")
        finish(sweep)
    for path in Path(f"{DB}.spool").glob("*.run.json"):
        path.write_bytes(path.read_bytes()[:100])
    assert "set aside" in axsweep("resume").stderr
    assert (rows(PLANNED), rows("select planned, stored from sweeps")) == ([("a",), ("b",)], [(2, 2)])


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere a worker's log is a temporary file")
def test_a_sweep_needs_no_room_for_temporary_files():
    script = "import tempfile, axsweep.cli; tempfile.tempdir = '/dev/null/full'; axsweep.cli.main()"
    subprocess.run([sys.executable, "-c", script, f"model={recipe('a.py')}", *BRIEF], check=True)
    assert rows(PLANNED) == [("a",)]


def test_a_huge_error_and_endless_printing_are_cut_short(axsweep):
    recipe("a.py", "raise ValueError('first ' + 'x' * 40_000_000 + ' last')")
    recipe("b.py", "while True: print('spam ' * 20_000)")
    recipe("c.py", f"print('word ' * 1_000_000)\n{GOOD}")
    axsweep("model=*.py", *BRIEF, "timeout=600", expect=3)
    errors = dict(rows("select model, error from runs"))
    assert errors["a"] == "ValueError: first [40,000,002 characters left out] last"
    assert ("limit of 128 MiB" in errors["b"], errors["c"]) == (True, None)
    axsweep("import", "-", "--db", "copy.db", input=axsweep("export").stdout)
    assert dict(rows("select model, error from runs", "copy.db")) == errors


@pytest.mark.skipif(sys.platform != "linux", reason="the holder is read from /proc")
def test_those_who_wait_are_told_of_a_suspended_holder():
    holder = held_sweep("tags.x=https://me:hunter2@host")
    holder.send_signal(signal.SIGSTOP)
    try:
        with start("plan", "model=a.py") as waiter:
            said = waiter.stderr.readline() + waiter.stderr.readline()
            waiter.kill()
    finally:
        holder.send_signal(signal.SIGCONT)
        finish(holder)
    assert f"process {holder.pid} of user {getpass.getuser()}, running since 2" in said
    assert ("is stopped" in said, "hunter2" in said) == (True, False)


def test_a_process_that_waits_for_the_same_holder_again_says_so_only_once():
    said = []
    for _ in range(3):
        holder = ExitStack()
        holder.enter_context(machine_lock(said.append))
        threading.Timer(0.2, holder.close).start()
        with machine_lock(said.append):
            pass
    assert len(said) == 1


@pytest.mark.parametrize("command", ["plan", "check", "export", "resume", "report"])
def test_a_working_folder_that_is_gone_gets_a_message(command):
    script = f'mkdir gone && cd gone && rmdir ../gone && exec "$0" -m axsweep {command}'
    done = subprocess.run(["sh", "-c", script, sys.executable], capture_output=True, text=True)
    assert (done.returncode, "the working folder is gone" in done.stderr) == (2, True), done.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="root gives up its rights by a call of Linux's")
@pytest.mark.parametrize(("folder", "command"), [("home", "plan"), ("work", "run"), ("work", "check")])
def test_a_folder_that_may_not_be_entered_gets_a_message(axsweep, monkeypatch, tmp_path, request, folder, command):
    def shut_out():
        (tmp_path / folder).chmod(0)
        obey_permissions()

    for name in ("home", "work"):
        (tmp_path / name).mkdir()
    request.addfinalizer(lambda: (tmp_path / folder).chmod(0o700))
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.delenv("XDG_CACHE_HOME")
    said = axsweep(command, cwd="work", preexec_fn=shut_out, expect=2).stderr
    assert ("Permission denied" in said, "Traceback" in said) == (True, False), said


def test_a_user_without_a_home_gets_a_message(monkeypatch):
    for name in ("HOME", "XDG_CACHE_HOME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(pwd, "getpwuid", {}.__getitem__)
    with pytest.raises(api.UserError, match="set HOME"):
        api.plan()
