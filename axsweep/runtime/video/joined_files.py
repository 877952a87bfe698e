"""Files read as one stream, which is how FFmpeg takes a sequence of pictures with any names."""

from collections.abc import Iterable
from io import BytesIO
from pathlib import Path


class JoinedFiles:
    def __init__(self, paths: Iterable[Path]) -> None:
        self._paths, self._current = iter(paths), BytesIO()

    def read(self, size: int) -> bytes:
        while not (data := self._current.read(size)) and (path := next(self._paths, None)):
            self._current = BytesIO(path.read_bytes())
        return data
