"""The live pass: cameras play the clip at their own pace, into one pipeline."""

import math
from array import array
from contextlib import ExitStack, closing
from statistics import fmean, median
from time import perf_counter
from typing import Any, NamedTuple

from axsweep.bench.result import TooManyCameras
from axsweep.memory import free_bytes
from axsweep.records.point import MAX_RATE, MIN_RATE
from axsweep.records.tails import LEAST_FOR_P99
from axsweep.runtime.ops.base import Operator
from axsweep.runtime.profiler import ResourceMonitor
from axsweep.runtime.video.camera import QUEUED_FRAMES, Camera, camera_bytes
from axsweep.runtime.video.clip import VideoError
from axsweep.runtime.video.live_source import LiveSource
from axsweep.runtime.video.source import Footage

LEAD_IN_S = 0.5  # not counted, so that the queues have reached their usual depth
SHORTEST_S = 2.0  # of a pass that ends early
LAST_WAIT_S = 1.0  # for a decoder that has fallen behind to reach the last counted frame
USABLE_MEMORY = 0.9


class LivePlan(NamedTuple):
    cameras: int
    rate: float
    decode_threads: int
    frames: int  # to count, of each camera


def plan_live(
    footage: Footage,
    cameras: int,
    rate: float | None,
    decode_threads: int | None,
    seconds: float | None,
    least_s: float | None,
) -> LivePlan:
    """Without `seconds` the pass lasts `least_s`, or longer where a p99 needs it. Raises VideoError, TooManyCameras."""
    own_rate = (footage.clip.rate if footage.clip else None) or 0
    if not (rate := rate or (own_rate if MIN_RATE <= own_rate <= MAX_RATE else None)):
        name = footage.clip.path if footage.clip else "a list of frames"
        raise VideoError(f"{name} has no frame rate that cameras can play at; give one, such as video.rate=25")
    each, free = camera_bytes(footage, decode_threads or 1), free_bytes()
    if cameras > (most := int(USABLE_MEMORY * free / each)):
        raise TooManyCameras(
            f"cameras={cameras} needs about {cameras * each / 2**20:,.0f} MiB of memory, and {free / 2**20:,.0f} MiB "
            f"is free; at most {most} fit, so use fewer cameras or a smaller picture",
            most,
        )
    frames = max(1, round(seconds * rate)) if seconds else max(LEAST_FOR_P99, round((least_s or 0) * rate))
    return LivePlan(cameras, rate, decode_threads or 1, frames)


class _Answers:
    """For each frame of each camera, the time from when it was due until a result came for it or for a later frame.

    Leaving the dropped frames out would hide a stall, which drops nearly all the frames that it delays.
    """

    def __init__(
        self, plan: LivePlan, source: LiveSource, max_p99_ms: float | None, max_dropped_pct: float | None
    ) -> None:
        self._plan, self._source, self._max_p99_ms = plan, source, max_p99_ms or math.inf
        self._max_dropped_pct, self._has_failed = math.inf if max_dropped_pct is None else max_dropped_pct, False
        first = math.ceil(LEAD_IN_S * plan.rate)
        self.counted = range(first, first + plan.frames)
        self.latency_ms = [array("d") for _ in range(plan.cameras)]
        self.dropped = [bytearray() for _ in range(plan.cameras)]
        self._late_count, self._dropped_count = [0] * plan.cameras, [0] * plan.cameras

    def add(self, camera: int, number: int, now_s: float) -> None:
        """Record a result. The camera's frames since its last one were dropped."""
        for each in range(len(self.latency_ms[camera]), number + 1):
            latency_ms = 1e3 * (now_s - self._source.due_s(camera, each))
            self.latency_ms[camera].append(latency_ms)
            self.dropped[camera].append(each < number)
            if each in self.counted:
                self._late_count[camera] += latency_ms > self._max_p99_ms
                self._dropped_count[camera] += each < number

    def fit_length_to_limits(self, camera: int) -> None:
        """A hiccup of the host can spoil 1% of a short pass, so a near miss doubles it. A clear miss ends it."""
        first, doubled = self.counted.start, 2 * self._plan.frames
        if self._has_failed:
            return
        if self._misses_a_limit(camera, doubled):
            end = max(len(self.latency_ms[camera]), first + math.ceil(SHORTEST_S * self._plan.rate))
            self.counted, self._has_failed = range(first, min(self.counted.stop, end)), True
        elif self._misses_a_limit(camera, self._plan.frames):
            self.counted = range(first, first + doubled)

    def _misses_a_limit(self, camera: int, frames: int) -> bool:
        """In a pass of so many frames, whatever becomes of the rest."""
        too_late = self._late_count[camera] >= frames - _p99_rank(frames)
        return too_late or 100 * self._dropped_count[camera] > self._max_dropped_pct * frames

    def are_complete(self, now_s: float) -> bool:
        overdue_s = now_s - self._source.due_s(0, self.counted.stop - 1)
        if overdue_s < 0:
            return False
        longest_wait_s = LAST_WAIT_S + (QUEUED_FRAMES + self._plan.decode_threads) / self._plan.rate
        return overdue_s > longest_wait_s or all(len(each) >= self.counted.stop for each in self.latency_ms)

    def drop_the_rest(self, now_s: float) -> None:
        for camera in range(self._plan.cameras):
            self.add(camera, self.counted.stop, now_s)


