"""A folder of frames is a video. Planning and the decoder both list its files here."""

import os
import re
from collections.abc import Iterable
from io import BytesIO
from pathlib import Path

from axsweep.errors import UserError

_ENDINGS = {
    ".jpg": "JPEG",
    ".jpeg": "JPEG",
    ".png": "PNG",
    ".bmp": "BMP",
    ".ppm": "PPM",
    ".pgm": "PGM",
    ".webp": "WebP",
}
_VIDEO_ENDINGS = (".mp4", ".mov", ".mkv", ".webm", ".avi", ".ts")


def format_of(frame_file: Path) -> str:
    return _ENDINGS[frame_file.suffix.lower()]


def frame_files(folder: str | os.PathLike[str]) -> list[Path]:
    """Its pictures, with 9.jpg before 10.jpg. Other files, such as labels, are passed over. Raises UserError."""
    try:
        listed = [path for path in Path(folder).iterdir() if not path.name.startswith(".")]
    except OSError as error:
        raise UserError(f"{folder}: {error.strerror}") from None
    if any(path.suffix.lower() in _VIDEO_ENDINGS for path in listed):
        raise UserError(f"{folder} is a folder of videos; to measure each, write '{folder}/*'")
    if not (files := [path for path in listed if path.suffix.lower() in _ENDINGS]):
        kinds = ", ".join(dict.fromkeys(_ENDINGS.values()))
        raise UserError(f"{folder}: it is a folder with no frames ({kinds}); for the files in it, write '{folder}/*'")
    if len(formats := sorted({format_of(path) for path in files})) > 1:
        raise UserError(f"{folder} holds frames as {' and '.join(formats)}; keep one format in a folder")
    return sorted(files, key=lambda path: (re.sub(r"\d+", lambda number: number[0].zfill(32), path.name), path.name))


class JoinedFiles:
    """Files read as one stream, which is how FFmpeg takes a sequence of pictures with any names."""

    def __init__(self, paths: Iterable[Path]) -> None:
        self._paths, self._current = iter(paths), BytesIO()

    def read(self, size: int) -> bytes:
        while not (data := self._current.read(size)) and (path := next(self._paths, None)):
            self._current = BytesIO(path.read_bytes())
        return data
