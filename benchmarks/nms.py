"""The time of `op.nms` on thousands of candidates, beside a loop that takes one box at a time.

python -m benchmarks.nms
"""

import statistics
from collections.abc import Callable
from functools import partial
from time import perf_counter

import numpy as np

from axsweep.runtime import op
from axsweep.runtime.video.frame import Array
from benchmarks.paired import interleave, ratio

IOU, MOST, ROUNDS = 0.45, 300, 7
SCENES = ((20, 3), (8400, 20), (8400, 250), (8400, 8400), (25200, 250))  # candidates, objects


def candidates(count: int, objects: int, seed: int = 0) -> Array:
    """Boxes that crowd round some objects of three classes, in a picture of 640x640."""
    random = np.random.default_rng(seed)
    corners = random.uniform(0, 560, (objects, 2))
    things = np.hstack([corners, corners + random.uniform(30, 80, (objects, 2)), random.integers(0, 3, (objects, 1))])
    chosen = things[random.integers(0, objects, count)]
    boxes = chosen[:, :4] + random.uniform(-3, 3, (count, 4))
    return np.column_stack([boxes, random.uniform(0.25, 1, count).round(3), chosen[:, 4]]).astype(np.float32)


def plain_nms(detections: Array, iou: float = IOU, most: int = MOST) -> Array:
    rest = detections[np.argsort(-detections[:, 4], kind="stable")]
    kept: list[Array] = []
    while len(rest) and len(kept) < most:
        kept.append(best := rest[0].copy())
        rest = rest[1:]
        sides = (np.minimum(rest[:, 2:4], best[2:4]) - np.maximum(rest[:, :2], best[:2])).clip(0)
        shared = sides[:, 0] * sides[:, 1]
        areas = (rest[:, 2] - rest[:, 0]) * (rest[:, 3] - rest[:, 1]) + (best[2] - best[0]) * (best[3] - best[1])
        rest = rest[(shared <= iou * (areas - shared)) | (rest[:, 5] != best[5])]
    return np.array(kept, detections.dtype).reshape(-1, 6)


def time_ms(nms: Callable[[Array], Array], detections: Array) -> float:
    start = perf_counter()
    nms(detections)
    return (perf_counter() - start) * 1000


def main() -> None:
    for count, objects in SCENES:
        boxes, ours = candidates(count, objects), op.nms(IOU, MOST)
        assert np.array_equal(ours(boxes), plain_nms(boxes))
        times = interleave({"nms": partial(time_ms, ours, boxes), "loop": partial(time_ms, plain_nms, boxes)}, ROUNDS)
        medians = " ".join(f"{name} {statistics.median(figures):.2f} ms;" for name, figures in times.items())
        print(f"{count} candidates, {objects} objects: {medians} ratio {ratio(times['nms'], times['loop'])}")


if __name__ == "__main__":
    main()
