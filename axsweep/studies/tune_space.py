"""The points that `tune` may measure: those that the user listed, times the settings that were left open."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import product
from typing import Any, NamedTuple

from axsweep.analysis.tuning import BATCH, WINDOW
from axsweep.backends.engines import EngineBackend, default_backend_for, engine_backends, powers_of_two
from axsweep.config.choices import Assignment
from axsweep.config.keys import ResolvedConfig
from axsweep.config.matrix import Matrix, Words
from axsweep.config.resolve import Resolver
from axsweep.config.sources import ConfigSources
from axsweep.cpus import usable_cpus
from axsweep.errors import Faults, UserError
from axsweep.records.point import Backend

MOST_LISTED = 500
LARGEST_WINDOW = 16  # unless the CPUs or a batch call for more


class Option(NamedTuple):
    assignment: Assignment  # the keys that give this point in a sweep
    config: ResolvedConfig
    counts: dict[str, int]  # see `Trial`


class Space:
    """Raises UserError."""

    def __init__(self, words: Words, sources: ConfigSources) -> None:
        matrix = Matrix(words, sources, faults := list[str]())
        self._resolver, listed = Resolver(matrix), matrix.expand()
        if faults:
            raise Faults(faults)
        if len(listed) > MOST_LISTED:
            raise UserError(f"the lists give {len(listed):,} points, and tune's limit is {MOST_LISTED}; shorten them")
        varied = {key for each in listed for key in each if any(other.get(key) != each[key] for other in listed)}
        if whole := sorted(key for key in varied if _section(key) in ("video", "budget", "cpus")):
            raise UserError(f"tune takes one value of {whole[0]}, since it is no setting to choose; tune each apart")
        self.has_own_budget = any(_section(key) == "budget" for key in listed[0])
        self.skipped: list[str] = []  # why, for each back end that is left out
        self.options = [option for each in listed for engine in self._engines(each) for option in _variations(*engine)]
        # The default settings keep what the user fixed. They may lie outside a list, and then cannot win.
        fixed = {k: v for k, v in listed[0].items() if not (k in varied and _section(k) in ("backend", "cores"))}
        self.defaults = [_option(*engine, {}) for engine in self._engines(fixed)]
        self.skipped = list(dict.fromkeys(self.skipped))
        if not (self.options and self.defaults):
            raise Faults(self.skipped)

    def _engines(self, assignment: Assignment) -> list[tuple[Assignment, ResolvedConfig]]:
        """The point on each back end that may run it, the default one first."""
        is_chosen = "backend" in assignment or "backend.kind" in assignment
        first = {key: value for key, value in assignment.items() if is_chosen or _section(key) != "backend"}
        given = self._resolver.resolved(first, faults := list[str]())
        if faults or not given:
            raise Faults(faults)
        if unfit := [key for key in ("cameras", "git", "build") if getattr(given, key)]:
            raise UserError(
                f"tune takes no {unfit[0]}; write the winner with -o FILE, and add {unfit[0]}= to that sweep"
            )
        choices, path = [assignment], given.model.path
        if not is_chosen and isinstance(given.backend, EngineBackend):
            readers = [each.kind for each in engine_backends() if each.may_read(path)] or [given.backend.kind]
            readers.sort(key=lambda kind: (kind != given.backend.kind, kind != default_backend_for(path).kind))
            choices = [assignment if kind == given.backend.kind else assignment | {"backend": kind} for kind in readers]
        found = []
        for choice in choices:
            config = self._resolver.resolved(choice, faults := list[str]())
            if faults or not config:
                self.skipped += faults
            elif isinstance(backend := config.backend, EngineBackend) and not backend.is_installed():
                advice = f"It is worth trying on this model: pip install 'axsweep[{backend.EXTRA}]'"
                self.skipped.append(f"backend={backend.kind} is not installed. {advice if backend.EXTRA else ''}")
            else:
                found.append((choice, config))
        return found


def _variations(assignment: Assignment, config: ResolvedConfig) -> Iterator[Option]:
    """A setting is open unless the user or a config gave it a value."""
    backend, defaults = config.backend, Backend(config.backend.kind)
    axes = {
        f"backend.{name}": values
        for name, values in backend.searchable(_cpus(config)).items()
        if f"backend.{name}" not in assignment and getattr(backend, name) == getattr(defaults, name)
    }
    for values in product(*axes.values()):
        settings = dict(zip(axes, values, strict=True))
        yield (automatic := _option(assignment, config, settings))
        if WINDOW in assignment or config.cores:
            continue
        batch = automatic.counts.get(BATCH, 1)
        for window in powers_of_two(max(LARGEST_WINDOW, 2 * automatic.counts[WINDOW])):
            if window != automatic.counts[WINDOW] and (batch == 1 or window >= 2 * batch):
                yield _option(assignment, config, settings | {WINDOW: window})


def _option(assignment: Assignment, config: ResolvedConfig, settings: Mapping[str, Any]) -> Option:
    """`settings` are the window and those of the back end, by dotted key."""
    own = {key.removeprefix("backend."): value for key, value in settings.items() if key != WINDOW}
    backend = replace(config.backend, **own)
    changed = {f"backend.{name}": value for name, value in own.items() if value != getattr(config.backend, name)}
    counts = {
        f"backend.{name}": getattr(backend, name)
        for name, values in backend.searchable(_cpus(config)).items()
        if all(type(value) is int for value in values)
    }
    cores = settings.get(WINDOW, config.cores)
    counts[WINDOW] = cores or 2 * _cpus(config) * counts.get(BATCH, 1)  # about what the stream picks
    changed |= {WINDOW: cores} if WINDOW in settings else {}
    return Option(assignment | changed, replace(config, backend=backend, cores=cores), counts)


def _cpus(config: ResolvedConfig) -> int:
    return math.ceil(min(usable_cpus(), len(config.cpus) if config.cpus else math.inf))


def _section(key: str) -> str:
    return key.partition(".")[0]
