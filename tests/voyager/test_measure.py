"""`measure` and `check`, in the stand-in SDK's own interpreter."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

import axsweep
from axsweep.errors import UserError
from axsweep.records.outcome import Outcome
from axsweep.records.point import Backend
from axsweep.records.schema import schema_of
from axsweep.records.typed import build, flatten
from axsweep.shipped import shipped_folder
from tests.voyager import sdk

CALL = """
import json, sys
from axsweep.errors import UserError
from axsweep.records.point import Point
from axsweep.records.typed import build, plain
from axsweep.worker import voyager
try:
    answer = plain(getattr(voyager, sys.argv[1])(build(Point, json.loads(sys.argv[2]))))
except UserError as error:
    answer = str(error)
print(json.dumps(answer, allow_nan=False))
"""


def call(function, python, backend=None, **fields):
    """Raises the UserError that the other interpreter raised."""
    point = {"model": {"recipe": "recipes/net/recipe.py", "path": "net.axm"}, "video": {"path": "clip.mp4"}, **fields}
    point["backend"] = {"kind": "voyager", **(backend or {})}
    if not Path("axsweep").exists():
        Path("axsweep").symlink_to(Path(axsweep.__file__).parent)
    done = subprocess.run([python, "-B", "-c", CALL, function, json.dumps(point)], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    answer = json.loads(done.stdout.splitlines()[-1])
    if isinstance(answer, str):
        raise UserError(answer)
    return answer and build(Outcome, answer)


def test_the_vendors_benchmark_gets_the_optimized_recipe_and_the_budget_that_it_knows(new_sdk):
    budget = {"warmup": 0, "iterations": 5, "frames": 7, "seconds": 2, "device_frames": 9, "device_seconds": 1}
    ours = {"name": "auto", "latency_seconds": 1, "settle_pct": 1}
    outcome = call("measure", new_sdk, {"policy": "simd"}, budget=budget | ours, cores=4)
    assert sdk.calls() == [
        {"call": "create", "in_scope": False, "devices": None, "num_workers": None, "board": None},
        {"call": "load", "in_scope": True, "path": "net.axm"},
        {"call": "benchmark", "in_scope": True, "policy": "simd", "video": "clip.mp4", "cores": 4, **budget},
        {"call": "close", "in_scope": False},
    ]
    assert (outcome.status, outcome.schema_version, outcome.notes) == ("ok", 2, [])
    assert outcome.provenance == {"version.voyager": "1.10.0", "engine.policy": "simd"}
    assert outcome.readings["load_ms"] > 0
    assert len(outcome.result) == 8
    assert outcome.result["latency"]["p99_9"] is None


def test_devices_workers_and_board_reach_the_scheduler(new_sdk):
    outcome = call("measure", new_sdk, {"devices": [0, "metis-0:1:0"], "workers": 3, "board": ",90"})
    create = sdk.calls()[0]
    assert (create["devices"], create["num_workers"], create["board"]) == ("0,metis-0:1:0", 3, ",90")
    assert outcome.provenance["engine.board"] == ",90"


def test_a_board_setting_from_the_shell_is_recorded(new_sdk, monkeypatch):
    monkeypatch.setenv("AXELERA_CONFIGURE_BOARD", "400")
    assert call("measure", new_sdk).provenance["engine.board"] == "400"


def test_an_axe_is_a_whole_pipeline(new_sdk):
    call("measure", new_sdk, model={"path": "NET.AXE"})
    _, load, benchmark, _ = sdk.calls()
    assert (load["path"], benchmark["policy"], benchmark["cores"]) == ("NET.AXE", "auto", None)


@pytest.mark.parametrize(
    ("version", "distribution", "schema"),
    [
        ("1.8.12", "axelera-runtime", 1),
        ("1.9.0rc1", "axelera-rt", 2),
        ("1.10.0", None, 2),
        ("2.0", "axelera-runtime", 2),
        ("nightly", None, 1),
    ],
)
def test_a_stated_schema_holds_only_before_release_1_9(tmp_path, version, distribution, schema):
    python = sdk.install(tmp_path / "venv", version, distribution=distribution)
    outcome = call("measure", python, {"schema_version": 1})
    assert (outcome.provenance["version.voyager"], outcome.schema_version) == (version, schema)


@pytest.mark.parametrize("function", ["check", "measure"])
def test_an_old_releases_schema_is_never_guessed(old_sdk, function):
    with pytest.raises(UserError, match=r"1\.8\.0.*backend\.schema_version=1"):
        call(function, old_sdk)
    with pytest.raises(UserError, match="unknown voyager schema version 7"):
        call(function, old_sdk, {"schema_version": 7})
    assert sdk.calls() == []


def test_checking_runs_no_recipe_and_claims_no_card(new_sdk):
    sdk.write_recipe("raise SystemExit('imported')")
    assert call("check", new_sdk, {"devices": ["0"]}) is None
    assert sdk.calls() == []


@pytest.mark.parametrize(
    ("backend", "fields", "said"),
    [
        ({"board": "fast"}, {}, "backend.board must be"),
        ({"board": "800"}, {"env": {"AXELERA_CONFIGURE_BOARD": "400"}}, "disagree"),
        ({"keys": {"throughput": {"fsp": "throughput.rate"}}}, {}, "did you mean throughput.fps"),
    ],
)
def test_a_setting_that_would_be_ignored_is_refused(new_sdk, backend, fields, said):
    with pytest.raises(UserError, match=said):
        call("check", new_sdk, backend, **fields)


def test_an_interpreter_without_the_sdk_names_the_key_to_set():
    with pytest.raises(UserError, match=r"No module named 'axelera'.*backend\.python"):
        call("check", sys.executable)


def test_a_bound_that_an_older_benchmark_lacks_is_refused_rather_than_dropped(tmp_path):
    python = sdk.install(tmp_path / "venv", "1.8.0", in_zoo=True)
    (bench,) = tmp_path.glob("venv/lib/*/site-packages/axelera/zoo/bench.py")
    bench.write_text("def benchmark_pipeline(runnable, video, *, warmup, iterations, frames=None): ...")
    assert call("check", python, {"schema_version": 1}, budget={"frames": 9}) is None
    with pytest.raises(UserError, match=r"'seconds'.*null"):
        call("check", python, {"schema_version": 1}, budget={"seconds": 9})


def test_a_headline_metric_under_another_key_is_noted_until_the_config_spells_it(new_sdk, monkeypatch):
    monkeypatch.setenv("STAND_IN_FPS_KEY", "rate")
    (note,) = call("measure", new_sdk).notes
    assert note.startswith("fps is NULL")
    assert "throughput.rate, throughput.frames" in note
    assert "backend.keys.throughput.fps" in note
    assert call("measure", new_sdk, {"keys": {"throughput": {"fps": "throughput.rate"}}}).notes == []


def test_the_shipped_config_spells_every_key_of_the_schema():
    backend = build(Backend, yaml.safe_load((shipped_folder("conf") / "backend/voyager.yaml").read_text()))
    assert flatten(backend.keys).keys() == schema_of("voyager", 2).metrics.keys()
