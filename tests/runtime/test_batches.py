import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from onnx import helper

from axsweep.backends import EngineBackend
from axsweep.bench import benchmark_pipeline
from axsweep.errors import UserError
from axsweep.records.point import Backend
from axsweep.runtime import engines, op, scheduler
from axsweep.runtime.gathering import Gatherer
from tests.runtime.builders import configured, noise, tensor_info, write_echo, write_graph

OPEN_BATCH = ["batch", 3, 8, 8]
FRAMES = noise(23, 8, 8)


class SerialDevice(engines.Engine):
    """Runs one batch at a time, in 5 ms whatever its size, and only at the size that it was started for."""

    busy = threading.Lock()

    def __init__(self, path, backend, cores):
        super().__init__(path, backend, cores)
        self.inputs = [engines.Input("x", tuple(OPEN_BATCH), "float32")]

    def start(self, shapes):
        self.shape = shapes["x"]
        return {}

    def run(self, feed):
        assert feed["x"].shape == self.shape
        with self.busy:
            time.sleep(0.005)
        return [feed["x"].copy()]


@dataclass(frozen=True)
class Serial(EngineBackend):
    kind: str = "serial"

    ENGINE = "serial_device:SerialDevice"


@pytest.fixture
def serial(monkeypatch):
    monkeypatch.setitem(sys.modules, "serial_device", SimpleNamespace(SerialDevice=SerialDevice))
    write_echo("echo.onnx", OPEN_BATCH)
    return lambda batch: op.seq(op.to_tensor(), op.load("echo.onnx", backend=Serial(batch=batch)))


@pytest.mark.parametrize("kind", ["onnxruntime", "openvino"])
@pytest.mark.parametrize(("in_file", "asked", "in_effect"), [("batch", 3, "3"), (4, 1, "4"), (4, 8, "4"), (1, 8, None)])
def test_each_frame_gets_its_own_output(kind, in_file, asked, in_effect):
    with engines.using(Backend(kind, batch=asked)) as scope:
        pipeline = configured(write_echo("echo.onnx", [in_file, 3, 8, 8])).optimized()
    expected = [op.to_tensor()(frame) for frame in FRAMES]
    for window in (1, 9):
        np.testing.assert_allclose(list(pipeline.stream(FRAMES, window)), expected, atol=1e-6)
    assert scope.settings().get("batch") == in_effect
    assert scope.notes == [f"backend.batch=8 has no effect on echo.onnx: its batch is fixed at {in_file}"] * (
        asked == 8
    )


def test_a_busy_device_gets_batches_in_every_pass_and_a_lone_frame_goes_at_once(serial):
    pipeline = serial(6)
    np.testing.assert_array_equal(list(pipeline.stream(FRAMES, 12)), [op.to_tensor()(frame) for frame in FRAMES])
    with scheduler.profiling() as profiler:
        list(pipeline.stream(FRAMES[:3], 1))
    assert [profiler.summary()["inference"][key] for key in ("batch_mean", "batch_padding_mean")] == [1, 0]

    result = benchmark_pipeline(pipeline, FRAMES, cores=18, iterations=3, frames=150, device_frames=150)
    row = result.per_operator["inference"]
    assert (row["count"], row["batch_limit"], result.device_throughput["frames"]) == (150, 6, 150)
    assert 2 < row["batch_mean"] <= 6


def test_the_default_window_has_room_for_two_batches(serial):
    assert serial(1).window(None) == scheduler.current().default_window
    assert (serial(48).window(None), serial(48).window(3)) == (96, 3)


@pytest.mark.parametrize("batch", ["batch", 2])
def test_another_input_is_repeated_for_each_frame(engine, batch):
    nodes = [helper.make_node("Identity", ["x"], ["y"]), helper.make_node("Identity", ["size"], ["same"])]
    names = ("x", "size"), ("y", "same")
    puts = [[tensor_info(image, [batch, 3, 8, 8]), tensor_info(size, [batch, 2])] for image, size in names]
    with engines.using(Backend(engine, batch=2)):
        pipeline = configured(write_graph("two.onnx", nodes, *puts), inputs={"size": [5, 7]})
    assert [size.tolist() for _, size in pipeline.stream(FRAMES, 8)] == [[[5, 7]]] * len(FRAMES)


@pytest.mark.parametrize(
    ("node", "message"),
    [
        (helper.make_node("Flatten", ["x"], ["y"], axis=0), r"for a batch of 2 it gives an output \[1,384\]"),
        (helper.make_node("Softmax", ["x"], ["y"], axis=0), "outputs depend on the other frames"),
    ],
)
def test_a_model_that_mixes_its_frames_is_refused(node, message):
    path = write_graph("mixes.onnx", [node], [tensor_info("x", OPEN_BATCH)], [tensor_info("y", None)])
    with pytest.raises(UserError, match=f"mixes.onnx: it cannot run frames in batches: .*{message}.*backend.batch=1"):
        op.load(path, backend=Backend(batch=4))


def test_a_recipe_may_still_fill_a_fixed_batch_itself(engine):
    node = helper.make_node("ReduceSum", ["x"], ["y"], keepdims=0)
    path = write_graph("tiles.onnx", [node], [tensor_info("x", [4, 3, 8, 8])], [tensor_info("y", [])])
    pipeline = op.seq(lambda _: np.ones((4, 3, 8, 8), np.float32), op.load(path))
    assert (pipeline(None), pipeline.window(None)) == (768, scheduler.current().default_window)


@settings(max_examples=25, deadline=None)
@given(st.integers(1, 5), st.integers(1, 3), st.lists(st.tuples(st.integers(0, 12), st.booleans()), max_size=12))
def test_every_caller_gets_its_results_or_its_own_error(most, parallel_runs, callers):
    gatherer, sizes = Gatherer(most, parallel_runs), []

    def call(number):
        count, is_interrupted = callers[number]

        def run_batch(items):
            sizes.append(len(items))
            time.sleep(0.001)
            if is_interrupted:
                raise KeyboardInterrupt
            return [str(item) for item in items]

        items = [(number, place) for place in range(count)]
        try:
            return gatherer.run(items, run_batch) == list(map(str, items))
        except KeyboardInterrupt:
            return is_interrupted

    with ThreadPoolExecutor(12) as pool:
        assert all(pool.map(call, range(len(callers)), timeout=30))
    assert all(0 < size <= most for size in sizes)
