"""The head of YuNet, OpenCV's face detector."""

from collections.abc import Sequence

import numpy as np

from axsweep.runtime.ops.heads import base
from axsweep.runtime.ops.heads.base import Head, Outputs, require
from axsweep.runtime.video.frame import Array

_STRIDES = (8, 16, 32)


class YuNet(Head):
    """For each stride: a class score, an objectness, a box as offsets on the grid, and keypoints, which are dropped."""

    FLAVORS = ("yunet",)
    needs_nms = takes_raw_bgr = saw_boxes = True

    def __init__(self, outputs: Outputs) -> None:
        require(len(outputs.arrays) == 12)
        named = [outputs.index_of(f"{part}_{stride}") for part in ("cls", "obj", "bbox") for stride in _STRIDES]
        self._indexes = [place if index is None else index for place, index in enumerate(named)]
        require([outputs.arrays[index].shape[-1:] for index in self._indexes] == [(1,)] * 6 + [(4,)] * 3)
        if not outputs.size:
            raise base.Mismatch("no op.load or resize before it gives the size of its grid")
        self._cells = base.grid(outputs.size, _STRIDES)
        parts = self._parts(outputs.arrays)
        require(all(len(part) == len(self._cells) for part in parts), "its rows don't fit the input's size")
        base.check_scores(np.hstack(parts[:2]))

    def _parts(self, arrays: Sequence[Array]) -> list[Array]:
        tables = [base.as_table(arrays[index]) for index in self._indexes]
        return [np.concatenate(tables[start : start + 3]) for start in (0, 3, 6)]

    def decode(self, arrays: Sequence[Array], confidence: float) -> Array:
        classes, objectness, offsets = self._parts(arrays)
        scores = np.sqrt((classes * objectness).clip(0, 1)).ravel()
        likely = np.flatnonzero(scores > confidence)
        boxes = base.boxes_on_grid(offsets[likely], self._cells[likely])
        return base.detections(boxes, scores[likely], np.zeros(len(likely)))
