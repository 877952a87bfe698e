"""Sweep files and the user's own configs."""

import shutil
from pathlib import Path

import pytest
from hydra import compose, initialize_config_dir
from hydra.core.hydra_config import HydraConfig
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from omegaconf import OmegaConf

from axsweep.config.keys import ResolvedConfig
from axsweep.errors import UserError
from axsweep.records.typed import build
from axsweep.shipped import shipped_folder
from tests.sweep.builders import configs, write

MATRIX = "matrix:\n  cores: [1, 4]\n  backend.threads: [1, 2]\n"


def points(text, *words):
    write("conf/sweep/mine.yaml", text)
    return [(config.cores, config.backend.threads) for config in configs("sweep=mine", *words)]


def test_a_matrix_multiplies_and_names_the_track():
    assert points(MATRIX) == [(1, 1), (1, 2), (4, 1), (4, 2)]
    assert configs("sweep=mine")[0].track == "mine"
    assert configs("sweep=conf/sweep/mine.yaml", "track=pr")[0].track == "pr"


def test_exclude_drops_and_include_adds():
    text = MATRIX + "exclude:\n- {cores: 4, backend.threads: 2}\ninclude:\n- {cores: 8}\n"
    assert points(text) == [(1, 1), (1, 2), (4, 1), (8, 1), (8, 2)]


def test_entries_with_other_keys_than_the_matrix_are_pairs():
    write(
        "conf/sweep/mine.yaml",
        "matrix: {cores: [1, 2]}\ninclude:\n- {model: a.onnx, video: a.mp4}\n- {model: b.onnx, video: b.mp4}",
    )
    found = [(c.model.path[-6:], c.video.path[-5:], c.cores) for c in configs("sweep=mine")]
    assert found == [("a.onnx", "a.mp4", 1), ("a.onnx", "a.mp4", 2), ("b.onnx", "b.mp4", 1), ("b.onnx", "b.mp4", 2)]


def test_exclude_matches_defaults_and_globbed_files():
    write("v/a.mp4", "x")
    write("v/b.mp4", "x")
    write("conf/sweep/mine.yaml", "matrix: {video: v/*.mp4}\nexclude: {video: ./v/a.mp4, backend: onnxruntime}")
    assert [config.video.path[-5:] for config in configs("sweep=mine")] == ["b.mp4"]


def test_the_command_line_wins_key_by_key():
    assert points(MATRIX, "cores=2") == [(2, 1), (2, 2)]


@pytest.mark.parametrize(
    "text",
    [
        MATRIX.replace("\n", "\r\n").encode(),
        b"\xef\xbb\xbf" + MATRIX.encode(),
        MATRIX.encode("utf-16"),
        "---\n" + MATRIX + "include:\n...\n",
        "matrix:\n  cores: 1,4\n  backend:\n    threads: range(1,3)\n",
        "cores: ['1', '4']\nbackend: {threads: [1, 2]}",
        "# @package _global_\nhydra:\n  sweeper:\n    params:\n      cores: '1,4'\n      +backend.threads: 1,2\n",
    ],
)
def test_a_sweep_file_means_the_same_however_it_is_saved(text):
    assert points(text) == [(1, 1), (1, 2), (4, 1), (4, 2)]


def test_scalars_in_files_stay_as_typed():
    write(
        "conf/model/m.yml", b"\xef\xbb\xbfname: 1.10\r\npath: m.onnx\r\npreprocess:\r\n  mean: 127\r\npostprocess:\r\n"
    )
    write("conf/sweep/mine.yml", "matrix: {model: m, model.shape: [1, 3, 8, 8]}\ntags: {build: 007, ok: no}")
    (config,) = configs("sweep=mine")
    assert (config.model.name, config.model.preprocess.mean, config.model.shape) == ("1.10", [127], [1, 3, 8, 8])
    assert config.tags == {"build": "007", "ok": "no"}


def laughs(line):
    return "a0: &a0 {x: 1, y: 2}\n" + "".join(line.format(n=n, a=", ".join([f"*a{n - 1}"] * 9)) for n in range(1, 12))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("matirx:\n  cores: [1]", "did you mean matrix"),
        ("matrix:\n  coers: [1]", "mine.yaml: unknown key coers"),
        ("matrix:\n  cores: [1]\n  cores: [2]", "line 3: .* given twice"),
        ("matrix:\n\tcores: [1]", "line 2: not valid YAML"),
        ("matrix: {cores: []}", "cores has no values"),
        ("matrix: [1, 2]", "matrix must hold"),
        ("- 1", "one mapping"),
        ("# nothing", "is empty"),
        ("budget:\xa0quick\ncores: 1", "no-break space"),
        ("matrix: {cpus: [0, 1]}", "could be one set or several"),
        ("matrix: {cores: 1}\nexclude: [{cores: 1}]", "no points"),
        ("defaults:\n- override hydra/launcher: joblib", "use launcher="),
        ("tags: {a: caf\xe9}".encode("latin-1"), "save it as UTF-8"),
        ("a: " + "[" * 5000 + "]" * 5000, "nested more than"),
        ("a: &a [*a]", "nested more than"),
        (laughs("a{n}: &a{n} [{a}]\n"), "500,000 values"),
        (laughs("a{n}: &a{n} {{<<: [{a}]}}\n"), "unknown key a11"),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_a_bad_sweep_file_says_why(text, message):
    with pytest.raises(UserError, match=message):
        points(text)


