"""Find damage that a demuxer raises no error for: packets that it passed over, and a file that is cut short."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import pairwise
from pathlib import Path
from typing import Any

import av
from av.container import InputContainer
from av.video.stream import VideoStream

_HEADER_BYTES = 32  # a container's own bytes for each packet, at most
_PADDING_BYTES = 4096
_LOST_SHARE = 0.25  # of the bytes that the frames in a gap would have taken
_PACKETS_TO_A_JOIN = 3  # MPEG-TS flags a packet this shortly before the key frame that starts a new segment
_FRAMES_ACROSS_A_JOIN = 2.5
_MATROSKA_SEGMENT = bytes.fromhex("18538067")
_TS_SYNC, _TS_PACKET_BYTES = b"\x47", (188, 204)


class CorruptionFlags:
    """Reads a demuxer's flags. MPEG-TS also raises one where whole segments were joined, which is no damage."""

    def __init__(self, container_name: str) -> None:
        self._has_joins, self._last_dts = container_name == "mpegts", None
        self._since_flag: int | None = None

    def show_damage(self, packet: Any) -> bool:
        if not self._has_joins:
            return bool(packet.is_corrupt)
        last_dts, self._last_dts = self._last_dts, packet.dts
        if self._since_flag is None and not packet.is_corrupt:
            return False
        self._since_flag = (self._since_flag or 0) + 1
        timed = packet.duration and None not in (last_dts, packet.dts)
        skips_frames = timed and packet.dts - last_dts > _FRAMES_ACROSS_A_JOIN * packet.duration
        if skips_frames or not packet.size or self._since_flag > _PACKETS_TO_A_JOIN + 1:
            return True
        if packet.is_keyframe and not packet.is_corrupt:
            self._since_flag = None
        return False


def lost_packets(container: InputContainer, stream_index: int, count: int) -> str | None:
    """The evidence among a stream's first `count` packets, if there is some. Decodes nothing."""
    name = container.format.name
    places: list[tuple[int, int]] = []  # each packet's time, and the bytes before it that no packet accounts for
    accounted = own_bytes = own_packets = 0
    page = None
    with _logged_errors() as errors, suppress(av.FFmpegError):
        for packet in container.demux():
            if packet.stream_index == stream_index and packet.size:
                if packet.dts is not None and packet.pos is not None:
                    # Packets that share a page all give the page's place.
                    places.append((packet.dts, places[-1][1] if packet.pos == page else packet.pos - accounted))
                    page = packet.pos
                own_bytes, own_packets = own_bytes + packet.size, own_packets + 1
                if own_packets >= count:
                    break
            accounted += packet.size + _HEADER_BYTES
    if said := [message.strip() for _, source, message in errors if source == name]:
        return said[0]
    return None if name == "mpegts" else _gap(places, own_bytes / max(own_packets, 1))  # which pads without limit


def _gap(places: list[tuple[int, int]], packet_bytes: float) -> str | None:
    """A pause in time alone is a variable frame rate. It is damage if the file has bytes where its frames would be."""
    steps = [later[0] - earlier[0] for earlier, later in pairwise(places)]
    usual = sorted(steps)[len(steps) // 2] if steps else 0
    for index, step in enumerate(steps if usual > 0 else ()):
        # A frame that straddles the bad bytes may take its time from one side, and its place from the other.
        skipped = places[min(index + 2, len(steps))][1] - places[max(index - 1, 0)][1]
        missing = round(step / usual) - 1
        if missing > 0 and skipped > max(_PADDING_BYTES, _LOST_SHARE * missing * packet_bytes):
            return f"about {missing} frames are lost in {skipped} unreadable bytes"
    return None


@contextmanager
def _logged_errors() -> Iterator[list[tuple[int, str, str]]]:
    """What FFmpeg logs on this thread. PyAV keeps the log off otherwise, since it slows decoding."""
    level, skips = av.logging.get_level(), av.logging.get_skip_repeated()
    av.logging.set_level(av.logging.ERROR)
    av.logging.set_skip_repeated(False)
    try:
        with av.logging.Capture() as errors:
            yield errors
    finally:
        av.logging.set_level(level)
        av.logging.set_skip_repeated(skips)


def truncation(path: Path, container: str, stream: VideoStream) -> str | None:
    """The evidence, if there is some. Frame counts and durations are none: headers get them wrong."""
    size = path.stat().st_size
    if container == "mpegts":
        with path.open("rb") as file:
            file.seek(max(size - max(_TS_PACKET_BYTES), 0))
            tail = file.read()
        whole = any(tail[-packet:].startswith(_TS_SYNC) for packet in _TS_PACKET_BYTES)
        return None if whole else "its last packet is incomplete"
    promised = 0
    if container.startswith("mov,") and stream.index_entries:
        last = stream.index_entries[-1]
        promised = last.pos + last.size
    elif container == "avi" or container.startswith("matroska,"):
        with path.open("rb") as file:
            promised = (_avi_size if container == "avi" else _matroska_size)(file.read(256))
    return f"{size} of {promised} bytes" if promised > size else None


def _avi_size(head: bytes) -> int:
    size = int.from_bytes(head[4:8], "little")
    return 0 if size == 2**32 - 1 else size + 8  # all ones: written to a pipe


def _matroska_size(head: bytes) -> int:
    _, found, rest = head.partition(_MATROSKA_SEGMENT)
    if not found or not rest:
        return 0
    length = 9 - rest[0].bit_length()
    unknown = 2 ** (7 * length) - 1  # all ones: recorded live
    size = int.from_bytes(rest[:length], "big") & unknown
    return 0 if size == unknown else len(head) - len(rest) + length + size
