import numpy as np
import onnx
import pytest
from onnx import helper

from axsweep.errors import UserError
from axsweep.records.point import Backend
from axsweep.runtime import engines, op
from axsweep.runtime.engines.ov import import_openvino
from tests.runtime.builders import configured, quadrants, tensor_info, write_echo, write_graph
from tests.runtime.head_examples import CELL, CENTRED, CORNERS, SCORE, SIDE, examples, write_head

EXAMPLES, FRAME = examples(), quadrants(SIDE, SIDE)
NEEDS_METADATA = {"v8 pose normalised"}
BOXES = {"kind": "boxes"}


def assert_finds_the_object(pipeline, example, atol=0.01):
    for _ in range(2):  # the first frame settles the head, and the second uses it
        np.testing.assert_allclose(pipeline(FRAME), [[*CORNERS, SCORE, example.label]], atol=atol)


@pytest.mark.parametrize("name", EXAMPLES)
def test_each_head_gives_its_box_from_a_config_and_from_a_recipe(tmp_path, engine, name):
    example = EXAMPLES[name]
    path = write_head(tmp_path / "m.onnx", example.outputs, example.metadata)
    recipe = op.seq(op.resize(SIDE, SIDE), op.to_tensor(), op.load(path), op.decode_yolo(), op.nms())
    assert_finds_the_object(recipe, example)
    for pipeline in (recipe.optimized(), configured(path, postprocess={"kind": "ssd"})):
        assert_finds_the_object(pipeline, example)
        assert ("nms" in repr(pipeline)) == example.nms


@pytest.mark.parametrize("name", [name for name in EXAMPLES if name not in NEEDS_METADATA])
def test_each_head_is_known_without_metadata_and_in_half_precision(tmp_path, name):
    example = examples(seed=1)[name]
    pipeline = configured(write_head(tmp_path / "m.onnx", example.outputs, dtype="float16"), postprocess=BOXES)
    assert_finds_the_object(pipeline, example, atol=0.2)
    assert ("nms" in repr(pipeline)) == example.nms


@pytest.mark.parametrize("name", ["v8 pose normalised", "v8 obb", "rtdetr logits", "yunet"])
def test_an_ir_file_keeps_what_the_onnx_file_said(tmp_path, name):
    example, openvino = EXAMPLES[name], import_openvino()
    model = openvino.Core().read_model(write_head(tmp_path / "m.onnx", example.outputs, example.metadata))
    openvino.save_model(model, tmp_path / "m.xml", compress_to_fp16=False)
    with engines.using(Backend("openvino")):
        assert_finds_the_object(configured(tmp_path / "m.xml", postprocess=BOXES), example)


def test_an_ir_file_from_ultralytics_is_read_by_its_labels(tmp_path):
    example, openvino = EXAMPLES["v8 pose normalised"], import_openvino()
    model = openvino.Core().read_model(write_head(tmp_path / "m.onnx", example.outputs))
    model.set_rt_info("YOLO", ["model_info", "model_type"])
    model.set_rt_info(["person"], ["model_info", "labels"])
    openvino.save_model(model, tmp_path / "m.xml", compress_to_fp16=False)
    with engines.using(Backend("openvino")):
        assert_finds_the_object(configured(tmp_path / "m.xml", postprocess=BOXES), example)


def unknown_heads():
    random = np.random.default_rng(0)
    v8, v5, rows = (EXAMPLES[name].outputs["y"] for name in ("v8", "v5", "v10"))
    pair = EXAMPLES["rfb"].outputs
    return {
        "a classifier": [random.normal(size=(1, 1000))],
        "a classifier's probabilities": [random.dirichlet(np.ones(1000), 1)],
        "a transformer's features": [random.normal(size=(1, 197, 192))],
        "raw feature maps": [random.normal(size=(1, 255, side, side)) for side in (40, 20, 10)],
        "logits for scores": [np.concatenate([v8[:, :4], v8[:, 4:] - 6], axis=1)],
        "corners for centres": [np.concatenate([v8[:, :2], v8[:, :2] + v8[:, 2:4], v8[:, 4:]], axis=1)],
        "masks without prototypes": [EXAMPLES["v8 segment"].outputs["y"]],
        "keypoints from 0 to 1": [EXAMPLES["v8 pose normalised"].outputs["y"]],
        "yolov5-face": [np.concatenate([v5[..., :5], random.uniform(0, 320, (1, 6300, 10)), v5[..., 5:6]], axis=2)],
        "nanodet": [np.concatenate([random.uniform(0, 0.01, (1, 2100, 80)), random.normal(size=(1, 2100, 32))], 2)],
        "paddle's rows": [rows[0][:, [5, 4, 0, 1, 2, 3]]],
        "class before score": [rows[..., [0, 1, 2, 3, 5, 4]]],
        "offsets from priors": [pair["a"], random.normal(size=(1, 4420, 4))],
        "a pair with centres": [v8[:, :4].swapaxes(1, 2), v8[:, 4:].swapaxes(1, 2)],
        "tensorflow's four": [rows[..., :4] / SIDE, rows[..., 5], rows[..., 4], np.ones(1)],
        "not a number": [v8 * np.nan],
    }


