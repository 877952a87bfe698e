"""`tune`, on real engines."""

import json
from dataclasses import replace
from pathlib import Path

import pytest

import axsweep as api
from axsweep.backends.engines import OpenVino
from axsweep.config.sources import ConfigSources
from axsweep.config.sweep_file import sweep_file_text
from axsweep.studies import tune
from axsweep.studies.tune_space import Space
from axsweep.sweep import matrix
from tests.runtime.builders import noise, write_conv, write_video
from tests.store.builders import make_run
from tests.sweep.builders import BRIEF, configs, recipe, rows, write

# The model's "file" says how long a frame takes, and which class it gives.
SLEEPER = """\
    import numpy as np
    seconds, top_class = pathlib.Path(model_path).read_text().split()
    return op.seq(op.device(lambda frame: time.sleep(float(seconds)) or np.eye(3)[int(top_class)]), op.top_k())"""


@pytest.fixture(autouse=True)
def clip():
    write_video("clip.mp4", noise(6))


def searched(*words):
    return [option.config for option in Space(words, ConfigSources()).options]


def test_one_value_is_fixed_a_list_bounds_the_search_and_the_rest_is_open():
    points = searched("cores=2,3", "backend.threads=1")
    assert {(point.cores, point.backend.threads) for point in points} == {(2, 1), (3, 1)}
    assert {(point.backend.kind, point.backend.precision) for point in points} >= {
        ("onnxruntime", None),
        ("openvino", None),
        ("openvino", "bf16"),
    }
    assert {point.backend.batch for point in points} == {1, 2, 4, 8}
    assert {point.backend.kind for point in searched("backend=openvino")} == {"openvino"}
    assert {point.backend.kind for point in searched("model=net.xml")} == {"openvino"}

    write("conf/backend/mine.yaml", "kind: openvino\nbatch: 4")
    assert {(point.backend.batch, (point.cores or 8) >= 8) for point in searched("backend=mine")} == {(4, True)}


def test_an_engine_that_is_missing_is_recommended_only_for_a_file_that_it_reads(monkeypatch):
    monkeypatch.setattr(OpenVino, "LIBRARY", "no_such_module")
    (advice,) = Space(["model=net.onnx"], ConfigSources()).skipped
    assert "worth trying on this model: pip install 'axsweep[openvino]'" in advice
    assert Space(["model=net.ort"], ConfigSources()).skipped == []


@pytest.mark.parametrize(
    ("words", "options", "fault"),
    [
        (["video=clip.mp4,demo"], {}, "tune takes one value of video"),
        (["cameras=2"], {}, "tune takes no cameras"),
        (["cores=range(1,999)"], {}, "tune's limit is 500"),
        (["corse=2"], {}, "did you mean cores"),
        (["model=absent.onnx"], {}, "absent.onnx: no such file"),
        ([], {"output": "fast.txt"}, "must end in .yaml"),
        ([], {"min_agreement_pct": -1}, "from 0 to 100"),
    ],
)
def test_bad_input_is_refused_before_any_run(words, options, fault):
    with pytest.raises(api.UserError, match=fault):
        api.tune(*words, **options)
    assert not Path("results").exists()


@pytest.mark.parametrize(
    "words",
    [
        ["model=a, b #1.onnx", "model.shape=[1,3,8,8]", "cpus=[0]", "tags.sdk=1.10", "tags.note=a,b: ${x} null"],
        ["cores=null", "env.MODE='a,b'", "model.preprocess.mean=[0.5,0.5,0.5]", "~model.preprocess.std"],
    ],
)
def test_the_sweep_file_gives_the_same_point_and_no_password(words):
    write("a, b #1.onnx", "")
    (option, *_) = Space([*words, "db=postgresql://me:hunter2@127.0.0.1/x"], ConfigSources()).defaults
    text = write("fast.yaml", sweep_file_text(option.assignment, "a comment")).read_text()
    (config,) = configs("sweep=fast.yaml")
    assert (config.point, config.tags, "hunter2" in text) == (option.config.point, option.config.tags, False)


