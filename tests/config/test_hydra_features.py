"""What a Hydra user types, and what the Python API passes."""

import os
from pathlib import Path

import pytest
import yaml
from hydra import compose, initialize_config_dir

from axsweep.config.reading import describe_configs, describe_defaults, resolve_configs
from axsweep.config.sources import ConfigSources
from axsweep.errors import UserError
from axsweep.records import plugins
from tests.sweep.builders import configs, write

PRIMARY = "defaults: [axsweep, _self_]\n"


def from_sources(*words, **sources):
    faults = []
    found = resolve_configs(words, ConfigSources(**sources), faults)
    assert faults == []
    return found


def test_each_point_sees_its_own_choice():
    for name in "ab":
        write(f"conf/model/{name}.yaml", "name: ${hydra:runtime.choices.model}\npath: m.onnx")
    found = configs("model=a,b,zoo/c.onnx", "env.CHOSEN=${hydra:runtime.choices.model}")
    assert [(c.model.name, c.env["CHOSEN"]) for c in found] == [("a", "a"), ("b", "b"), (None, "zoo/c")]


def test_helper_keys_can_be_set_anywhere_and_swept():
    write("conf/model/a.yaml", "size: 1.10\npath: ${paths.root}/a-${.size}.onnx")
    write("conf/paths/lab.yaml", "root: /lab\nspare: ???")
    write("conf/sweep/mine.yaml", "paths: {root: /file}\nmatrix: {model: a, model.size: [2, 3]}")

    def paths(*words):
        return [config.model.path for config in configs(*words)]

    assert paths("model=a", "+paths.root=/x,/y") == ["/x/a-1.10.onnx", "/y/a-1.10.onnx"]
    assert paths("model=a,demo", "+paths=lab") == ["/lab/a-1.10.onnx", "demo://classifier.onnx"]
    assert paths("sweep=mine") == ["/file/a-2.onnx", "/file/a-3.onnx"]
    assert paths("+top=/t", "model=${top}/b.onnx") == ["/t/b.onnx"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["+paths.rot=/x"], "unknown key paths.rot"),
        (["+coers=1"], "did you mean cores"),
        (["model=typo"], "unknown key model.shap; did you mean shape"),
        (["model=a"], "paths.root' not found"),
        (["db=${hydra:runtime.output_dir}/a.db"], "has only runtime.choices"),
        (["hydra.searchpath=[file://nowhere]"], "nowhere is not a folder"),
        (["hydra.searchpath=[pkg://no_such_package]"], "no_such_package"),
    ],
)
def test_what_cannot_work_is_refused(words, message):
    write("conf/model/typo.yaml", "path: a.onnx\nshap: [1]")
    write("conf/model/a.yaml", "path: ${paths.root}/a.onnx")
    write("conf/other.yaml", "note: ${model}")
    with pytest.raises(UserError, match=message):
        configs(*words)


def test_now_is_the_same_for_every_point():
    assert len({config.tags["at"] for config in configs("cores=1,2,3", "tags.at=${now:%S.%f}")}) == 1


def test_an_interpolation_gives_a_back_end_no_keys_of_another():
    (config,) = configs("backend=voyager", "model=whole.axe", "tags.window=${repeats}")
    assert config.tags == {"window": "1"}


def test_the_search_path_comes_from_the_primary_config_or_the_command_line(monkeypatch):
    write("one, two/budget/slow.yml", "name: 1.10")
    write("site/shared_configs/conf/budget/standard.yaml", "name: ours")
    write("conf/mine.yaml", PRIMARY + "hydra:\n  searchpath: ['file://${oc.env:SHARED}']")
    monkeypatch.setenv("SHARED", "one, two")
    monkeypatch.syspath_prepend("site")
    assert [c.budget.name for c in from_sources("budget=glob(s*)", config_name="mine")] == ["1.10", "standard"]
    found = from_sources("budget=glob(s*)", "hydra.searchpath=[pkg://shared_configs.conf]", config_name="mine")
    assert [config.budget.name for config in found] == ["ours"]


def test_another_primary_config_in_another_folder():
    write("conf/budget/quick.yaml", "seconds: 77")
    write("other/mine.yaml", "defaults: [model: '???', video: demo, budget: quick, _self_]\ntags: {sdk: 1.10}")
    (config,) = from_sources("model=demo", "backend=openvino", config_name="mine.yaml", config_path=Path("other"))
    assert (config.tags, config.budget.seconds, config.backend.kind) == ({"sdk": "1.10"}, 2, "openvino")
    with pytest.raises(UserError, match="did you mean mine"):
        from_sources(config_name="mien", config_path=Path("other"))


