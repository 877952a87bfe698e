"""Play footage for ever, from a place other than its start."""

from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from itertools import islice
from typing import Any

import av

from axsweep.runtime.video.clip import VideoError
from axsweep.runtime.video.frame import Frame
from axsweep.runtime.video.sampling import SeekingClip
from axsweep.runtime.video.source import Footage, plays

MOST_SKIPPED = 600  # frames that are decoded to get to the place


def looped_from(footage: Footage, place: float) -> Generator[Any, None, None]:
    """`place` is from 0 to 1. The first item takes a while. What can't seek starts within its first frames."""
    skipped = int(place * MOST_SKIPPED)
    if footage.is_image:
        skipped = 0
    elif footage.clip:
        # In a clip of its own, since a jump can look like damage.
        with closing(SeekingClip(footage.clip.path, footage.clip.decode_threads)) as clip:
            for frame in _rest_of(clip, footage.clip.first[0].picture.pts or 0, place):
                skipped = 0
                yield frame if footage.takes_frames else frame.rgb()
    yield from (item for _, item in islice(plays(footage, looped=True), skipped, None))


def _rest_of(clip: SeekingClip, start: int, place: float) -> Iterator[Frame]:
    with suppress(VideoError, av.FFmpegError):
        for number, (reached, frame) in enumerate(clip.frames_from(start, place)):
            if reached >= place or number >= MOST_SKIPPED:
                yield frame
