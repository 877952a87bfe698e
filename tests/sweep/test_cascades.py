"""Cascades, batches and a recipe's params, from configs to the history."""

import hashlib
import json
from pathlib import Path

import numpy as np
import pytest
from onnx import helper

import axsweep as api
from axsweep.errors import UserError
from axsweep.records.spec import settings_of
from axsweep.sweep.recipe_source import recipe_faults
from axsweep.worker.recipe_params import keyword_arguments
from tests.runtime.builders import tensor_info, write_conv, write_echo, write_graph
from tests.sweep.builders import BRIEF, configs, planned, provenance, rows, write


@pytest.fixture(autouse=True)
def models():
    boxes = np.array([[[2, 2, 12, 12, 0.9, 0], [16, 16, 30, 30, 0.8, 1]]], np.float32)
    ends = [tensor_info("x", [1, 3, 32, 32])], [tensor_info("y", boxes.shape)]
    write_graph("det.onnx", [helper.make_node("Identity", ["boxes"], ["y"])], *ends, {"boxes": boxes})
    write_echo("small.onnx", ["batch", 3, 8, 8])
    write("conf/model/small.yaml", "path: ${hydra:runtime.choices.model}.onnx\npreprocess:\n  fit: letterbox\n")
    write("conf/model/both.yaml", "path: det.onnx\npostprocess: {kind: boxes, flavor: v10}\nfor_each: small\n")


def test_a_config_names_another_and_both_models_are_measured_and_hashed():
    (run,) = api.run("model=both", "backend.batch=4", "cores=2", *BRIEF, quiet=True)
    stages = dict(rows(f"select name, kind from stages where run = '{run['run']}'"))
    assert (stages["for_each.inference"], stages["for_each.letterbox+to_tensor"]) == ("device", "host")
    assert provenance("model.for_each.sha256")[0] == hashlib.sha256(Path("small.onnx").read_bytes()).hexdigest()
    assert provenance("engine.batch")[0] == "4"
    shown = api.show(run["run"]).text()
    assert "backend.batch=4 has no effect on det.onnx" in shown

    write_echo("small.onnx", ["batch", 3, 9, 9])
    api.rerun(run["run"], quiet=True)
    assert len(set(provenance("model.for_each.sha256"))) == len(set(provenance("output.fingerprint"))) == 2
    assert rows("select count(distinct series) from runs") == [(1,)]


def test_the_nested_model_and_its_settings_can_be_swept_and_no_path_is_in_the_series():
    write_conv("other.onnx", save_as_external_data=True, location="other.data", size_threshold=0)
    plan = planned("model=both", "model.for_each=small,other.onnx,null")
    nested = [{key: value for key, value in spec.settings.items() if "for_each" in key} for spec in plan.specs]
    assert nested == [
        {"model.for_each.name": "small", "model.for_each.preprocess.fit": "letterbox"},
        {"model.for_each.name": "other"},
        {},
    ]
    assert [Path(path).name for path in plan.files_of(plan.specs[1])["model.for_each"].paths][1] == "other.data"
    plan = planned("model=both", "model.for_each.path=small.onnx,other.onnx", "model.for_each.preprocess.pad=0")
    assert [spec.point.model.name for spec in plan.specs] == ["both@small.onnx", "both@other.onnx"]
    assert vars(plan.specs[0].point.model.for_each.preprocess).items() >= {("fit", "letterbox"), ("pad", 0)}


