"""The settings under which a stream runs: its default window, and the profiler if there is one."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from numbers import Integral

from axsweep.cpus import usable_cpus
from axsweep.runtime.profiler import OperatorProfiler

MAX_DEFAULT_WINDOW = 64


@dataclass(frozen=True)
class Scheduler:
    default_window: int
    profiler: OperatorProfiler | None = None

    def window(self, max_in_flight: int | None, batch: int = 1) -> int:
        """The window that a stream gets for this request. Raises ValueError.

        By default there is room for one batch to gather while another runs.
        """
        if max_in_flight is None and batch > 1:
            return max(min(self.default_window * batch, MAX_DEFAULT_WINDOW), 2 * batch)
        if max_in_flight is None:
            return self.default_window
        if isinstance(max_in_flight, bool) or not isinstance(max_in_flight, Integral) or max_in_flight < 1:
            raise ValueError(f"the window (cores, max_in_flight) must be a positive integer, not {max_in_flight!r}")
        return int(max_in_flight)


_current: ContextVar[Scheduler | None] = ContextVar("scheduler", default=None)


def current() -> Scheduler:
    """By default two frames per usable CPU, so that a CPU has work while a finished frame waits for its turn."""
    return _current.get() or Scheduler(min(2 * math.ceil(usable_cpus()), MAX_DEFAULT_WINDOW))


@contextmanager
def profiling() -> Iterator[OperatorProfiler]:
    """Streams that are created in this block record into the profiler that it gives."""
    profiler = OperatorProfiler()
    token = _current.set(replace(current(), profiler=profiler))
    try:
        yield profiler
    finally:
        _current.reset(token)
