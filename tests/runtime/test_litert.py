import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import flatbuffers
import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema

from axsweep.errors import UserError
from axsweep.records.point import Backend
from axsweep.runtime import engines, op
from tests.runtime.builders import configured, noise, write_echo
from tests.sweep.builders import BRIEF, provenance

FRAMES = noise(12, 8, 8)
SCALE = 2 / 255  # a quantized model's values run from -1 to 1
ZERO = {"uint8": 128, "int8": 0}
SIGNED = {"mean": [0.5], "std": [0.5]}


def write_tflite(path="m.tflite", dtype="float32", shape=(1, 8, 8, 3)):
    """A model that gives the greatest value of each 2x2 block. -1 is a dynamic size."""

    def tensor(name, sizes):
        made = schema.TensorT()
        made.name, made.type = name, getattr(schema.TensorType, dtype.upper())
        made.shape, made.shapeSignature = [size if size > 0 else 2 for size in sizes], list(sizes)
        if dtype in ZERO:
            made.quantization = schema.QuantizationParametersT()
            made.quantization.scale, made.quantization.zeroPoint = [SCALE], [ZERO[dtype]]
        return made

    code, pool, graph, model = schema.OperatorCodeT(), schema.OperatorT(), schema.SubGraphT(), schema.ModelT()
    code.builtinCode = code.deprecatedBuiltinCode = schema.BuiltinOperator.MAX_POOL_2D
    pool.builtinOptionsType, pool.builtinOptions = schema.BuiltinOptions.Pool2DOptions, schema.Pool2DOptionsT()
    vars(pool.builtinOptions).update(strideW=2, strideH=2, filterWidth=2, filterHeight=2)
    pool.inputs, pool.outputs = graph.inputs, graph.outputs = [0], [1]
    graph.tensors = [tensor("x", shape), tensor("y", [shape[0], shape[1] // 2, shape[2] // 2, 3])]
    graph.operators = [pool]
    model.version, model.operatorCodes, model.subgraphs, model.buffers = 3, [code], [graph], [schema.BufferT()]
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    Path(path).write_bytes(builder.Output())
    return path


def pooled(image):
    height, width, _ = image.shape
    return image.reshape(1, height // 2, 2, width // 2, 2, 3).max(axis=(2, 4)) / 255


@pytest.fixture(autouse=True)
def scope():
    with engines.using(Backend("litert")) as scope:
        yield scope


@pytest.mark.parametrize("dtype", ["float32", "uint8", "int8"])
@pytest.mark.parametrize(("preprocess", "gain", "bias"), [(SIGNED, 2, -1), ({"std": [2]}, 0.5, 0)])
def test_one_config_gives_the_same_real_values_at_any_precision(dtype, preprocess, gain, bias, scope):
    pipeline = configured(write_tflite(dtype=dtype), preprocess=preprocess)
    for each in (pipeline, pipeline.optimized()):
        outputs = np.array(list(each.stream(FRAMES, 4)))
        assert outputs.dtype == np.float32
        np.testing.assert_allclose(outputs, [pooled(frame) * gain + bias for frame in FRAMES], atol=SCALE)
    assert scope.settings()["precision"] == ("f32" if dtype == "float32" else "int8")


@pytest.mark.parametrize("dtype", ZERO)
def test_by_default_the_pixels_span_a_quantized_input_and_a_recipes_floats_are_quantized(dtype):
    path, expected = write_tflite(dtype=dtype), 2 * pooled(FRAMES[0]) - 1
    np.testing.assert_allclose(configured(path)(FRAMES[0]), expected, atol=SCALE)
    np.testing.assert_allclose(op.load(path)(FRAMES[0][None] / np.float32(127.5) - 1), expected, atol=SCALE)


def test_dynamic_sizes_and_batches():
    path = write_tflite(shape=(-1, -1, -1, 3))
    model, images = op.load(path), [*noise(1, 4, 6), *noise(1, 10, 2)]
    for image in images * 2:
        np.testing.assert_allclose(model(image[None] / np.float32(255)), pooled(image), atol=1e-6)
    with engines.using(Backend("litert", batch=3, threads=2)):
        pipeline = configured(path, shape=[1, 8, 8, 3])
    np.testing.assert_allclose(list(pipeline.stream(FRAMES, 9)), list(map(pooled, FRAMES)), atol=1e-6)


def test_a_wrong_file_or_tensor_is_named():
    Path("junk.tflite").write_bytes(b"not a model" * 9)
    with pytest.raises(UserError, match=r"junk.tflite: LiteRT cannot load it[^;]*$"):
        op.load("junk.tflite")
    with pytest.raises(UserError, match=r"runs only .tflite files; use backend=onnxruntime"):
        op.load(write_echo("a.onnx"))
    with pytest.raises(UserError, match="use backend=litert"):
        op.load(write_tflite(), backend=Backend())
    with pytest.raises(UserError, match=r"m.tflite: .*dimension"):
        op.load(write_tflite())(np.zeros((1, 4, 4, 3), np.float32))


def internet_sockets(*command):
    """The internet sockets that a command and its children open, as the kernel sees them, and what it prints."""
    trace = ["strace", "-f", "--seccomp-bpf", "-e", "trace=socket", "-o", "trace.txt"]
    printed = subprocess.run([*trace, sys.executable, *command], check=True, capture_output=True, text=True).stdout
    return re.findall(r"socket\(AF_INET.*", Path("trace.txt").read_text()), printed


@pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")
def test_a_whole_sweep_runs_and_sends_no_telemetry():
    assert internet_sockets("-c", "import socket; socket.socket()")[0]
    words = [f"model={write_tflite(dtype='int8')}", "backend=litert", *BRIEF, "--format=json"]
    sockets, printed = internet_sockets("-m", "axsweep", *words)
    assert (sockets, [row["status"] for row in json.loads(printed)]) == ([], ["ok"])
    assert provenance("engine.precision")[0] == "int8"
    assert provenance("version.ai_edge_litert")
