"""The timed loops of a benchmark."""

import itertools
import threading
from array import array
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from time import perf_counter
from typing import Any

from axsweep.bench.limits import Countdown, Limit
from axsweep.bench.sampled import DeviceCall, walk
from axsweep.bench.statistics import latency_stats, median_interval_pct, percentile, steadiness
from axsweep.runtime.ops.base import Operator
from axsweep.runtime.threads import batch_scheduling, start_thread
from axsweep.runtime.video.source import Footage, VideoSource


def warm_up(pipeline: Operator, footage: Footage, frames: int, window: int) -> None:
    """Run the first frame. Some of those runs fill the window, since an engine grows its memory under concurrency."""
    pipeline.reserve(window)
    concurrent = min(window, frames // 2)
    deque(pipeline.stream((footage.first() for _ in range(concurrent)), max_in_flight=window), maxlen=0)
    if frames:
        walk(pipeline, footage.first())  # so that a lazy step is refused before it is measured
    for _ in range(frames - concurrent - 1):
        pipeline(footage.first())


def serial_latency(pipeline: Operator, footage: Footage, limit: Limit) -> dict[str, Any]:
    return latency_summary(serial_samples_ms(pipeline, footage, limit))


def latency_summary(samples_ms: Sequence[float]) -> dict[str, Any]:
    return {**latency_stats(samples_ms), "p50_interval_pct": median_interval_pct(samples_ms)}


@batch_scheduling()
def serial_samples_ms(pipeline: Operator, footage: Footage, limit: Limit) -> Sequence[float]:
    samples_ms = array("d")
    countdown = Countdown(limit, end := perf_counter(), lambda: median_interval_pct(samples_ms))
    while countdown.allows(len(samples_ms), end):
        frame = footage.first()
        start = perf_counter()
        pipeline(frame)
        end = perf_counter()
        samples_ms.append((end - start) * 1e3)
    return samples_ms


@dataclass
class Streamed:
    """The samples of a streamed pass: two numbers a frame."""

    window: int
    source: VideoSource
    start_s: float = 0.0
    entered_s: "array[float]" = field(default_factory=lambda: array("d"))
    finished_s: "array[float]" = field(default_factory=lambda: array("d"))
    depths: Counter[int] = field(default_factory=Counter)

    def rate(self) -> dict[str, Any]:
        return _rate(self.start_s, self.finished_s, self.window)

    def throughput(self) -> dict[str, Any]:
        loaded_ms = sorted((end - start) * 1e3 for start, end in zip(self.entered_s, self.finished_s, strict=True))
        return {
            **self.rate(),
            "loaded_p50_ms": percentile(loaded_ms, 0.5),
            "loaded_p99_ms": percentile(loaded_ms, 0.99),
            **steadiness(self.finished_s, self.window)._asdict(),
        }

    def queue(self) -> dict[str, Any]:
        return {
            "queue_mean": sum(depth * count for depth, count in self.depths.items()) / self.depths.total(),
            "queue_min": min(self.depths),
            "queue_max": max(self.depths),
            "queue_capacity": self.source.capacity,
            "loops": self.source.loops,
        }


def streamed(pipeline: Operator, footage: Footage, window: int, limit: Limit) -> Streamed:
    """The clock starts before the decoder does, and stops when the last frame is yielded."""
    source = VideoSource(footage, window, looped=bool(limit.frames or limit.seconds), frames=limit.frames)
    samples = Streamed(window, source)
    entered_s, finished_s, depths = samples.entered_s, samples.finished_s, samples.depths

    # A frame that is already decoded enters the window when a place comes free, though its thread may wait for a CPU.
    admitted_s: dict[int, float] = {}

    def frames() -> Iterator[Any]:
        countdown = Countdown(limit, samples.start_s, lambda: steadiness(finished_s, window).fps_interval_pct)
        depth = source.depth()
        for frame in source:
            depths[depth] += 1
            entered_s.append(admitted_s.pop(len(entered_s), 0.0) or perf_counter())
            yield frame
            if not countdown.allows(len(entered_s), perf_counter()):
                return
            depth = source.depth()

    with closing(pipeline.stream(frames(), max_in_flight=window)) as results:
        samples.start_s = perf_counter()
        with source:
            for _ in results:
                finished_s.append(now_s := perf_counter())
                if (next_to_enter := len(finished_s) + window - 1) < len(entered_s) + source.depth():
                    admitted_s[next_to_enter] = now_s
                source.refill()
    return samples


def device_alone(calls: Sequence[Sequence[DeviceCall]], window: int, limit: Limit) -> dict[str, Any]:
    """A window of threads that each call the device steps back to back, so the device never waits for the host.

    `calls` has those of each sampled frame, and the frames take turns.
    """
    if not any(calls):
        return {"fps": None, "frames": 0, "seconds": 0.0, "in_flight": window, "fps_interval_pct": None}
    finished_s = array("d")
    errors: list[BaseException] = []
    tickets, go = itertools.count(), threading.Event()

    def interval_pct() -> float | None:
        return steadiness(finished_s, window).fps_interval_pct

    def work() -> None:
        go.wait()
        now_s = start_s
        try:
            while not errors and countdown.allows(ticket := next(tickets), now_s):
                for call in calls[ticket % len(calls)]:
                    call()
                finished_s.append(now_s := perf_counter())
        except BaseException as error:
            errors.append(error)

    start_s, threads = 0.0, []
    try:
        for _ in range(min(window, limit.frames or window)):
            threads.append(start_thread("device", work))
        countdown = Countdown(limit, start_s := perf_counter(), interval_pct)
        go.set()
        for thread in threads:
            thread.join()
    except BaseException as error:  # Ctrl-C, or no more threads
        errors.insert(0, error)
        go.set()
        for thread in threads:
            thread.join()
    if errors:
        raise errors[0]
    return {**_rate(start_s, finished_s, window), "fps_interval_pct": interval_pct()}


def _rate(start_s: float, finished_s: Sequence[float], window: int) -> dict[str, Any]:
    seconds = max(finished_s) - start_s
    return {"fps": len(finished_s) / seconds, "frames": len(finished_s), "seconds": seconds, "in_flight": window}
