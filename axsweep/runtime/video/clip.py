"""Open a video, an image or a folder of frames, decode it, and notice damage."""

import os
from collections.abc import Generator, Iterator
from contextlib import closing
from functools import cached_property
from pathlib import Path

import av
from av.codec.codec import Capabilities
from av.container import InputContainer
from av.stream import Disposition
from av.video.frame import VideoFrame
from av.video.reformatter import ColorPrimaries, ColorTrc
from av.video.stream import VideoStream

from axsweep.cpus import usable_cpus
from axsweep.errors import UserError
from axsweep.frame_folders import JoinedFiles, format_of, frame_files
from axsweep.runtime.video.damage import CorruptionFlags, lost_packets, truncation
from axsweep.runtime.video.frame import Frame, Orientation
from axsweep.runtime.video.pyav import LENIENT_METADATA

MAX_DECODE_THREADS = 8
_SEEKS_EXACTLY = ("mov,", "matroska,")
_TEXT_FORMATS = ("tty", "bin", "xbin", "adf", "idf")  # FFmpeg would draw these as a terminal does
_PIXEL_ASPECTS = (1 / 8, 8)  # a tag beyond these is a fault of the file
_MATRICES = {0: "rgb", 1: "bt709", 2: "unspecified", 5: "bt601", 6: "bt601", 9: "bt2020"}


class VideoError(ValueError, UserError):
    """A video that cannot be opened, has no frames, or is damaged."""


