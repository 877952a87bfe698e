"""`ab`, on real workers. Steps sleep, so that their times are known on any host."""

import json
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path
from xml.etree import ElementTree

import av
import numpy as np
import psutil
import pytest
import yaml

import axsweep as api
from axsweep.analysis.intervals import Interval
from axsweep.analysis.paired import MetricChange, PairedComparison
from axsweep.launchers.local import Local
from axsweep.records.pairing import Question
from axsweep.report.ab_table import explanation
from axsweep.runtime.demo import write_demo_clip
from axsweep.studies import turn_budget
from benchmarks.example_runs import make_run
from tests.studies.repositories import POINT, RECIPE, STILL, commit, git, helper, start_repository
from tests.sweep.builders import BRIEF, recipe, start, wait_until, write
from tests.voyager import sdk

MANUAL = (Path(__file__).parents[2] / "docs/ab.md").read_text()
SIDES = ["env.SIDE=a,b", "model=steps.py", "video=still.ppm", "cores=1", "budget.warmup=1"]
FPS = {"metrics": "fps", "min_change": 30, "quiet": True}
pytestmark = pytest.mark.usefixtures("brief_turns")


def sides(body, setup=""):
    """A recipe whose one step has this body, in which `b` says whether it is side B's."""
    write("still.ppm", STILL)
    lines = f"b = os.environ['SIDE'] == 'b'\n{setup}\ndef step(frame):\n    {body}\n    return 1\nreturn op.seq(step)"
    recipe("steps.py", lines)


def test_the_workflow_of_the_docs_fails_a_slower_pull_request_and_says_where():
    start_repository(**{"helper.py": helper(wait_ms=0.2)})
    git("checkout", "-b", "feature")
    commit({"helper.py": helper(wait_ms=3.5)})
    git("checkout", "--detach", "main")
    git("merge", "--no-ff", "-m", "As GitHub merges a pull request", "feature")
    (job,) = yaml.safe_load(re.search(r"```yaml\n(.*?)```", MANUAL, re.S)[1])["jobs"].values()
    (script,) = (step["run"] for step in job["steps"] if "axsweep ab" in step.get("run", ""))
    script = script.replace("axsweep", f"{sys.executable} -m axsweep").replace(
        "model=detector.py cores=4", " ".join(POINT)
    )
    done = subprocess.run(["sh", "-ec", script], env=os.environ | {"GITHUB_STEP_SUMMARY": "summary.md"}, timeout=300)
    summary = Path("summary.md").read_text()
    assert (done.returncode, summary.splitlines()[0]) == (1, r"**git=. is worse than git=HEAD^1.**")
    before_ms, after_ms = map(float, re.search(r"per frame: wait ([\d.]+) -&gt; ([\d.]+) ms", summary).groups())
    assert before_ms < after_ms >= 3  # on a busy host a short sleep lasts longer

    stored = api.show()
    assert stored.text("markdown") == summary
    latency = next(row for row in stored if row["metric"] == "latency_p50_ms")
    assert latency["change_pct_low"] < latency["change_pct"] < latency["change_pct_high"]
    assert latency["a"] < latency["b"] >= 3
    assert (latency["stage"], latency["output_changed"]) == ("wait", False)
    assert list(api.show(cores=1)) == list(stored)
    assert "verdict" not in api.show(git=".").columns


def test_equal_sides_pass_at_each_point_and_stay_out_of_the_nightly_track():
    sides("time.sleep(0.002)")
    write("conf/sweep/nightly.yaml", "matrix:\n  cores: [1, 2]\n")
    table = api.ab(*SIDES[:3], "sweep=nightly", junit="ab.xml", **FPS)
    assert table.exit_code == 0
    assert [(row["point"], row["verdict"]) for row in table] == [
        (f"steps on still cores={n}", "no worse") for n in (1, 2)
    ]
    assert ElementTree.parse("ab.xml").find("testsuite").attrib.items() >= {"tests": "2", "failures": "0"}.items()
    assert list(api.sql("select distinct track from runs")) == [{"track": "study-ab"}]
    assert (api.check().exit_code, api.best().exit_code, len(api.history("fps"))) == (4, 4, 0)
    assert api.best(track="study-ab").exit_code == 0


