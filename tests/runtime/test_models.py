import subprocess
import sys

import numpy as np
import pytest
from onnx import helper

from axsweep.errors import UserError
from axsweep.records.point import Backend
from axsweep.runtime import engines, op
from axsweep.runtime.demo import write_demo_clip, write_demo_model
from axsweep.runtime.engines.model_file import model_files
from axsweep.runtime.engines.ov import import_openvino
from axsweep.runtime.video.clip import probe
from tests.runtime.builders import configured, noise, tensor_info, write_conv, write_echo, write_graph

IMAGE = noise(1, 16, 12)[0]
LFS_POINTER = "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 5\n"
EXTERNAL = {"save_as_external_data": True, "location": "weights.data", "size_threshold": 0}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.onnx"


@pytest.mark.parametrize(
    ("shape", "dtype", "expected"),
    [
        ([1, 3, 12, 16], "float32", IMAGE.transpose(2, 0, 1)[None] / 255),
        (["batch", 3, 12, 16], "float32", IMAGE.transpose(2, 0, 1)[None] / 255),
        ([3, 12, 16], "float32", IMAGE.transpose(2, 0, 1) / 255),
        ([1, 12, 16, 3], "float32", IMAGE[None] / 255),
        ([None, 12, 16, 3], "uint8", IMAGE[None]),
        ([1, 12, 16, 3], "int8", IMAGE[None].astype(int) - 128),
        ([1, 3, 12, 16], "float16", IMAGE.transpose(2, 0, 1)[None] / 255),
        ([1, 1, 12, 16], "float32", (IMAGE @ [0.299, 0.587, 0.114])[None, None] / 255),
        ([1, 12, 16, 1], "float32", (IMAGE @ [0.299, 0.587, 0.114])[None, ..., None] / 255),
    ],
)
def test_the_tensor_follows_the_model(path, engine, shape, dtype, expected):
    write_echo(path, shape, dtype)
    for pipeline in (configured(path), op.seq(op.letterbox(16, 12), op.to_tensor(), op.load(path))):
        for output in (pipeline(IMAGE), pipeline.optimized()(IMAGE)):
            assert (output.shape, output.dtype) == (expected.shape, dtype)
            np.testing.assert_allclose(output, expected, atol=0.003)


def test_the_config_overrides_what_the_model_suggests(path):
    write_echo(path, [1, 3, 16, 3])
    preprocess = {"color": "bgr", "scale": 1, "mean": [1, 2, 3], "std": 2}
    output = configured(path, layout="nhwc", preprocess=preprocess).optimized()(IMAGE[:3])
    np.testing.assert_allclose(output[0], (IMAGE[:3, :, ::-1] - [1, 2, 3]) / 2)


def test_a_dynamic_size_must_be_given(path, engine):
    write_echo(path, ["batch", 3, "height", "width"])
    with pytest.raises(UserError, match=r'model.onnx: input "x" has dynamic size .*model.shape=\[1,3,320,320\]'):
        configured(path)
    assert configured(path, shape=[1, 3, 20, 24])(IMAGE).shape == (1, 3, 20, 24)
    assert op.seq(op.resize(9, 7), op.to_tensor(), op.load(path))(IMAGE).shape == (1, 3, 7, 9)


@pytest.mark.parametrize(
    ("shape", "config", "message"),
    [
        ([1, 3, 8, 8], {"shape": [1, 3, 9, 9]}, "does not fit"),
        ([1, 3, 8, 8], {"shape": [8, 8]}, "does not fit"),
        ([1, 6, 8, 8], {}, "6 channels"),
        ([1, 128], {}, "not an image"),
        ([1, 1, 8, 8], {"preprocess": {"mean": [1, 2, 3]}}, "take 1 value"),
        ([1, 3, 8, 8], {"inputs": {"xx": 1}}, "did you mean x"),
    ],
)
def test_a_model_that_cannot_be_fed_says_why(path, engine, shape, config, message):
    with pytest.raises(UserError, match=f"model.onnx: .*{message}"):
        configured(write_echo(path, shape), **config)


