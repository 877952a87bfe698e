"""What every reader of a detection head is given, what it must do, and the checks that they share."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, ClassVar

import numpy as np

from axsweep.records.model import Flavor
from axsweep.runtime.video.frame import Array

_STRIDE_SETS = ((8, 16, 32), (8, 16, 32, 64), (4, 8, 16, 32), (16, 32))
_MOST_NORMALISED = 4.0  # a box from 0 to 1 may reach past the picture, but a head in pixels goes far beyond this
_SCORE_SLACK = 0.02  # a quantised model's scores stray a little from 0 to 1
_ENOUGH_BOXES = 20  # this many boxes are not all valid corners by chance


class Mismatch(Exception):
    """The outputs are not those of this head. The text, if any, says why outputs of the right shape were not."""


def require(condition: Any, reason: str = "") -> None:
    if not condition:
        raise Mismatch(reason)


@dataclass(frozen=True)
class Outputs:
    """A model's outputs for one frame, with all else that is known of the model."""

    arrays: Sequence[Array]
    size: tuple[int, int] | None = None  # the width and height of the model's input
    names: Sequence[str] = ()  # one for each array, if known
    metadata: Mapping[str, str] = field(default_factory=dict)
    constants: Mapping[str, Array] = field(default_factory=dict)  # the inputs besides the frame
    flavor: Flavor | None = None  # the user's word, which settles what the values only suggest

    def index_of(self, *names: str) -> int | None:
        return next((self.names.index(name) for name in names if name in self.names), None)


class Head(ABC):
    """Reads one layout of outputs. The constructor gets one frame's `Outputs`, and raises Mismatch for another layout.

    It may take its time, since it is called only until a frame settles the layout. `decode` runs on every frame.
    """

    FLAVORS: ClassVar[tuple[Flavor, ...]]  # the values of `postprocess.flavor` that select it; messages use the first
    needs_nms = False
    takes_raw_bgr = False  # such models are trained on BGR pixels from 0 to 255
    conclusive = False  # the evidence outweighs that of a head that merely fits
    saw_boxes = False  # the frame had boxes, without which their units are unknown
    scale: Any = 1  # from the head's units to the model's pixels

    @abstractmethod
    def __init__(self, outputs: Outputs) -> None: ...

    @abstractmethod
    def decode(self, arrays: Sequence[Array], confidence: float) -> Array:
        """Rows of x1, y1, x2, y2, score, class, in the model's pixels. Oriented boxes add their 3 covariances."""

    def check_boxes(self, boxes: Array, outputs: Outputs, *, centred: bool) -> None:
        """Raises Mismatch unless these are corners, or centres and sizes. Finds their units, and sets `scale`."""
        require(np.isfinite(boxes).all(), "its boxes are not finite")
        if not len(boxes := boxes[boxes.any(axis=1)]):
            return
        self.saw_boxes = True
        if centred:
            require((boxes[:, 2:] >= 0).mean() > 0.99, "its boxes have negative sizes")
            if len(boxes) >= _ENOUGH_BOXES and not outputs.flavor:
                require(
                    len(np.unique(boxes, axis=0)) < _ENOUGH_BOXES or not are_corners(boxes), "its boxes are corners"
                )
        else:
            require(are_corners(boxes), "its boxes are not corners")
        if is_normalised(boxes):
            require(outputs.size, "its boxes run from 0 to 1, and no op.load or resize before it gives their size")
            self.scale = np.tile(np.array(outputs.size, np.float32), 2)
        if outputs.size:
            centres = (boxes[:, :2] if centred else (boxes[:, :2] + boxes[:, 2:]) / 2) / outputs.size
            centres *= np.resize(self.scale, 2)
            require((abs(centres - 0.5) < 0.75).all(axis=1).mean() >= 0.5, "its boxes lie outside the picture")


def are_corners(boxes: Array) -> bool:
    return bool((boxes[:, 2:4] >= boxes[:, :2]).all(axis=1).sum() >= 0.95 * len(boxes))


def is_normalised(boxes: Array) -> bool:
    return bool(abs(boxes).max(initial=0) <= _MOST_NORMALISED)


def are_scores(values: Array, axis: int | None = None) -> Any:
    return (abs(values - 0.5) <= 0.5 + _SCORE_SLACK).all(axis=axis)


def check_scores(values: Array) -> None:
    require(are_scores(values), "its scores are not from 0 to 1")


def check_classes(values: Array) -> None:
    require(((values == np.rint(values)) & (values >= -1)).all(), "its classes are not whole numbers")


def as_table(array: Array) -> Array:
    """Two dimensions of float32, without the leading ones of size 1."""
    require(array.ndim >= 2 and all(size == 1 for size in array.shape[:-2]))
    return array.reshape(array.shape[-2:]).astype(np.float32, copy=False)


def corners_of(centred: Array) -> Array:
    centres, halves = centred[:, :2], centred[:, 2:4] / 2
    return np.hstack([centres - halves, centres + halves])


def detections(boxes: Array, scores: Array, classes: Array, *more: Array) -> Array:
    return np.column_stack([boxes, scores, classes, *more]).astype(np.float32, copy=False)


def oriented_detections(centred: Array, angles: Array, scores: Array, classes: Array) -> Array:
    """The upright box round each rotated one, and the covariances of the rotated one, by which NMS compares them."""
    width, height, cos, sin = centred[:, 2], centred[:, 3], np.cos(angles), np.sin(angles)
    sides = abs(width * cos) + abs(height * sin), abs(width * sin) + abs(height * cos)
    along, across = width**2 / 12, height**2 / 12
    covariances = along * cos**2 + across * sin**2, along * sin**2 + across * cos**2, (along - across) * cos * sin
    return detections(corners_of(np.column_stack([centred[:, :2], *sides])), scores, classes, *covariances)


@lru_cache(maxsize=32)
def grid(size: tuple[int, int], strides: tuple[int, ...]) -> Array:
    """The column, row and stride of each cell, in the order in which heads list them."""
    levels = []
    for stride in strides:
        rows, columns = np.indices((-(-size[1] // stride), -(-size[0] // stride))).reshape(2, -1)
        levels.append(np.column_stack([columns, rows, np.full_like(rows, stride)]))
    return np.vstack(levels).astype(np.float32)


def grid_with(count: int, size: tuple[int, int] | None, anchors: int = 1) -> Array | None:
    """The usual grid that gives this many candidates, with `anchors` of them in each cell."""
    grids = (grid(size, strides) for strides in _STRIDE_SETS) if size else ()
    return next((cells for cells in grids if len(cells) * anchors == count), None)


def boxes_on_grid(offsets: Array, cells: Array) -> Array:
    """Corners, from a centre's offset within its cell and the logarithm of the size, both in strides."""
    return corners_of(np.hstack([offsets[:, :2] + cells[:, :2], np.exp(offsets[:, 2:4])]) * cells[:, 2:])


def best_classes(corners: Array, scores: Array, confidence: float) -> Array:
    """The boxes whose best class scores above `confidence`, with that class."""
    likely = np.flatnonzero(scores.max(axis=1) > confidence)
    return detections(corners[likely], scores[likely].max(axis=1), scores[likely].argmax(axis=1))
