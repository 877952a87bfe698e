"""One camera: it plays the footage for ever, from a place of its own and with a decoder of its own."""

from collections.abc import Iterator
from contextlib import closing, suppress
from itertools import chain, dropwhile, islice, repeat
from typing import Any

import av

from axsweep.runtime.video.clip import VideoError
from axsweep.runtime.video.frame import Frame
from axsweep.runtime.video.sampling import SeekingClip
from axsweep.runtime.video.source import Footage, plays

QUEUED_FRAMES = 2
# Each camera skips so many more frames than the one before, or else all would reach their key frames together.
_STAGGER_FRAMES, _STAGGER_WRAPS_AT = 13, 61
_DECODER_PICTURES = 10  # references, pictures that wait to be reordered, and the tables beside them
_FIXED_BYTES = 2 * 2**20  # the thread, the demuxer and the decoder's own state


class Camera:
    """Camera `number` of `count`. Its first frame takes a while, since it decodes its way there. Raises VideoError."""

    def __init__(self, footage: Footage, number: int, count: int, decode_threads: int) -> None:
        skipped = number * _STAGGER_FRAMES % _STAGGER_WRAPS_AT
        self.clip = SeekingClip(footage.clip.path, decode_threads) if footage.clip and not footage.is_image else None
        self.frames: Iterator[Any]
        if self.clip:
            frames = islice(_looped_from(self.clip, number / count), skipped, None)
            self.frames = frames if footage.takes_frames else map(Frame.rgb, frames)
        else:
            self.frames = islice((item for _, item in plays(footage, looped=True)), skipped, None)

    def close(self) -> None:
        if self.clip:
            self.clip.close()


def _looped_from(clip: SeekingClip, place: float) -> Iterator[Frame]:
    """From the key frame at a place from 0 to 1. A clip that can't seek plays from its start."""
    if place:
        with closing(clip.frames()) as frames:
            start = next(frames).picture.pts or 0
        with suppress(VideoError, av.FFmpegError):
            after_seek = (frame for _, frame in clip.frames_from(start, place))
            yield from dropwhile(lambda frame: not frame.picture.key_frame, after_seek)
    yield from chain.from_iterable(each.frames() for each in repeat(clip))


def camera_bytes(footage: Footage, decode_threads: int) -> int:
    """About how much memory one camera takes."""
    if not footage.clip:
        return _FIXED_BYTES
    picture = footage.clip.first[0].picture
    picture_bytes = sum(plane.buffer_size for plane in picture.planes)
    pictures = 0 if footage.is_image else _DECODER_PICTURES + 2 * decode_threads + QUEUED_FRAMES
    arrays = 0 if footage.takes_frames else QUEUED_FRAMES + 1
    return _FIXED_BYTES + pictures * picture_bytes + arrays * 3 * picture.width * picture.height
