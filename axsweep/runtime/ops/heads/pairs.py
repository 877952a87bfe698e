"""Heads that give their boxes and their scores as separate outputs."""

from collections.abc import Sequence

import numpy as np

from axsweep.runtime.ops.heads import base
from axsweep.runtime.ops.heads.base import Head, Outputs, as_table, check_classes, check_scores, require
from axsweep.runtime.ops.heads.rows import MOST_QUERIES
from axsweep.runtime.video.frame import Array

TARGET_SIZE_INPUT = "orig_target_sizes"  # the width and height to which RT-DETR and D-FINE scale their boxes


class _Pair(Head):
    """Boxes `[1, N, 4]`, and `[1, N, classes]` of scores in either order."""

    def __init__(self, outputs: Outputs) -> None:
        arrays = outputs.arrays
        boxes = outputs.index_of("pred_boxes", "boxes", "bboxes", "dets")
        scores = outputs.index_of("logits", "pred_logits", "scores", "confs", "labels")
        require(len(arrays) == 2 or outputs.index_of("pred_boxes") is not None)
        if boxes is None or scores is None:
            require(len(arrays) == 2)
            could_be = [index for index in (0, 1) if arrays[index].shape[-1:] == (4,)]
            require(could_be)
            # With four classes the shapes are the same, but only boxes are corners.
            boxes = max(could_be, key=lambda index: (base.are_corners(arrays[index].reshape(-1, 4)), index))
            scores = 1 - boxes
        require(arrays[boxes].shape[-1:] == (4,) and arrays[boxes].ndim >= 3 and arrays[scores].ndim == 3)
        self._indexes, count = (boxes, scores), arrays[boxes].size // 4
        require(count and count in as_table(arrays[scores]).shape)
        self._transposed = arrays[scores].shape[1] != count

    def _tables(self, arrays: Sequence[Array]) -> tuple[Array, Array]:
        boxes, scores = (arrays[index] for index in self._indexes)
        return as_table(boxes.reshape(-1, 4)), as_table(scores).T if self._transposed else as_table(scores)


class ScoresAndCorners(_Pair):
    """SSD, RFB-320, YOLO-NAS and PP-YOLOE. A softmax has a class for the background, which is never reported."""

    FLAVORS = ("ssd",)
    needs_nms = True

    def __init__(self, outputs: Outputs) -> None:
        super().__init__(outputs)
        require(outputs.flavor or outputs.index_of("logits", "pred_logits") is None)
        boxes, scores = self._tables(outputs.arrays)
        check_scores(scores)
        self.check_boxes(boxes, outputs, centred=False)
        self.saw_boxes &= bool(scores.any())
        self._classes = slice(0, None)
        if scores.shape[1] > 1 and np.median(abs(scores.sum(axis=1) - 1)) < 0.02:
            is_last = len(scores) > MOST_QUERIES and np.median(scores[:, -1]) > 0.9
            self._classes = slice(0, -1) if is_last else slice(1, None)
        elif scores.shape[1] > 1 and np.median(scores[:, 0]) > 0.9:
            self._classes = slice(1, None)

    def decode(self, arrays: Sequence[Array], confidence: float) -> Array:
        boxes, scores = self._tables(arrays)
        found = base.best_classes(boxes, scores[:, self._classes], confidence)
        found[:, :4] *= self.scale
        found[:, 5] += self._classes.start
        return found


class LogitsAndCentres(_Pair):
    """Hugging Face's RT-DETR, DETR and YOLOS, and RF-DETR: logits, and centres and sizes from 0 to 1."""

    FLAVORS = ("rtdetr", "detr")

    def __init__(self, outputs: Outputs) -> None:
        super().__init__(outputs)
        boxes, logits = self._tables(outputs.arrays)
        require(np.isfinite(logits).all(), "its logits are not finite")
        require(base.are_scores(boxes), "its boxes are not from 0 to 1")
        if not outputs.flavor and outputs.index_of("logits", "pred_logits") is None:
            require(len(boxes) <= MOST_QUERIES and not base.are_scores(logits))
            require(not base.are_corners(boxes[boxes.any(axis=1)]), "its boxes are corners")
        self.check_boxes(boxes, outputs, centred=True)
        # DETR's last class is "nothing", which wins most queries. In RT-DETR, most queries have only low logits.
        nothing_wins = (logits.argmax(axis=1) == logits.shape[1] - 1).mean() > 0.5 and np.median(logits[:, -1]) > 0
        self._softmax = logits.shape[1] > 1 and (outputs.flavor == "detr" if outputs.flavor else nothing_wins)
        if not (self._softmax or outputs.flavor):
            require(np.median(logits.max(axis=1)) <= 0, "most queries would be objects")

    def decode(self, arrays: Sequence[Array], confidence: float) -> Array:
        boxes, logits = self._tables(arrays)
        if self._softmax:
            powers = np.exp(logits - logits.max(axis=1, keepdims=True))
            scores = powers[:, :-1] / powers.sum(axis=1, keepdims=True)
        else:
            scores = (1 + np.tanh(logits / 2)) / 2  # the sigmoid, in a form that cannot overflow
        return base.best_classes(base.corners_of(boxes * self.scale), scores, confidence)


class LabelsBoxesScores(Head):
    """The original RT-DETR, D-FINE and torchvision: finished labels `[1, N]`, corners `[1, N, 4]`, scores `[1, N]`."""

    FLAVORS = ("rtdetr",)

    def __init__(self, outputs: Outputs) -> None:
        arrays = outputs.arrays
        require(len(arrays) == 3)
        boxes = max(range(3), key=lambda index: arrays[index].ndim)
        others = [index for index in range(3) if index != boxes]
        labels = outputs.index_of("labels")
        if labels is None:
            labels = next((index for index in others if arrays[index].dtype.kind in "iu"), boxes)
        require(labels in others and arrays[boxes].shape[-1:] == (4,))
        require(all(arrays[index].shape == arrays[boxes].shape[:-1] for index in others))
        require(set(outputs.constants) <= {TARGET_SIZE_INPUT}, "another input may have scaled its boxes")
        require(outputs.index_of("detection_boxes") is None, "TensorFlow's boxes have y before x")
        self._indexes = boxes, 3 - boxes - labels, labels
        rows = self.decode(arrays, -np.inf)
        check_scores(rows[:, 4])
        check_classes(rows[:, 5])
        to_model = np.ones(4)
        if TARGET_SIZE_INPUT in outputs.constants:
            require(outputs.size and outputs.constants[TARGET_SIZE_INPUT].all(), "the size of its boxes is unknown")
            to_model = np.tile(np.array(outputs.size) / outputs.constants[TARGET_SIZE_INPUT].ravel()[:2], 2)
        self.check_boxes(rows[rows[:, 4] > 0, :4] * to_model, outputs, centred=False)
        self.scale = self.scale * to_model

    def decode(self, arrays: Sequence[Array], confidence: float) -> Array:
        boxes, scores, labels = (arrays[index] for index in self._indexes)
        found = base.detections(boxes.reshape(-1, 4) * self.scale, scores.ravel(), labels.ravel())
        confident: Array = found[found[:, 4] > confidence]
        return confident