@pytest.mark.parametrize("name", unknown_heads())
def test_any_other_head_is_refused_by_name(tmp_path, name):
    path = write_head(tmp_path / "odd.onnx", {f"y{n}": array for n, array in enumerate(unknown_heads()[name])})
    with pytest.raises(UserError, match=r"odd.onnx: its outputs \[.*model.postprocess.flavor"):
        configured(path, postprocess=BOXES)(FRAME)


def test_a_head_that_can_be_read_in_two_ways_asks_for_the_flavor(tmp_path):
    path = write_head(tmp_path / "m.onnx", {"y": EXAMPLES["yolox decoded"].outputs["y"].swapaxes(1, 2)})
    with pytest.raises(UserError, match=r"m.onnx: .*more than one way.*flavor.* v8 or v5"):
        configured(path, postprocess=BOXES)(FRAME)
    assert_finds_the_object(configured(path, postprocess=BOXES | {"flavor": "yolox"}), EXAMPLES["yolox decoded"])


@pytest.mark.parametrize(("name", "flavor"), [("yolox", "v8"), ("v8", "v10"), ("v7", "v5"), ("v10", "yunet")])
def test_a_flavor_that_the_values_contradict_is_refused(tmp_path, name, flavor):
    path = write_head(tmp_path / "m.onnx", EXAMPLES[name].outputs)
    with pytest.raises(UserError, match=f"are not a {flavor} head"):
        configured(path, postprocess=BOXES | {"flavor": flavor})(FRAME)


def lone_row(count, columns, *row):
    table = np.zeros((1, count, columns), np.float32)
    table[0, 7, : len(row)] = row
    return table


@pytest.mark.parametrize(
    ("table", "flavor"),
    [
        (lone_row(2100, 84, *CENTRED, SCORE).swapaxes(1, 2), None),
        (lone_row(2100, 56, *CENTRED, SCORE, *[150, 150, 0.95] * 17).swapaxes(1, 2), None),
        (np.roll(lone_row(2100, 85, 0.5, 0, np.log(5), np.log(10), SCORE, 1), CELL - 7, axis=1), None),
        (lone_row(300, 7, *CENTRED, SCORE, 3), None),
        (lone_row(1000, 85, *CENTRED, SCORE, 1), None),
        (lone_row(1000, 84, *CENTRED, SCORE), "v8"),
    ],
)
def test_a_lone_box_among_zeros_is_never_missed(tmp_path, table, flavor):
    path = write_head(tmp_path / "m.onnx", {"y": table})
    found = configured(path, postprocess=BOXES | {"flavor": flavor})(FRAME)
    np.testing.assert_allclose(found[:, :5], [[*CORNERS, SCORE]], atol=0.01)
    if flavor:
        with pytest.raises(UserError, match="more than one way"):
            configured(path, postprocess=BOXES)(FRAME)


def test_empty_frames_settle_nothing_and_junk_in_a_later_frame_is_refused():
    pipeline = op.seq(op.resize(SIDE, SIDE), lambda _: outputs.pop(0), op.decode_boxes(), op.nms())
    rows = EXAMPLES["v10 normalised"].outputs["y"]
    outputs = [rows * 0, rows, rows * 100]
    assert pipeline(FRAME).shape == (0, 6)
    np.testing.assert_allclose(pipeline(FRAME), [[*CORNERS, SCORE, 2]], atol=0.01)
    with pytest.raises(UserError, match="scores are not from 0 to 1"):
        pipeline(FRAME)


def test_a_model_with_its_own_nms_keeps_overlapping_boxes_up_to_the_most_asked_for(tmp_path):
    rows = np.array([[[*CORNERS + shift, SCORE - shift / 10, 2] for shift in (2, 0, 1)]])
    path = write_head(tmp_path / "m.onnx", {"y": rows})
    np.testing.assert_allclose(configured(path, postprocess=BOXES | {"max_detections": 2})(FRAME), rows[0, 1:])
    steps = op.resize(SIDE, SIDE), op.to_tensor(), op.load(path), op.decode_yolo()
    assert len(op.seq(*steps, op.nms())(FRAME)) == 3
    assert len(op.seq(*steps, op.nms(iou=0.5)).optimized()(FRAME)) == 1
    with pytest.raises(UserError, match=r"m.onnx: model.postprocess.iou=0.5 has no effect"):
        configured(path, postprocess=BOXES | {"iou": 0.5})


