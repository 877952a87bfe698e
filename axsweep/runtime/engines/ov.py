"""The OpenVINO engine."""

import importlib
import sys
from collections.abc import Mapping, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from axsweep.backends.engines import OpenVino
from axsweep.errors import UserError, suggestion
from axsweep.records.outcome import Layer
from axsweep.runtime.engines import Engine, Feed, Input, ov_settings
from axsweep.runtime.engines.lanes import Lanes
from axsweep.runtime.engines.model_file import with_linked_weights
from axsweep.runtime.engines.ov_layers import layers_of
from axsweep.runtime.engines.ov_settings import PRECISION

_CONVERTER = "openvino.tools.ovc"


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

    @classmethod
    def check_settings(cls, backend: OpenVino) -> None:
        # AUTO and HETERO are not among these: they run on the CPU whenever the device named is not ready.
        device = backend.device.upper()
        devices = ["CPU"] if device == "CPU" else _core().available_devices
        if device not in devices and f"{device}.0" not in devices:
            choices = suggestion(backend.device.lower(), [name.lower() for name in devices])
            raise UserError(f"backend.device={backend.device}: OpenVINO finds no such device here; {choices}")
        ov_settings.refuse_idle_settings(backend)

    def __init__(self, path: Path, backend: OpenVino, cores: int | None) -> None:
        super().__init__(path, backend, cores)
        self.check_settings(backend)
        self._core = _core()
        self._device = backend.device.upper()
        model = with_linked_weights(path) or path
        try:
            self._model = self._core.read_model(model)
        except Exception as error:
            raise UserError(f"{path}: OpenVINO cannot load it: {_last_words(error)}") from error
        self.inputs = [
            Input(_name(put), _shape(put.partial_shape), put.element_type.to_dtype().name) for put in self._model.inputs
        ]
        self._ports = {put.name: port for port, put in enumerate(self.inputs)}
        self.output_names = [_output_name(put) for put in self._model.outputs]
        self.metadata = _metadata(self._model)
        self.takes_any_batch = self._device == "CPU"

    def start(self, shapes: Mapping[str, tuple[int, ...]]) -> dict[str, str]:
        of_model = ov_settings.model_precision(self.path, self._model)
        capabilities = self._core.get_property(self._device, "OPTIMIZATION_CAPABILITIES")
        wanted = ov_settings.float_precision(self.backend, of_model, capabilities)
        config = ov_settings.scheduling(self.backend, self.cores) | self.backend.options | {PRECISION: wanted}
        try:
            if self._model.is_dynamic():
                self._model.reshape({self._ports[name]: list(shape) for name, shape in shapes.items()})
            compiled = self._core.compile_model(self._model, self._device, config)
        except Exception as error:
            raise UserError(f"{self.path}: OpenVINO cannot compile it: {_last_words(error)}") from error
        self._lanes = Lanes(partial(_lane, compiled))
        known = compiled.get_property("SUPPORTED_PROPERTIES")
        precision = compiled.get_property(PRECISION).get_type_name() if PRECISION in known else "unknown"
        if precision != wanted and (self.backend.precision or PRECISION in known):
            raise UserError(f"backend.precision={wanted}: this {self._device} would run at {precision}")
        ov_settings.refuse_overruled_options(self.backend.options, compiled)
        settings = {
            "device": self._device,
            "device_name": str(self._core.get_property(self._device, "FULL_DEVICE_NAME")).strip(),
            **({"precision": "int8", "float_precision": precision} if of_model == "int8" else {"precision": precision}),
            "model_precision": of_model,
            **self.backend.options,
        }
        if "NUM_STREAMS" in known:
            settings["streams"] = str(streams := int(compiled.get_property("NUM_STREAMS")))
            if self._device == "CPU":
                self.parallel_runs = max(streams, 1)
                settings["threads"] = str(compiled.get_property("INFERENCE_NUM_THREADS") // max(streams, 1))
        self._profiling_config = config | {"PERF_COUNT": True}
        if "threads" in settings:  # each stream has counters of its own, so one stream must get every run
            self._profiling_config |= {"NUM_STREAMS": "1", "INFERENCE_NUM_THREADS": int(settings["threads"])}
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

    def profile_layers(self, feeds: Sequence[Feed], left_out: int) -> list[Layer]:
        request = self._core.compile_model(self._model, self._device, self._profiling_config).create_infer_request()
        by_port = [{self._ports[name]: value for name, value in feed.items()} for feed in feeds]
        return layers_of(request, by_port, left_out, keeps_means=self._device == "CPU")


def _lane(compiled: Any) -> tuple[Any, list[Any] | None]:
    """A request, and views of its outputs if their shapes are fixed: finding them is slower than copying them."""
    request = compiled.create_infer_request()
    return request, _views(request) if all(put.partial_shape.is_static for put in compiled.outputs) else None


def _views(request: Any) -> list[Any]:
    return [tensor.data for tensor in request.output_tensors]


def _name(put: Any) -> str:
    """An input may have several names, or none. Its node has the one that ONNX gave it."""
    return str(put.node.friendly_name if put.node.friendly_name in put.names or not put.names else put.any_name)


def _output_name(put: Any) -> str:
    """An output may also have the names of nodes that were merged into it. Its own starts its node's name."""
    own = put.node.friendly_name.partition("/sink_port")[0]
    return str(own if own in put.names else min(put.names, key=len, default=""))


def _metadata(model: Any) -> dict[str, str]:
    """`framework` has an ONNX file's metadata, and `model_info` what Ultralytics writes into an IR file."""
    groups = [model.get_rt_info([name]).value for name in ("framework", "model_info") if model.has_rt_info([name])]
    return {key: value for group in groups for key, value in group.items() if isinstance(value, str)}


def _shape(shape: Any) -> tuple[int | str, ...]:
    return () if shape.rank.is_dynamic else tuple(size.get_length() if size.is_static else "?" for size in shape)


def _last_words(error: Exception) -> str:
    """OpenVINO's message, less the trail of source files that passed it on."""
    return " ".join(line for line in str(error).splitlines() if line and not line.startswith("Exception from "))
