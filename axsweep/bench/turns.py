"""A benchmark's passes cut into short turns, between which another process can be measured."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from typing import Any

from axsweep.bench import passes
from axsweep.bench.limits import Limit
from axsweep.bench.result import BenchmarkResult, host_device, occupancy
from axsweep.runtime import profiler, scheduler
from axsweep.runtime.ops.base import Operator
from axsweep.runtime.video.source import Footage

PROFILED_TURNS = 2


class _Playing:
    """Footage that loops, and that each turn takes up where the last one left it."""

    def __init__(self, footage: Footage) -> None:
        self.loops, self._items = 0, self._looped(footage)

    def __iter__(self) -> Iterator[Any]:
        return self._items

    def _looped(self, footage: Footage) -> Iterator[Any]:
        while True:
            yield from footage.play()
            self.loops += 1


def passes_in_turns(
    pipeline: Operator,
    footage: Footage,
    window: int,
    measuring: Callable[[str], AbstractContextManager[None]],
    turns: int,
    iterations: int,
    frames: int,
) -> BenchmarkResult:
    """`iterations` and `frames` are shared out over the turns. The time between turns doesn't count."""
    samples_ms: list[float] = []
    for _ in range(turns):
        with measuring("latency"):
            samples_ms += passes.serial_samples_ms(pipeline, footage, Limit(math.ceil(iterations / turns)))

    playing, limit = _Playing(footage), Limit(math.ceil(frames / turns))
    resumed, parts, peak_mem_mb = Footage(playing, pipeline.takes_frames), [], 0.0
    monitor = profiler.ResourceMonitor()
    for _ in range(turns):
        with measuring("throughput"), monitor:
            parts.append(passes.streamed(pipeline, resumed, window, limit))
        peak_mem_mb = max(peak_mem_mb, monitor.summary()["peak_mem_mb"])
    plain = _joined(parts)
    source = plain.queue() | {"loops": playing.loops}

    parts = []
    with scheduler.profiling() as steps:
        for _ in range(PROFILED_TURNS):
            with measuring("profiled"):
                parts.append(passes.streamed(pipeline, resumed, window, limit))
    profiled, per_operator = _joined(parts).rate(), steps.summary()

    if footage.clip and footage.clip.damage:
        source["damage"] = footage.clip.damage
    # A turn is too short for the kernel's count of CPU time.
    resources = monitor.summary() | {"peak_mem_mb": peak_mem_mb, "cpu_pct": None, "cpu_cores": None}
    split = host_device(per_operator, profiled["frames"])
    return BenchmarkResult(
        latency=passes.latency_summary(samples_ms),
        per_operator=per_operator,
        host_device=split,
        throughput=plain.throughput(),
        source=source,
        device_throughput=passes.device_alone([], window, limit),
        resources=resources,
        occupancy=occupancy(split, profiled["fps"], window, resources),
    )


def _joined(parts: Sequence[passes.Streamed]) -> passes.Streamed:
    """As one pass, on a clock that stood still between them."""
    whole = passes.Streamed(parts[0].window, parts[0].source)
    for part in parts:
        shift_s = (whole.finished_s[-1] if whole.finished_s else 0.0) - part.start_s
        whole.entered_s.extend(time_s + shift_s for time_s in part.entered_s)
        whole.finished_s.extend(time_s + shift_s for time_s in part.finished_s)
        whole.depths.update(part.depths)
    return whole
