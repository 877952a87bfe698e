"""A point: one resolved config. A series leaves out settings at their defaults, so defaults here never change."""

from dataclasses import dataclass, field
from typing import Annotated, Literal

from axsweep.records.model import Model
from axsweep.records.typed import Count, Name, PositiveFloat, PositiveInt, Rule

MAX_WINDOW = 4096
Window = Annotated[int, Rule(f"a positive integer up to {MAX_WINDOW}, or null", lambda value: 0 < value <= MAX_WINDOW)]


@dataclass(frozen=True)
class Video:
    name: Name | None = None
    path: Name | None = None


@dataclass(frozen=True)
class Budget:
    """Apart from `name`, these are the arguments of `benchmark_pipeline`."""

    name: Name | None = None
    warmup: Count = 10
    iterations: PositiveInt = 1000
    latency_seconds: PositiveFloat | None = None
    seconds: PositiveFloat | None = None
    frames: PositiveInt | None = None
    device_seconds: PositiveFloat | None = None
    device_frames: PositiveInt | None = None
    settle_pct: PositiveFloat | None = None


@dataclass(frozen=True)
class Backend:
    kind: Literal["onnxruntime", "openvino", "voyager"] = "onnxruntime"
    name: Name | None = None
    python: Name | None = None
    # ONNX Runtime and OpenVINO
    threads: PositiveInt = 1
    device: Name = "cpu"
    precision: Name | None = None
    options: dict[str, str] = field(default_factory=dict)
    # Voyager
    policy: Literal["auto", "cl", "simd", "none"] = "auto"
    devices: list[str] | None = None
    workers: PositiveInt | None = None
    board: Name | None = None
    schema_version: PositiveInt | None = None
    keys: dict[str, dict[str, str]] = field(default_factory=dict)


@dataclass(frozen=True)
class Counters:
    kind: Literal["none", "level_zero"] = "none"
    group: Name = "ComputeBasic"
    period_ms: PositiveFloat = 1.0


@dataclass(frozen=True)
class Point:
    model: Model = field(default_factory=Model)
    video: Video = field(default_factory=Video)
    backend: Backend = field(default_factory=Backend)
    budget: Budget = field(default_factory=Budget)
    counters: Counters = field(default_factory=Counters)
    cores: Window | None = None
    cpus: list[Count] | None = None
    env: dict[str, str] = field(default_factory=dict)
