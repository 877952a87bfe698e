"""Try a model's pipeline on frames of its video, before a sweep measures anything."""

from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from itertools import islice
from typing import Any

import numpy as np

from axsweep.records.point import Point
from axsweep.runtime.video.clip import Clip, VideoError

_DETECTOR_FRAMES, _STEP = 4, 12  # a head may show its faults only where there is something to find


def try_on_frames(pipeline: Callable[[Any], Any], point: Point) -> None:
    """Raises what the pipeline raises. If the video gives no frame, which its own check reports, a grey one serves."""
    count = _DETECTOR_FRAMES if point.model.postprocess.gives_boxes else 1
    for frame in list(_frames(point.video.path, count)) or [np.full((64, 64, 3), 128, np.uint8)]:
        pipeline(frame)


def _frames(path: str | None, count: int) -> Iterator[Any]:
    if path:
        with suppress(VideoError), closing(Clip(path)) as clip, closing(clip.frames()) as frames:
            yield from islice(frames, 0, (count - 1) * _STEP + 1, _STEP)