def test_a_nested_model_may_be_written_in_place():
    write(
        "conf/model/own.yaml", "path: det.onnx\npostprocess: {kind: boxes}\nfor_each:\n  path: a.onnx\n  preprocess:\n"
    )
    (config,) = configs("model=own", "model.for_each.inputs.size=[1,2]")
    assert (config.model.for_each.path, config.model.for_each.inputs) == (
        str(Path("a.onnx").absolute()),
        {"size": [1, 2]},
    )


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["model=both", "model.for_each=smal"], "model.for_each=smal: .*did you mean small"),
        (["model=both", "model.for_each=both"], "must be one model"),
        (["model=both", "model.for_each=none.onnx"], "none.onnx: no such file"),
        (
            ["model=both", "model.for_each.shape=[1,3,9,9]"],
            r"small.onnx: model.for_each.shape=\[1,3,9,9\] does not fit",
        ),
        (["model=det.onnx", "model.for_each=small"], "^model.for_each runs on .* needs model.postprocess.kind=boxes$"),
        (["model=det.onnx", "model.params.size=3"], "an argument for a recipe"),
        (["backend.batch=257"], "up to 256"),
        (["backend=voyager", "backend.batch=2"], "backend.batch means nothing to backend=voyager"),
    ],
)
def test_a_bad_config_is_refused_in_planning(words, message):
    with pytest.raises(UserError, match=message):
        planned(*words)


def test_params_reach_the_recipe_can_be_swept_and_their_files_are_hashed():
    source = """\
        import json
        def build_pipeline(model_path, size=1, version="1.0", *, labels, tracker=None):
            open("got.jsonl", "a").write(json.dumps([size, version, tracker]) + "\\n")
            return lambda frame: size"""
    words = ["size=2,0.50", "version=1.10", f"labels={write('names.txt', 'cat')}", "tracker.on=true"]
    runs = api.run(f"model={write('r.py', source)}", *(f"model.params.{word}" for word in words), *BRIEF, quiet=True)
    got = [json.loads(line) for line in dict.fromkeys(Path("got.jsonl").read_text().splitlines())]
    assert got == [[2, "1.10", {"on": True}], [0.5, "1.10", {"on": True}]]
    assert [row["status"] for row in runs] == ["ok", "ok"]
    assert set(provenance("recipe.uses.names.txt")) == {hashlib.sha256(b"cat").hexdigest()}


def test_a_param_is_one_setting_however_it_is_given():
    write("conf/model/r.yaml", "recipe: r.py\nparams: {size: 2, tracker: {age: 0.5}}\n")
    typed = configs("model=r.py", "model.params.size=2", "model.params.tracker.age=0.5")
    given = configs({"model": "r.py", "model.params": {"size": 2, "tracker": {"age": 0.5}}})
    expected = {"model.recipe": "r", "model.params.size": 2, "model.params.tracker.age": 0.5}
    for config in (*configs("model=r"), *typed, *given):
        assert {key: value for key, value in settings_of(config.point).items() if "budget" not in key} == expected


def test_a_param_that_the_recipe_lacks_or_needs_is_named():
    def build_pipeline(model_path, size, name: str | None = None): ...

    assert keyword_arguments(build_pipeline, {"size": ["1e3", "a"], "name": 7}) == {"size": [1000, "a"], "name": "7"}
    with pytest.raises(UserError, match=r"model.params.sise: .*did you mean size"):
        keyword_arguments(build_pipeline, {"sise": 1})
    with pytest.raises(UserError, match=r"give model.params.size="):
        keyword_arguments(build_pipeline, {})


def test_planning_names_a_misspelt_param_without_running_the_recipe():
    write("r.py", "raise SystemExit\ndef build_pipeline(path, size=1, *, name=None): ...\nbuild_pipeline(None)\n")
    assert api.plan("model=r.py", "model.params.size=2", "model.params.name=a")
    with pytest.raises(UserError, match=r"r.py: model.params.sise: .*did you mean size"):
        api.plan("model=r.py", "model.params.sise=2")


@pytest.mark.parametrize(
    "source",
    [
        "def build_pipeline(path, **params): ...",
        "@with_size\ndef build_pipeline(path): ...",
        "def build_pipeline(path): ...\nbuild_pipeline = with_size(build_pipeline)",
        "def build_pipeline(path): ...\nfrom other import build as build_pipeline",
        "def build_pipeline(path): ...\nfrom other import *",
        "def build_pipeline(path, /, size): ...",
    ],
)
def test_planning_passes_a_param_that_the_recipe_may_take(source):
    write("r.py", source)
    assert recipe_faults("r.py", ["size"]) == []


def test_a_preview_says_why_its_crops_have_no_class():
    assert "set model.for_each.postprocess.kind=top_k" in api.preview("model=both", quiet=True).text()
