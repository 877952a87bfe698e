"""What can be known of a model's files without an engine."""

import mmap
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from axsweep.errors import UserError
from axsweep.model_formats import folder_fault

_LFS_POINTER = b"version https://git-lfs.github.com/spec/"
_EXTERNAL_DATA_KEY = b"\x0a\x08location\x12"  # as protobuf writes it
_MOST_PROTOBUF_BYTES = 2**31 - 1


def model_files(path: str | os.PathLike[str]) -> list[Path]:
    """The path to load, then its side files: ONNX external data, or the `.bin` of an OpenVINO IR. Raises UserError.

    The path is the one given, unless it is a link and the side files lie beside its target.
    """
    path = Path(path)
    if path.is_dir():
        raise UserError(folder_fault(path))
    _check(path, str(path))
    for model in (path, path.resolve()):
        names = [model.with_suffix(".bin").name] if path.suffix.lower() == ".xml" else _external_data(model)
        files = [model, *(model.parent / name for name in names)]
        if not path.is_symlink() or all(file.exists() for file in files):
            break
    for side_file in files[1:]:
        _check(side_file, f"{side_file}, which holds the weights of {path}")
    return files


def with_linked_weights(path: Path, beside_target: bool = False) -> bytes | None:
    """The whole ONNX model, if links lead its weights out of its folder, which engines refuse. Raises UserError.

    `beside_target` is for an engine that does take weights from the folder to which the model's own link leads.
    """
    folders = [path.parent.resolve(), *([path.resolve().parent] if beside_target else [])]
    names = [] if path.suffix.lower() == ".xml" else _external_data(path)
    if all(any((path.parent / name).resolve().is_relative_to(folder) for folder in folders) for name in names):
        return None
    if any(os.path.isabs(name) or os.pardir in Path(name).parts for name in names):
        return None  # the model itself names a file outside its folder, and the engine is right to refuse that
    if sum(file.stat().st_size for file in (path, *(path.parent / name for name in names))) > _MOST_PROTOBUF_BYTES:
        raise UserError(f"{path}: its weights are links, and over 2 GB; copy the folder with `cp -rL`")
    import onnx

    model = onnx.load(path, format="protobuf", load_external_data=False)
    for tensor in _external_tensors(model):
        place = {entry.key: entry.value for entry in tensor.external_data}
        with (path.parent / place["location"]).open("rb") as file:
            file.seek(int(place.get("offset", 0)))
            tensor.raw_data = file.read(int(place.get("length", -1)))
        tensor.ClearField("external_data")
        tensor.ClearField("data_location")
    return bytes(model.SerializeToString())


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
        tensors = _external_tensors(onnx.load(path, format="protobuf", load_external_data=False))
        return sorted({entry.value for tensor in tensors for entry in tensor.external_data if entry.key == "location"})
    except DecodeError:
        return []  # not ONNX: whatever loads it has the last word


def _external_tensors(message: Any) -> Iterator[Any]:
    """Tensors sit in initializers, attributes, subgraphs and functions, so every message is searched."""
    for field, value in message.ListFields():
        if field.name == "external_data":
            yield message
        elif field.message_type:
            for inner in [value] if hasattr(value, "ListFields") else value:
                yield from _external_tensors(inner)
