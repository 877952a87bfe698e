"""From a model's outputs to classes and boxes. A detection is a row of x1, y1, x2, y2, score, class."""

from typing import Any, NamedTuple

import numpy as np

from axsweep.errors import UserError
from axsweep.records.model import YoloFlavor
from axsweep.runtime.context import FrameContext
from axsweep.runtime.video.frame import Array

_END_TO_END_ROWS = 300


class TopK(NamedTuple):
    classes: Array
    scores: Array


def top_k(output: Any, k: int, softmax: bool) -> TopK:
    scores = _first(output).astype(np.float32)
    if scores.size != max(scores.shape, default=1):
        raise UserError(f"top_k needs one score per class, but the model's output is {list(scores.shape)}")
    scores = scores.ravel()
    if softmax:
        scores = np.exp(scores - scores.max())
        scores /= scores.sum()
    classes = np.argsort(-scores, kind="stable")[:k]
    return TopK(classes, scores[classes])


def decode_yolo(output: Any, confidence: float, flavor: YoloFlavor | None) -> Array:
    table = _first(output).astype(np.float32, copy=False)
    shape = list(table.shape)
    table = table[0] if table.ndim == 3 and len(table) == 1 else table
    if table.ndim == 2:
        rows, columns = table.shape
        flavor = flavor or ("v8" if rows < columns else "v10" if columns == 6 and rows <= _END_TO_END_ROWS else "v5")
        if flavor == "v8" and rows > 4:
            table = table[:, table[4:].max(axis=0) > confidence].T
            return _detections(_corners(table[:, :4]), table[:, 4:], confidence)
        if flavor == "v5" and columns > 5:
            table = table[table[:, 4] > confidence]
            return _detections(_corners(table[:, :4]), table[:, 5:] * table[:, 4:5], confidence)
        if flavor == "v10" and columns == 6:
            confident: Array = table[table[:, 4] > confidence]
            return confident
    raise UserError(
        f"the model's output is {shape}, but YOLO's is [1,4+classes,N] (v8), [1,N,5+classes] (v5) or [1,N,6] (v10)"
    )


def decode_ssd(outputs: Any, width: int, height: int, confidence: float) -> Array:
    shapes = [list(output.shape) for output in (outputs if isinstance(outputs, list) else [outputs])]
    if len(shapes) == 2 and all(len(shape) == 3 and shape[2] > 1 for shape in shapes):
        scores, boxes = (output[0] for output in (outputs if shapes[1][2] == 4 else outputs[::-1]))
        if boxes.shape == (len(scores), 4):
            likely = np.flatnonzero(scores[:, 1:].max(axis=1) > confidence)
            detections = _detections(boxes[likely] * (width, height, width, height), scores[likely, 1:], confidence)
            detections[:, 5] += 1  # class 0 is the background
            return detections
    raise UserError(f"the model's outputs are {shapes}, but SSD's are scores [1,N,classes] and boxes [1,N,4]")


def nms(detections: Array, iou: float, max_detections: int) -> Array:
    """Greedy, within each class. The best come first."""
    rest = detections[np.argsort(-detections[:, 4], kind="stable")]
    kept: list[Array] = []
    while len(rest) and len(kept) < max_detections:
        best, rest = rest[0].copy(), rest[1:]
        kept.append(best)
        sides = (np.minimum(rest[:, 2:4], best[2:4]) - np.maximum(rest[:, :2], best[:2])).clip(0)
        shared = sides[:, 0] * sides[:, 1]
        rest = rest[(shared <= iou * (_area(rest) + _area(best) - shared)) | (rest[:, 5] != best[5])]
    return np.array(kept, detections.dtype).reshape(-1, detections.shape[1])


def frame_boxes(detections: Array, context: FrameContext) -> Array:
    if (placed := context.placement) is None:
        raise UserError(
            "frame_boxes cannot tell how the frame was resized. Make the last op.resize, op.letterbox or "
            "op.center_crop a step of the same op.seq as op.frame_boxes, and call neither inside a function"
        )
    frame_size = np.array(placed.frame_size * 2)
    scale = frame_size / ([placed.width, placed.height] * 2)
    moved = detections.copy()
    moved[:, :4] = ((detections[:, :4] - [placed.left, placed.top] * 2) * scale).clip(0, frame_size)
    return moved


def _first(output: Any) -> Array:
    return np.asarray(output[0] if isinstance(output, list) else output)


def _area(boxes: Array) -> Any:
    return (boxes[..., 2] - boxes[..., 0]) * (boxes[..., 3] - boxes[..., 1])


def _corners(centred: Array) -> Array:
    centres, halves = centred[:, :2], centred[:, 2:] / 2
    return np.hstack([centres - halves, centres + halves])


def _detections(boxes: Array, class_scores: Array, confidence: float) -> Array:
    scores = class_scores.max(axis=1)
    found: Array = np.column_stack([boxes, scores, class_scores.argmax(axis=1)])[scores > confidence]
    return found.astype(np.float32)