def test_oriented_boxes_are_suppressed_by_their_own_overlap(tmp_path):
    table = EXAMPLES["v8 obb"].outputs["y"].copy()
    for place, (shift, score) in enumerate([(0, 0.9), (1, 0.8), (10, 0.7)]):  # a thin bar, its double, its neighbour
        table[0, [0, 1, 2, 3, 6, -1], CELL + place] = 160 + shift, 160 - shift, 200, 10, score, np.pi / 4
    found = configured(write_head(tmp_path / "m.onnx", {"y": table}, {"task": "obb"}), postprocess=BOXES)(FRAME)
    reach = 105 / np.sqrt(2) * np.array([-1, -1, 1, 1])
    np.testing.assert_allclose(found[:, :5], [[*160 + reach, 0.9], [*[170, 150] * 2 + reach, 0.7]], atol=0.01)


@pytest.mark.parametrize("inputs", [{}, {"orig_target_sizes": [1920, 1080]}])
def test_the_original_rtdetr_is_given_a_size_and_its_boxes_are_scaled_back(tmp_path, engine, inputs):
    nodes = [
        helper.make_node("Concat", ["orig_target_sizes"] * 2, ["sizes"], axis=1),
        helper.make_node("Cast", ["sizes"], ["scale"], to=onnx.TensorProto.FLOAT),
        helper.make_node("Mul", ["unit", "scale"], ["boxes"]),
        *(helper.make_node("Identity", [f"given_{name}"], [name]) for name in ("labels", "scores")),
    ]
    weights = {
        "unit": np.float32([[CORNERS / SIDE]]),
        "given_labels": np.int64([[2]]),
        "given_scores": np.float32([[SCORE]]),
    }
    takes = [tensor_info("images", [1, 3, SIDE, SIDE]), tensor_info("orig_target_sizes", ["N", 2], "int64")]
    gives = [tensor_info("labels", None, "int64"), tensor_info("boxes", None), tensor_info("scores", None)]
    path = write_graph(tmp_path / "m.onnx", nodes, takes, gives, weights)
    assert_finds_the_object(configured(path, inputs=inputs, postprocess=BOXES), EXAMPLES["v10"])


@pytest.mark.parametrize(
    ("name", "preprocess", "first_channel"),
    [
        ("yolox", {}, 40),
        ("yolox decoded", {}, 40),
        ("yunet", {}, 40),
        ("yunet", {"color": "rgb"}, 200),
        ("yolox", {"mean": 0}, 200 / 255),
        ("v6", {}, 200 / 255),
        ("v8", {}, 200 / 255),
    ],
)
def test_what_is_left_unset_follows_the_heads_training(tmp_path, name, preprocess, first_channel):
    pipeline = configured(
        write_head(tmp_path / "m.onnx", EXAMPLES[name].outputs), preprocess=preprocess, postprocess=BOXES
    )
    before_the_model = pipeline.steps[: [step.kind for step in pipeline.steps].index("device")]
    assert op.seq(*before_the_model)(FRAME)[0, 0, 0, 0] == pytest.approx(first_channel)


def test_a_decoder_that_knows_no_size_refuses_boxes_from_0_to_1():
    np.testing.assert_allclose(op.decode_yolo()(EXAMPLES["v8"].outputs["y"])[0, :2], CENTRED[:2] - CENTRED[2:] / 2)
    for name in ("v8 normalised", "yolox"):
        with pytest.raises(UserError, match="not a detection head"):
            op.decode_yolo()(EXAMPLES[name].outputs["y"])


@pytest.mark.parametrize(
    ("config", "key"),
    [
        ({"postprocess": {"iou": 0.5}}, "iou=0.5"),
        ({"postprocess": {"kind": "top_k", "confidence": 0.5}}, "confidence=0.5"),
        ({"postprocess": {"kind": "top_k", "flavor": "v8"}}, "flavor=v8"),
        ({"postprocess": {"max_detections": 5}}, "max_detections=5"),
        ({"postprocess": {"kind": "yolo", "k": 1}}, "k=1"),
        ({"postprocess": {"softmax": True}}, "softmax=True"),
        ({"preprocess": {"pad": 0}}, "pad=0"),
        ({"preprocess": {"fit": "letterbox", "crop_fraction": 0.5}}, "crop_fraction=0.5"),
        ({"preprocess": {"color": "bgr"}}, "color=bgr"),
    ],
)
def test_a_setting_that_does_nothing_is_refused(tmp_path, config, key):
    with pytest.raises(UserError, match=f"m.onnx: model.[a-z]+.{key} has no effect"):
        configured(write_echo(tmp_path / "m.onnx", [1, 1, 8, 8]), **config)
