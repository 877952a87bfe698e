"""Non-maximum suppression, a block of candidates at a time."""

import numpy as np

from axsweep.runtime.video.frame import Array

_BLOCK = 128  # large enough to spread NumPy's cost for each call, and small enough for the CPU's cache


def best_first(detections: Array) -> Array:
    return detections[np.argsort(-detections[:, 4], kind="stable")]


def nms(detections: Array, iou: float, max_detections: int, oriented: bool = False) -> Array:
    """Greedy, within each class. The best come first. If `oriented`, the last three columns are covariances."""
    ranked = best_first(detections)
    if len(ranked) < 2:
        return ranked
    overlap = _oriented_overlapping if oriented else overlapping
    columns = np.ascontiguousarray(ranked.T)

    def suppresses(better: Array, worse: Array) -> Array:
        first, second = columns[:, better, None], columns[:, None, worse]
        found: Array = overlap(first, second, iou) & (first[5] == second[5])
        return found

    kept: list[int] = []
    for start in range(0, len(ranked), _BLOCK):
        block = np.arange(start, min(start + _BLOCK, len(ranked)))
        if kept:
            block = block[~suppresses(np.array(kept), block).any(axis=0)]
        within, dropped = suppresses(block, block), np.zeros(len(block), bool)
        for place, index in enumerate(block.tolist()):
            if not dropped[place]:
                kept.append(index)
                dropped |= within[place]
        if len(kept) >= max_detections:
            break
    return ranked[kept[:max_detections]]


def overlapping(first: Array, second: Array, iou: float) -> Array:
    width = np.maximum(np.minimum(first[2], second[2]) - np.maximum(first[0], second[0]), 0)
    height = np.maximum(np.minimum(first[3], second[3]) - np.maximum(first[1], second[1]), 0)
    areas = (first[2] - first[0]) * (first[3] - first[1]) + (second[2] - second[0]) * (second[3] - second[1])
    shared = width * height
    found: Array = shared > iou * (areas - shared)
    return found


def _oriented_overlapping(first: Array, second: Array, iou: float) -> Array:
    """By ProbIoU, as Ultralytics does: 1 less the Hellinger distance of the Gaussians that the boxes stand for."""
    dx, dy = ((first[axis] + first[axis + 2] - second[axis] - second[axis + 2]) / 2 for axis in (0, 1))
    xx, yy, xy = first[-3:] + second[-3:]
    spread = np.maximum(xx * yy - xy**2, 1e-7)
    own = [np.sqrt(np.maximum(box[-3] * box[-2] - box[-1] ** 2, 1e-7)) for box in (first, second)]
    distance = (xx * dy**2 + yy * dx**2 - 2 * xy * dx * dy) / spread / 4 + np.log(spread / (4 * own[0] * own[1])) / 2
    found: Array = 1 - np.sqrt(1 - np.exp(-distance.clip(0, 100))) > iou
    return found
