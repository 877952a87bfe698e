"""Voyager sweeps through the real command."""

import json
import os
import socket
from pathlib import Path

import pytest

from axsweep.runtime.demo import write_demo_clip
from tests.counters.fake_gpu import FakeGpu
from tests.voyager import sdk


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    path = tmp_path_factory.mktemp("clip") / "clip.mp4"
    write_demo_clip(path)
    return path


@pytest.fixture
def sweep(axsweep, new_sdk, clip):
    Path("clip.mp4").symlink_to(clip)

    def run(*words, python=new_sdk, video="clip.mp4", expect=0):
        model = ("model.recipe=recipes/net/recipe.py", "model.path=net.axm")
        backend = ("backend=voyager", f"backend.python={python}")
        return axsweep("-m", *backend, *model, f"video={video}", *words, expect=expect)

    return run


@pytest.fixture
def rows(axsweep):
    return lambda query: [tuple(row.values()) for row in json.loads(axsweep("sql", query, "--format", "json").stdout)]


def benchmarks():
    return [call for call in sdk.calls() if call["call"] == "benchmark"]


def test_a_sweep_over_an_sdk_of_each_schema_stores_both_and_marks_the_units_change(
    axsweep, sweep, rows, old_sdk, new_sdk
):
    done = sweep("backend.schema_version=1", "cores=4", python=f"{old_sdk},{new_sdk}")
    assert rows(
        "select value, status, producer, schema_version, fps, serial_host_ms, host_ms, device_occupancy_pct "
        "from runs join provenance on run = id and name = 'version.voyager' order by schema_version"
    ) == [("1.8.0", "ok", "voyager", 1, 160, 27.34, None, None), ("1.10.0", "ok", "voyager", 2, 160, None, 54.19, None)]
    assert rows("select count(distinct series) from runs") == [(2,)]
    assert rows("select name, value from metrics where name like '%occupancy%' order by name") == [
        ("serial_voyager_occupancy_pct", 2.5),
        ("voyager.v1.occupancy.device_cores", 48),
        ("voyager.v2.occupancy.device_cores", 48),
        ("voyager_occupancy_pct", 2.5),
    ]
    assert "change of units" in done.stdout
    assert "change of units" in axsweep("compare", "schema_version=1", "schema_version=2").stdout


def test_an_upgraded_sdk_continues_its_series_and_the_history_marks_the_break(axsweep, sweep, rows, old_sdk):
    sweep("backend.schema_version=1", python=old_sdk)
    sweep()
    assert rows("select count(*), count(distinct series) from runs") == [(2, 1)]
    assert "change of units" in axsweep("history", "host_ms").stdout


def test_an_unknown_schema_stops_the_sweep_before_anything_is_measured(sweep, old_sdk, new_sdk):
    assert "backend.schema_version" in sweep(python=f"{new_sdk},{old_sdk}", expect=2).stderr
    assert sdk.calls() == []


def test_policy_devices_and_board_can_be_swept(sweep, rows):
    sweep("backend.policy=cl,none", "backend.devices=[0,1]", "backend.board='800,90',400")
    assert {call["policy"] for call in benchmarks()} == {"cl", "none"}
    created = {(call["devices"], call["board"]) for call in sdk.calls() if call["call"] == "create"}
    assert created == {("0,1", "800,90"), ("0,1", "400")}
    assert rows("select count(distinct series) from runs where status = 'ok'") == [(4,)]


def test_an_axe_needs_no_recipe(axsweep, rows, new_sdk):
    Path("net.axe").write_bytes(b"packaged")
    axsweep("backend=voyager", f"backend.python={new_sdk}", "model=net.axe")
    assert rows("select model, status from runs") == [("net", "ok")]
    assert Path(benchmarks()[0]["video"]).is_file()


def test_the_vendors_refusal_is_a_refused_run(sweep, rows):
    sdk.write_recipe("import logging; logging.basicConfig(level=logging.DEBUG)")
    sweep(expect=3)
    assert rows("select status, error, fps from runs") == [("refused", "DEBUG logging is on", None)]


def test_a_recipe_that_exits_on_import_is_a_failed_run_with_its_message(sweep, rows):
    sdk.write_recipe("raise SystemExit('shared/ is missing')")
    sweep(expect=3)
    assert rows("select status from runs where error like '%shared/ is missing%'") == [("failed",)]


def test_a_key_spelling_in_the_config_recovers_a_metric_in_the_same_series(sweep, rows, monkeypatch):
    monkeypatch.setenv("STAND_IN_FPS_KEY", "rate")
    done = sweep()
    assert "throughput.rate" in done.stdout + done.stderr
    sweep("backend.keys.throughput.fps=throughput.rate")
    assert rows("select fps from runs order by started_at") == [(None,), (160,)]
    assert rows("select count(distinct series) from runs") == [(1,)]


def test_a_paced_clip_reaches_the_sdk_with_its_rate_in_a_series_of_its_own(sweep, rows):
    sweep(video="clip.mp4,clip.mp4@30")
    assert sorted(Path(call["video"]).name for call in benchmarks()) == ["clip.mp4", "clip.mp4@30"]
    assert rows("select count(distinct series) from runs where status = 'ok'") == [(2,)]


@pytest.mark.parametrize(("stream", "code"), [("live", 0), ("unreachable", 3)])
def test_a_streams_password_reaches_the_sdk_and_no_file_or_output(axsweep, sweep, stream, code):
    password = f"hunter2-{stream}"
    with socket.create_server(("127.0.0.1", 0)) as camera:
        url = f"rtsp://admin:{password}@127.0.0.1:{camera.getsockname()[1]}/{stream}"
        commands = [sweep(video=url, expect=code), axsweep("show"), axsweep("export")]
    assert [call["video"] for call in benchmarks()] == [url]
    Path("sdk_calls.jsonl").unlink()
    assert not [done.args for done in commands if password in done.stdout + done.stderr]
    folders = [Path(), *(Path(os.environ[name]) for name in ("XDG_STATE_HOME", "XDG_CACHE_HOME"))]
    files = [path for folder in folders for path in folder.rglob("*") if path.is_file()]
    assert Path("results/axsweep.db") in files
    assert not [path for path in files if password.encode() in path.read_bytes()]


def test_counters_belong_to_one_pass_named_all(sweep, rows, tmp_path_factory, monkeypatch):
    FakeGpu(tmp_path_factory, monkeypatch).behave("steady")
    sweep("counters=level_zero")
    busy = rows("select pass, data_set, value from counters where name = 'GpuBusy' order by data_set")
    assert busy == [("all", 0, 25), ("all", 1, 75)]


def test_the_vendors_inference_row_is_stored_and_never_called_a_host_stage(sweep, rows):
    assert "host stage net/AxRuntimeModel" not in sweep().stdout
    assert rows("select mean_ms from stages where name = 'net/AxRuntimeModel'") == [(6.5,)]