def test_a_side_that_waits_uses_no_cpu_even_if_it_has_a_busy_thread():
    setup = """\
import threading
def spin():
    with open(f"{os.getpid()}.spins", "w", buffering=1) as log:
        while True:
            print(time.monotonic(), file=log)
            time.sleep(0.0005)
if not b:
    threading.Thread(target=spin, daemon=True).start()"""
    sides(
        "began = time.monotonic(); time.sleep(0.003); b and print(began, time.monotonic(), file=open('b.log', 'a'))",
        setup,
    )
    assert api.ab(*SIDES, **FPS).exit_code == 0
    spins = [float(line) for path in Path().glob("*.spins") for line in path.read_text().split("\n")[:-1]]
    frames = [tuple(map(float, line.split())) for line in Path("b.log").read_text().splitlines()]
    assert min(len(spins), len(frames)) > 100
    assert [spin for spin in spins if any(began < spin < ended for began, ended in frames)] == []


def test_a_stall_in_one_frame_of_forty_counts_in_full():
    sides("time.sleep(0.08 if b and next(count) % 40 == 39 else 0.001)", "import itertools\ncount = itertools.count()")
    (row,) = api.ab(*SIDES, "budget.frames=80", **FPS | {"min_change": 15})
    assert (row["verdict"], 1000 / row["b"] - 1000 / row["a"]) == ("worse", pytest.approx(2, abs=0.8))


def test_a_loss_late_in_the_clip_is_seen():
    with av.open("long.mp4", "w") as file:
        stream = file.add_stream("mpeg4", rate=25, width=32, height=32, gop_size=400)
        for number in range(2000):
            picture = np.full((32, 32, 3), 255 * (number >= 300), np.uint8)
            file.mux(stream.encode(av.VideoFrame.from_ndarray(picture)))
        file.mux(stream.encode())
    sides("time.sleep(0.004 if b and frame[0, 0, 0] > 128 else 0.001)")
    (row,) = api.ab(*SIDES, "video=long.mp4", metrics="fps", min_change=10, quiet=True)
    assert row["verdict"] == "worse"


def test_a_changed_output_is_told_and_fails_only_on_request_and_a_recipes_metric_is_judged():
    start_repository(**{"helper.py": helper(answer=50)})
    write("helper.py", helper(answer=100))
    (row,) = api.ab("git=main,.", *POINT, metrics="output", quiet=True)
    assert (row["verdict"], row["output_changed"]) == ("worse", True)
    (row,) = api.ab("git=main,.", *POINT, metrics="user.answer", quiet=True)
    assert (row["verdict"], row["change_pct"], row["output_changed"]) == ("better", pytest.approx(100), True)

    write(
        "steps.py",
        RECIPE.replace("return helper.ANSWER", "return random.random()").replace("time\n", "random, time\n", 1),
    )
    table = api.ab("env.X=1,2", *POINT, metrics=["output", "user.typo"], quiet=True)
    assert (table.exit_code, [row["verdict"] for row in table]) == (4, ["unmeasured", "unmeasured"])


def test_an_undecided_comparison_on_a_busy_host_says_so():
    calm, busy = make_run(), make_run(disturbance="other processes were running")
    found = PairedComparison(Question(), [MetricChange("fps", "undecided")], pairs=[(calm, calm), (busy, busy)])
    assert "The host was busy in 1 of 2 pairs" in " ".join(explanation(found))


def test_a_side_that_breaks_is_exit_3_and_no_time_is_exit_4(axsweep):
    start_repository()
    for name, text, words in [
        (
            "helper.py",
            "raise RuntimeError('no such layer')",
            "no such layer\n  Raised at helper.py:1 in <module>, called from steps.py:3",
        ),
        ("steps.py", "def build_pipeline(:", "git=. broke: steps.py, line 1: not valid Python"),
    ]:
        write(name, text)
        assert words in axsweep("ab", "git=main,.", *POINT, expect=3).stdout
    assert (
        "main:gone.mp4: no such file"
        in axsweep("ab", "git=main,.", "model=steps.py", "video=gone.mp4", expect=2).stderr
    )
    done = axsweep("ab", "git=main,main", *POINT, "--max-seconds=0.01", "--format=json", expect=4)
    assert {row["verdict"] for row in json.loads(done.stdout)} == {"undecided", "no worse"}  # the recipe's own is equal


