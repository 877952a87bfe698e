"""A benchmark's passes cut into short turns, between which another process can be measured."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from itertools import chain
from typing import Any, TypeVar

from axsweep.bench import passes
from axsweep.bench.limits import Limit
from axsweep.bench.result import BenchmarkResult, host_device, occupancy
from axsweep.records.pairing import LATENCY_SAMPLES
from axsweep.runtime import profiler, scheduler
from axsweep.runtime.ops.base import Operator
from axsweep.runtime.video.later_start import looped_from
from axsweep.runtime.video.source import Footage

T = TypeVar("T")
PROFILED_SHARE = 0.2  # of the throughput pass's turns


class _Resuming:
    """Frames that each play takes up where the last one left them."""

    def __init__(self, items: Iterator[Any]) -> None:
        self._items = items

    def __iter__(self) -> Iterator[Any]:
        return self._items


def passes_in_turns(
    pipeline: Operator,
    footage: Footage,
    window: int,
    on_pass: Callable[[str], object],
    turns: int,
    place: float,
    iterations: int,
    frames: int,
) -> BenchmarkResult:
    """`iterations` and `frames` are shared out over the turns. The streams play on from `place`, from 0 to 1."""

    def in_turns(name: str, count: int, measure: Callable[[], T]) -> list[T]:
        kept: list[T] = []
        while len(kept) < count:
            on_pass(name)
            measured = measure()
            if on_pass("") is not True or name != "throughput":
                kept.append(measured)
        return kept

    limit, monitor, peaks_mb = Limit(math.ceil(frames / turns)), profiler.ResourceMonitor(), []

    def stream() -> passes.Streamed:
        return passes.streamed(pipeline, resuming, window, limit)

    def stream_and_watch_memory() -> passes.Streamed:
        with monitor:
            streamed = stream()
        peaks_mb.append(monitor.summary()["peak_mem_mb"])
        return streamed

    with closing(looped_from(footage, place)) as items:
        resuming = Footage(_Resuming(items), pipeline.takes_frames)
        in_turns("warmup", 1, stream)
        serial = Limit(math.ceil(iterations / turns))
        serial_turns = in_turns("latency", turns, lambda: passes.serial_samples_ms(pipeline, footage, serial))
        samples_ms = list(chain.from_iterable(serial_turns))
        plain = _joined(in_turns("throughput", turns, stream_and_watch_memory))
        with scheduler.profiling() as steps:
            parts = in_turns("profiled", math.ceil(PROFILED_SHARE * turns), stream)

    # A turn is too short for the kernel's count of CPU time.
    resources = monitor.summary() | {"peak_mem_mb": max(peaks_mb), "cpu_pct": None, "cpu_cores": None}
    profiled, per_operator = _joined(parts).rate(), steps.summary()
    split = host_device(per_operator, profiled["frames"])
    return BenchmarkResult(
        latency=passes.latency_summary(samples_ms) | {LATENCY_SAMPLES: samples_ms},
        per_operator=per_operator,
        host_device=split,
        throughput=plain.throughput(),
        source=plain.queue() | {"loops": None},
        device_throughput={},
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
