"""Open a video or image file, decode it, and notice damage."""

import os
from collections.abc import Generator, Iterator
from contextlib import closing
from functools import cached_property
from pathlib import Path

import av
from av.video.frame import VideoFrame
from av.video.reformatter import ColorPrimaries, ColorTrc

from axsweep.cpus import usable_cpus
from axsweep.errors import UserError
from axsweep.runtime.video.frame import Frame, Orientation
from axsweep.runtime.video.pyav import LENIENT_METADATA
from axsweep.runtime.video.truncation import truncation

MAX_DECODE_THREADS = 8
_SEEKS_EXACTLY = ("mov,", "matroska,")
_TEXT_FORMATS = ("tty", "bin", "xbin", "adf", "idf")  # FFmpeg would draw these as a terminal does
_MATRICES = {0: "rgb", 1: "bt709", 2: "unspecified", 5: "bt601", 6: "bt601", 9: "bt2020"}


class VideoError(ValueError, UserError):
    """A video that cannot be opened, has no frames, or is damaged."""


class Clip:
    """An open file that can be played again and again, by one thread at a time. Raises VideoError."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)
        self.damage: str | None = None  # the first that a play has met
        self.decode_threads = max(1, min(int(usable_cpus() / 2), MAX_DECODE_THREADS))
        self._orientation: Orientation | None = None
        self._open()

    def close(self) -> None:
        self._container.close()

    def frames(self) -> Generator[Frame, None, None]:
        """Decode from the start. Like a player, it goes on past a bad packet."""
        self.rewind()
        self._at_start = False
        count = 0
        for picture in self._pictures():
            self._orientation = self._orientation or Orientation.of(picture)
            count += 1
            yield Frame(picture, self._orientation)
        self.damage = self.damage or self.truncation()
        if not count:
            raise VideoError(self.damage or f"{self.path}: no frames decoded")

    @cached_property
    def first(self) -> tuple[Frame, bool]:
        """The first frame, which threads may share, and whether it is the whole of an image file."""
        name = self._container.format.name
        is_image = name in ("image2", "gif", "apng") or name.endswith("_pipe") or self.path.suffix.lower() == ".avif"
        with closing(self.frames()) as frames:
            frame = next(frames)
            is_image = is_image and next(frames, None) is None
        # The scaler clears these tags and then restores them, which would race between threads.
        frame.picture.color_trc, frame.picture.color_primaries = ColorTrc.UNSPECIFIED, ColorPrimaries.UNSPECIFIED
        return frame, is_image

    def rewind(self) -> None:
        if self._at_start:
            return
        index = self._stream.index_entries
        if self._container.format.name.startswith(_SEEKS_EXACTLY) and index and self._starts_on(index[0].timestamp):
            self._container.seek(index[0].timestamp, stream=self._stream)
            self._at_start = True
        else:
            self.close()
            self._open()

    def truncation(self) -> str | None:
        """What the container shows of missing bytes, without decoding."""
        found = truncation(self.path, self._container.format.name, self._stream)
        return found and f"{self.path}: the file is cut short ({found}); copy it again"

    def describe(self) -> dict[str, str]:
        """The format, as of the first frame."""
        frame, _ = self.first
        picture = frame.picture
        return {
            "container": self._container.format.name.split(",")[0],
            "codec": self._stream.codec_context.codec.canonical_name,
            "size": "{}x{}".format(*frame.size),
            "pixel_format": picture.format.name,
            "color_matrix": _MATRICES.get(picture.colorspace, str(picture.colorspace)),
            "color_range": {1: "limited", 2: "full"}.get(picture.color_range, "unspecified"),
            "rotation": str(picture.rotation),
        }

    def _starts_on(self, timestamp: int) -> bool:
        """A clip that was cut between key frames, or is indexed in part, would seek to a later frame."""
        return self._first_packet is not None and self._first_packet[0] and timestamp in self._first_packet[1:]

    def _open(self) -> None:
        if not self.path.is_file():
            raise VideoError(f"{self.path}: {'not a regular file' if self.path.exists() else 'no such file'}")
        if not self.path.stat().st_size:
            raise VideoError(f"{self.path}: the file is empty, so it has no frames")
        try:
            # The name is taken literally: it is no URL or numbered pattern, and a playlist in it reaches no network.
            literal = {"protocol_whitelist": "file", "pattern_type": "none"}
            self._container = av.open(f"file:{self.path}", container_options=literal, **LENIENT_METADATA)
        except av.FFmpegError as error:
            raise VideoError(
                f"{self.path}: cannot be opened ({error.strerror}); it is cut short, or is not a video or image"
            ) from error
        streams = [
            stream
            for stream in self._container.streams.video
            if not stream.disposition & av.stream.Disposition.attached_pic
        ]
        if not streams or self._container.format.name in _TEXT_FORMATS:
            content = "only audio" if self._container.streams.audio else "no video"
            self.close()
            raise VideoError(f"{self.path}: the file holds {content}, so it has no frames")
        self._stream = streams[0]
        if self._stream.codec_context is None:
            self.close()
            raise VideoError(f"{self.path}: there is no decoder for its codec; convert it to H.264")
        for other in self._container.streams:
            if other.index != self._stream.index:
                other.discard = av.stream.Discard.all
        self._stream.codec_context.thread_count = self.decode_threads
        self._stream.codec_context.thread_type = "AUTO"
        self._first_packet: tuple[bool, int | None, int | None] | None = None
        self._at_start = True

    def _pictures(self) -> Iterator[VideoFrame]:
        count = 0

        def note(fault: str | None) -> None:
            self.damage = self.damage or f"{self.path}: damaged after frame {count} ({fault})"

        try:
            for packet in self._container.demux(self._stream):
                self._first_packet = self._first_packet or (packet.is_keyframe, packet.dts, packet.pts)
                if packet.is_corrupt:
                    note("a packet is incomplete")
                try:
                    pictures = packet.decode()
                except av.FFmpegError as error:
                    if count:  # a capture may begin before its first key frame, which is no damage
                        note(error.strerror)
                    continue
                for picture in pictures:
                    if picture.is_corrupt:
                        note("a frame has errors")
                    count += 1
                    yield picture
        except av.FFmpegError as error:
            note(error.strerror)


def probe(path: str | os.PathLike[str]) -> dict[str, str]:
    """The file's format, once its first frame has decoded and converted. Raises VideoError."""
    with closing(Clip(path)) as clip:
        if cut := clip.truncation():
            raise VideoError(cut)
        frame, _ = clip.first
        if clip.damage:
            raise VideoError(clip.damage)
        described = clip.describe()
        try:
            frame.planes(16, 16)
        except av.FFmpegError as error:
            colors = f"{described['pixel_format']} with colour matrix {described['color_matrix']}"
            raise VideoError(f"{path}: {colors} cannot be converted to RGB; convert it to yuv420p") from error
        return described
