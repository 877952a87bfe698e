"""The outputs of each exporter's head for a 320x320 input, with one object among a realistic background."""

from typing import NamedTuple

import numpy as np
import onnx
from onnx import helper

from tests.runtime.builders import tensor_info, write_graph

CORNERS, CENTRED, SCORE, SIDE = np.array([80, 80, 120, 160]), np.array([100, 120, 40, 80]), 0.9, 320
CELLS = np.array(
    [(x, y, stride) for stride in (8, 16, 32) for y in range(SIDE // stride) for x in range(SIDE // stride)]
)
CELL = 15 * 40 + 12  # the one that holds the object's centre
NAMES = str({index: f"it's class {index}" for index in range(80)})


class Example(NamedTuple):
    outputs: dict
    label: int = 2
    nms: bool = True
    metadata: dict = {}  # noqa: RUF012


def examples(seed=0):
    random = np.random.default_rng(seed)

    def faint(*shape):
        return random.uniform(0, 0.002, shape)

    def cell_boxes(anchors=1):
        cells = np.tile(CELLS, (anchors, 1))
        boxes = np.hstack([cells[:, :2] + random.uniform(0, 1, (len(cells), 2)), random.uniform(1, 6, (len(cells), 2))])
        boxes *= cells[:, 2:]
        boxes[CELL] = CENTRED
        return boxes

    def classes(rows, count=80, at=CELL):
        scores = faint(rows, count)
        scores[at, min(2, count - 1)] = SCORE
        return scores

    def v8(count=80, extras=None, scale=1):
        more = [] if extras is None else [extras]
        return np.hstack([cell_boxes() / scale, classes(len(CELLS), count), *more]).T[None]

    def v5(boxes, count=80, *extras):
        objectness, scores = (
            faint(len(boxes), 1) / 10,
            random.uniform(0, 0.1, (len(boxes), count)) + 0.89 * (count == 1),
        )
        objectness[CELL], scores[CELL, min(2, count - 1)] = SCORE, 1
        return np.hstack([boxes, objectness, scores, *extras])[None]

    def queries(count=300):
        boxes = np.hstack([random.uniform(40, 280, (count, 2)), random.uniform(5, 80, (count, 2))])
        boxes[0] = CENTRED
        return boxes

    def corners(centred):
        return np.hstack([centred[:, :2] - centred[:, 2:] / 2, centred[:, :2] + centred[:, 2:] / 2])

    def rows(boxes, *extras):
        labels = random.integers(0, 80, (len(boxes), 1))
        labels[0] = 2
        return np.hstack([boxes, classes(len(boxes), 1, 0), labels, *extras])[None]

    def logits(count=80):
        values = random.normal(-6, 0.5, (300, count))
        values[0, 2] = np.log(SCORE / (1 - SCORE))
        return values[None]

    keypoints = np.tile([150, 150, 0.5], 17) * random.uniform(0, 2, (len(CELLS), 51))
    weights, protos = random.normal(0, 0.6, (3 * len(CELLS), 32)), np.zeros((1, 32, 80, 80))
    angles = random.uniform(-np.pi / 4, 3 * np.pi / 4, (len(CELLS), 1))
    angles[[0, CELL]] = 0
    offsets = cell_boxes() / CELLS[:, 2:]
    offsets = np.hstack([offsets[:, :2] - CELLS[:, :2], np.log(offsets[:, 2:])])
    v6 = np.insert(v8()[0].T, 4, 1, axis=1)[None]
    padded = np.vstack([[*CORNERS, SCORE, 2], np.zeros((999, 6))])[None]
    ssd_rows = np.vstack([[0, 2, SCORE, *CORNERS / SIDE], [-1, 0, 0, 0, 0, 0, 0], random.uniform(0, 9, (198, 7))])
    faces = classes(4420, 1, 0)
    softmax = np.log(np.hstack([classes(300, 91, 0) * np.where(np.arange(91) == 2, 1, 0.1), np.zeros((300, 1)) + 1]))
    softmax[0, -1] = np.log(1 - np.exp(softmax[0, :-1]).sum())
    finished = rows(corners(queries()))
    levels = {8: slice(0, 1600), 16: slice(1600, 2000), 32: slice(2000, 2100)}
    parts = {"cls": classes(2100, 1), "obj": classes(2100, 1), "bbox": offsets, "kps": faint(2100, 10)}
    detect, pose = (
        {"task": "detect", "names": NAMES},
        {"task": "pose", "kpt_shape": "[17, 3]", "names": "{0: 'person'}"},
    )
    segment, obb, end = {"task": "segment", "names": NAMES}, {"task": "obb", "names": NAMES}, {"end2end": "True"}
    return {
        "v8": Example({"y": v8()}, metadata=detect),
        "v8 one class": Example({"y": v8(1)}, 0),
        "v8 two classes transposed": Example({"y": v8(2).swapaxes(1, 2)}, 1),
        "v8 transposed": Example({"y": v8().swapaxes(1, 2)}, metadata=detect),
        "v8 normalised": Example({"y": v8(scale=SIDE)}, metadata=detect),
        "v8 pose": Example({"y": v8(1, keypoints)}, 0, metadata=pose),
        "v8 pose normalised": Example({"y": v8(1, keypoints / SIDE, SIDE)}, 0, metadata=pose),
        "v8 segment": Example({"y": v8(80, weights[:2100]), "protos": protos}, metadata=segment),
        "v8 obb": Example({"y": v8(80, angles)}, metadata=obb),
        "v10": Example({"y": finished}, nms=False, metadata=detect | end),
        "v10 normalised": Example({"y": rows(corners(queries()) / SIDE)}, nms=False, metadata=detect | end),
        "v10 pose": Example({"y": rows(corners(queries()), keypoints[:300])}, nms=False, metadata=pose | end),
        "v10 segment": Example(
            {"y": rows(corners(queries()), weights[:300]), "protos": protos}, nms=False, metadata=segment | end
        ),
        "v10 obb": Example({"y": rows(queries(), angles[:300])}, nms=False, metadata=obb | end),
        "nms inside": Example({"y": padded}, nms=False, metadata=detect | {"args": "{'nms': True}"}),
        "best class of each cell": Example({"y": rows(corners(queries(2100)))}),
        "v5": Example({"y": v5(cell_boxes(3))}, metadata={"stride": "32", "names": NAMES}),
        "v5 one class": Example({"y": v5(cell_boxes(3), 1)}, 0),
        "v5 normalised": Example({"y": v5(cell_boxes(3) / SIDE)}),
        "v5 transposed": Example({"y": v5(cell_boxes(3)).swapaxes(1, 2)}),
        "v5 segment": Example({"y": v5(cell_boxes(3), 80, weights), "protos": protos}, metadata={"names": NAMES}),
        "v6": Example({"y": v6}),
        "v7": Example({"y": np.array([[0, *CORNERS, 2, SCORE]] + [[0, 10, 10, 20, 20, 2, 0.01]] * 11)}, nms=False),
        "yolox": Example({"y": v5(offsets)}),
        "yolox one class": Example({"y": v5(offsets, 1)}, 0),
        "yolox decoded": Example({"y": v5(cell_boxes())}),
        "rtdetr": Example({"y": np.hstack([queries() / SIDE, classes(300, at=0)])[None]}, nms=False, metadata=detect),
        "rtdetr two classes": Example({"y": np.hstack([queries() / SIDE, classes(300, 2, 0)])[None]}, 1, False),
        "rtdetr rows": Example({"y": rows(queries() / SIDE)}, nms=False, metadata=detect | {"head": "RTDETRDecoder"}),
        "rtdetr original": Example(
            {"labels": finished[..., 5].astype(np.int64), "boxes": finished[..., :4], "scores": finished[..., 4]},
            nms=False,
        ),
        "rtdetr logits": Example({"logits": logits(), "pred_boxes": queries()[None] / SIDE}, nms=False),
        "rf-detr": Example({"dets": queries()[None] / SIDE, "labels": logits(91)}, nms=False),
        "detr": Example({"logits": softmax[None] + 8, "pred_boxes": queries()[None] / SIDE}, nms=False),
        "ssd rows": Example({"y": ssd_rows[None, None]}, nms=False),
        "rfb": Example({"a": np.hstack([1 - faces, faces])[None], "b": corners(queries(4420))[None] / SIDE}, 1),
        "pixel pair": Example({"a": corners(cell_boxes())[None], "b": classes(2100, 1)[None]}, 0),
        "pair of four classes": Example({"a": corners(cell_boxes())[None], "b": classes(2100, 4)[None]}),
        "pair transposed": Example({"a": corners(cell_boxes())[None], "b": classes(2100).T[None]}),
        "yunet": Example(
            {f"{name}_{stride}": part[None, level] for name, part in parts.items() for stride, level in levels.items()},
            0,
        ),
    }


def write_head(path, outputs, metadata=None, dtype="float32"):
    """A 320x320 model with these outputs, whatever it sees."""
    arrays = {name: array if array.dtype.kind == "i" else array.astype(dtype) for name, array in outputs.items()}
    nodes = [helper.make_node("Identity", [f"given_{name}"], [name]) for name in arrays]
    infos = [tensor_info(name, array.shape, array.dtype) for name, array in arrays.items()]
    weights = {f"given_{name}": array for name, array in arrays.items()}
    model = onnx.load(write_graph(path, nodes, [tensor_info("x", [1, 3, SIDE, SIDE])], infos, weights))
    helper.set_model_props(model, metadata or {})
    onnx.save(model, path)
    return path
