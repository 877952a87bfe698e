"""What the words of a command line mean."""

import os

import pytest

from axsweep.errors import UserError
from tests.sweep.builders import configs, write


@pytest.mark.parametrize(
    ("word", "expected"),
    [
        ("cores=1,4,16", [1, 4, 16]),
        ("cores=1, 4", [1, 4]),
        ("cores=range(1,8,3)", [1, 4, 7]),
        ("cores=choice(2,3)", [2, 3]),
        ("cores=sort(4,1)", [1, 4]),
        ("++cores=2", [2]),
        ("~cores", [None]),
        ("cores=null,2", [None, 2]),
    ],
)
def test_hydras_grammar_sweeps(word, expected):
    assert [config.cores for config in configs(word)] == expected


def test_glob_finds_packaged_and_own_configs():
    write("conf/budget/slow.yml", "seconds: 60")
    assert [config.budget.name for config in configs("budget=glob(s*)")] == ["slow", "standard"]


@pytest.mark.parametrize("text", ["1.10", "1234e56", "007", "true", "a,b", "two words", "null", "x=${y}", "[1", "é"])
def test_tags_are_kept_as_typed(text):
    (config,) = configs(f"tags.note={text}")
    assert config.tags == {"note": text}


def test_names_and_variables_are_not_retyped():
    first, second = configs("model.name=007", "env.LEVEL=1.10,null")
    assert (first.model.name, first.env, second.env) == ("007", {"LEVEL": "1.10"}, {})


@pytest.mark.parametrize(
    "name",
    [
        "clip (1).mp4",
        "straße.mp4",
        "e=9.mp4",
        "a[1].mp4",
        "CLIP.MP4",
        "a,b.mp4",
        "${x}.mp4",
        "[a].mp4",
        "it's.mp4",
        "1",
    ],
)
def test_a_file_that_exists_is_taken_literally(name):
    write(name, "x")
    write("a1.mp4", "x")
    for key in ("video", "video.path"):
        assert [config.video.path for config in configs(f"{key}={name}")] == [os.path.abspath(name)]


def test_awkward_names_can_be_listed_and_globbed(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    for name in ("clips/b (2).mp4", "clips/a,b.mp4", "home/h.mp4", "é.mp4"):
        write(name, "x")
    found = [os.path.relpath(config.video.path) for config in configs("video=clips/*.mp4,~/h.mp4,é.mp4")]
    assert found == ["clips/a,b.mp4", "clips/b (2).mp4", "home/h.mp4", "é.mp4"]


def test_a_users_file_takes_nothing_from_the_demo():
    for words in (["model=a.onnx"], ["model.path=a.onnx"], ["model={path:a.onnx}"]):
        (config,) = configs(*words)
        assert (config.model.name, config.model.postprocess.kind) == (None, "none")


def test_a_recipe_may_come_with_or_without_a_model():
    assert configs("model=r.py")[0].model.path is None
    assert configs("model.recipe=r.py")[0].model.path is None
    model = configs("model=a.onnx", "model.recipe=r.py")[0].model
    assert (model.path, model.recipe) == (os.path.abspath("a.onnx"), os.path.abspath("r.py"))


def test_a_shape_is_one_value_and_cpus_take_ranges():
    (config,) = configs("model.shape=[1,3,32,32]", "cpus=0-0")
    assert (config.model.shape, config.cpus) == ([1, 3, 32, 32], [0])


def test_interpolations_follow_each_point(monkeypatch):
    monkeypatch.setenv("SHA", "0012")
    found = configs("cores=1,2", "backend.threads=${cores}", "tags.commit=${oc.env:SHA}")
    assert [(c.backend.threads, c.tags["commit"]) for c in found] == [(1, "0012"), (2, "0012")]


@pytest.mark.parametrize(
    ("word", "message"),
    [
        ("cores=0", "cores must be a positive integer"),
        ("cores=-1", "cores must be a positive integer"),
        ("cores=banana", "not 'banana'"),
        ("cores=true", "cores must be a positive integer"),
        ("cores=1.5", "cores must be a positive integer"),
        ("cores=", "cores must be a positive integer"),
        ("coers=1", "did you mean cores"),
        ("seconds=1", "did you mean budget.seconds"),
        ("budget.secnds=1", "did you mean budget.seconds"),
        ("budget=standrd", "did you mean standard"),
        ("budget.seconds=nan", "a positive number"),
        ("model=yunet", "no such file, and no config"),
        ("hydra/launcher=joblib", "use launcher="),
        ("hydra/sweeper=optuna", "sweep=NAME"),
        ("hydra.run.dir=x", "use db="),
        ("repeats=1,2", "cannot be swept"),
        ("cores=range(1,100000001)", "100,000,000 points"),
        ("cores=interval(1,2)", "use range"),
        ("cores=" + "[" * 500, "nested more than"),
        ("cores=${nothing}", "nothing"),
        ("4", "expected key=value"),
        ("backend.policy=cl", "means nothing to backend=onnxruntime"),
        ("launcher.partition=gpu", "needs launcher=slurm"),
        ("cpus=9999", "may use only the CPUs"),
        ("env.HF_TOKEN=abc", "looks like a secret"),
        ("video=rtsp://127.0.0.1/live", "only backend=voyager"),
    ],
)
def test_a_bad_word_is_named_with_its_remedy(word, message):
    with pytest.raises(UserError, match=message):
        configs(word)


def test_a_product_past_the_limit_is_refused_with_its_size():
    with pytest.raises(UserError, match="998,001 points"):
        configs("cores=range(1,1000)", "budget.frames=range(1,1000)")


def test_a_setting_that_a_recipe_would_ignore_is_refused():
    with pytest.raises(UserError, match=r"model\.shape has no effect"):
        configs("model=r.py", "model.shape=[1,3,8,8]")
