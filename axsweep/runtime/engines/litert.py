"""The LiteRT engine, for `.tflite` files."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from axsweep.backends.engines import LiteRt
from axsweep.cpus import usable_cpus
from axsweep.errors import UserError
from axsweep.runtime.engines import Engine, Input
from axsweep.runtime.engines.lanes import Lanes

try:
    from ai_edge_litert.interpreter import Interpreter
except ImportError as error:
    raise UserError(f'backend=litert needs LiteRT ({error}); install axsweep with "[litert]"') from error

Details = dict[str, Any]  # what an interpreter tells of one tensor


class LiteRtEngine(Engine):
    """On the CPU. Each frame in flight has an interpreter. Quantized outputs are given as float32."""

    backend: LiteRt

    def __init__(self, path: Path, backend: LiteRt, cores: int | None) -> None:
        if path.suffix.lower() in (".onnx", ".xml"):
            raise UserError(f"{path}: backend=litert runs only .tflite files; use backend=onnxruntime or openvino")
        super().__init__(path, backend, cores)
        self._first = self._open()
        inputs, self._outputs = self._first.get_input_details(), self._first.get_output_details()
        self._inputs = {put["name"]: put for put in inputs}
        self.inputs = [Input(put["name"], _shape(put), np.dtype(put["dtype"]).name) for put in inputs]
        self.quantization = {put["name"]: put["quantization"] for put in inputs if put["quantization"][0]}
        self.output_names = [put["name"] for put in self._outputs]
        self.parallel_runs = max(1, int(usable_cpus() // backend.threads))

    def start(self, shapes: Mapping[str, tuple[int, ...]]) -> dict[str, str]:
        of_model = _model_precision(self._first.get_tensor_details())
        shapes = {name: tuple(put["shape"]) for name, put in self._inputs.items()} | dict(shapes)
        self._lanes = Lanes(lambda: self._lane(self._open(), shapes))
        self._lanes.give_back(self._lane(self._first, shapes))
        return {
            "device": "cpu",
            "threads": str(self.backend.threads),
            "precision": "int8" if of_model == "int8" else "f32",
            "model_precision": of_model,
        }

    def reserve(self, window: int) -> None:
        self._lanes.reserve(window)

    def run(self, feed: dict[str, Any]) -> list[Any]:
        interpreter, shapes = lane = self._lanes.take()
        if (given := {name: np.shape(value) for name, value in feed.items()}) != shapes:
            lane = self._lane(interpreter, given)
        for name, value in feed.items():
            interpreter.set_tensor(self._inputs[name]["index"], _quantized(np.asarray(value), self._inputs[name]))
        interpreter.invoke()
        outputs = [_dequantized(interpreter.get_tensor(put["index"]), put) for put in self._outputs]
        self._lanes.give_back(lane)
        return outputs

    def _open(self) -> Any:
        try:
            return Interpreter(str(self.path), num_threads=self.backend.threads)
        except (ValueError, RuntimeError) as error:
            raise UserError(f"{self.path}: LiteRT cannot load it: {error}") from error

    def _lane(self, interpreter: Any, shapes: Mapping[str, tuple[int, ...]]) -> tuple[Any, dict[str, Any]]:
        """The interpreter, made ready for these shapes, and the shapes."""
        try:
            for name, shape in shapes.items():
                interpreter.resize_tensor_input(self._inputs[name]["index"], list(shape), strict=True)
            interpreter.allocate_tensors()
        except (ValueError, RuntimeError) as error:
            raise UserError(f"LiteRT cannot prepare {self.path.name}: {' '.join(str(error).split())}") from error
        return interpreter, dict(shapes)


def _shape(put: Details) -> tuple[int | str, ...]:
    return tuple(int(size) if size > 0 else "?" for size in put["shape_signature"])


def _model_precision(tensors: list[Details]) -> str:
    """By the weights too, since a quantized model often takes and gives floats."""
    if any(len(tensor["quantization_parameters"]["scales"]) for tensor in tensors if _is_narrow(tensor)):
        return "int8"
    return "f16" if any(tensor["dtype"] == np.float16 for tensor in tensors) else "f32"


def _is_narrow(tensor: Details) -> bool:
    return tensor["dtype"] in (np.int8, np.uint8)


def _quantized(value: Any, put: Details) -> Any:
    """Integers are taken as already quantized."""
    scale, zero = put["quantization"]
    if not scale or value.dtype.kind != "f" or np.dtype(put["dtype"]).kind == "f":
        return value
    limits = np.iinfo(put["dtype"])
    return np.rint(value / scale + zero).clip(limits.min, limits.max).astype(put["dtype"])


def _dequantized(value: Any, put: Details) -> Any:
    given = put["quantization_parameters"]
    if value.dtype.kind not in "iu" or not given["scales"].any():
        return value
    along = [-1 if axis == given["quantized_dimension"] else 1 for axis in range(value.ndim)]
    scales, zeros = (given[key].astype(np.float32).reshape(along) for key in ("scales", "zero_points"))
    return (value.astype(np.float32) - zeros) * scales
