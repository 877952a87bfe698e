"""Run a benchmark's passes in order, and gather their results."""

import logging
import math
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any

from axsweep.bench.limits import Limit
from axsweep.bench.result import BenchmarkRefused, BenchmarkResult, host_device, occupancy

if TYPE_CHECKING:
    from axsweep.runtime.video.source import Playable

DEFAULT_DEVICE_SECONDS = 10.0
# Under `settle_pct` most of the time goes to fps, which a host's slow swings move more than its interval shows.
THROUGHPUT_SETTLES_AFTER_S = 3.0
PROFILED_SHARE = 0.25


def refuse_if_debug_logging() -> None:
    """Raise BenchmarkRefused if per-frame DEBUG logging is on right now."""
    from axsweep.runtime.profiler import LOGGER

    if LOGGER.isEnabledFor(logging.DEBUG):
        raise BenchmarkRefused(
            f"DEBUG logging is on for {LOGGER.name}, which logs every frame and would slow every number; "
            f'turn it off with logging.getLogger("{LOGGER.name}").setLevel(logging.INFO)'
        )


def benchmark_pipeline(
    runnable: Callable[[Any], Any],
    video: "Playable",
    *,
    warmup: int = 10,
    iterations: int = 1000,
    cores: int | None = None,
    frames: int | None = None,
    seconds: float | None = None,
    device_frames: int | None = None,
    device_seconds: float | None = None,
    latency_seconds: float | None = None,
    settle_pct: float | None = None,
    turns: int | None = None,
    turns_from: float | None = None,
    decode_threads: int | None = None,
    cameras: int | None = None,
    rate: float | None = None,
    live_seconds: float | None = None,
    live_max_p99_ms: float | None = None,
    live_max_dropped_pct: float | None = None,
    live_only: bool = False,
    on_pass: Callable[[str], object] | None = None,
) -> BenchmarkResult:
    """Measure a built pipeline on a video, an image, or a list of frames.

    After `warmup` untimed runs come four passes, each ending at whichever of its bounds it reaches first:

    - latency: the first frame, serially (`iterations`, `latency_seconds`);
    - throughput: a stream with `cores` frames in flight (`frames`, `seconds`). With neither bound a clip plays once,
      and an image counts as `iterations` frames;
    - profiled: the same stream and bounds, with each step timed;
    - device: the device step alone, at the same window, on frames from all over the clip (`device_frames`,
      `device_seconds`; with neither, 10 s).

    With `cameras`, a live pass follows, or with `live_only` takes their place: so many cameras play the video at `rate`
    (by default the file's) for `live_seconds` (by default `seconds`, or as long as a p99 needs). It runs twice as
    long if it just misses `live_max_p99_ms` or `live_max_dropped_pct`, and ends early if it can't meet them even then.

    With `settle_pct`, a pass also ends once its 95% interval is within that many percent, and the profiled pass
    gets at most a quarter of the throughput pass's time. `on_pass` is called outside the clocks with a pass's name as
    it begins, and with "" as it ends.

    `turns` cuts the passes into so many, which only `iterations` and `frames` bound, and leaves out the device pass.
    The video plays from `turns_from`, from 0 to 1. `on_pass` is called around each turn, which is taken again if the
    call at its end returns True.

    Raises BenchmarkRefused under DEBUG logging, for a step whose work is left undone, or for more cameras than fit in
    memory. Raises ValueError for a bound that isn't positive or an empty video.
    """
    refuse_if_debug_logging()
    _check_count("warmup", warmup, least=0)
    _check_count("iterations", iterations)
    counts = {"frames": frames, "device_frames": device_frames, "turns": turns}
    for name, count in (counts | {"decode_threads": decode_threads, "cameras": cameras}).items():
        if count is not None:
            _check_count(name, count)
    _check_positive(
        seconds=seconds, device_seconds=device_seconds, latency_seconds=latency_seconds, settle_pct=settle_pct
    )
    _check_positive(rate=rate, live_seconds=live_seconds, live_max_p99_ms=live_max_p99_ms)
    if not cameras and (rate or live_only):
        raise ValueError("rate and live_only need cameras")

    from axsweep.bench import passes, sampled
    from axsweep.runtime import profiler, scheduler
    from axsweep.runtime.ops.base import as_operator
    from axsweep.runtime.video.sampling import sample
    from axsweep.runtime.video.source import Footage

    if cameras:
        from axsweep.bench import live
    if turns:
        from axsweep.bench.turns import passes_in_turns

    @contextmanager
    def measuring(name: str) -> Iterator[None]:
        if on_pass:
            on_pass(name)
        yield
        if on_pass:
            on_pass("")
        refuse_if_debug_logging()  # a step may have turned it on

    pipeline = as_operator(runnable)
    window = pipeline.window(cores)
    with closing(Footage(video, pipeline.takes_frames, decode_threads)) as footage:
        # Planned first, so that too many cameras are refused before anything is measured.
        live_plan = live.plan_live(footage, cameras, rate, decode_threads, live_seconds, seconds) if cameras else None

        def live_pass() -> dict[str, Any]:
            if not live_plan:
                return {}
            with measuring("live"):
                return live.play(pipeline, footage, window, live_plan, live_max_p99_ms, live_max_dropped_pct)

        if footage.is_image and not (frames or seconds):
            frames = iterations
        if not (device_frames or device_seconds):
            device_seconds = DEFAULT_DEVICE_SECONDS

        with measuring("warmup"):
            passes.warm_up(pipeline, footage, warmup, window)
        if turns:
            bounds = turns, turns_from or 0.0, iterations, frames or iterations
            return passes_in_turns(pipeline, footage, window, on_pass or (lambda name: None), *bounds)
        if live_only:
            return BenchmarkResult({}, {}, {}, {}, {}, {}, {}, {}, live=live_pass())
        with measuring("latency"):
            latency = passes.serial_latency(pipeline, footage, Limit(iterations, latency_seconds, settle_pct))

        footage.rewind()
        monitor = profiler.ResourceMonitor()
        limit = Limit(frames, seconds, settle_pct, THROUGHPUT_SETTLES_AFTER_S)
        with measuring("throughput"), monitor:
            plain = passes.streamed(pipeline, footage, window, limit)

        footage.rewind()
        if settle_pct:
            limit = Limit(frames, PROFILED_SHARE * plain.rate()["seconds"], settle_pct)
        with measuring("profiled"), scheduler.profiling() as steps:
            profiled = passes.streamed(pipeline, footage, window, limit).rate()

        # Only now, so that the frames and their tensors are not in the throughput pass's memory.
        frames_from_all_over = partial(sample, video, footage, pipeline.takes_frames)
        most = device_frames and max(device_frames, iterations)
        calls, typical_ms = sampled.study(pipeline, footage, frames_from_all_over, most)
        if typical_ms is not None:
            latency["typical_ms"] = typical_ms
        with measuring("device"):
            device = passes.device_alone(calls, window, Limit(device_frames, device_seconds, settle_pct))
        live_figures = live_pass()

    source = plain.queue()
    if footage.clip:
        source["decode_threads"], source["rate"] = footage.clip.decode_threads, footage.clip.rate
        if footage.clip.damage:
            source["damage"] = footage.clip.damage
    per_operator, resources = steps.summary(), monitor.summary()
    split = host_device(per_operator, profiled["frames"])
    return BenchmarkResult(
        latency=latency,
        per_operator=per_operator,
        host_device=split,
        throughput=plain.throughput(),
        source=source,
        device_throughput=device,
        resources=resources,
        occupancy=occupancy(split, profiled["fps"], window, resources),
        live=live_figures,
    )


def _check_count(name: str, value: Any, least: int = 1) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or value < least:
        raise ValueError(f"{name} must be {'' if least else '0 or '}a positive integer, not {value!r}")


def _check_positive(**bounds: Any) -> None:
    for name, value in bounds.items():
        if value is not None and (
            isinstance(value, bool) or not isinstance(value, Real) or not 0 < float(value) < math.inf
        ):
            raise ValueError(f"{name} must be a positive number, not {value!r}")
