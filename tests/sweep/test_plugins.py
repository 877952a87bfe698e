"""The back end and launcher of docs/architecture.md, installed by pip as a package of their own."""

import json
import os
import re
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import onnx
import pytest
from onnx import helper

from tests.sweep.builders import BRIEF, provenance, rows

PAGE = (Path(__file__).parents[2] / "docs/architecture.md").read_text()
BACKEND_WORDS, LAUNCHER_WORDS = (line.split() for line in re.findall(r"```sh\naxsweep (.*)\n", PAGE))


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plugins")
    groups = tomllib.loads("".join(re.findall(r"```toml\n(.*?)```", PAGE, re.S)))["project"]["entry-points"]
    entry_points = (f"[{group}]\n{name} = {place}\n" for group in groups for name, place in groups[group].items())
    files = {name: code for code, name in re.findall(r"```python\n(# (\w+\.py).*?)```", PAGE, re.S)} | {
        "extras-1.dist-info/METADATA": "Metadata-Version: 2.1\nName: extras\nVersion: 1\n",
        "extras-1.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        "extras-1.dist-info/entry_points.txt": "".join(entry_points),
        "extras-1.dist-info/RECORD": "",
    }
    with zipfile.ZipFile(wheel := folder / "extras-1-py3-none-any.whl", "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    install = ["install", "-q", "--no-index", "--disable-pip-version-check", "--target", folder / "site", wheel]
    subprocess.run([sys.executable, "-m", "pip", *install], check=True)
    return folder / "site"


@pytest.fixture(autouse=True)
def installed(site, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(site), prepend=os.pathsep)
    image, out = (helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [1, 3, 8, 8]) for name in "xy")
    graph = helper.make_graph([helper.make_node("Relu", ["x"], ["y"])], "small", [image], [out])
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8), "small.onnx")


def test_a_back_end_from_another_package_is_swept_with_its_own_keys(axsweep):
    table = json.loads(axsweep(*BACKEND_WORDS, *BRIEF, "--format=json").stdout)
    assert [(row["backend"], row["status"]) for row in table] == [("reference", "ok")] * 2
    assert rows("select count(distinct series) from runs where device_fps > 0") == [(2,)]
    assert provenance("engine.validate") == ["True", "False"]
    axsweep("rerun", table[1]["run"])
    assert provenance("engine.validate")[-1] == "False"


def test_it_has_none_of_the_other_back_ends_keys(axsweep):
    assert "means nothing to backend=reference" in axsweep(*BACKEND_WORDS, "backend.threads=2", expect=2).stderr


def test_its_history_is_read_where_it_is_not_installed(axsweep, monkeypatch):
    axsweep(*BACKEND_WORDS, *BRIEF)
    monkeypatch.delenv("PYTHONPATH")
    assert "backend.validate" in axsweep("show").stdout
    ((run,),) = rows("select min(id) from runs")
    assert "unknown backend.kind reference" in axsweep("rerun", run, expect=2).stderr


def test_a_launcher_from_another_package_makes_the_runs(axsweep):
    axsweep(*LAUNCHER_WORDS, "cores=1,2", *BRIEF)
    query = """select status, settings ->> '$."launcher.pause_s"' from runs join series on series.id = runs.series"""
    assert rows(query) == [("ok", 0.1)] * 2
