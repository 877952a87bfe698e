"""Write a file whole or not at all, and never over a history."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from axsweep.api.arguments import File
from axsweep.errors import UserError
from axsweep.store import Location
from axsweep.whole_file import replacing

STANDARD_OUTPUT = "-"
_SQLITE = b"SQLite format 3\0"
_SIDE_FILES = ("", "-journal", "-wal", "-shm")


@contextmanager
def _reporting(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UserError(f"cannot write {path}: {error.strerror}") from None


def check_destination(output: File, location: Location, example: str, option: str = "-o") -> Path:
    """The path, with `~` expanded. Refuses a folder, any part of this history, and any other SQLite file."""
    path = Path(os.path.expanduser(output))
    real = Path(os.path.realpath(path))
    with _reporting(path):
        if real.is_dir():
            raise UserError(f"{path} is a folder; name a file, such as {option} {path / example}")
        own = str(real) in (location.shown + ending for ending in _SIDE_FILES) or location.spool in real.parents
        if own or _is_database(real):
            advice = f"{option} names the file to write, and --db the history to read"
            raise UserError(f"{path} belongs to a history; {advice}")
    return path


def _is_database(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(_SQLITE)) == _SQLITE


def write_file(path: Path, parts: Iterable[str] | Iterable[bytes], binary: bool = False) -> None:
    """An earlier file stays until the new one is complete, and passes on its permissions. A link is followed."""
    with _reporting(path):
        if path.exists() and not path.is_file():  # a pipe or a device, which a rename would destroy
            stream: IO[Any] = path.open("wb") if binary else path.open("w", encoding="utf-8")
            with stream:
                stream.writelines(parts)
            return
        real = Path(os.path.realpath(path))
        with replacing(real, binary) as file:
            if real.exists():
                shutil.copymode(real, file.name)
            file.writelines(parts)
