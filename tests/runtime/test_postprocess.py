import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from onnx import helper

from axsweep.errors import UserError
from axsweep.runtime import op
from benchmarks.nms import candidates, plain_nms
from tests.runtime.builders import configured, quadrants, tensor_info, write_graph

FOUND = [[8, 12, 24, 20, 0.75, 1]]
CENTRED, SILENT = [16, 16, 16, 8], 20
OUTPUTS = {
    "v8": [np.array([[*CENTRED, 0.1, 0.75], [*CENTRED, 0.1, 0.5], *[[0] * 6] * SILENT]).T],
    "v5": [np.array([[*CENTRED, 0.75, 0.1, 1], [*CENTRED, 0.3, 0.5, 0.1], *[[0] * 7] * SILENT])],
    "v10": [np.array([*FOUND, *[[0] * 6] * SILENT])],
    "ssd": [np.array([[0.25, 0.75], [0.9, 0.1]]), np.array([[8, 12, 24, 20], [0, 0, 1, 1]]) / 32],
}


def write_constant(path, outputs):
    """A 32x32 model with these outputs, whatever it sees."""
    weights = {f"value{n}": output[None].astype(np.float32) for n, output in enumerate(outputs)}
    nodes = [helper.make_node("Identity", [name], [f"out{name}"]) for name in weights]
    infos = [tensor_info(f"out{name}", value.shape) for name, value in weights.items()]
    return write_graph(path, nodes, [tensor_info("x", [1, 3, 32, 32])], infos, weights)


@pytest.mark.parametrize("flavor", OUTPUTS)
@pytest.mark.parametrize(
    ("fit", "box"), [("letterbox", [32, 16, 96, 48]), ("resize", [32, 24, 96, 40]), ("center_crop", [48, 24, 80, 40])]
)
def test_a_config_alone_gives_boxes_in_the_frames_pixels(tmp_path, flavor, fit, box):
    path = write_constant(tmp_path / "m.onnx", OUTPUTS[flavor])
    pipeline = configured(path, preprocess={"fit": fit}, postprocess={"kind": "ssd" if flavor == "ssd" else "yolo"})
    results = list(pipeline.optimized().stream([quadrants(128, 64), quadrants(32, 32)] * 8, 4))
    np.testing.assert_allclose(results, [[[*box, 0.75, 1]], FOUND] * 8)


@pytest.mark.parametrize("flavor", OUTPUTS)
def test_no_detections_are_an_empty_table(tmp_path, flavor):
    postprocess = {"kind": "ssd" if flavor == "ssd" else "yolo", "confidence": 0.99}
    pipeline = configured(write_constant(tmp_path / "m.onnx", OUTPUTS[flavor]), postprocess=postprocess)
    assert pipeline(quadrants()).shape == (0, 6)


def test_a_classifier_gives_its_best_classes(tmp_path):
    path = write_constant(tmp_path / "m.onnx", [np.log([1, 5, 1, 3]) + 500])
    classes, scores = configured(path, postprocess={"kind": "top_k", "k": 2, "softmax": True})(quadrants())
    assert classes.tolist() == [1, 3]
    np.testing.assert_allclose(scores, [0.5, 0.3], atol=1e-4)


@pytest.mark.parametrize("step", [op.top_k(), op.decode_yolo(), op.decode_ssd(8, 8)])
def test_an_output_of_the_wrong_shape_is_named(step):
    with pytest.raises(UserError, match=r"\[1, 3, 8, 8\]"):
        step(np.zeros((1, 3, 8, 8)))


def overlap(a, b):
    shared = max(0, min(a[2], b[2]) - max(a[0], b[0])) * max(0, min(a[3], b[3]) - max(a[1], b[1]))
    return shared / ((a[2] - a[0]) * (a[3] - a[1]) + (b[2] - b[0]) * (b[3] - b[1]) - shared)


@given(st.lists(st.tuples(*[st.integers(1, 6)] * 5, st.integers(0, 1)), max_size=25), st.integers(1, 30))
def test_nms_matches_its_definition(rows, most):
    boxes = [[x, y, x + width, y + height, score, label] for x, y, width, height, score, label in rows]
    kept = []
    for box in sorted(boxes, key=lambda box: -box[4]):
        if all(other[5] != box[5] or overlap(box, other) <= 0.25 for other in kept):
            kept.append(box)
    assert op.nms(0.25, most)(np.array(boxes, np.float32).reshape(-1, 6)).tolist() == kept[:most]


@given(
    st.integers(0, 700), st.integers(1, 300), st.integers(0, 99), st.sampled_from([0, 0.45, 0.9]), st.integers(1, 400)
)
@settings(max_examples=40, deadline=None)
def test_nms_of_many_candidates_matches_the_plain_loop(count, objects, seed, iou, most):
    boxes = candidates(count, objects, seed)
    np.testing.assert_array_equal(op.nms(iou, most)(boxes), plain_nms(boxes, iou, most))
