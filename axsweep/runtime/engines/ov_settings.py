"""Turn a back end's settings into OpenVINO's properties, and refuse those that would not take effect."""

from collections import Counter
from pathlib import Path
from typing import Any

from axsweep.backends.engines import OpenVino
from axsweep.cpus import allowed_cpus, usable_cpus
from axsweep.errors import UserError, suggestion
from axsweep.runtime.engines.onnx_precision import onnx_precision

PRECISION = "INFERENCE_PRECISION_HINT"
_HINT, _STREAMS, _THREADS = "PERFORMANCE_HINT", "NUM_STREAMS", "INFERENCE_NUM_THREADS"
_FLOATS = ("f32", "f16", "bf16")
_SWITCH_VALUES = {"yes": True, "true": True, "no": False, "false": False}


def refuse_idle_settings(backend: OpenVino) -> None:
    """Those that OpenVINO would accept, and then ignore."""
    options, threads, on_cpu = backend.options, backend.threads, backend.device.upper() == "CPU"
    if threads > 1 and not on_cpu:
        raise UserError(f"backend.threads={threads} would do nothing on OpenVINO's {backend.device}; leave it out")
    if threads > (cpus := len(allowed_cpus())):
        raise UserError(
            f"backend.threads={threads}: OpenVINO would use only this host's {cpus} CPUs; give at most that"
        )
    if threads > 1 and (rivals := options.keys() & {_HINT, _THREADS}):
        raise UserError(f"backend.threads and backend.options.{min(rivals)} both set the threads; give only one")
    if _HINT in options and _STREAMS in options:
        raise UserError(f"backend.options.{_HINT} would do nothing beside {_STREAMS}; give only one")
    if on_cpu and f"{_HINT}_NUM_REQUESTS" in options and _HINT not in options:
        raise UserError(f"backend.options.{_HINT}_NUM_REQUESTS would do nothing without {_HINT}; give both")
    if "EXECUTION_MODE_HINT" in options:
        raise UserError("backend.options.EXECUTION_MODE_HINT would not choose the precision; use backend.precision")
    if PRECISION in options and backend.precision:
        raise UserError(f"backend.precision and backend.options.{PRECISION} are the same setting; give only one")


def model_precision(path: Path, model: Any) -> str:
    """What the file computes in. An IR whose weights are only stored in f16 computes in f32."""
    if path.suffix.lower() == ".onnx":
        return onnx_precision(path)
    nodes = model.get_ordered_ops()
    if any(node.get_type_name() == "FakeQuantize" for node in nodes):
        return "int8"
    computing = (node for node in nodes if node.get_type_name() not in ("Constant", "Convert", "Parameter", "Result"))
    types = Counter(put.element_type.get_type_name() for node in computing for put in node.outputs())
    return max(_FLOATS, key=lambda name: types[name])


def float_precision(backend: OpenVino, of_model: str, capabilities: list[str]) -> str:
    """Always given, since OpenVINO would lower it wherever the hardware allows, even from f16 to bf16."""
    asked = (backend.precision or backend.options.get(PRECISION) or "").lower()
    if asked in _FLOATS:
        return asked
    if asked == "int8" and of_model != "int8":
        raise UserError(f"backend.precision=int8 needs a quantized file, and this one is {of_model}; quantize it first")
    if asked not in ("", "int8"):
        raise UserError(f"unknown backend.precision {asked}; {suggestion(asked, (*_FLOATS, 'int8'))}")
    return of_model if {"f16": "FP16", "bf16": "BF16"}.get(of_model) in capabilities else "f32"


def scheduling(backend: OpenVino, cores: int | None) -> dict[str, Any]:
    if backend.device.upper() != "CPU":
        # Automatic batching would hold a lone frame back until its timeout.
        return {_HINT: "LATENCY" if cores == 1 else "THROUGHPUT", "ALLOW_AUTO_BATCHING": False}
    # Unpinned, the threads can avoid the decoder.
    properties: dict[str, Any] = {"ENABLE_CPU_PINNING": False}
    if _HINT in backend.options:  # explicit streams and threads would overrule it
        return properties
    # Streams don't depend on the window, so neither does serial latency.
    streams = max(1, int(usable_cpus() // backend.threads))
    return properties | {_STREAMS: str(streams), _THREADS: streams * backend.threads, "ENABLE_HYPER_THREADING": True}


def refuse_overruled_options(options: dict[str, str], compiled: Any) -> None:
    """OpenVINO cuts a count down, or flips a switch, without a word. A count of 0 or less asks it to choose."""
    for key in options.keys() & compiled.get_property("SUPPORTED_PROPERTIES"):
        given = options[key]
        wanted = (int(given) or None) if given.isdecimal() else _SWITCH_VALUES.get(given.lower())
        in_effect = compiled.get_property(key)
        if wanted is not None and in_effect != wanted and str(in_effect) != given:
            raise UserError(f"backend.options.{key}={given}: OpenVINO would use {in_effect} here; give that instead")
