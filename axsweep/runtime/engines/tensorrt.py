"""Keep TensorRT's built engines, each in a folder named after everything that went into it."""

import contextlib
import ctypes
import fcntl
import importlib
import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from axsweep.errors import UserError
from axsweep.file_hash import file_sha256
from axsweep.runtime.engines.model_file import model_files

_COMPLETE = "complete"


def load_tensorrt(ort_libraries: Path) -> str:
    """Load the release of TensorRT that this ONNX Runtime was built for, and give its version. Raises UserError."""
    with contextlib.suppress(ImportError):
        importlib.import_module("tensorrt_libs")  # TensorRT from pip, whose libraries only its import can find
    provider = (ort_libraries / "libonnxruntime_providers_tensorrt.so").read_bytes()
    library = re.findall(rb"libnvinfer\.so\.\d+", provider)[0].decode()
    try:
        return str(ctypes.CDLL(library).getInferLibVersion())
    except OSError as error:
        raise UserError(
            f"backend.device=tensorrt needs TensorRT {library.rpartition('.')[2]} ({error}); install it, "
            "or use backend.device=cuda"
        ) from None


def cache_folder(base: str | None, model: Path, *ingredients: Any) -> Path:
    """ONNX Runtime names an engine after the model's file name and layers, so it would reuse one for new weights."""
    from axsweep.records.series import digest  # slow to import, and no other device needs it

    hashes = list(map(file_sha256, model_files(model)))
    environment = {
        name: value for name, value in os.environ.items() if name.startswith(("ORT_TENSORRT_", "NVIDIA_TF32"))
    }
    default = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "axsweep", "tensorrt")
    return Path(base or default).absolute() / digest([model.name, hashes, environment, *ingredients])


@contextlib.contextmanager
def building_in(folder: Path) -> Iterator[None]:
    """One process at a time opens a session on the folder. What an interrupted build left there is thrown away."""
    with contextlib.ExitStack() as stack:
        try:
            folder.parent.mkdir(parents=True, exist_ok=True)
            fcntl.flock(stack.enter_context(folder.with_suffix(".lock").open("a")), fcntl.LOCK_EX)
            if not (folder / _COMPLETE).exists():
                shutil.rmtree(folder, ignore_errors=True)
                folder.mkdir()
        except OSError as error:
            raise UserError(
                f"cannot keep TensorRT's engines in {folder}: {error.strerror}; set XDG_CACHE_HOME"
            ) from None
        yield
        (folder / _COMPLETE).touch()
