"""An engine's setting is honoured or refused, and the precision that it states is the one that it runs at."""

import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper

from axsweep.cpus import allowed_cpus
from axsweep.errors import Faults, UserError
from axsweep.records.point import Backend
from axsweep.runtime import engines, op
from axsweep.runtime.engines.onnx_precision import onnx_precision
from axsweep.runtime.engines.ov import import_openvino
from tests.runtime.builders import tensor_info, write_conv, write_echo, write_graph
from tests.sweep.builders import planned

TOO_MANY = len(allowed_cpus()) + 1
KERNEL = np.random.default_rng(0).standard_normal((32, 3, 3, 3))
node = helper.make_node


def in_effect(path, *kind, **settings):
    with engines.using(Backend(*kind, **settings)) as scope:
        op.load(path)
    return scope.settings()


def write_model(nodes, weights, dtype="float32"):
    ends = [tensor_info("x", [1, 3, 16, 16], dtype)], [tensor_info("y", [1, 32, 14, 14], dtype)]
    return write_graph("m.onnx", nodes, *ends, weights)


def f16_throughout():
    return write_model([node("Conv", ["x", "k"], ["y"])], {"k": KERNEL.astype(np.float16)}, "float16")


def f16_behind_f32_input():
    nodes = [
        node("Constant", [], ["k"], value=numpy_helper.from_array(KERNEL.astype(np.float16))),
        node("Cast", ["x"], ["half"], to=TensorProto.FLOAT16),
        node("Conv", ["half", "k"], ["conv"]),
        node("Cast", ["conv"], ["y"], to=TensorProto.FLOAT),
    ]
    return write_model(nodes, {})


def f32_stored_as_f16():
    nodes = [node("Cast", ["stored"], ["k"], to=TensorProto.FLOAT), node("Conv", ["x", "k"], ["y"])]
    return write_model(nodes, {"stored": KERNEL.astype(np.float16)})


def int8():
    nodes = [
        node("QuantizeLinear", ["x", "scale", "zero"], ["q"]),
        node("DequantizeLinear", ["q", "scale", "zero"], ["d"]),
        node("DequantizeLinear", ["stored", "scale", "zero"], ["k"]),
        node("Conv", ["d", "k"], ["y"]),
    ]
    scalars = {"scale": np.array(0.1, np.float32), "zero": np.array(0, np.int8)}
    return write_model(nodes, {"stored": (10 * KERNEL).astype(np.int8), **scalars})


@pytest.mark.parametrize(
    ("make", "expected"),
    [
        (f16_throughout, "f16"),
        (f16_behind_f32_input, "f16"),
        (f32_stored_as_f16, "f32"),
        (int8, "int8"),
        (lambda: write_echo("m.onnx", dtype="float16"), "f16"),
        (lambda: write_conv("m.onnx", save_as_external_data=True, size_threshold=0), "f32"),
    ],
)
def test_a_files_precision_is_that_of_its_weights(tmp_path, make, expected):
    assert onnx_precision(tmp_path / make()) == expected


def test_a_damaged_file_has_some_precision_or_none_and_never_raises(tmp_path):
    whole, random = (tmp_path / int8()).read_bytes(), np.random.default_rng(0)
    for _ in range(300):
        content = bytearray(whole)
        content[random.integers(200)] = random.integers(256)
        (tmp_path / "bad").write_bytes(content[: random.integers(1, 2 * len(whole))])
        assert onnx_precision(tmp_path / "bad") in ("int8", "f32", "f16", "f64", "bf16", "f8", "int4", "unknown")


@pytest.mark.parametrize("kind", ["onnxruntime", "openvino"])
@pytest.mark.parametrize("make", [f16_throughout, f16_behind_f32_input])
def test_an_f16_model_runs_at_the_precision_that_is_stated(kind, make):
    settings = in_effect(make(), kind)
    assert settings["model_precision"] == "f16"
    assert settings["precision"] in ("f16", "f32")
    assert in_effect("m.onnx", kind, precision=settings["precision"])["precision"] == settings["precision"]
    if settings["precision"] == "f32":
        with pytest.raises(UserError, match=r"own precision \(f32\)|would run at"):
            in_effect("m.onnx", kind, precision="f16")


@pytest.mark.parametrize("kind", ["onnxruntime", "openvino"])
def test_an_int8_file_is_called_int8(kind):
    assert in_effect(int8(), kind)["precision"] == in_effect(int8(), kind, precision="int8")["precision"] == "int8"
    with pytest.raises(UserError, match="int8"):
        in_effect(write_conv("m.onnx"), kind, precision="int8")


@pytest.mark.parametrize(("make", "expected"), [(int8, "int8"), (f16_throughout, "f16"), (f32_stored_as_f16, "f32")])
def test_an_ir_files_precision_is_that_of_its_layers(make, expected):
    openvino = import_openvino()
    openvino.save_model(openvino.Core().read_model(make()), "m.xml")
    assert in_effect("m.xml", "openvino")["model_precision"] == expected


@pytest.mark.parametrize(
    ("kind", "settings", "message"),
    [
        ("onnxruntime", {"options": {"session.intra_op.allow_spining": "1"}}, "mean session.intra_op.allow_spinning"),
        ("onnxruntime", {"options": {"intra_op.allow_spinning": "1"}}, "never reads"),
        ("onnxruntime", {"device": "azure", "options": {"no_such_option": "1"}}, "never reads|no such execution"),
        ("openvino", {"threads": TOO_MANY}, "would use only"),
        ("openvino", {"options": {"NUM_STREAMS": "4096"}}, "OpenVINO would use"),
        ("openvino", {"options": {"INFERENCE_NUM_THREADS": "4096"}}, "OpenVINO would use"),
        ("openvino", {"options": {"PERFORMANCE_HINT": "LATENCY", "NUM_STREAMS": "1"}}, "would do nothing"),
        ("openvino", {"options": {"EXECUTION_MODE_HINT": "PERFORMANCE"}}, "use backend.precision"),
        ("openvino", {"precision": "f32", "options": {"INFERENCE_PRECISION_HINT": "bf16"}}, "give only one"),
    ],
)
def test_a_setting_that_would_do_nothing_is_refused(kind, settings, message):
    with pytest.raises(UserError, match=message):
        in_effect(write_conv("m.onnx"), kind, **settings)


def test_settings_that_can_take_effect_do():
    path, key = write_conv("m.onnx"), "session.intra_op.allow_spinning"
    assert in_effect(path, options={key: "true"})[key] == "1"
    assert in_effect(path, "openvino", options={"PERFORMANCE_HINT": "LATENCY"})["streams"] == "1"
    assert in_effect(path, "openvino", options={"NUM_STREAMS": "1", "PERF_COUNT": "YES"})["streams"] == "1"


def test_more_threads_than_cpus_are_refused_in_planning_only_where_they_would_not_run():
    assert planned("sweep=threads").specs
    assert planned(f"backend.threads={TOO_MANY}").specs
    with pytest.raises(Faults, match="would use only"):
        planned("backend=openvino", f"backend.threads=1,{TOO_MANY}")
