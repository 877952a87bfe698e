"""Pick a few frames from all over a clip: the same ones every time, at a cost that its length doesn't raise."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import av
import numpy as np

from axsweep.runtime.video.clip import Clip, VideoError
from axsweep.runtime.video.frame import Frame
from axsweep.runtime.video.source import Footage, Playable

PlacedFrames = Iterator[tuple[float, Frame]]  # each with its place in the clip, from 0 to 1
PARTS, DENSE_PARTS = 8, 64
MOST_DENSE_PIXELS = DENSE_PARTS * 1920 * 1080
# The most that is decoded to reach one part that has no key frame.
MOST_FRAMES_PER_PART = 128
MOST_PIXELS_PER_PART = 32 * 1920 * 1080
_samples: "WeakKeyDictionary[Clip, list[Frame]]" = WeakKeyDictionary()


def sample(video: Playable, footage: Footage, takes_frames: bool) -> Iterator[Any]:
    """At most one item from each eighth of a video, in order, as its `footage` would give them.

    An iterable that cannot be indexed gives its first items, since nothing can skip ahead in it.
    """
    if footage.is_image:
        yield footage.first()
    elif clip := footage.clip:
        if clip not in _samples:
            _samples[clip] = _sample_file(clip.path, clip.first[0])
        yield from (frame if takes_frames else frame.rgb() for frame in _samples[clip])
    else:
        listed = video if isinstance(video, Sequence) else list(islice(footage.play(), PARTS))
        for index in sorted({int((part + 0.5) * len(listed) / PARTS) for part in range(PARTS)}):
            yield item.copy() if isinstance(item := listed[index], np.ndarray) else item  # a step may draw on it


def dense_sample(clip: Clip, takes_frames: bool) -> Iterator[Any]:
    """The same from more parts, as many as memory allows, for no more decoding."""
    first, is_image = clip.first
    parts = max(PARTS, min(DENSE_PARTS, MOST_DENSE_PIXELS // math.prod(first.size)))
    frames = [first] if is_image else _sample_file(clip.path, first, parts)
    return (frame if takes_frames else frame.rgb() for frame in frames)


def _sample_file(path: Path, first: Frame, parts: int = PARTS) -> list[Frame]:
    """In a clip of its own, since a jump can look like damage."""
    most_per_part = min(MOST_FRAMES_PER_PART, MOST_PIXELS_PER_PART // math.prod(first.size))
    most_per_part = max(1, most_per_part * PARTS // parts)
    try:
        with closing(SeekingClip(path)) as clip:
            return _by_seeking(partial(clip.frames_from, first.picture.pts or 0), parts, most_per_part)
    except (VideoError, av.FFmpegError):  # such as raw H.264, which has no timestamps
        with closing(Clip(path)) as clip:
            return _by_thinning(islice(clip.frames(), parts * most_per_part), parts)


class SeekingClip(Clip):
    def frames_from(self, start: int, place: float) -> PlacedFrames:
        """From the last key frame before a place, each frame with its own. `start` is the first frame's timestamp."""
        stream, length_us = self._stream, self._container.duration
        if not (stream.time_base and (stream.duration or length_us)):
            raise VideoError(f"{self.path}: its length is unknown")
        length = stream.duration or (length_us or 0) / av.time_base / stream.time_base
        self._container.seek(start + int(place * length), stream=stream)
        self._at_start = True  # so that `frames` goes on from here
        for frame in self.frames():
            if frame.picture.pts is None:
                raise VideoError(f"{self.path}: its frames have no timestamps")
            yield float((frame.picture.pts - start) / length), frame


def _by_seeking(frames_from: Callable[[float], PlacedFrames], parts: int, most_per_part: int) -> list[Frame]:
    """A key frame stands for its part, since it is cheap. Working backwards decodes no stretch twice."""
    picked: list[Frame] = []
    last = parts - 1
    while last >= 0:
        frames = frames_from((last + 0.99) / parts)
        place, key_frame = next(frames)
        first = max(0, min(last, int(place * parts)))
        found = [key_frame] if place > 0 else []  # the clip's first frame is often unlike the rest
        lacking = range(first + len(found), last + 1)
        if len(lacking) > 1:  # a lone part between two key frames isn't worth the decoding
            found += _decode_to(frames, [(part + 0.5) / parts for part in lacking], most_per_part)
        picked[:0] = found
        last = first - 1
    return list({frame.picture.pts: frame for frame in picked}.values()) or [key_frame]


def _decode_to(frames: PlacedFrames, middles: list[float], most_per_part: int) -> Iterator[Frame]:
    """The frame in the middle of each part, or the nearest that the bound reaches."""
    place = -1.0
    for middle in middles:
        reached = None
        for _ in range(most_per_part):
            if place >= middle or not (following := next(frames, None)):
                break
            place, reached = following
        if reached:
            yield reached


def _by_thinning(frames: Iterable[Frame], parts: int) -> list[Frame]:
    """Evenly spaced frames from a stream of unknown length, holding few at a time."""
    kept: list[Frame] = []
    stride = 1
    for number, frame in enumerate(frames, 1):
        if number % stride == 0:
            kept.append(frame)
        if len(kept) > parts:
            kept, stride = kept[1::2], 2 * stride
    return kept
