"""The interface that an inference engine implements, and the scope that says which engine `op.load` uses."""

import pkgutil
import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from axsweep.backends import EngineBackend
from axsweep.errors import UserError
from axsweep.records.outcome import Layer
from axsweep.records.point import Backend

ANY_BATCH = -1  # in the shapes that `start` gets, if the engine `takes_any_batch`
Feed = dict[str, Any]  # an array by input name


class Input(NamedTuple):
    name: str
    shape: tuple[int | str, ...]  # text stands for a dynamic size
    dtype: str  # as NumPy names it


class Engine(ABC):
    """Runs one model file. A subclass sets `inputs` in its constructor, and implements `run`.

    Import the library at the top of the subclass's module, which keeps that time out of `load_ms`. Raise UserError for
    a file that cannot be loaded, or a setting that cannot take effect.
    """

    inputs: list[Input]
    output_names: Sequence[str] = ()  # in the order in which `run` gives them
    metadata: Mapping[str, str] = {}  # what the exporter wrote into the file
    quantization: Mapping[str, tuple[float, int]] = {}  # the scale and zero point of each quantized input, by name
    # These two matter only with a batch above 1.
    takes_any_batch = False  # it stays fast if the batch's size changes between runs; else each size gets an engine
    parallel_runs = 1  # how many runs the device works on at once; further frames wait, and are gathered meanwhile

    @classmethod  # noqa: B027 (optional)
    def check_settings(cls, backend: Any) -> None:
        """Called in planning, with no model. Raises UserError for a device or option that cannot take effect here."""

    def __init__(self, path: Path, backend: Any, cores: int | None) -> None:
        """`backend` is the `EngineBackend` whose `ENGINE` names this class. `cores` is the run's window, if known."""
        self.path, self.backend, self.cores = path, backend, cores

    def start(self, shapes: Mapping[str, tuple[int, ...]]) -> dict[str, str]:
        """Called once before any run, with the inputs' shapes where known. Returns the settings really in effect."""
        return {}

    def reserve(self, window: int) -> None:  # noqa: B027 (optional)
        """Get ready for this many concurrent calls of `run`, so that no frame pays for it."""

    @abstractmethod
    def run(self, feed: dict[str, Any]) -> list[Any]:
        """The outputs, in memory of their own, for an array by input name. Several threads call it at once."""

    def profile_layers(self, feeds: Sequence[Feed], left_out: int) -> list[Layer]:
        """Run each feed under the engine's own profiler, if it has one, and give each layer's mean time per run.

        The first `left_out` runs are a warm-up, and don't count.
        """
        return []


@dataclass
class EngineScope:
    """The back end that models are loaded on, and the settings of each engine that has started under it."""

    backend: Backend = field(default_factory=Backend)
    cores: int | None = None
    started: list[dict[str, str]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # for the run's record
    keep_cold: bool = False  # a decoder's trial run of a model must not warm the engine that will be measured
    trial_ms: float = 0.0  # spent on such runs
    loaded: list[Path] = field(default_factory=list)  # the model files
    in_use: list[Engine] = field(default_factory=list)
    opener: int = field(default_factory=threading.get_ident)

    def settings(self) -> dict[str, str]:
        """What is in effect in those engines. Where they differ, each value is listed."""
        names = dict.fromkeys(name for settings in self.started for name in settings)
        return {name: ", ".join(dict.fromkeys(each[name] for each in self.started if name in each)) for name in names}


# Not a ContextVar, which a thread that a recipe starts would not inherit: it would load on the default back end.
_open_scopes: list[EngineScope] = []
_opening = threading.Lock()


def current() -> EngineScope:
    """The innermost open scope, or else the defaults."""
    return next(reversed(_open_scopes), None) or EngineScope()


@contextmanager
def using(backend: Backend, cores: int | None = None) -> Iterator[EngineScope]:
    """Until the block ends, `op.load` uses this back end on every thread. Blocks nest, within one thread only."""
    scope = EngineScope(backend, cores)
    with _opening:
        if current().opener != scope.opener:
            raise UserError("another thread is in an engines.using() block; give this one's op.load a backend= instead")
        _open_scopes.append(scope)
    try:
        yield scope
    finally:
        _open_scopes.pop()


def import_engine(backend: Backend) -> type[Engine]:
    """Import a back end's engine, and its library with it. Raises UserError."""
    if not isinstance(backend, EngineBackend):
        raise UserError(f"backend={backend.kind} has no engine for op.load; it takes its vendor's recipe")
    engine: type[Engine] = pkgutil.resolve_name(backend.ENGINE)
    return engine
