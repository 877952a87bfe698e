"""Heads that give one table of finished detections, which need no NMS."""

from collections.abc import Sequence

import numpy as np

from axsweep.runtime.ops.heads import base
from axsweep.runtime.ops.heads.base import Head, Outputs, as_table, check_classes, check_scores, require
from axsweep.runtime.ops.heads.export import export_of
from axsweep.runtime.video.frame import Array

MOST_QUERIES = 1000  # a head with more rows than this has one for each cell of a grid


class _Rows(Head):
    """Each row has a box, a score and a class, in these columns."""

    _BOX, _SCORE, _CLASS = slice(0, 4), 4, 5
    _CENTRED = False
    _index = 0

    def _table(self, arrays: Sequence[Array]) -> Array:
        return as_table(arrays[self._index])

    def _check_rows(self, outputs: Outputs) -> Array:
        """Gives the rows that are not padding."""
        table = self._table(outputs.arrays)
        table = table.compress(table.any(axis=1) & (table[:, self._SCORE] != -1), axis=0)
        check_scores(table[:, self._SCORE])
        check_classes(table[:, self._CLASS])
        self.check_boxes(table[:, self._BOX], outputs, centred=self._CENTRED)
        return table

    def decode(self, arrays: Sequence[Array], confidence: float) -> Array:
        table = self._table(arrays)
        table = table[table[:, self._SCORE] > confidence]
        return self._detections(table[:, self._BOX] * self.scale, table)

    def _detections(self, boxes: Array, table: Array) -> Array:
        corners = base.corners_of(boxes) if self._CENTRED else boxes
        return base.detections(corners, table[:, self._SCORE], table[:, self._CLASS])


class EndToEnd(_Rows):
    """YOLOv10, YOLO26, and Ultralytics' `nms=True`: rows of corners, score, class, and then masks or keypoints."""

    FLAVORS = ("v10",)

    def __init__(self, outputs: Outputs) -> None:
        export = export_of(outputs)
        self._index = export.table_index
        count, columns = (table := self._table(outputs.arrays)).shape
        require(columns >= 6 and export.task != "obb" and (outputs.flavor or not export.is_rtdetr))
        if export.extra_columns is not None:
            require(columns == 6 + export.extra_columns)
        elif columns > 6 and not (outputs.flavor or export.is_end_to_end):
            are_keypoints = not base.are_scores(table[:, 6:]) or not table.any()
            require(7 < columns <= count and are_keypoints and 0 in (columns % 2, columns % 3))
        self._check_rows(outputs)
        self.conclusive = self.saw_boxes
        # Some exports for DeepStream pick each cell's best class, and leave NMS to the caller.
        on_grid = any(base.grid_with(count, outputs.size, anchors) is not None for anchors in (1, 3))
        self.needs_nms = on_grid and count > MOST_QUERIES and not export.is_end_to_end


class OrientedEndToEnd(_Rows):
    """The same for oriented boxes: rows of centre, size, score, class, angle."""

    FLAVORS = ("obb", "v10")
    _CENTRED = True

    def __init__(self, outputs: Outputs) -> None:
        export = export_of(outputs)
        self._index = export.table_index
        count, columns = self._table(outputs.arrays).shape
        require(columns == 7 and export.task in (None, "obb") and (export.is_end_to_end or count <= MOST_QUERIES))
        rows = self._check_rows(outputs)
        require((abs(rows[:, 6]) <= 2 * np.pi).all(), "its last column is no angle")
        if not export.task and len(rows):
            require(not base.are_corners(rows), "its boxes are corners")

    def _detections(self, boxes: Array, table: Array) -> Array:
        return base.oriented_detections(boxes, table[:, 6], table[:, 4], table[:, 5])


class RtDetrRows(_Rows):
    """Ultralytics' newer RT-DETR exports: rows of centre and size from 0 to 1, score, class."""

    FLAVORS = ("rtdetr",)
    _CENTRED = True

    def __init__(self, outputs: Outputs) -> None:
        export = export_of(outputs)
        self._index = export.table_index
        count, columns = self._table(outputs.arrays).shape
        require(columns == 6 and count <= MOST_QUERIES)
        require(base.is_normalised(self._check_rows(outputs)[:, :4]), "its boxes are not from 0 to 1")


class YoloV7Rows(_Rows):
    """YOLOv7 with NMS inside: rows of image, corners, class, score."""

    FLAVORS = ("v7",)
    _BOX, _SCORE, _CLASS = slice(1, 5), 6, 5

    def __init__(self, outputs: Outputs) -> None:
        require(len(outputs.arrays) == 1 and outputs.arrays[0].ndim < 4 and self._table(outputs.arrays).shape[1] == 7)
        require(not self._check_rows(outputs)[:, 0].any(), "its first column is not the image's number")


class SsdRows(_Rows):
    """OpenVINO's and Caffe's DetectionOutput: rows of image, class, score, corners. An image of -1 ends them."""

    FLAVORS = ("ssd",)
    _BOX, _SCORE, _CLASS = slice(3, 7), 2, 1

    def __init__(self, outputs: Outputs) -> None:
        require(len(outputs.arrays) == 1 and as_table(outputs.arrays[0]).shape[1] == 7)
        require(not self._check_rows(outputs)[:, 0].any(), "its first column is not the image's number")
        self.takes_raw_bgr = outputs.arrays[0].ndim == 4

    def _table(self, arrays: Sequence[Array]) -> Array:
        table = as_table(arrays[0])
        ends = np.flatnonzero(table[:, 0] == -1)
        return table[: ends[0]] if len(ends) else table


class RtDetrQueries(Head):
    """Ultralytics' RT-DETR: `[1, 300, 4 + classes]`, a centre and size from 0 to 1 and a score for each class."""

    FLAVORS = ("rtdetr",)

    def __init__(self, outputs: Outputs) -> None:
        export = export_of(outputs)
        self._index = export.table_index
        count, columns = (table := as_table(outputs.arrays[self._index])).shape
        require(columns > 4 and export.classes in (None, columns - 4) and not export.extra_columns)
        if not (outputs.flavor or export.is_rtdetr):
            require(columns < count <= MOST_QUERIES and base.grid_with(count, outputs.size) is None)
            require(columns != 6 or not (table[:, 5] == 1).any(), "its last column is a class")
        require(base.is_normalised(table[:, :4]), "its boxes are not from 0 to 1")
        check_scores(table[:, 4:])
        self.check_boxes(table[:, :4], outputs, centred=True)

    def decode(self, arrays: Sequence[Array], confidence: float) -> Array:
        table = as_table(arrays[self._index])
        return base.best_classes(base.corners_of(table[:, :4] * self.scale), table[:, 4:], confidence)
