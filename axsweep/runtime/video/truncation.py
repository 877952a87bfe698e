"""Whether a container promises more bytes than its file has. Demuxers end such a file without an error."""

from pathlib import Path

from av.video.stream import VideoStream

_MATROSKA_SEGMENT = bytes.fromhex("18538067")
_TS_SYNC, _TS_PACKET_BYTES = b"\x47", (188, 204)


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
