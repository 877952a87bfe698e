"""Real sweeps: whatever a run does, its outcome is stored and nothing of it lives on."""

import json
import os
import sqlite3
import subprocess
from pathlib import Path

from tests.sweep.builders import (
    BRIEF,
    DB,
    GOOD,
    gated_recipe,
    processes_here,
    provenance,
    recipe,
    rows,
    start,
    wait_until,
)

HANG = """\
    subprocess.Popen(["sleep", "600"])
    subprocess.Popen(["sleep", "601"], start_new_session=True)
    ctypes.PyDLL(None).sleep(600)  # holds the GIL"""


def test_the_demo_sweep_stores_results_with_their_provenance(axsweep):
    subprocess.run(
        "git init -q && git -c user.name=t -c user.email=t@t commit -q --allow-empty -m x", shell=True, check=True
    )
    done = axsweep("cores=1,4", "-m", *BRIEF, "tags.sdk=1.10", "--format", "json")
    assert "[2/2] cores=4" in done.stderr
    assert "left)" in done.stderr
    stored = rows("select cores, status, schema_version, fps, model, track from runs order by cores")
    table = json.loads(done.stdout)
    assert stored == [(row["cores"], "ok", 2, row["fps"], "demo", "default") for row in table]
    assert [row["cores"] for row in table] == [1, 4]
    names = {name for (name,) in rows("select name from provenance")}
    assert {"config", "model.sha256", "video.codec", "version.onnxruntime", "engine.threads", "host.name"} <= names
    assert provenance("tags.sdk") == ["1.10", "1.10"]
    assert provenance("git.commit")[0] == subprocess.check_output(["git", "rev-parse", "HEAD"], text=True).strip()
    assert len(set(provenance("output.fingerprint"))) == 1
    metrics = dict(rows("select name, unit from metrics where value is not null"))
    assert (metrics["load_ms"], metrics["calibration_ms"], metrics["other_cpu_cores"]) == ("ms", "ms", "cores")
    assert not list(Path(f"{DB}.spool").iterdir())


def test_broken_recipes_are_stored_and_the_rest_still_run(axsweep):
    bodies = {
        "a_good": GOOD,
        "b_raises": "raise KeyError('no such layer')",
        "c_segfaults": "print('about to fall'); ctypes.string_at(0)",
        "d_exits": "sys.exit(0)",
        "e_exits_in_a_step": "return op.seq(op.device(lambda frame: sys.exit(0)))",
        "f_vanishes": "os._exit(0)",
        "g_is_killed": "os.kill(os.getpid(), 9)",
        "h_hangs": HANG,
        "i_debugs": f"logging.basicConfig(level=logging.DEBUG)\n{GOOD}",
        "j_leaves_a_thread": f"import threading; threading.Thread(target=time.sleep, args=[600]).start()\n{GOOD}",
    }
    for name, body in bodies.items():
        recipe(f"{name}.py", body)
    done = axsweep("model=*.py", *BRIEF, "timeout=6", "hydra.verbose=true", expect=3)
    found = {model: rest for model, *rest in rows("select model, status, error, fps from runs")}
    statuses = ["ok", "failed", "crashed", "failed", "failed", "crashed", "crashed", "timeout", "refused", "ok"]
    assert [found[name][0] for name in bodies] == statuses
    causes = [None, "no such layer", "SIGSEGV", "sys.exit(0)", "sys.exit(0)", "code 0", "memory", "6 s", "DEBUG", None]
    for name, cause in zip(bodies, causes, strict=True):
        _, error, fps = found[name]
        assert (
            (error is None and fps > 0) if cause is None else (cause in error and cause in done.stderr and fps is None)
        )
    logs = {run["model"]: run["log"] for run in map(json.loads, axsweep("export").stdout.splitlines())}
    assert "about to fall" in logs["c_segfaults"]
    assert 'h_hangs.py", line 6' in logs["h_hangs"]
    assert processes_here() == []


def test_nothing_outlives_a_killed_parent():
    recipe("hangs.py", HANG)
    sweep = start("model=hangs.py", *BRIEF)
    wait_until(lambda: sum(process.name() == "sleep" for process in processes_here()) == 2)
    sweep.kill()
    sweep.communicate()
    wait_until(lambda: not processes_here(), seconds=10)


