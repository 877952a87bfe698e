"""A worker on Python 3.10 with only the runtime's libraries, as on a Jetson."""

import shutil
import subprocess
from pathlib import Path

import pytest

import axsweep as package
from tests.sweep.builders import BRIEF, provenance, rows

LIBRARIES = "import ai_edge_litert, av, onnx, onnxruntime, psutil, importlib.metadata as m; m.version('openvino')"
IMPORT_ALL = """
import importlib, pkgutil
for name in ("backends", "bench", "records", "runtime", "worker"):
    for module in pkgutil.walk_packages([f"axsweep/{name}"], f"axsweep.{name}."):
        importlib.import_module(module.name)
"""


@pytest.fixture(scope="module")
def python():
    found = shutil.which("python3.10")
    if not found or subprocess.run([found, "-c", LIBRARIES], capture_output=True).returncode:
        pytest.skip("needs python3.10 on PATH, with ai-edge-litert, av, onnx, onnxruntime 1.23, openvino and psutil")
    return found


def test_every_module_of_a_worker_can_be_imported(python):
    subprocess.run([python, "-c", IMPORT_ALL], cwd=Path(package.__file__).parents[1], check=True)


def test_the_demo_is_measured(python, axsweep):
    axsweep(f"backend.python={python}", "cores=1", *BRIEF)
    assert rows("select status, fps > 0 from runs") == [("ok", 1)]
    assert provenance("version.python")[0].startswith("3.10.")
    assert provenance("version.onnxruntime")[0].startswith("1.23.")
