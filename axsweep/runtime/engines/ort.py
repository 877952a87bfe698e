"""The ONNX Runtime engine."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import onnxruntime

from axsweep.backends.engines import OnnxRuntime
from axsweep.errors import UserError, suggestion
from axsweep.runtime.engines import Engine, Input
from axsweep.runtime.engines.lanes import Lanes

_SUFFIX = "ExecutionProvider"
_CPU = f"CPU{_SUFFIX}"
_ALIASES = {"gpu": "cuda", "directml": "dml"}
_DTYPES = {"tensor(float)": "float32", "tensor(double)": "float64"}
_PRECISIONS = {"float32": "f32", "float16": "f16"}


class OrtEngine(Engine):
    """`backend.device` is an execution provider, such as `cpu`, `cuda` or `cuda:1`."""

    backend: OnnxRuntime

    def __init__(self, path: Path, backend: OnnxRuntime, cores: int | None) -> None:
        if path.suffix.lower() == ".xml":
            raise UserError(f"{path}: an OpenVINO IR file needs backend=openvino")
        super().__init__(path, backend, cores)
        name, _, index = backend.device.partition(":")
        self._provider = _provider(name)
        options = {**backend.options, **({"device_id": index} if index else {})}
        self._session_options = {key: options.pop(key) for key in list(options) if "." in key}
        self._provider_options = options
        if options and self._provider == _CPU:
            raise UserError(f"ONNX Runtime's CPU provider takes no options, so {', '.join(options)} would do nothing")
        self._session = self._open()
        self.inputs = [
            Input(
                put.name,
                tuple(size if isinstance(size, int) and size > 0 else str(size or "?") for size in put.shape),
                _DTYPES.get(put.type, put.type.removeprefix("tensor(").removesuffix(")")),
            )
            for put in self._session.get_inputs()
        ]
        self._outputs = [put.name for put in self._session.get_outputs()]
        # Concurrent runs of one session share its thread pool, so each needs a session to get its own threads.
        self._lanes = Lanes(self._open) if backend.threads > 1 else None
        if self._lanes:
            self._lanes.give_back(self._session)

    def start(self, shapes: Mapping[str, tuple[int, ...]]) -> dict[str, str]:
        asked = self.backend.precision
        if asked and asked.lower() not in {_PRECISIONS.get(put.dtype) for put in self.inputs}:
            raise UserError(
                f"{self.path}: ONNX Runtime runs a model at its own precision, not at backend.precision={asked}; "
                "convert the model, or use backend=openvino"
            )
        settings = {
            "device": self._provider,
            "threads": str(self.backend.threads),
            "precision": "the model's own",
            **self._session_options,
            **self._session.get_provider_options().get(self._provider, {}),
        }
        if self._provider != _CPU:
            nodes: Counter[str] = Counter()
            for part in self._session.get_provider_graph_assignment_info():
                nodes[part.ep_name] += len(part.get_nodes())
            if not nodes[self._provider]:
                raise UserError(
                    f"{self.path}: {self._provider} failed to start or took no part of the model, which would run "
                    "on the CPU instead; check its driver and libraries, or use backend.device=cpu"
                )
            settings["nodes_left_on_cpu"] = str(nodes[_CPU])
        return settings

    def reserve(self, window: int) -> None:
        if self._lanes:
            self._lanes.reserve(window)

    def run(self, feed: dict[str, Any]) -> list[Any]:
        session = self._lanes.take() if self._lanes else self._session
        outputs: list[Any] = session.run(self._outputs, feed)
        if self._lanes:
            self._lanes.give_back(session)
        return outputs

    def _open(self) -> Any:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = self.backend.threads
        options.log_severity_level = 3
        # A thread that spins for work takes a core from the decoder or from another frame.
        entries = {"session.intra_op.allow_spinning": "0", **self._session_options}
        if self._provider != _CPU:
            entries["session.record_ep_graph_assignment_info"] = "1"
        for key, value in entries.items():
            options.add_session_config_entry(key, value)
        providers = [(self._provider, self._provider_options)]
        try:
            return onnxruntime.InferenceSession(str(self.path), options, providers, enable_fallback=False)
        except Exception as error:  # its exceptions share no base class
            raise UserError(f"{self.path}: ONNX Runtime cannot load it: {error}") from error


def _provider(device: str) -> str:
    available = {name.removesuffix(_SUFFIX).lower(): str(name) for name in onnxruntime.get_available_providers()}
    word = device.lower().removesuffix(_SUFFIX.lower())
    if (word := _ALIASES.get(word, word)) not in available:
        raise UserError(
            f"backend.device={device}: this ONNX Runtime has no such execution provider (CUDA and TensorRT come "
            f"with onnxruntime-gpu); {suggestion(word, available)}"
        )
    return available[word]