def test_nested_groups_lists_and_deletions():
    write("conf/model/a.yaml", "defaults: [preprocess: box, _self_]\npath: a.onnx")
    write("conf/model/preprocess/box.yaml", "fit: letterbox")
    write("conf/model/preprocess/crop.yaml", "fit: center_crop")
    write("conf/extra/x.yaml", "# @package _global_\ncores: 3")
    write("conf/extra/y.yaml", "# @package _global_\nrepeats: 2".encode("utf-16"))
    found = configs("model=a", "model/preprocess=glob(*)", "extra=[x,y]")
    assert [(c.model.preprocess.fit, c.cores, c.repeats) for c in found] == [("letterbox", 3, 2), ("center_crop", 3, 2)]
    assert [config.cores for config in configs("extra=null,x")] == [None, 3]
    assert configs("model=a", "~model/preprocess")[0].model.preprocess == configs("model=a.onnx")[0].model.preprocess


def test_hydras_logging_settings_are_harmless():
    write("conf/mine.yaml", "defaults: [axsweep, _self_, override hydra/job_logging: disabled]\nhydra: {run: {dir: .}}")
    assert from_sources(config_name="mine") == configs()


def test_the_defaults_list_and_a_package_can_be_printed():
    rows = [line.replace(" ", "") for line in describe_defaults(["budget=auto"], ConfigSources()).splitlines()]
    assert rows.index("|budget/auto|budget|False|axsweep|") < rows.index("|axsweep||True|<root>|")
    printed = describe_configs(["budget.seconds=3,4"], ConfigSources(), package="budget")
    assert [budget["seconds"] for budget in yaml.safe_load_all(printed)] == [3, 4]


def test_a_mapping_means_what_it_would_in_a_sweep_file():
    given = {"cores": [1, 4], "model.shape": (1, 3, 8, 8), "video": write("a,b.mp4", "x"), "tags": {"sdk": "1.10"}}
    found = [(c.cores, c.model.shape, c.video.path, c.tags) for c in configs(given)]
    assert found == [(cores, [1, 3, 8, 8], os.path.abspath("a,b.mp4"), {"sdk": "1.10"}) for cores in (1, 4)]


def test_a_callers_own_hydra_is_left_working():
    write("theirs/app.yaml", "answer: 42")
    with initialize_config_dir(os.path.abspath("theirs"), version_base="1.3"):
        assert configs("cores=2")[0].cores == 2
        assert compose("app").answer == 42


def test_an_installed_kind_needs_no_config_file(monkeypatch, request):
    source = """\
        from dataclasses import dataclass
        from axsweep.records.point import Backend
        from axsweep.records.spec import Launcher

        @dataclass(frozen=True)
        class Toy(Backend):
            gears: int = 0

        @dataclass(frozen=True)
        class Cart(Launcher):
            wheels: int = 0
    """
    write("site/toy_kinds.py", source)
    write("site/toy-1.dist-info/METADATA", "Name: toy\nVersion: 1")
    entries = "[axsweep.backends]\ntoy = toy_kinds:Toy\n[axsweep.launchers]\ncart = toy_kinds:Cart"
    write("site/toy-1.dist-info/entry_points.txt", entries)
    monkeypatch.syspath_prepend(os.path.abspath("site"))
    plugins._installed.cache_clear()
    request.addfinalizer(plugins._installed.cache_clear)
    found = configs("backend=toy", "backend.gears=1,2", "launcher=cart", "launcher.wheels=4")
    assert [(c.backend.name, c.backend.gears, c.launcher.wheels) for c in found] == [("toy", 1, 4), ("toy", 2, 4)]
    with pytest.raises(UserError, match="did you mean toy"):
        configs("backend=tyo")


@pytest.mark.parametrize(
    ("first", "line"),
    [("''", "'{0}{0}{0}'"), ("x", "['{0}', '{0}', '{0}']"), ("x" * 100_000, "'{0}{0}'")],
    ids=["steps", "lists", "characters"],
)
def test_an_interpolation_bomb_is_refused(first, line):
    lines = "".join(f"k{n}: {line.format(f'${{k{n - 1}}}')}\n" for n in range(1, 15))
    write("conf/experiment/bomb.yaml", f"# @package _global_\nk0: {first}\n{lines}track: ${{k14}}")
    with pytest.raises(UserError, match="may use 1,000 interpolations"):
        configs("experiment=bomb", "cores=range(1,1000)")


@pytest.mark.parametrize("included", ["[a]", "[b]", "[/model: b]", "[a@x, a@y]"])
def test_a_cycle_of_defaults_is_refused(included):
    write("conf/model/a.yaml", f"defaults: {included}")
    write("conf/model/b.yaml", "defaults: [a]")
    with pytest.raises(UserError, match=r"over 200 configs; does .* include itself"):
        configs("model=a")


def test_an_interpolation_that_refers_to_itself_is_refused():
    with pytest.raises(UserError, match="Recursive interpolation"):
        configs("track=${machine}", "machine=${track}")
