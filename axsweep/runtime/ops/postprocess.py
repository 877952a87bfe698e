"""The best classes, and boxes moved to the frame. A detection is a row of x1, y1, x2, y2, score, class."""

from typing import Any, NamedTuple

import numpy as np

from axsweep.errors import UserError
from axsweep.runtime.context import FrameContext
from axsweep.runtime.video.frame import Array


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
    context.placement = placed._replace(undone=True)
    return moved


def _first(output: Any) -> Array:
    return np.asarray(output[0] if isinstance(output, list) else output)
