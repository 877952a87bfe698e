"""What can be known of a model's files without an engine."""

import mmap
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from axsweep.errors import UserError

_LFS_POINTER = b"version https://git-lfs.github.com/spec/"
_EXTERNAL_DATA_KEY = b"\x0a\x08location\x12"  # as protobuf writes it


def model_files(path: str | os.PathLike[str]) -> list[Path]:
    """The path to load, then its side files: ONNX external data, or the `.bin` of an OpenVINO IR. Raises UserError.

    The path is the one given, unless it is a link and the side files lie beside its target.
    """
    path = Path(path)
    _check(path, str(path))
    for model in (path, path.resolve()):
        names = [model.with_suffix(".bin").name] if path.suffix.lower() == ".xml" else _external_data(model)
        files = [model, *(model.parent / name for name in names)]
        if not path.is_symlink() or all(file.exists() for file in files):
            break
    for side_file in files[1:]:
        _check(side_file, f"{side_file}, which holds the weights of {path}")
    return files


def _check(path: Path, shown: str) -> None:
    if not path.is_file():
        raise UserError(f"{shown}: {'not a regular file' if path.exists() else 'no such file'}")
    try:
        with path.open("rb") as file:
            head = file.read(64)
    except OSError as error:
        raise UserError(f"{shown}: {error.strerror}") from error
    if not head:
        raise UserError(f"{shown}: the file is empty")
    if _LFS_POINTER in head:
        raise UserError(f"{shown}: this is a Git LFS pointer, not the file itself; run `git lfs pull`")


def _external_data(path: Path) -> list[str]:
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        if content.find(_EXTERNAL_DATA_KEY) < 0:
            return []
    import onnx
    from google.protobuf.message import DecodeError  # type: ignore[import-untyped, unused-ignore]

    try:
        return sorted(set(_locations(onnx.load(path, format="protobuf", load_external_data=False))))
    except DecodeError:
        return []  # not ONNX: whatever loads it has the last word


def _locations(message: Any) -> Iterator[str]:
    """Tensors sit in initializers, attributes, subgraphs and functions, so every message is searched."""
    for field, value in message.ListFields():
        if field.name == "external_data":
            yield from (entry.value for entry in value if entry.key == "location")
        elif field.message_type:
            for inner in [value] if hasattr(value, "ListFields") else value:
                yield from _locations(inner)