def test_a_wrong_tensor_is_named(path, engine):
    with pytest.raises(UserError, match=r"float32 \[1,3,12,16\] \(input \"x\" is float32 \[1,3,16,16\]"):
        op.seq(op.to_tensor(), op.load(write_echo(path)))(IMAGE)


def test_a_strided_or_read_only_tensor_is_fed_and_a_wrong_type_is_not(path, engine):
    model = op.load(write_echo(path, [1, 3, 12, 16]))
    strided = IMAGE.astype(np.float32).transpose(2, 0, 1)[None]
    read_only = np.frombuffer(strided.tobytes(), np.float32).reshape(strided.shape)
    np.testing.assert_array_equal([model(strided), model(read_only)], [strided] * 2)
    with pytest.raises(UserError, match="failed on float64"):
        model(strided.astype(np.float64))


@pytest.mark.parametrize("ir_version", [3, 8])
def test_weights_listed_as_inputs_are_ignored(path, engine, ir_version):
    assert configured(write_conv(path, weights_as_inputs=True, ir_version=ir_version))(IMAGE).shape == (1, 32, 14, 14)


def test_a_second_input_comes_from_the_config_or_is_named(path, engine):
    inputs = [tensor_info("size", ["batch", 2], "int64"), tensor_info("x", [1, 3, 8, 8])]
    nodes = [helper.make_node("Neg", ["size"], ["negated"]), helper.make_node("Relu", ["x"], ["y"])]
    write_graph(path, nodes, inputs, [tensor_info("negated", None, "int64"), tensor_info("y", None)])
    with pytest.raises(UserError, match=r'"size" \(int64 .*model.inputs.size='):
        configured(path)
    for value in ([480, 640], [[480, 640]], ["480", "640"]):
        assert configured(path, inputs={"size": value})(IMAGE)[0].tolist() == [[-480, -640]]
    for value in ([1, 2, 3], "wide", [0.5, 1], None):
        with pytest.raises(UserError, match=r"model.inputs.size must fit int64"):
            configured(path, inputs={"size": value})


@pytest.mark.parametrize("arrangement", ["plain", "link", "hub cache"])
def test_external_weights_load_and_are_listed(tmp_path, engine, arrangement):
    (real := tmp_path / "real").mkdir()
    path, weights = write_conv(real / "model.onnx", **EXTERNAL), real / "weights.data"
    if arrangement == "hub cache":  # both are links, to files named by their hashes
        path, weights = path.rename(real / "1f"), weights.rename(real / "2e")
        (tmp_path / "weights.data").symlink_to(weights)
    if arrangement != "plain":
        (tmp_path / "link.onnx").symlink_to(path)
    given = path if arrangement == "plain" else tmp_path / "link.onnx"
    assert [file.resolve() for file in model_files(given)] == [path, weights]
    np.testing.assert_array_equal(configured(given)(IMAGE), configured(write_conv(tmp_path / "whole.onnx"))(IMAGE))


@pytest.mark.parametrize(("content", "message"), [(LFS_POINTER, "git lfs pull"), ("", "is empty"), (None, "no such")])
@pytest.mark.parametrize("name", ["model.onnx", "weights.data"])
def test_a_file_that_is_not_there_is_said_so(path, name, content, message):
    write_conv(path, **EXTERNAL).with_name(name).unlink()
    if content is not None:
        path.with_name(name).write_text(content)
    for attempt in (model_files, op.load):
        with pytest.raises(UserError, match=f"{name}.*{message}"):
            attempt(path)


def test_a_file_that_is_no_model_is_a_user_error(path, engine):
    path.write_text("<html>Not found</html>")
    with pytest.raises(UserError, match=r"model.onnx: .* cannot load it"):
        op.load(path)


