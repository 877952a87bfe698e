"""The OpenVINO engine."""

import importlib
import sys
from collections.abc import Mapping
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from axsweep.backends.engines import OpenVino
from axsweep.cpus import usable_cpus
from axsweep.errors import UserError, suggestion
from axsweep.runtime.engines import Engine, Input
from axsweep.runtime.engines.lanes import Lanes

_CONVERTER = "openvino.tools.ovc"
_PRECISION = "INFERENCE_PRECISION_HINT"
_PRECISIONS = ("f32", "f16", "bf16")


def import_openvino() -> Any:
    """Import it without its model converter, which it treats as optional, and which sends telemetry on import."""
    blocked = _CONVERTER not in sys.modules
    if blocked:
        sys.modules[_CONVERTER] = None  # type: ignore[assignment]
    try:
        return importlib.import_module("openvino")
    except ImportError as error:
        raise UserError(f'backend=openvino needs OpenVINO ({error}); install axsweep with "[openvino]"') from error
    finally:
        if blocked:
            del sys.modules[_CONVERTER]


openvino = import_openvino()


@cache
def _core() -> Any:
    """One for the life of the process: after several have come and gone, the next signal (Ctrl-C) can crash it."""
    return openvino.Core()


class OpenVinoEngine(Engine):
    """`backend.device` is one device, such as `cpu`, `gpu`, `gpu.1` or `npu`. Each frame in flight has a request."""

    backend: OpenVino

    def __init__(self, path: Path, backend: OpenVino, cores: int | None) -> None:
        super().__init__(path, backend, cores)
        self._core = _core()
        self._device = backend.device.upper()
        # AUTO and HETERO are not among these: they run on the CPU whenever the device named is not ready.
        devices = ["CPU"] if self._device == "CPU" else self._core.available_devices
        if self._device not in devices and f"{self._device}.0" not in devices:
            choices = suggestion(backend.device.lower(), [device.lower() for device in devices])
            raise UserError(f"backend.device={backend.device}: OpenVINO finds no such device here; {choices}")
        try:
            self._model = self._core.read_model(path)
        except Exception as error:
            raise UserError(f"{path}: OpenVINO cannot load it: {_last_words(error)}") from error
        self.inputs = [
            Input(_name(put), _shape(put.partial_shape), put.element_type.to_dtype().name) for put in self._model.inputs
        ]
        self._ports = {put.name: port for port, put in enumerate(self.inputs)}

    def start(self, shapes: Mapping[str, tuple[int, ...]]) -> dict[str, str]:
        config = self._config()
        try:
            if self._model.is_dynamic():
                self._model.reshape({self._ports[name]: list(shape) for name, shape in shapes.items()})
            compiled = self._core.compile_model(self._model, self._device, config)
        except Exception as error:
            raise UserError(f"{self.path}: OpenVINO cannot compile it: {_last_words(error)}") from error
        self._lanes = Lanes(partial(_lane, compiled))
        known = compiled.get_property("SUPPORTED_PROPERTIES")
        precision = compiled.get_property(_PRECISION).get_type_name() if _PRECISION in known else "unknown"
        if self.backend.precision and precision != config[_PRECISION]:
            raise UserError(f"backend.precision={config[_PRECISION]}: this {self._device} would run at {precision}")
        settings = {
            "device": self._device,
            "device_name": str(self._core.get_property(self._device, "FULL_DEVICE_NAME")).strip(),
            "precision": precision,
            **self.backend.options,
        }
        if "NUM_STREAMS" in known:
            settings["streams"] = str(streams := int(compiled.get_property("NUM_STREAMS")))
            if self._device == "CPU":
                settings["threads"] = str(compiled.get_property("INFERENCE_NUM_THREADS") // max(streams, 1))
        return settings

    def reserve(self, window: int) -> None:
        self._lanes.reserve(window)

    def run(self, feed: dict[str, Any]) -> list[Any]:
        request, views = lane = self._lanes.take()
        # The request doesn't keep these alive, and it shares only writable, contiguous memory.
        arrays = {name: np.require(value, requirements=("C", "W")) for name, value in feed.items()}
        for name, array in arrays.items():
            request.set_input_tensor(self._ports[name], openvino.Tensor(array, shared_memory=True))
        request.start_async()
        request.wait()
        outputs = [view.copy() for view in views or _views(request)]
        self._lanes.give_back(lane)
        return outputs

    def _config(self) -> dict[str, Any]:
        # Left to itself, OpenVINO lowers the precision wherever the hardware allows.
        own = "f16" if any(put.dtype == "float16" for put in self.inputs) else "f32"
        precision = (self.backend.precision or own).lower()
        if precision not in _PRECISIONS:
            raise UserError(f"unknown backend.precision {precision}; {suggestion(precision, _PRECISIONS)}")
        config: dict[str, Any] = {_PRECISION: precision}
        if self._device == "CPU":
            # Streams don't depend on the window, so neither does serial latency. Unpinned, they can avoid the decoder.
            threads = self.backend.threads
            streams = max(1, int(usable_cpus() // threads))
            config |= {
                "NUM_STREAMS": str(streams),
                "INFERENCE_NUM_THREADS": streams * threads,
                "ENABLE_CPU_PINNING": False,
                "ENABLE_HYPER_THREADING": True,
            }
        else:
            # Automatic batching would hold a lone frame back until its timeout.
            hint = "LATENCY" if self.cores == 1 else "THROUGHPUT"
            config |= {"PERFORMANCE_HINT": hint, "ALLOW_AUTO_BATCHING": False}
        return config | self.backend.options


def _lane(compiled: Any) -> tuple[Any, list[Any] | None]:
    """A request, and views of its outputs if their shapes are fixed: finding them is slower than copying them."""
    request = compiled.create_infer_request()
    return request, _views(request) if all(put.partial_shape.is_static for put in compiled.outputs) else None


def _views(request: Any) -> list[Any]:
    return [tensor.data for tensor in request.output_tensors]


def _name(put: Any) -> str:
    """An input may have several names, or none. Its node has the one that ONNX gave it."""
    return str(put.node.friendly_name if put.node.friendly_name in put.names or not put.names else put.any_name)


def _shape(shape: Any) -> tuple[int | str, ...]:
    return () if shape.rank.is_dynamic else tuple(size.get_length() if size.is_static else "?" for size in shape)


def _last_words(error: Exception) -> str:
    """OpenVINO's message, less the trail of source files that passed it on."""
    return " ".join(line for line in str(error).splitlines() if line and not line.startswith("Exception from "))
