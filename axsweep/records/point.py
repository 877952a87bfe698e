"""A point: one resolved config. A series leaves out settings at their defaults, so defaults here never change."""

import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, reduce
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

from axsweep.records.model import Model, ModelFile
from axsweep.records.plugins import PlugIn
from axsweep.records.schema import CURRENT_VERSION
from axsweep.records.typed import Count, Name, PositiveFloat, PositiveInt, Rule, flatten, plain

if TYPE_CHECKING:
    from axsweep.probes import Probe

MAX_WINDOW = 4096
Window = Annotated[int, Rule(f"a positive integer up to {MAX_WINDOW}, or null", lambda value: 0 < value <= MAX_WINDOW)]
MAX_CAMERAS = 1000  # each takes a thread and an open file, and 1024 open files is a common limit
Cameras = Annotated[
    int, Rule(f"a positive integer up to {MAX_CAMERAS}, or null", lambda count: 0 < count <= MAX_CAMERAS)
]
FIT_IN_MEMORY = "cameras.fit_in_memory"  # in the provenance of a run that was refused for having more
MIN_RATE, MAX_RATE = 0.1, 1000
Rate = Annotated[float, Rule(f"a number from {MIN_RATE} to {MAX_RATE}", lambda fps: MIN_RATE <= fps <= MAX_RATE)]
DecodeThreads = Annotated[int, Rule("a positive integer up to 64, or null", lambda count: 0 < count <= 64)]
Percent = Annotated[float, Rule("a number from 0 to 100", lambda value: 0 <= value <= 100)]
NAMED_SECTIONS = ("model", "video", "backend", "budget")
# A file may move without starting a new series. Each of these keys is listed with the section whose name stands for it.
PATH_KEYS = {
    "model.path": "model",
    "model.recipe": "model",
    "model.for_each.path": "model",
    "video.path": "video",
    "backend.python": "backend",
}


@dataclass(frozen=True)
class Video:
    name: Name | None = None
    path: Name | None = None
    rate: Rate | None = None  # of each camera; by default the file's
    decode_threads: DecodeThreads | None = None

    @property
    def is_live(self) -> bool:
        path = self.path or ""
        return path.startswith("/dev/video") or ("://" in path and not path.startswith("demo://"))


def split_rate(path: str | None) -> tuple[str | None, float | None]:
    """`clip.mp4@30` as the file and the rate, unless a file has that very name."""
    paced = re.fullmatch(r"(.+)@(\d+(?:\.\d+)?)", path or "")
    return (paced[1], float(paced[2])) if paced and not os.path.exists(paced[0]) else (path, None)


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
    live_seconds: PositiveFloat | None = None
    live_max_p99_ms: PositiveFloat | None = None
    live_max_dropped_pct: Percent | None = None
    live_only: bool = False
    turns: PositiveInt | None = None  # only `ab` sets these two
    turns_from: float | None = None


@dataclass(frozen=True)
class Backend(PlugIn):
    """What measures a point. A subclass adds its own settings as fields; docs/architecture.md has an example."""

    kind: str = "onnxruntime"
    name: Name | None = None
    python: Name | None = None

    KEY = "backend"
    ENTRY_POINTS = "axsweep.backends"
    BUILT_IN: ClassVar = {
        "onnxruntime": "axsweep.backends.engines:OnnxRuntime",
        "openvino": "axsweep.backends.engines:OpenVino",
        "litert": "axsweep.backends.engines:LiteRt",
        "voyager": "axsweep.backends.voyager:Voyager",
    }
    WORKER: ClassVar[str]  # the module with `measure(point, on_pass)` and `check(point)`; only a worker imports it
    PRODUCER: ClassVar[str] = "axsweep"  # whose schema the result follows
    SCHEMA_VERSION: ClassVar[int | None] = CURRENT_VERSION  # None where only the worker can tell
    READING_KEYS: ClassVar[tuple[str, ...]] = ()  # fields that say how to read a result, and so start no series

    def faults(self, point: "Point") -> Iterator[str]:
        """What this back end cannot measure in the point, or would ignore."""
        yield from ()

    def point_to_check(self, point: "Point", here: bool) -> "Point | None":
        """What the worker's `check` gets before a sweep; equal points are checked once.

        `here` is False where other machines will measure, whose devices this one may lack.
        """
        return None

    def searchable(self, cpus: int) -> dict[str, list[Any]]:
        """By field, the values that `tune` may try with this many CPUs. Integers are searched a step at a time."""
        return {}

    def builds_engine(self) -> bool:
        """Whether loading a model for the first time starts a long build, whose result the back end then keeps."""
        return False

    def honoured(self, budget: Budget) -> Budget:
        """The budget without the bounds that this back end lacks."""
        return budget

    def paced_video(self, path: str | None) -> tuple[str | None, float | None]:
        """The video's own path, and the rate in fps at which it is played, if the path gives one."""
        return path, None

    def key_spellings(self) -> dict[str, str]:
        """Where the result spells a key of its schema in another way."""
        return {}


@dataclass(frozen=True)
class Counters(PlugIn):
    """Which device counters are read beside a run."""

    kind: str = "none"

    KEY = "counters"
    BUILT_IN: ClassVar = {"none": "axsweep.records.point:Counters", "level_zero": "axsweep.probes:LevelZero"}

    def check(self, env: Mapping[str, str]) -> None:
        """Raises UserError unless they can be read here."""

    def probes(self, env: Mapping[str, str]) -> "list[Probe]":
        return []


@dataclass(frozen=True)
class Point:
    model: Model = field(default_factory=Model)
    video: Video = field(default_factory=Video)
    backend: Backend = field(default_factory=Backend)
    budget: Budget = field(default_factory=Budget)
    counters: Counters = field(default_factory=Counters)
    cores: Window | None = None
    cameras: Cameras | None = None
    cpus: list[Count] | None = None
    env: dict[str, str] = field(default_factory=dict)
    layers: bool = False  # adds a pass with the engine's own profiler, after the timed ones
    git: Name | None = None  # a revision, as it was typed
    build: Name | None = None  # a shell command


def setting_at(settings: Any, key: str) -> Any:
    """By dotted key. None if a section on the way is absent."""
    return reduce(lambda section, name: section and getattr(section, name), key.split("."), settings)


def with_setting(settings: Any, key: str, value: Any) -> Any:
    """A copy with another value at this dotted key."""
    name, _, rest = key.partition(".")
    return replace(settings, **{name: with_setting(getattr(settings, name), rest, value) if rest else value})


@cache
def defaults_of(backend: str = Backend.kind, counters: str = Counters.kind) -> dict[str, Any]:
    """By dotted key, the default of each setting that a point of these kinds has."""
    point = Point(Model(for_each=ModelFile()), backend=Backend(backend), counters=Counters(counters))
    return flatten(plain(point)) | {"backend.kind": Backend.kind, "counters.kind": Counters.kind}


@cache
def built_in_defaults() -> dict[str, Any]:
    """The same, over all the built-in kinds."""
    tables = [defaults_of(backend, counters) for backend in Backend.BUILT_IN for counters in Counters.BUILT_IN]
    return {key: value for table in tables for key, value in table.items()}
