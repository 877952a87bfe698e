"""YOLO heads that give a candidate for each cell of a grid: its centre, its size, and a score for each class."""

from collections.abc import Sequence

import numpy as np

from axsweep.runtime.ops.heads import base
from axsweep.runtime.ops.heads.base import Head, Outputs, as_table, check_scores, grid_with, require
from axsweep.runtime.ops.heads.export import export_of
from axsweep.runtime.video.frame import Array

_MOST_IN_STRIDES = 15.0  # YOLOX's offsets and logarithms stay below this, and a head in pixels does not
_FEWEST_CELLS = 1000  # in a smaller table, the longer side may be the classes
_BACKGROUND, _OBJECT = 0.02, 0.25  # scores below the first and above the second


class _Dense(Head):
    needs_nms = True
    _USUALLY_TRANSPOSED = False  # the candidates are the columns

    def __init__(self, outputs: Outputs) -> None:
        self._export = export_of(outputs)
        require(outputs.flavor or not (self._export.is_end_to_end or self._export.is_rtdetr))
        rows, columns = as_table(outputs.arrays[self._export.table_index]).shape
        fits = [any(grid_with(n, outputs.size, anchors) is not None for anchors in (1, 3)) for n in (rows, columns)]
        if on_grid := any(fits):
            self._transposed = rows < columns if all(fits) else fits[1]
        elif outputs.flavor and max(rows, columns) < _FEWEST_CELLS:
            self._transposed = self._USUALLY_TRANSPOSED
        else:
            self._transposed = rows < columns
            require(outputs.flavor or self._USUALLY_TRANSPOSED or not self._transposed)
        table = self._table(outputs.arrays)
        require(table.shape[1] > 4)
        self._cells = grid_with(len(table), outputs.size)
        self._has_anchors = on_grid and self._cells is None  # three candidates in each cell
        if outputs.size and not (on_grid or outputs.flavor) and (not self._transposed or table.shape[1] in (6, 7)):
            boxes = table[table[:, :4].any(axis=1), :4]
            may_be_finished = base.are_corners(boxes) or base.is_normalised(boxes)
            require(not may_be_finished, f"its {len(table)} boxes fit no grid")

    def _table(self, arrays: Sequence[Array]) -> Array:
        table = as_table(arrays[self._export.table_index])
        return table.T if self._transposed else table

    def _check_class_count(self, count: int, outputs: Outputs) -> None:
        require(count > 0)
        stated = self._export.classes
        require(outputs.flavor or stated in (None, count), f"it would have {count} classes, but it names {stated}")

    def _holds_grid_offsets(self, table: Array) -> bool:
        """Whether the boxes are relative to their cells. Centres from 0 to 1 are as small, but follow the grid."""
        if self._cells is None or not 0 < abs(table[:, :4]).max() < _MOST_IN_STRIDES:
            return False
        places = (self._cells[:, :2] + 0.5) * self._cells[:, 2:]
        if np.median(abs(table[:, :2] - places / places.max(axis=0))) < 0.1:
            return False
        return bool(table[:, :4].min() < 0 or table[:, :4].max() > 2 or _has_objectness(table[:, 4:]))


class ClassScores(_Dense):
    """Ultralytics' YOLOv8, v9, 11 and 12: `[1, 4 + classes + extras, N]`. Masks and keypoints are not decoded."""

    FLAVORS = ("v8", "obb")
    _USUALLY_TRANSPOSED = True

    def __init__(self, outputs: Outputs) -> None:
        super().__init__(outputs)
        table, export = self._table(outputs.arrays), self._export
        require(outputs.flavor or not self._has_anchors)
        require(not self._holds_grid_offsets(table), "its boxes are offsets on a grid")
        extras = export.extra_columns
        if extras is None:
            is_stated = export.classes and export.is_ultralytics
            extras = table.shape[1] - 4 - (export.classes or 0) if is_stated else _guess_extra_columns(table)
            # Rows that fit no grid, with columns that are no scores, are more likely to be finished detections.
            require(not extras or outputs.flavor or self._transposed or self._cells is not None)
        self._oriented, self._end = extras == 1, table.shape[1] - extras
        require(extras >= 0)
        self._check_class_count(self._end - 4, outputs)
        check_scores(scores := table[:, 4 : self._end])
        self.check_boxes(table[:, :4], outputs, centred=True)
        if not (outputs.flavor or export.classes or export.is_ultralytics or self._transposed):
            might_be_scores = table[:, 4:] if base.are_scores(table[:, 4:]) else scores
            first_is_rare = 1000 * np.median(scores[:, 0]) < np.median(scores.mean(axis=1))
            require(not (first_is_rare or _has_objectness(might_be_scores)), "its first score may be an objectness")

    def decode(self, arrays: Sequence[Array], confidence: float) -> Array:
        table = self._table(arrays)
        table = table[table[:, 4 : self._end].max(axis=1) > confidence]
        boxes, scores = table[:, :4] * self.scale, table[:, 4 : self._end]
        if self._oriented:
            return base.oriented_detections(boxes, table[:, -1], scores.max(axis=1), scores.argmax(axis=1))
        return base.detections(base.corners_of(boxes), scores.max(axis=1), scores.argmax(axis=1))


