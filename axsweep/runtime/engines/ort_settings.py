"""Turn a back end's settings into ONNX Runtime's, and refuse those that it would ignore."""

import mmap
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import onnxruntime

from axsweep.backends import ort_packages
from axsweep.backends.engines import OnnxRuntime
from axsweep.errors import UserError, suggestion

_SUFFIX = "ExecutionProvider"
CPU, CUDA, TENSORRT = (f"{name}{_SUFFIX}" for name in ("CPU", "CUDA", "Tensorrt"))
_ALIASES = {"gpu": "cuda", "directml": "dml"}
_SWITCH_VALUES = {"true": "1", "false": "0"}

if not hasattr(onnxruntime, "InferenceSession"):
    _remedy = ort_packages.repair() or "pip install --force-reinstall --no-deps onnxruntime"
    raise UserError(f"ONNX Runtime's files are missing, as after one of two builds was uninstalled; run: {_remedy}")

LIBRARIES = Path(onnxruntime.__file__).parent / "capi"


class Settings(NamedTuple):
    provider: str
    provider_options: dict[str, str]
    session_options: dict[str, str]


def settings_of(backend: OnnxRuntime) -> Settings:
    """Raises UserError."""
    name, _, index = backend.device.partition(":")
    provider = _provider(name)
    options = {**backend.options, **({"device_id": index} if index else {})}
    provider_options = {key: value for key, value in options.items() if "." not in key}
    if provider_options and provider == CPU:
        given = ", ".join(provider_options)
        raise UserError(f"ONNX Runtime's CPU provider takes no options, so {given} would do nothing")
    for key in options:
        _refuse_unknown(key, provider)
    # It compares a switch with "1" or "0", so it would ignore "true".
    session_options = {key: _SWITCH_VALUES.get(value.lower(), value) for key, value in options.items() if "." in key}
    return Settings(provider, provider_options, session_options)


def _provider(device: str) -> str:
    available = {name.removesuffix(_SUFFIX).lower(): str(name) for name in onnxruntime.get_available_providers()}
    word = device.lower().removesuffix(_SUFFIX.lower())
    if (word := _ALIASES.get(word, word)) in available:
        return available[word]
    if clash := ort_packages.clash():
        advice = f"{clash}; run: {ort_packages.repair()}"
    elif word in ("cuda", "tensorrt"):
        advice = 'replace it, with: pip uninstall -y onnxruntime && pip install "onnxruntime-gpu[cuda,cudnn]"'
    else:
        advice = suggestion(word, available)
    raise UserError(f"backend.device={device}: this ONNX Runtime has no such execution provider; {advice}")


def _refuse_unknown(key: str, provider: str) -> None:
    """ONNX Runtime takes any key and lists none, but it can only look up a key that its own libraries spell."""
    if "." not in key and provider in (CUDA, TENSORRT):
        return  # these two refuse an unknown option themselves
    if not any(library.find(b"\0%b\0" % key.encode()) >= 0 for library in _libraries()):
        pattern = re.compile(rb"\0((?:session|optimization|mlas|ep)\.[a-z0-9_.]+)(?=\0)")
        known = {found.decode() for library in _libraries() for found in pattern.findall(library)}
        advice = suggestion(key, known) if "." in key else f"see the options of {provider}"
        raise UserError(f"backend.options: this ONNX Runtime never reads {key}, so it would do nothing; {advice}")


def _libraries() -> Iterator[mmap.mmap]:
    for path in sorted(
        [*LIBRARIES.glob("onnxruntime_pybind11_state*"), *LIBRARIES.glob("*_providers_*")], reverse=True
    ):
        with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
            yield content