def test_an_unrelated_config_yaml_has_no_effect():
    before = configs()
    write("conf/config.yaml", "defaults: [missing]\ncores: 99")
    assert configs() == before


def test_an_experiment_config_sets_groups_values_and_a_matrix():
    text = """\
        # @package _global_
        defaults:
          - override /budget: standard
        budget: {seconds: 3}
        hydra:
          job: {env_set: {MODE: fast}}
          sweeper:
            params:
              cores: 2,8
    """
    write("conf/experiment/wide.yaml", text)
    found = [(c.cores, c.budget.name, c.budget.seconds, c.env) for c in configs("+experiment=wide")]
    assert found == [(2, "standard", 3, {"MODE": "fast"}), (8, "standard", 3, {"MODE": "fast"})]
    write("conf/experiment/plain.yaml", "# @package _global_\ncores: 1")
    with pytest.raises(UserError, match="itself swept"):
        configs("+experiment=wide,plain")


def test_a_hydra_launcher_in_a_config_is_refused():
    write("conf/experiment/far.yaml", "# @package _global_\ndefaults:\n  - override /hydra/launcher: submitit_slurm")
    with pytest.raises(UserError, match="launcher=slurm"):
        configs("+experiment=far")


@pytest.mark.parametrize("path", sorted(shipped_folder("conf").glob("*/*.yaml")), ids=lambda path: path.stem)
def test_every_shipped_config_is_valid(path):
    more = ["model=whole.axe"] if path.stem == "voyager" else []
    assert configs(f"{path.parent.name}={path.stem}", *more)


OVERRIDES = {
    "model": ["a", "b", "wide", "named", "zoo/deep"],
    "budget": ["quick", "standard"],
    "backend": ["onnxruntime", "openvino"],
    "cores": ["1", "null", "7"],
    "++budget.seconds": ["0.5", "${repeats}"],
    "++model.shape": ["[1,3,8,8]"],
    "++model.preprocess": ["{fit:letterbox}"],
    "++backend.threads": ["2"],
    "+experiment": ["long"],
    "++paths.root": ["/other"],
    "+size@model.preprocess": ["fit"],
    "++track": ["${hydra:runtime.choices.budget}-${hydra:runtime.choices.model}", "${hydra:runtime.cwd}"],
}

NAMED_MODEL = """\
    defaults: [/paths@_global_.paths: lab, _self_]
    name: my-${hydra:runtime.choices.model}
    path: ${paths.root}/named.onnx
"""


@settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.fixed_dictionaries({}, optional={key: st.sampled_from(values) for key, values in OVERRIDES.items()}))
def test_composition_matches_stock_hydra(chosen):
    shutil.copytree(shipped_folder("conf"), "stock", dirs_exist_ok=True)
    for folder in ("conf", "stock"):
        write(f"{folder}/model/a.yaml", "path: /a.onnx\npreprocess: {mean: [0.5], fit: center_crop}")
        write(f"{folder}/model/b.yaml", "defaults: [a, _self_]\npath: /b.onnx")
        write(f"{folder}/model/wide.yaml", "# @package _global_\nmodel: {path: /w.onnx}\ntimeout: 5")
        write(f"{folder}/experiment/long.yaml", "# @package _global_\nbudget: {warmup: 50}\nmodel: {layout: nhwc}")
        write(f"{folder}/model/named.yaml", NAMED_MODEL)
        write(f"{folder}/model/zoo/deep.yaml", "defaults: [/model/a@_here_, _self_]\npath: /deep.onnx")
        write(f"{folder}/paths/lab.yaml", "root: /lab\nunused: ${hydra:runtime.output_dir}")
        write(f"{folder}/size/fit.yaml", "color: bgr")
    words = [f"{key}={value}" for key, value in chosen.items()]
    (ours,) = configs(*words)
    with initialize_config_dir(str(Path("stock").absolute()), version_base="1.3"):
        composed = compose("axsweep", words, return_hydra_config=True)
    HydraConfig.instance().set_config(composed)
    stock = OmegaConf.to_container(composed, resolve=False)
    for key in ("hydra", "paths"):
        stock.pop(key, None)
    for key in stock:
        value = composed[key]
        stock[key] = OmegaConf.to_container(value, resolve=True) if OmegaConf.is_config(value) else value
    for group in ("model", "video", "backend", "budget"):
        stock[group].setdefault("name", composed.hydra.runtime.choices[group])
    assert ours == build(ResolvedConfig, stock | {"overridden": ours.overridden})


def test_a_file_that_a_primary_config_puts_in_the_demos_place_is_not_named_demo():
    write("conf/axsweep.yaml", shipped_folder("conf").joinpath("axsweep.yaml").read_text() + "video: {path: /cars.mp4}")
    (config,) = configs()
    assert (config.video.name, config.model.name) == (None, "demo")


@pytest.mark.parametrize("word", ["cores=range(1,3),8", "model=glob(*),other"])
def test_a_range_or_glob_among_other_values_is_refused(word):
    with pytest.raises(UserError, match="must stand alone"):
        configs(word)