@pytest.mark.parametrize(
    ("words", "options", "message"),
    [
        (["cores=1"], {}, "ab takes a key with two values first"),
        (["cores=1,2,4"], {}, "cores has 3"),
        (["cores=1,2", "launcher=slurm"], {}, "runs must share one machine"),
        (["cores=1,2", "budget.turns=3"], {}, "budget.turns is set by `axsweep ab`"),
        (["cores=1,2"], {"metrics": "fsp"}, "did you mean fps"),
        (["cores=1,2"], {"max_seconds": 0}, "--max-seconds must be a positive number"),
    ],
)
def test_bad_input_is_refused_before_anything_is_measured(words, options, message):
    with pytest.raises(api.UserError, match=re.escape(message)):
        api.ab(*words, **options)
    assert not Path("results").exists()


@pytest.mark.parametrize("obstacle", ["device", "memory"])
def test_sides_that_cannot_both_be_alive_take_whole_runs(obstacle, monkeypatch):
    if obstacle == "memory":
        monkeypatch.setattr(turn_budget, "free_bytes", lambda: 10 * 2**20)
    lock = "import fcntl\nfcntl.flock(os.open('device', os.O_CREAT), fcntl.LOCK_EX | fcntl.LOCK_NB)"
    sides("time.sleep(0.02 if b else 0.005)", lock if obstacle == "device" else "")
    (row,) = api.ab(*SIDES, *BRIEF, **FPS)
    assert (row["verdict"], row["whole_runs"]) == ("worse", True)
    assert {"device": "broke while both were alive", "memory": "10 MiB is free"}[obstacle] in row["explanation"]


def test_two_voyager_sdks_are_compared_in_whole_runs(tmp_path_factory):
    old, new = (sdk.install(tmp_path_factory.mktemp("sdk"), "1.10.0", host_ms=ms) for ms in (27, 54))
    sdk.write_recipe()
    write_demo_clip(Path("clip.mp4"))
    point = ["backend=voyager", "model.recipe=recipes/net/recipe.py", "model.path=net.axm", "video=clip.mp4"]
    (row,) = api.ab(f"backend.python={old},{new}", *point, metrics="host_ms", quiet=True)
    assert (row["verdict"], row["change_pct"]) == ("worse", pytest.approx(100))
    assert "whole runs, since backend=voyager" in row["explanation"]


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT])
def test_no_worker_outlives_the_command_though_it_is_stopped(ending):
    def stopped_workers():
        return [each for each in psutil.Process(command.pid).children() if each.status() == psutil.STATUS_STOPPED]

    sides("time.sleep(60 if os.path.exists('hang') else 0.05)")
    with start("ab", *SIDES) as command:
        wait_until(lambda: len(psutil.Process(command.pid).children()) == 4)  # two workers and their guards
        write("hang", "")
        family = psutil.Process(command.pid).children()
        wait_until(stopped_workers)
        command.send_signal(ending)
    assert command.returncode == {signal.SIGKILL: -9, signal.SIGINT: 130}[ending]
    wait_until(lambda: not any(each.is_running() and each.status() != psutil.STATUS_ZOMBIE for each in family))


def test_an_undecided_loss_whose_interval_leaves_out_zero_says_why():
    def words(low):
        change = MetricChange("fps", "undecided", "fps", 100, 94, Interval(-6.0, -9.0, low))
        return " ".join(explanation(PairedComparison(Question(), [change])))

    assert "fps is probably worse" in words(-3.5)
    assert "probably" not in words(0.5)


def test_waiting_for_another_sweep_takes_none_of_the_time(monkeypatch):
    sides("time.sleep(0.002)")
    launch, waits_s = Local.launch, [4]

    def launch_late(*arguments):
        time.sleep(waits_s.pop() if waits_s else 0)
        return launch(*arguments)

    monkeypatch.setattr(Local, "launch", launch_late)
    (row,) = api.ab(*SIDES, max_seconds=4, **FPS)
    assert row["pairs"] >= 1