def test_a_worker_gets_its_cpus_and_environment_and_neither_hydra_nor_the_database(axsweep, monkeypatch):
    monkeypatch.setenv("AXSWEEP_DB", DB)
    seen = "[sorted(os.sched_getaffinity(0)), os.environ['MODE'], 'AXSWEEP_DB' in os.environ, os.getpid()]"
    heavy = "{'hydra', 'sqlalchemy', 'onnx', 'click'} & set(sys.modules)"
    recipe("spy.py", f"assert not {heavy}\nwith open('seen', 'a') as file: print({seen}, file=file)\n{GOOD}")
    cpu = max(os.sched_getaffinity(0))
    axsweep("model=spy.py", f"cpus={cpu}", "env.MODE=a,b", *BRIEF)
    first, second = map(eval, Path("seen").read_text().splitlines())
    assert (first[:3], second[:3]) == ([[cpu], "a", False], [[cpu], "b", False])
    assert first[3] != second[3]
    assert rows("select distinct value from metrics where name = 'host_cores_available'") == [(1,)]


def test_a_run_that_meets_damage_is_partial_and_gives_no_number(axsweep, place):
    place("clip.mp4")
    data = bytearray(Path("clip.mp4").read_bytes())
    data[len(data) // 2 : len(data) * 8 // 10] = bytes(len(data) * 8 // 10 - len(data) // 2)
    Path("clip.mp4").write_bytes(data)
    axsweep("video=clip.mp4", *BRIEF, "budget.frames=400", "budget.seconds=60", expect=3)
    assert rows("select status, fps, result is not null from runs") == [("partial", None, 1)]


def test_a_file_that_changes_during_a_sweep_is_never_measured_as_the_same(axsweep):
    recipe("a.py", f"open('b.py', 'a').write('# edited')\n{GOOD}")
    recipe("b.py")
    axsweep("model=a.py,b.py", *BRIEF, expect=3)
    assert rows("select status from runs order by model") == [("ok",), ("refused",)]
    assert "b.py has changed" in rows("select error from runs where model = 'b'")[0][0]


def test_a_second_sweep_in_another_folder_waits_and_says_so(tmp_path):
    gated_recipe("slow.py")
    (tmp_path / "other").mkdir()
    first = start("model=slow.py", *BRIEF)
    wait_until(Path("slow.started").exists)
    second = start(*BRIEF, cwd="other")
    assert "waiting" in second.stderr.readline()
    assert not Path("other/results").exists()
    Path("slow.hold").unlink()
    for sweep in (first, second):
        assert "fps" in sweep.communicate()[0]
        assert sweep.returncode == 0


def test_a_sweep_whose_history_is_locked_throughout_loses_nothing(axsweep):
    axsweep(*BRIEF)
    lock = sqlite3.connect(DB, isolation_level=None)
    lock.execute("begin exclusive")
    done = axsweep("cores=1,2,3", *BRIEF)
    lock.close()
    assert "Nothing is lost" in done.stderr
    assert len(done.stdout.splitlines()) >= 7
    assert rows("select count(*) from runs") == [(1,)]
    axsweep("resume")
    assert rows("select count(*), count(distinct sweep) from runs where status = 'ok'") == [(4, 2)]


def test_a_foreign_history_is_refused_before_measuring(axsweep):
    Path("notes.db").write_text("not a database, but precious")
    recipe("spy.py", f"open('measured', 'w')\n{GOOD}")
    axsweep("model=spy.py", "db=notes.db", *BRIEF, expect=2)
    assert not Path("measured").exists()
    assert Path("notes.db").read_text() == "not a database, but precious"


def test_repeats_give_an_interval_around_the_median(axsweep):
    (row,) = json.loads(axsweep("repeats=3", *BRIEF, "--format=json").stdout)
    assert row["fps_low"] < row["fps"] == rows("select fps from runs order by fps")[1][0] < row["fps_high"]
    assert row["runs"] == 3


def test_a_drifting_run_is_flagged(axsweep):
    recipe(
        "slows.py", "import itertools; n = itertools.count()\nreturn op.device(lambda f: time.sleep(next(n) / 5000))"
    )
    assert (
        "still drifting" in axsweep("model=slows.py", "cores=1", *BRIEF, "budget.frames=120", "budget.seconds=9").stdout
    )