class Clip:
    """An open file that can be played again and again, by one thread at a time. Raises VideoError."""

    def __init__(self, path: str | os.PathLike[str], decode_threads: int | None = None) -> None:
        self.path = Path(path)
        self._damage: str | None = None
        self._packets_played = self._packets_checked = 0
        try:
            self._frame_files = frame_files(path) if self.path.is_dir() else []
        except UserError as error:
            raise VideoError(str(error)) from None
        self.decode_threads = decode_threads or max(1, min(int(usable_cpus() / 2), MAX_DECODE_THREADS))
        self._orientation: Orientation | None = None
        self._open()

    def close(self) -> None:
        self._container.close()

    @property
    def rate(self) -> float | None:
        """The file's mean frames per second. None for an image or a folder of frames, where FFmpeg makes one up."""
        return None if self.first[1] or self._frame_files else self._rate

    @property
    def frames_held_back(self) -> int:
        """How many later frames the decoder must be given before it gives one, because each thread takes a frame."""
        by_frame = self._stream.codec_context.codec.capabilities & Capabilities.frame_threads
        return self.decode_threads - 1 if by_frame else 0

    @property
    def damage(self) -> str | None:
        """The first in the part that has been played. This may read that part again, so ask outside the clocks."""
        name = self._container_name
        # An index or a list of files leaves a demuxer nothing to pass over.
        unchecked = self._packets_played > self._packets_checked and not (name.startswith("mov,") or _is_stills(name))
        if unchecked and not self._damage:
            self._packets_checked = self._packets_played
            with self._open_container() as container:
                if lost := lost_packets(container, self._stream_index, self._packets_checked):
                    self._damage = f"{self.path}: damaged ({lost})"
        return self._damage

    def frames(self) -> Generator[Frame, None, None]:
        """Decode from the start. Like a player, it goes on past a bad packet."""
        self.rewind()
        self._at_start = False
        count = 0
        for picture in self._pictures():
            self._orientation = self._orientation or Orientation.of(picture)
            count += 1
            yield Frame(picture, self._orientation, self._pixel_aspect)
        self._damage = self._damage or self.truncation()
        if count < len(self._frame_files):
            self._damage = self._damage or f"{self.path}: only {count} of its {len(self._frame_files)} frames decode"
        if not count:
            raise VideoError(self.damage or f"{self.path}: no frames decoded")

    @cached_property
    def first(self) -> tuple[Frame, bool]:
        """The first frame, which threads may share, and whether it is the whole of an image file."""
        is_heif = "mif1" in self._container.metadata.get("compatible_brands", "")  # HEIC and AVIF
        is_image = is_heif or _is_stills(self._container_name)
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
        if self._container_name.startswith(_SEEKS_EXACTLY) and index and self._starts_on(index[0].timestamp):
            self._container.seek(index[0].timestamp, stream=self._stream)
            self._at_start = True
        else:
            self.close()
            self._open()

    def truncation(self) -> str | None:
        """What the container shows of missing bytes, without decoding."""
        found = truncation(self.path, self._container_name, self._stream)
        return found and f"{self.path}: the file is cut short ({found}); copy it again"

    def describe(self) -> dict[str, str]:
        """The format, as of the first frame."""
        frame, _ = self.first
        picture = frame.picture
        return {
            "container": self._container_name.split(",")[0],
            "codec": self._stream.codec_context.codec.canonical_name,
            "size": "{}x{}".format(*frame.size),
            "pixel_format": picture.format.name,
            "color_matrix": _MATRICES.get(picture.colorspace, str(picture.colorspace)),
            "color_range": {1: "limited", 2: "full"}.get(picture.color_range, "unspecified"),
            "rotation": str(picture.rotation),
            **({"pixel_aspect": f"{self._pixel_aspect:.4g}"} if self._pixel_aspect != 1 else {}),
        }

    def _starts_on(self, timestamp: int) -> bool:
        """A clip that was cut between key frames, or is indexed in part, would seek to a later frame."""
        return self._first_packet is not None and self._first_packet[0] and timestamp in self._first_packet[1:]

    def _open_container(self) -> InputContainer:
        if not (self._frame_files or self.path.is_file()):
            raise VideoError(f"{self.path}: {'not a regular file' if self.path.exists() else 'no such file'}")
        if not (self._frame_files or self.path.stat().st_size):
            raise VideoError(f"{self.path}: the file is empty, so it has no frames")
        try:
            if self._frame_files:
                return av.open(JoinedFiles(self._frame_files), "r", f"{format_of(self._frame_files[0]).lower()}_pipe")
            # The name is taken literally: it is no URL or numbered pattern, and a playlist in it reaches no network.
            literal = {"protocol_whitelist": "file", "pattern_type": "none"}
            opened: InputContainer = av.open(f"file:{self.path}", container_options=literal, **LENIENT_METADATA)
            return opened
        except av.FFmpegError as error:
            raise VideoError(
                f"{self.path}: cannot be opened ({error.strerror}); it is cut short, or is not a video or image"
            ) from error

    def _open(self) -> None:
        self._container = self._open_container()
        self._container_name = self._container.format.name
        streams = [each for each in self._container.streams.video if not each.disposition & Disposition.attached_pic]
        if not streams or self._container_name in _TEXT_FORMATS:
            content = "only audio" if self._container.streams.audio else "no video"
            self.close()
            raise VideoError(f"{self.path}: the file holds {content}, so it has no frames")
        self._stream = max(streams, key=_preference)
        self._stream_index, aspect = self._stream.index, float(self._stream.sample_aspect_ratio or 1)
        self._pixel_aspect = aspect if _PIXEL_ASPECTS[0] <= aspect <= _PIXEL_ASPECTS[1] else 1.0
        if self._stream.disposition & Disposition.dependent:
            self.close()
            raise VideoError(f"{self.path}: the picture is stored in tiles, as phones do; convert it to JPEG or PNG")
        if self._stream.codec_context is None:
            self.close()
            raise VideoError(f"{self.path}: there is no decoder for its codec; convert it to H.264")
        for other in self._container.streams:
            if other.index != self._stream.index:
                other.discard = av.stream.Discard.all
        self._rate = float(self._stream.average_rate or self._stream.guessed_rate or 0) or None
        self._stream.codec_context.thread_count = self.decode_threads
        self._stream.codec_context.thread_type = "AUTO"
        self._first_packet: tuple[bool, int | None, int | None] | None = None
        self._at_start = True

    def _pictures(self) -> Iterator[VideoFrame]:
        count = 0
        flags = CorruptionFlags(self._container_name)

        def note(fault: str | None) -> None:
            self._damage = self._damage or f"{self.path}: damaged after frame {count} ({fault})"

        try:
            for number, packet in enumerate(self._container.demux(self._stream), 1):
                self._packets_played = max(self._packets_played, number)
                self._first_packet = self._first_packet or (packet.is_keyframe, packet.dts, packet.pts)
                if flags.show_damage(packet):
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


def _is_stills(container_name: str) -> bool:
    return container_name in ("image2", "gif", "apng") or container_name.endswith("_pipe")


def _preference(stream: VideoStream) -> tuple[bool, bool, int]:
    """A player takes the default track, and then the largest. A photo's tiles come before its thumbnail."""
    area = stream.codec_context.width * stream.codec_context.height if stream.codec_context else 0
    return bool(stream.disposition & Disposition.default), bool(stream.disposition & Disposition.dependent), area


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
