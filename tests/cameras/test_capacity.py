"""`capacity` on real workers, with a device whose time is known."""

import json
from dataclasses import replace
from pathlib import Path

import pytest

import axsweep as api
from axsweep.analysis.capacity import Limits
from axsweep.records.point import FIT_IN_MEMORY, Budget
from axsweep.report.capacity_table import CapacityProgress
from axsweep.studies import capacity
from axsweep.sweep import matrix
from tests.cameras.builders import capacity_sweep, live_run
from tests.runtime.builders import write_video
from tests.store.builders import make_result, make_run
from tests.sweep.builders import configs, recipe, rows

ROOT = str(Path(__file__).parents[2])


@pytest.fixture(autouse=True)
def clip(monkeypatch):
    monkeypatch.setattr(capacity, "_SURVEY", Budget("survey", iterations=3, seconds=0.2, device_seconds=0.1))
    write_video("clip.mp4")


def device_recipe(service_ms):
    body = f"""\
        sys.path.append({ROOT!r})
        from benchmarks.serial_device import SerialDevice
        return op.seq(op.device(SerialDevice({service_ms})))"""
    return recipe("device.py", body)


FIRST_SEARCH = "select run from provenance where name = 'capacity.point' and value = '1'"


def test_a_device_of_known_speed_holds_what_arithmetic_gives_at_three_rates():
    """250 frames a second. The limits are wide, so that a slow host's hiccups fail no count."""
    keys = {"model": device_recipe(4), "video": "clip.mp4", "video.rate": [57, 74, 104], "budget.live_seconds": 1}
    found = api.capacity(keys, cores=16, max_p99_ms=2000, max_dropped_pct=8, quiet=True)
    assert [(row["video.rate"], row["cameras"]) for row in found] == [(57, 4), (74, 3), (104, 2)]
    assert found.exit_code == 0
    stored = {run: figures for run, *figures in rows("select id, cameras, dropped_pct, track from runs")}
    for row in found:
        assert row["dropped_pct"] <= 8 < row["next_dropped_pct"]
        assert row["live_frames"] >= max(100, 459 / row["cameras"])
        assert row["runs_out"] == "device" or row["disturbed"]
        assert stored[row["run"]] == [row["cameras"], row["dropped_pct"], "study-capacity"]
        assert stored[row["next_run"]][0] == row["cameras"] + 1
    assert [row | {"budget": "quick"} for row in api.show()] == list(found)
    assert [row["run"] for row in api.show(run=[row["run"] for row in api.sql(FIRST_SEARCH)])] == [found[0]["run"]]
    assert [row["cameras"] for row in api.best(aim="cameras", max_p99_ms=2000, max_dropped_pct=8)] == [4, 3, 2]


def test_progress_names_the_survey_and_each_count():
    plan, said = capacity.plan_capacity(configs(f"model={device_recipe(1)}", "video=clip.mp4"), [], print).plan, []
    for run in capacity_sweep([(4, 30.0)]):
        CapacityProgress(plan.specs, said.append).run_finished(run)
    assert [line.partition(":")[0] for line in said] == ["survey", "cameras=4"]


def test_the_command_exits_3_and_gives_the_cause_when_a_run_breaks(axsweep):
    recipe("bad.py", "raise RuntimeError('no such layer')")
    done = axsweep("capacity", "model=bad.py", "video=clip.mp4", "--format", "json", expect=3)
    assert [(row["cameras"], row["status"]) for row in json.loads(done.stdout)] == [(None, "failed")]
    assert "no such layer" in done.stderr


def test_it_exits_4_if_not_even_one_camera_fits():
    found = api.capacity(model=device_recipe(30), video="clip.mp4", cores=1, max_p99_ms=20, quiet=True)
    (row,) = found
    assert (row["cameras"], row["run"], row["rate"], found.exit_code) == (0, None, 25, 4)
    assert row["next_live_p99_ms"] >= 30
    assert not api.best()  # the survey's brief figures recommend nothing
    assert row["runs_out"] == "one frame's latency" or row["disturbed"]


@pytest.mark.parametrize(
    ("words", "options", "message"),
    [
        (["cameras=2,4"], {}, "leave out cameras="),
        (["backend=voyager", "model=m.axe"], {}, "live pass, which backend=voyager doesn't have"),
        ([], {"max_p99_ms": 0}, "--max-p99-ms must be a positive number"),
        ([], {"max_dropped_pct": 101}, "--max-dropped-pct must be a number from 0 to 100"),
    ],
)
def test_what_cannot_be_searched_is_refused(words, options, message):
    with pytest.raises(api.UserError, match=message):
        api.capacity({"model": device_recipe(1), "video": "clip.mp4"}, *words, quiet=True, **options)


def studied(answer, *words):
    """Drive the strategy with made-up records. The survey says 250 fps, so 10 cameras."""
    plan = capacity.plan_capacity(configs(f"model={device_recipe(1)}", "video=clip.mp4", *words), [], print).plan
    study, counts = capacity.CapacityStudy(plan, Limits(), print), []
    while jobs := study.ask():
        (job,) = jobs
        counts.append(job.spec.point.cameras)
        run = answer(job) if job.spec.point.cameras else make_run(result=make_result(fps=250.0))
        study.tell(replace(run, id=job.id, replaces=job.replaces))
    return study.found()[0], counts[1:]


def test_a_count_that_memory_refuses_bounds_the_search():
    def answer(job):
        count = job.spec.point.cameras
        return live_run(count) if count <= 5 else live_run(count, status="refused", provenance={FIT_IN_MEMORY: "5"})

    found, counts = studied(answer)
    assert (found.cameras, found.runs_out, counts) == (5, "memory", [12, 5, 6])


@pytest.mark.parametrize(("quiet_again", "cameras"), [(True, 10), (False, 9)])
def test_a_count_that_failed_on_a_busy_host_is_tried_again_once_it_is_quiet(monkeypatch, quiet_again, cameras):
    def answer(job):
        count = job.spec.point.cameras
        if count == 10 and not job.replaces:
            return live_run(count, 300.0, disturbance="other processes took 60%")
        return live_run(count, 20.0 if count <= 10 else 300.0)

    monkeypatch.setattr(matrix, "is_quiet", lambda: quiet_again)
    found, _ = studied(answer)
    assert (found.cameras, found.runs_out == "busy host") == (cameras, not quiet_again)


def test_with_repeats_the_count_must_hold_each_time():
    tries = []

    def answer(job):
        tries.append(count := job.spec.point.cameras)
        return live_run(count, 20.0 if count < 10 or (count == 10 and tries.count(10) < 3) else 300.0)

    found, counts = studied(answer, "repeats=3")
    assert (found.cameras, counts.count(10), counts.count(9)) == (9, 3, 3)
