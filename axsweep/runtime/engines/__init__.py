"""Inference engines behind one interface, and the settings that this process opens them with."""

import pkgutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from axsweep.backends import EngineBackend
from axsweep.errors import UserError
from axsweep.records.point import Backend


class Input(NamedTuple):
    name: str
    shape: tuple[int | str, ...]  # text stands for a dynamic size
    dtype: str


class Engine(Protocol):
    inputs: list[Input]

    def start(self, shapes: Mapping[str, tuple[int, ...]]) -> dict[str, str]:
        """Get ready to run, with those of the inputs' shapes that are known. Returns the settings in effect."""

    def reserve(self, window: int) -> None:
        """Get ready for this many concurrent calls of `run`."""

    def run(self, feed: dict[str, Any]) -> list[Any]:
        """The outputs, which belong to the caller."""


@dataclass
class _Process:
    backend: Backend = field(default_factory=Backend)
    cores: int | None = None
    loaded: list[dict[str, str]] = field(default_factory=list)


_process = _Process()


def use_backend(backend: Backend, cores: int | None = None) -> None:
    """Set the engine settings of every later `op.load` in this process, and forget the engines loaded before."""
    _process.backend, _process.cores, _process.loaded = backend, cores, []


def engine_settings() -> dict[str, str]:
    """What is in effect in the engines loaded. Where they differ, each value is listed."""
    names = dict.fromkeys(name for settings in _process.loaded for name in settings)
    return {
        name: ", ".join(dict.fromkeys(settings[name] for settings in _process.loaded if name in settings))
        for name in names
    }


def import_engine(backend: Backend | None = None) -> Callable[[Path, Backend, int | None], Engine]:
    """Import a backend's library, by default this process's, and give its engine's class. Raises UserError."""
    backend = backend or _process.backend
    if not isinstance(backend, EngineBackend):
        raise UserError(f"backend={backend.kind} has no engine for op.load; it takes its vendor's recipe")
    engine: Callable[[Path, Backend, int | None], Engine] = pkgutil.resolve_name(backend.ENGINE)
    return engine


def open_engine(path: Path, backend: Backend | None) -> Engine:
    """Raises UserError."""
    return import_engine(backend)(path, backend or _process.backend, _process.cores)


def start_engine(engine: Engine, shapes: Mapping[str, tuple[int, ...]]) -> None:
    """Raises UserError."""
    if (settings := engine.start(shapes)) not in _process.loaded:
        _process.loaded.append(settings)
