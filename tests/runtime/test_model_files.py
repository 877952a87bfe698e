import numpy as np
import onnx
import pytest
from onnx import helper

from axsweep.errors import UserError
from axsweep.runtime import op
from axsweep.runtime.engines.model_file import model_files
from tests.runtime.builders import configured, quadrants, tensor_info, write_conv, write_graph

EXTERNAL = {"save_as_external_data": True, "location": "model.onnx_data", "size_threshold": 0}


@pytest.mark.parametrize(
    "links",
    [
        {"model.onnx": "a", "model.onnx_data": "a"},
        {"model.onnx": "a", "model.onnx_data": "b"},
        {"model.onnx_data": "a"},
    ],
)
def test_a_model_loads_wherever_its_links_lead(tmp_path, engine, links):
    (hub := tmp_path / "hub").mkdir()
    path = write_conv(hub / "model.onnx", **EXTERNAL)
    for number, (name, folder) in enumerate(links.items()):
        (tmp_path / folder).mkdir(exist_ok=True)
        (hub / name).rename(tmp_path / folder / str(number))
        (hub / name).symlink_to(f"../{folder}/{number}")
    assert model_files(path) == [path, hub / "model.onnx_data"]
    whole = configured(write_conv(tmp_path / "whole.onnx"))
    np.testing.assert_array_equal(configured(path)(quadrants()), whole(quadrants()))


def test_a_model_that_itself_names_weights_outside_its_folder_is_still_refused(tmp_path, engine):
    model = onnx.load(write_conv(tmp_path / "model.onnx", **EXTERNAL), load_external_data=False)
    model.graph.initializer[0].external_data[0].value = "../model.onnx_data"
    (tmp_path / "inner").mkdir()
    (path := tmp_path / "inner" / "model.onnx").write_bytes(model.SerializeToString())
    with pytest.raises(UserError, match="cannot load it"):
        op.load(path)


@pytest.mark.parametrize(
    ("name", "what"),
    [
        ("m.tflite", "TensorFlow Lite"),
        ("m.safetensors", "weights without a graph"),
        ("m.PT", "PyTorch file; export it"),
        ("m.engine", "TensorRT engine"),
        ("m.h5", "Keras"),
        ("m.pb", "TensorFlow graph"),
    ],
)
def test_a_file_of_another_format_is_named_for_what_it_is(tmp_path, engine, name, what):
    (tmp_path / name).write_bytes(b"some other format")
    with pytest.raises(UserError, match=f"{name}: backend={engine} cannot load it. It is .*{what}"):
        op.load(tmp_path / name)


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["onnx/model.onnx", "config.json"], "give the model file in it: .*onnx/model.onnx$"),
        (["a.xml", "a.bin", "b.xml"], r"a.xml, .*b.xml; for several, write '.*\*.xml'"),
        (["model.safetensors"], "model.safetensors is weights without a graph"),
        (["notes.txt"], "no .onnx or .xml file in it"),
    ],
)
def test_a_folder_says_what_it_holds(tmp_path, names, message):
    for name in names:
        (file := tmp_path / "model" / name).parent.mkdir(parents=True, exist_ok=True)
        file.touch()
    with pytest.raises(UserError, match=message):
        op.load(tmp_path / "model")


def write_with_second_input(path, shape, frame=(1, 3, 12, 16)):
    nodes = [helper.make_node("Neg", ["x"], ["y"]), helper.make_node("Neg", ["second"], ["z"])]
    inputs = [tensor_info("x", frame), tensor_info("second", shape)]
    return write_graph(path, nodes, inputs, [tensor_info("y", None), tensor_info("z", None)])


@pytest.mark.parametrize(
    ("shape", "filled"),
    [
        (["n", 3, "h", "w"], (1, 3, 12, 16)),
        (["n", "c", "h", "w"], (1, 3, 12, 16)),
        ([1, "h", "w", 1], (1, 12, 16, 1)),
        (["n", "h", "w"], (1, 12, 16)),
        (["n", "points", 3], (1, 1, 3)),
    ],
)
def test_a_second_image_of_dynamic_size_gets_the_frames(tmp_path, engine, shape, filled):
    path = write_with_second_input(tmp_path / "m.onnx", shape)
    assert configured(path, inputs={"second": 1})(quadrants())[1].shape == filled


def test_a_second_image_whose_size_is_unknown_asks_for_it(tmp_path):
    path = write_with_second_input(tmp_path / "m.onnx", [1, 3, "h", "w"], [1, 3, "h", "w"])
    with pytest.raises(UserError, match=r'm.onnx: input "second" has dynamic size .*model.shape='):
        op.load(path, inputs={"second": 0})
    assert configured(path, shape=[1, 3, 4, 6], inputs={"second": 0})(quadrants())[1].shape == (1, 3, 4, 6)
