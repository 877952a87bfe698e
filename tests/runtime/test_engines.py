import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import pytest

from axsweep.backends import EngineBackend
from axsweep.errors import UserError
from axsweep.records.model import Model
from axsweep.records.point import Backend, Budget, Point, Video
from axsweep.runtime import engines, op
from axsweep.worker import native
from tests.runtime.builders import configured, quadrants, write_echo, write_video

RECIPES = {
    "on import": "model = op.load('m.onnx')\ndef build_pipeline(_): return op.seq(prepare, model)",
    "in a step": "def build_pipeline(_): return op.seq(prepare, lambda tensor: op.load('m.onnx')(tensor))",
    "on its own thread": "def build_pipeline(_): return op.seq(prepare, Pool(1).submit(op.load, 'm.onnx').result())",
}
IMPORTS = """
from concurrent.futures import ThreadPoolExecutor as Pool
from axsweep.runtime import op
prepare = op.seq(op.resize(16, 16), op.to_tensor())
"""


class Negate(engines.Engine):
    def __init__(self, path, backend, cores):
        super().__init__(path, backend, cores)
        self.inputs = [engines.Input("x", (1, 3, 4, 4), "float32")]

    def run(self, feed):
        return [-feed["x"]]


@dataclass(frozen=True)
class NegateBackend(EngineBackend):
    kind: str = "negate"

    ENGINE = f"{__name__}:Negate"


def test_an_engine_needs_only_its_inputs_and_run():
    expected = configured(write_echo("m.onnx", (1, 3, 4, 4)))(quadrants())
    with engines.using(NegateBackend()) as scope:
        np.testing.assert_array_equal(list(configured("m.onnx").stream([quadrants()] * 3, 2)), [-expected] * 3)
    assert scope.settings() == {"name": "negate"}


@pytest.mark.parametrize("recipe", RECIPES.values(), ids=RECIPES)
def test_a_recipes_model_is_on_the_runs_back_end_wherever_it_is_loaded(tmp_path, monkeypatch, recipe):
    monkeypatch.setattr(sys, "path", list(sys.path))  # a recipe's folder is added to it
    write_echo("m.onnx")
    (path := tmp_path / "recipe.py").write_text(IMPORTS + recipe)
    budget = Budget(warmup=0, iterations=1, frames=4, device_frames=1)
    video = Video(path=str(write_video("a.mp4")))
    point = Point(Model(recipe=str(path)), video=video, backend=Backend("openvino"), cores=2, budget=budget)
    assert native.measure(point, str).provenance["engine.name"] == "openvino"
    assert engines.current().backend == Backend()


def test_scopes_nest_and_keep_their_own_settings():
    write_echo("m.onnx")
    with engines.using(Backend("openvino")) as outer:
        with engines.using(Backend()) as inner:
            op.load("m.onnx")
        op.load("m.onnx")
        op.load("m.onnx", backend=NegateBackend())
    assert (inner.settings()["name"], outer.settings()["name"]) == ("onnxruntime", "openvino, negate")


def test_a_second_thread_cannot_change_the_back_end_under_the_first():
    with engines.using(Backend("openvino")) as scope, ThreadPoolExecutor(1) as thread:
        with pytest.raises(UserError, match="another thread"):
            thread.submit(engines.using(Backend()).__enter__).result()
        assert engines.current() is scope


@pytest.mark.parametrize("kind", ["onnxruntime", "openvino"])
def test_importing_an_engine_imports_its_library_so_that_loading_does_not(kind):
    script = "import sys; from axsweep.runtime import engines as e; e.import_engine(e.Backend(sys.argv[1]))"
    assert (
        kind
        in subprocess.check_output([sys.executable, "-c", f"{script}; print(*sys.modules)", kind], text=True).split()
    )
