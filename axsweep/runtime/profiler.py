"""What a pipeline's steps cost, and what the process uses meanwhile."""

import ctypes
import logging
import resource
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from axsweep.cpus import allowed_cpus, usable_cpus

SOURCE_PULL = "source_pull"
# The kernel adds a running thread's time to its process's only at each tick, every 1 to 10 ms.
SHORTEST_CPU_READING_S = 0.05
Observe = Callable[..., None]  # `OperatorProfiler.observe`, bound to a step's name
LOGGER = logging.getLogger("axsweep.runtime")
_THIS_THREAD: int | None = getattr(resource, "RUSAGE_THREAD", None)
_clock_gettime, _Timespec = ctypes.CDLL(None).clock_gettime, ctypes.c_long * 2


def _minor_faults() -> int:
    return 0 if _THIS_THREAD is None else resource.getrusage(_THIS_THREAD).ru_minflt


def _thread_time_without_gil() -> float:
    """Reading this clock makes Linux notice a spent time slice. A thread preempted with the GIL stalls all others."""
    now = _Timespec()
    _clock_gettime(time.CLOCK_THREAD_CPUTIME_ID, now)
    return float(now[0] + now[1] / 1e9)


@dataclass(slots=True)
class _Row:
    kind: str
    count: int = 0
    total_ms: float = 0.0
    min_ms: float = float("inf")
    max_ms: float = 0.0
    cpu_ms: float = 0.0
    faults: int = 0


class OperatorProfiler:
    """Totals of wall time, thread CPU time and minor page faults by step. Any thread may record."""

    def __init__(self) -> None:
        self._rows: dict[str, _Row] = {}
        self._figures: dict[str, dict[str, tuple[float, int]]] = {}  # by step and key: a total and a count
        self._lock = threading.Lock()

    def record(self, name: str, wall_ms: float, cpu_ms: float = 0.0, faults: int = 0, kind: str = "host") -> None:
        """Add one call. Its kind is `host`, `device`, or `stage` for work that is no step, such as the source pull."""
        with self._lock:
            row = self._rows.get(name) or self._rows.setdefault(name, _Row(kind))
            row.count += 1
            row.total_ms += wall_ms
            row.cpu_ms += cpu_ms
            row.faults += faults
            if wall_ms < row.min_ms:
                row.min_ms = wall_ms
            if wall_ms > row.max_ms:
                row.max_ms = wall_ms

    def observe(self, name: str, **figures: float) -> None:
        """Add a sample of a step's other figures, such as a batch's size. Its row gets the mean of each."""
        with self._lock:
            totals = self._figures.setdefault(name, {})
            for key, value in figures.items():
                total, count = totals.get(key, (0, 0))
                totals[key] = total + value, count + 1

    def timed(self, name: str, kind: str, run: Callable[..., Any], releases_gil: bool = False) -> Callable[..., Any]:
        """Like `run`, but records each call that returns. The GIL is given up only if `run` does so anyway."""
        record, wall_clock = self.record, time.perf_counter
        cpu_clock = _thread_time_without_gil if releases_gil else time.thread_time

        def call(*arguments: Any) -> Any:
            faults, cpu, start = _minor_faults(), cpu_clock(), wall_clock()
            result = run(*arguments)
            end = wall_clock()
            record(name, (end - start) * 1e3, (cpu_clock() - cpu) * 1e3, _minor_faults() - faults, kind)
            return result

        return call

    def summary(self) -> dict[str, dict[str, Any]]:
        """Rows by name, the greatest `total_ms` first. Means are per call."""
        with self._lock:
            return {
                name: {
                    "kind": row.kind,
                    "count": row.count,
                    "total_ms": row.total_ms,
                    "mean_ms": row.total_ms / row.count,
                    "min_ms": row.min_ms,
                    "max_ms": row.max_ms,
                    "cpu_mean_ms": row.cpu_ms / row.count,
                    "faults_mean": None if _THIS_THREAD is None else row.faults / row.count,
                    **{key: total / count for key, (total, count) in self._figures.get(name, {}).items()},
                }
                for name, row in sorted(self._rows.items(), key=lambda item: -item[1].total_ms)
            }


class ResourceMonitor:
    """This process's CPU use and peak resident memory within a `with` block."""

    def __init__(self, interval_s: float = 0.05) -> None:
        import psutil

        self._process = psutil.Process()
        self._interval_s = interval_s
        self._cpu_count = usable_cpus()
        self._cpu_cores: float | None = None
        self._peak_bytes = 0

    def __enter__(self) -> "ResourceMonitor":
        self._stop = threading.Event()
        self._peak_bytes = self._process.memory_info().rss
        self._sampler = threading.Thread(target=self._watch, name="axsweep-monitor", daemon=True)
        self._sampler.start()
        # psutil's CPU times come in ticks of 10 ms, too coarse for a short pass.
        self._began = time.perf_counter(), time.process_time()
        return self

    def __exit__(self, *error: object) -> None:
        cpu_s, wall_s = time.process_time() - self._began[1], time.perf_counter() - self._began[0]
        self._cpu_cores = min(cpu_s / wall_s, len(allowed_cpus())) if wall_s >= SHORTEST_CPU_READING_S else None
        self._stop.set()
        self._sampler.join()

    def summary(self) -> dict[str, Any]:
        """`cpu_pct` is a share of the usable cores, so 100 is saturation; None for a brief block. Memory is in MiB."""
        return {
            "cpu_pct": None if self._cpu_cores is None else 100 * self._cpu_cores / self._cpu_count,
            "cpu_cores": self._cpu_cores,
            "cpu_count": self._cpu_count,
            "peak_mem_mb": self._peak_bytes / 2**20,
        }

    def _watch(self) -> None:
        stopped = False
        while not stopped:
            stopped = self._stop.wait(self._interval_s)
            self._peak_bytes = max(self._peak_bytes, self._process.memory_info().rss)
