"""Back ends that run a model file in axsweep's own pipeline, on an inference engine."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Annotated, ClassVar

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

    def point_to_check(self, point: Point, here: bool) -> Point | None:
        """One check serves every number of threads that the CPUs can hold. A recipe's settings are checked too."""
        backend = replace(self, threads=1) if self.threads <= usable_cpus() and self.device == "cpu" else self
        if here and not point.model.path and (backend.device, backend.threads, backend.options) != ("cpu", 1, {}):
            return Point(point.model, backend=backend, env=point.env)
        return EngineBackend.point_to_check(backend, point, here)


@dataclass(frozen=True)
class OnnxRuntime(ThreadedBackend):
    kind: str = "onnxruntime"

    ENGINE = "axsweep.runtime.engines.ort:OrtEngine"

    def builds_engine(self) -> bool:
        return self.device.lower().startswith("tensorrt")


@dataclass(frozen=True)
class OpenVino(ThreadedBackend):
    kind: str = "openvino"

    ENGINE = "axsweep.runtime.engines.ov:OpenVinoEngine"


@dataclass(frozen=True)
class LiteRt(EngineBackend):
    kind: str = "litert"
    threads: PositiveInt = 1

    ENGINE = "axsweep.runtime.engines.litert:LiteRtEngine"
