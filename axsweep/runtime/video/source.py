"""A source of frames that decodes on its own thread into a bounded queue."""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing, suppress
from itertools import islice
from queue import SimpleQueue
from typing import Any

import numpy as np

from axsweep.runtime.threads import start_thread
from axsweep.runtime.video.clip import Clip, VideoError

Playable = str | os.PathLike[str] | Clip | Iterable[Any]
QUEUE_FRAMES = range(8, 33)  # the queue holds a window of frames, within these bounds


class Footage:
    """A file, or an iterable that can be gone through repeatedly, as the items that a pipeline takes.

    A file gives `Frame`s if `takes_frames`, else RGB arrays. An image is decoded once. A `Clip` is left open, so
    that it can serve again. Raises VideoError.
    """

    def __init__(self, video: Playable, takes_frames: bool, decode_threads: int | None = None) -> None:
        self.clip: Clip | None = None
        self.is_image = False
        self.takes_frames = takes_frames
        self._borrowed = isinstance(video, Clip)
        if isinstance(video, str | os.PathLike | Clip):
            self.clip = video if isinstance(video, Clip) else Clip(video, decode_threads)
            frame, self.is_image = self.clip.first
            self._first: Any = frame if takes_frames else frame.rgb()
            return
        self._items = video
        if iter(video) is video:
            raise ValueError("the frames are played more than once, so give a file or a list, not an iterator")
        if not (head := list(islice(video, 1))):
            raise VideoError("the source has no frames")
        self._first = head[0]

    def close(self) -> None:
        if self.clip and not self._borrowed:
            self.clip.close()

    def first(self) -> Any:
        """The first item. An array is copied, since a step may draw on it."""
        return self._first.copy() if isinstance(self._first, np.ndarray) else self._first

    def rewind(self) -> None:
        """Make the next play start at once."""
        if self.clip and not self.is_image:
            self.clip.rewind()

    def play(self) -> Iterator[Any]:
        if self.is_image:
            return iter([self.first()])
        if not self.clip:
            return iter(self._items)
        return self.clip.frames() if self.takes_frames else (frame.rgb() for frame in self.clip.frames())


def plays(footage: Footage, looped: bool) -> Iterator[tuple[int, Any]]:
    """Each item, with the number of times that the footage has started again."""
    loops, played = 0, True
    while played and (looped or not loops):
        played = False
        for item in footage.play():
            played = True
            yield loops, item
        loops += 1


class VideoSource:
    """Iterates over footage. Decoding starts on entering the `with` block, and has stopped on leaving it."""

    def __init__(self, footage: Footage, window: int, *, looped: bool = False, frames: int | None = None) -> None:
        self.capacity = min(max(window, QUEUE_FRAMES[0]), QUEUE_FRAMES[-1])
        self.loops = 0  # times that the footage had started again, at the last frame pulled
        self._decoded = islice(plays(footage, looped), frames)
        self._queue: SimpleQueue[tuple[int, Any] | BaseException] = SimpleQueue()
        self._room: SimpleQueue[bool] = SimpleQueue()
        self._freed: deque[bool] = deque()  # room that the decoder hasn't been told of
        self._stopping = False
        self.depth: Callable[[], int] = self._queue.qsize
        for _ in range(self.capacity):
            self._room.put(True)

    def __enter__(self) -> "VideoSource":
        self._thread = start_thread("decode", self._decode)
        return self

    def __exit__(self, *error: object) -> None:
        self._stopping = True
        self._room.put(False)
        self._thread.join()
        self._queue.put(StopIteration())  # for a stream's worker that still waits for a frame

    def __iter__(self) -> Iterator[Any]:
        while not isinstance(entry := self._queue.get(), BaseException):
            self._freed.append(True)
            if not self.depth():
                self.refill()
            self.loops, item = entry
            yield item
        if not isinstance(entry, StopIteration):
            raise entry

    def refill(self) -> None:
        """Call it after each result. If a worker woke the decoder, Linux would often put both on one CPU."""
        with suppress(IndexError):  # another thread may refill too
            while self._freed:
                self._room.put(self._freed.pop())

    def _decode(self) -> None:
        try:
            while self._room.get() and not self._stopping:
                self._queue.put(next(self._decoded))
        except BaseException as end:
            self._queue.put(end)


def play(
    path: str | os.PathLike[str],
    takes_frames: bool,
    window: int,
    consume: Callable[[Iterable[Any]], Generator[Any, None, None]],
) -> Generator[Any, None, None]:
    """Yield what `consume` makes of a file's frames. Damage is a VideoError, after the frames that did decode."""
    with closing(Footage(path, takes_frames)) as footage:
        with VideoSource(footage, window) as source, closing(consume(source)) as results:
            for result in results:
                source.refill()
                yield result
        if footage.clip and footage.clip.damage:
            raise VideoError(footage.clip.damage)
