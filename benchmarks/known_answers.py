"""Pipelines of steps with known durations: do the reported figures match the steps' own clocks within 3%?

Latency under load, with a source slower than the pipeline, may be off by 0.2 ms if that is more.

python -m benchmarks.known_answers
"""

import statistics
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator

from axsweep.bench import benchmark_pipeline
from axsweep.runtime import op

TOLERANCE_PCT, TOLERANCE_MS = 3.0, 0.2
SHAPES_MS = {  # decode, host before, device, host after
    "device-bound": (0.1, 1, 16, 1),
    "host-bound": (0.1, 12, 2, 4),
    "decode-bound": (8, 1, 2, 1),
}
SLOW_SOURCES_MS = {"2 ms step at 25 fps": (40, 2), "25 ms step at 100 fps": (10, 25)}  # decode, device


class Clocked:
    """A source and steps that sleep, and note when they did, by pass."""

    def __init__(self, decode_ms: float) -> None:
        self.decode = self.sleeper("decode", decode_ms)
        self.spans: dict[tuple[str, str], list[tuple[float, float]]] = defaultdict(list)
        self.pass_name = ""

    def on_pass(self, name: str) -> None:
        self.pass_name = name

    def sleeper(self, kind: str, duration_ms: float) -> Callable[[int], int]:
        def step(value: int) -> int:
            start = time.perf_counter()
            time.sleep(duration_ms / 1e3)
            self.spans[self.pass_name, kind].append((start, time.perf_counter()))
            return value

        return step

    def __iter__(self) -> Iterator[int]:
        return map(self.decode, range(100))

    def busy_s(self, kind: str) -> float:
        return sum(end - start for start, end in self.spans["profiled", kind])

    def elapsed_s(self, pass_name: str) -> float:
        starts = [start for kind in ("decode", "device") for start, _ in self.spans[pass_name, kind]]
        return max(end for kind in ("host", "device") for _, end in self.spans[pass_name, kind]) - min(starts)

    def frames(self, pass_name: str) -> int:
        return len(self.spans[pass_name, "device"])


def errors_pct(durations_ms: tuple[float, ...], window: int, seconds: float) -> dict[str, float]:
    """How far each reported figure is from the one that the steps' clocks give."""
    own = Clocked(durations_ms[0])
    before, device, after = map(own.sleeper, ("host", "device", "host"), durations_ms[1:])
    result = benchmark_pipeline(
        op.seq(before, op.device(device), after).optimized(),
        own,
        warmup=2,
        iterations=2,
        cores=window,
        seconds=seconds,
        device_seconds=seconds / 2,
        on_pass=own.on_pass,
    )
    device_s, host_s, elapsed_s = own.busy_s("device"), own.busy_s("host"), own.elapsed_s("profiled")
    pairs = {
        "fps": (result.throughput["fps"], own.frames("throughput") / own.elapsed_s("throughput")),
        "device_fps": (result.device_throughput["fps"], own.frames("device") / own.elapsed_s("device")),
        "device_ms": (result.host_device["device_ms"], 1e3 * device_s / own.frames("profiled")),
        "host_ms": (result.host_device["host_ms"], 1e3 * host_s / own.frames("profiled")),
        "occupancy": (result.occupancy["device_pct"], 100 * device_s / elapsed_s / window),
        "depth": (result.occupancy["in_flight_depth"], (device_s + host_s) / elapsed_s),
    }
    return {name: 100 * (reported / known - 1) for name, (reported, known) in pairs.items()}


def loaded_latency_ms(decode_ms: float, device_ms: float, window: int, frames: int) -> tuple[float, float]:
    """The reported median latency under load, and the median time of the step by its own clock."""
    own = Clocked(decode_ms)
    result = benchmark_pipeline(
        op.device(own.sleeper("device", device_ms)),
        own,
        warmup=2,
        iterations=2,
        cores=window,
        frames=frames,
        device_frames=1,
        on_pass=own.on_pass,
    )
    known_ms = statistics.median(1e3 * (end - start) for start, end in own.spans["throughput", "device"])
    return result.throughput["loaded_p50_ms"], known_ms


def main() -> int:
    worst = 0.0
    for shape, durations_ms in SHAPES_MS.items():
        for window in (1, 4, 16):
            errors = errors_pct(durations_ms, window, seconds=0.8)
            worst = max(worst, *map(abs, errors.values()))
            print(f"{shape:13} window {window:2}:", ", ".join(f"{name} {e:+.2f}%" for name, e in errors.items()))
    print(f"worst error {worst:.2f}%")
    wrong = worst > TOLERANCE_PCT
    for shape, durations_ms in SLOW_SOURCES_MS.items():
        for window in (1, 4, 16):
            reported, known = loaded_latency_ms(*durations_ms, window, frames=25)
            wrong |= abs(reported - known) > max(TOLERANCE_MS, known * TOLERANCE_PCT / 100)
            print(f"{shape:21} window {window:2}: loaded p50 {reported:.3f} ms, {reported - known:+.3f} ms")
    return int(wrong)


if __name__ == "__main__":
    sys.exit(main())
