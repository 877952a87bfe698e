"""Back ends that run a model file in axsweep's own pipeline, on an inference engine."""

import importlib.util
import os
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Annotated, Any, ClassVar

from axsweep.cpus import usable_cpus
from axsweep.records.point import Backend, Point
from axsweep.records.typed import Name, PositiveInt, Rule

MAX_BATCH = 256
Batch = Annotated[int, Rule(f"a positive integer up to {MAX_BATCH}", lambda value: 0 < value <= MAX_BATCH)]


@dataclass(frozen=True)
class EngineBackend(Backend):
    """The base of a back end that supplies only the engine. axsweep decodes, preprocesses and measures."""

    batch: Batch = field(default=1, kw_only=True)  # the most frames or crops in one inference

    WORKER = "axsweep.worker.native"
    ENGINE: ClassVar[str]  # "module:Class" of a `runtime.engines.Engine`; only a worker imports it
    FORMATS: ClassVar[tuple[str, ...]] = ()  # the endings of the files that it reads, its own first; empty if unknown
    LIBRARY: ClassVar[str | None] = None  # the module without which it isn't installed
    EXTRA: ClassVar[str | None] = None  # of axsweep, which installs that

    def is_installed(self) -> bool:
        """Only a worker can tell of another interpreter."""
        return bool(self.python or not self.LIBRARY or importlib.util.find_spec(self.LIBRARY))

    def may_read(self, path: str | None) -> bool:
        return not (path and self.FORMATS) or _ending(path) in self.FORMATS

    def searchable(self, cpus: int) -> dict[str, list[Any]]:
        return {"batch": powers_of_two(8)}

    def faults(self, point: Point) -> Iterator[str]:
        if point.video.is_live:
            yield f"{point.video.path}: only backend=voyager takes a live source; record a clip, and give the file"

    def point_to_check(self, point: Point, here: bool) -> Point | None:
        backend = self if here else Backend(self.kind)
        return Point(point.model, backend=backend, env=point.env) if point.model.path else None


@dataclass(frozen=True)
class ThreadedBackend(EngineBackend):
    threads: PositiveInt = 1
    device: Name = "cpu"
    precision: Name | None = None
    options: dict[str, str] = field(default_factory=dict)

    def searchable(self, cpus: int) -> dict[str, list[Any]]:
        if self.device.lower() != "cpu":
            return {"batch": powers_of_two(32)}
        return super().searchable(cpus) | {"threads": thread_counts(cpus)}

    def point_to_check(self, point: Point, here: bool) -> Point | None:
        """One check serves every number of threads that the CPUs can hold. A recipe's settings are checked too."""
        backend = replace(self, threads=1) if 1 < self.threads <= usable_cpus() and self.device == "cpu" else self
        if here and not point.model.path and (backend.device, backend.threads, backend.options) != ("cpu", 1, {}):
            return Point(point.model, backend=backend, env=point.env)
        return EngineBackend.point_to_check(backend, point, here)


@dataclass(frozen=True)
class OnnxRuntime(ThreadedBackend):
    kind: str = "onnxruntime"

    ENGINE = "axsweep.runtime.engines.ort:OrtEngine"
    FORMATS = (".onnx", ".ort")

    def searchable(self, cpus: int) -> dict[str, list[Any]]:
        return super().searchable(cpus) | ({"precision": [None, "f16"]} if self.builds_engine() else {})

    def builds_engine(self) -> bool:
        return self.device.lower().startswith("tensorrt")


@dataclass(frozen=True)
class OpenVino(ThreadedBackend):
    kind: str = "openvino"

    ENGINE = "axsweep.runtime.engines.ov:OpenVinoEngine"
    FORMATS = (".xml", ".onnx", ".tflite", ".pb")
    LIBRARY = EXTRA = "openvino"

    def searchable(self, cpus: int) -> dict[str, list[Any]]:
        return super().searchable(cpus) | {"precision": [None, "bf16", "f16"]}


@dataclass(frozen=True)
class LiteRt(EngineBackend):
    kind: str = "litert"
    threads: PositiveInt = 1

    ENGINE = "axsweep.runtime.engines.litert:LiteRtEngine"
    FORMATS = (".tflite", ".lite")
    LIBRARY, EXTRA = "ai_edge_litert", "litert"

    def searchable(self, cpus: int) -> dict[str, list[Any]]:
        return super().searchable(cpus) | {"threads": thread_counts(cpus)}


def engine_backends() -> list[EngineBackend]:
    """Each kind at its defaults, other packages' too."""
    return [backend for backend in map(Backend, Backend.kinds()) if isinstance(backend, EngineBackend)]


def default_backend_for(path: str | None) -> EngineBackend:
    """The default back end, or for a file that it can't read, the installed one whose own format that is."""
    if not path or OnnxRuntime().may_read(path):
        return OnnxRuntime()
    readers = [each for each in engine_backends() if _ending(path) in each.FORMATS]
    ranked = sorted(readers, key=lambda each: (not each.is_installed(), each.FORMATS.index(_ending(path))))
    return ranked[0] if ranked else OnnxRuntime()


def powers_of_two(most: int) -> list[int]:
    return [2**power for power in range(most.bit_length())]


def thread_counts(cpus: int) -> list[int]:
    return sorted({*powers_of_two(cpus), cpus})


def _ending(path: str) -> str:
    return os.path.splitext(path)[1].lower()