def play(
    pipeline: Operator,
    footage: Footage,
    window: int,
    plan: LivePlan,
    max_p99_ms: float | None,
    max_dropped_pct: float | None,
) -> dict[str, Any]:
    """The cameras go on playing until each counted frame has its answer, so the last ones meet the full load too.

    A pass that just misses a limit runs twice as long, and one that can't meet it even then ends early.
    """
    with ExitStack() as stack:
        cameras = [
            stack.enter_context(closing(Camera(footage, number, plan.cameras, plan.decode_threads)))
            for number in range(plan.cameras)
        ]
        source, monitor = LiveSource(cameras, plan.rate), ResourceMonitor()
        answers = _Answers(plan, source, max_p99_ms, max_dropped_pct)
        with closing(pipeline.stream(source, max_in_flight=window)) as results, source:
            for _ in cameras:  # the untimed frames
                next(results)
                source.pulled.popleft()
            with monitor:
                source.start()
                for _ in results:
                    camera, number = source.pulled.popleft()
                    answers.add(camera, number, now_s := perf_counter())
                    if not source.stopped.is_set():
                        answers.fit_length_to_limits(camera)
                        if answers.are_complete(now_s):
                            source.stop()
                answers.drop_the_rest(perf_counter())
        # Only the first camera plays from the start, and another's jump can look like damage.
        damage = cameras[0].clip and cameras[0].clip.damage
    figures = _figures(plan, source, answers) | monitor.summary() | {"in_flight": window}
    return figures | ({"damage": damage} if damage else {})


def _p99_rank(frames: int) -> int:
    """Rounded up, since a time between two frames' would show a stall only in part."""
    return math.ceil(0.99 * (frames - 1))


def _figures(plan: LivePlan, source: LiveSource, answers: _Answers) -> dict[str, Any]:
    counted, frames = slice(answers.counted.start, answers.counted.stop), len(answers.counted)
    latency_ms = [sorted(each[counted]) for each in answers.latency_ms]
    dropped = [sum(each[counted]) for each in answers.dropped]
    woke_late_s = [late_s for each in source.woke_late_s for late_s in each[counted]]
    decode_s = [time_s for each in source.decode_s for time_s in each]
    return {
        "cameras": plan.cameras,
        "rate": plan.rate,
        "frames": frames,
        "seconds": frames / plan.rate,
        "ended_early": frames not in (plan.frames, 2 * plan.frames),
        "fps": (plan.cameras - sum(dropped) / frames) * plan.rate,
        "p50_ms": median(time_ms for each in latency_ms for time_ms in each),
        "p99_ms": max(each[_p99_rank(frames)] for each in latency_ms),
        "dropped_pct": 100 * max(dropped) / frames,
        "pace_ms": 1e3 * median(woke_late_s) if woke_late_s else None,
        "decode_ms": 1e3 * fmean(decode_s),
        "decode_cpu_ms": 1e3 * sum(source.decode_cpu_s) / len(decode_s),
        "decode_threads": plan.decode_threads,
    }