@pytest.mark.parametrize(
    ("backend", "message"),
    [
        (Backend(device="cuda"), "no such execution provider"),
        (Backend(device="azure"), "took no part|no such execution provider"),  # present, but it runs no node
        (Backend(precision="f16"), "own precision"),
        (Backend(options={"arena": "1"}), "takes no options"),
        (Backend("openvino", device="npu.7"), "no such device"),
        (Backend("openvino", device="AUTO:GPU,CPU"), "no such device"),
        (Backend("openvino", precision="int3"), "unknown backend.precision"),
        (Backend("openvino", options={"NO_SUCH": "1"}), "NO_SUCH"),
        (Backend("voyager"), "vendor's recipe"),
    ],
)
def test_a_setting_that_cannot_take_effect_is_refused(path, backend, message):
    with engines.using(backend) as scope, pytest.raises(UserError, match=message):
        op.load(write_conv(path))
    assert scope.settings() == {}


def test_the_settings_in_effect_are_recorded(path, engine):
    op.load(write_conv(path))
    expected = {"device": "CPU", "precision": "f32"} if engine == "openvino" else {"device": "CPUExecutionProvider"}
    assert engines.current().settings().items() >= {"name": engine, "threads": "1", **expected}.items()


@pytest.mark.parametrize("precision", ["f16", "bf16"])
def test_openvino_runs_at_the_precision_asked_for_or_refuses(path, precision):
    try:
        with engines.using(Backend("openvino", precision=precision)) as scope:
            op.load(write_conv(path))
        outcome = scope.settings()["precision"]
    except UserError as error:
        outcome = str(error)
    assert outcome == precision or "would run at" in outcome


def test_both_engines_and_an_ir_file_agree_on_the_demo(tmp_path):
    write_demo_model(model := tmp_path / "demo.onnx")
    write_demo_clip(clip := tmp_path / "demo.mp4")
    openvino = import_openvino()
    openvino.save_model(openvino.Core().read_model(model), ir := tmp_path / "demo.xml", compress_to_fp16=False)
    assert model_files(ir) == [ir, ir.with_suffix(".bin")]
    with pytest.raises(UserError, match="needs backend=openvino"):
        op.load(ir)
    expected = list(configured(model).optimized().stream(clip, 1))
    assert np.ptp(expected, axis=0).max() > 0.01
    for backend, file in [(Backend(threads=2), model), (Backend("openvino"), model), (Backend("openvino"), ir)]:
        with engines.using(backend, 5):
            np.testing.assert_allclose(list(configured(file).optimized().stream(clip, 5)), expected, atol=1e-4)


def test_the_demo_is_the_same_every_time(tmp_path):
    for write in (write_demo_model, write_demo_clip):
        write(tmp_path / "one")
        write(tmp_path / "two")
        assert (tmp_path / "one").read_bytes() == (tmp_path / "two").read_bytes()
    assert probe(tmp_path / "one")["codec"] == "h264"


@pytest.mark.parametrize(
    ("code", "unwanted"),
    [
        ("import axsweep.bench", "av numpy onnxruntime psutil click argparse cv2"),
        ("from axsweep.worker import native; native.model_files('model.onnx')", "av numpy onnx onnxruntime"),
        ("from axsweep.runtime import op; op.load('model.onnx')", "onnx cv2 openvino"),
        (
            "from axsweep.runtime import op, engines; op.load('model.onnx', backend=engines.Backend('openvino'))",
            "openvino_telemetry openvino.tools.ovc onnxruntime",
        ),
    ],
)
def test_nothing_needless_is_imported(path, code, unwanted):
    write_conv(path)
    script = f"import sys; {code}; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert not set(unwanted.split()) & set(modules)


def test_a_signal_is_survived_after_openvino_models_have_come_and_gone(path):
    write_conv(path)
    script = """if True:
        import gc, signal, sys
        from axsweep.runtime import engines, op
        signal.signal(signal.SIGUSR1, lambda *_: print("heard"))
        for _ in range(4):
            first, second = (op.load(sys.argv[1], backend=engines.Backend("openvino")) for _ in range(2))
            del first, second
            gc.collect()
            signal.raise_signal(signal.SIGUSR1)
    """
    assert subprocess.check_output([sys.executable, "-c", script, path], text=True) == "heard\n" * 4