def test_the_fastest_variant_that_agrees_wins_and_is_confirmed(axsweep):
    recipe("sleeper.py", SLEEPER), write("slow.bin", "0.01 1"), write("fast.bin", "0.001 1"), write("wrong.bin", "0 2")
    words = ["model.recipe=sleeper.py", "model.path=slow.bin,wrong.bin,fast.bin", "video=clip.mp4", "cores=1"]
    done = axsweep("tune", *words, "backend=onnxruntime", *BRIEF, "-o", "fast.yaml", "--format=json")
    table = json.loads(done.stdout)
    assert [(row["model"], row["verdict"], row["agreement_pct"]) for row in table] == [
        ("fast", "winner", 100),
        ("slow", "default", 100),
        ("wrong", "answers differ", 0),
    ]
    assert (table[0]["speedup_low"] > 1, "times as fast as the default settings" in done.stderr) == (True, True)
    assert Path(configs("sweep=fast.yaml")[0].model.path).name == "fast.bin"
    assert rows("select distinct track from runs") == [("study-tune",)]
    assert list(api.show()) == table


def test_it_says_what_it_skipped_and_when_nothing_beats_the_default():
    fixed = [f"model={write_conv('net.onnx')}", "video=clip.mp4", "backend=onnxruntime", "backend.threads=1", "cores=4"]
    table = api.tune(*fixed, "backend.device=cpu,nonesuch", *BRIEF, quiet=True)
    assert table.exit_code == 0
    notes = "\n".join(table.notes)
    assert ([row["verdict"] for row in table], table[0]["speedup"]) == (["winner, default"], 1)
    assert "Nothing was shown to beat the default settings." in notes
    assert list(api.show()) == list(table)
    assert ("Skipped backend.device=nonesuch (" in notes, "net has a fixed batch" in notes) == (True, True)
    assert rows("select count(*) from runs where status != 'ok'") == [(0,)]


def test_with_no_point_within_the_limit_there_is_no_winner_and_no_file(monkeypatch):
    monkeypatch.setattr(tune, "LONGEST_RUN_S", 0.1)
    recipe("sleeper.py", SLEEPER), write("slow.bin", "0.01 1")
    words = ["model.recipe=sleeper.py", "model.path=slow.bin", "video=clip.mp4", "cores=1"]
    table = api.tune(*words, max_p99_ms=1, output="fast.yaml", quiet=True)
    assert ([row["verdict"] for row in table], table.exit_code) == (["default, over the p99 limit"], 4)
    assert not Path("fast.yaml").exists()
    assert str(api.show()) == str(table)


def test_a_pipeline_that_breaks_at_the_default_settings_ends_it():
    table = api.tune(model=recipe("bad.py", "raise RuntimeError('no weights')"), video="clip.mp4", quiet=True)
    assert (len(table), table.exit_code, "no weights" in str(table)) == (0, 3, True)


def test_a_disturbed_run_is_made_again_once_the_host_is_quiet(monkeypatch):
    monkeypatch.setattr(matrix, "is_quiet", lambda: True)
    said, space = [], Space(["video=clip.mp4", "cores=1", "backend=onnxruntime"], ConfigSources())
    tuning = tune.Tuning(space, None, 0, said.append)
    for fields in ({"fps": 50.0, "disturbance": "other processes took 60%"}, {"fps": 100.0}):
        (job,) = tuning.ask()
        run = make_run(id=job.id, **fields)
        tuning.tell(replace(run, replaces=job.replaces, provenance=job.provenance))
    assert said[-2:] == ["the default settings: 50.00 fps, disturbed", "the default settings: 100.0 fps"]
    assert [trial.fps_of_runs for trial in tuning.options if trial.fps_of_runs] == [[100.0]]