class Objectness(_Dense):
    """YOLOv5, v6, v7 and YOLOX: `[1, N, 5 + classes + masks]`. YOLOX's boxes may still be offsets on its grid."""

    FLAVORS = ("v5", "yolox")

    def __init__(self, outputs: Outputs) -> None:
        super().__init__(outputs)
        table, export = self._table(outputs.arrays), self._export
        require(outputs.flavor or not export.is_ultralytics)
        self._end = table.shape[1] - (export.extra_columns or 0)
        self._check_class_count(self._end - 5, outputs)
        check_scores(scores := table[:, 4 : self._end])
        self._offsets = self.saw_boxes = self._holds_grid_offsets(table)
        if not self._offsets:
            self.check_boxes(table[:, :4], outputs, centred=True)
        self.conclusive = self._has_anchors
        if self._cells is not None:
            if not (outputs.flavor or export.classes or self._offsets):
                require(not self._transposed or np.median(scores[:, 1:]) < 0.1, "its last columns are no classes")
                require(_has_objectness(scores), "its first score is no objectness")
            is_yolox = self._offsets or (not outputs.flavor and not export.classes and scores[:, 0].min() < 1)
            self.takes_raw_bgr = is_yolox or outputs.flavor == "yolox"

    def decode(self, arrays: Sequence[Array], confidence: float) -> Array:
        table = self._table(arrays)
        table = table[likely := np.flatnonzero(table[:, 4] > confidence)]
        if self._offsets and self._cells is not None:
            boxes = base.boxes_on_grid(table, self._cells[likely])
        else:
            boxes = base.corners_of(table[:, :4] * self.scale)
        return base.best_classes(boxes, table[:, 5 : self._end] * table[:, 4:5], confidence)


def _has_objectness(scores: Array) -> bool:
    """Whether the first column says "something is here", and the rest only say what, or all are classes alike."""
    if scores.shape[1] < 2:
        return False
    first, best_class = scores[:, 0], scores[:, 1:].max(axis=1)
    if first.min() == 1:  # YOLOv6 fills the column with ones
        return True
    if np.median(best_class) > _BACKGROUND:  # such a head names a class even where there is nothing
        return bool(10 * np.median(first) < np.median(scores[:, 1:].mean(axis=1)))
    objects = first > _OBJECT
    return bool(objects.any() and (best_class[objects] > _OBJECT).mean() > 0.9)


def _guess_extra_columns(table: Array) -> int:
    """For a file with no metadata: how many of the last columns are keypoints or an angle, and no class scores."""
    values = table[:, 4:]
    is_class = base.are_scores(values, axis=0)
    typical = np.median(values, axis=0)
    if typical[0] < _BACKGROUND:
        is_class &= typical < 0.1  # most cells hold nothing, so a class's score is mostly near 0
    extras = 0 if is_class.all() else len(is_class) - int(is_class.argmin())
    if extras == 1:
        require(abs(values[:, -1]).max() <= 2 * np.pi, "its last column is neither a score nor an angle")
    elif extras:
        are_pixels = not base.is_normalised(table[:, :4]) and np.median(values[:, -extras]) >= 0
        are_keypoints = are_pixels and values[:, -extras].max() > _MOST_IN_STRIDES and 0 in (extras % 2, extras % 3)
        require(are_keypoints, f"its last {extras} columns are no scores, and no metadata says what they are")
    return extras
