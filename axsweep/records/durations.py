"""How long a run should take, and how long it may."""

from axsweep.records.point import Point
from axsweep.records.tails import LEAST_FOR_P99

_START_S = 0.4  # a new interpreter and its imports
_SLOW_START_S = 60.0
_SLOW_FRAME_S = 1.0
_WHOLE_CLIP_S = 1800.0
_DEFAULT_DEVICE_S = 10.0
_DEFAULT_WINDOW = 16
_BUILD_S = 1800.0
_USUAL_RATE, _SLOW_RATE = 25.0, 1.0  # for a file's own, which isn't known here


def _passes(point: Point) -> list[tuple[float | None, int | None]]:
    """Each pass's bound in seconds and in frames."""
    budget = point.backend.honoured(point.budget)
    device_s = budget.device_seconds or (None if budget.device_frames else _DEFAULT_DEVICE_S)
    latency, stream = (budget.latency_seconds, budget.iterations), (budget.seconds, budget.frames)
    measured = [] if budget.live_only else [latency, stream, stream, (device_s, budget.device_frames)]
    return [(None, budget.warmup), *measured]


def _live_seconds(point: Point, file_rate: float) -> float:
    if not point.cameras:
        return 0.0
    return point.budget.live_seconds or max(point.budget.seconds or 0, LEAST_FOR_P99 / (point.video.rate or file_rate))


def expected_seconds(point: Point, frame_s: float = 0.005) -> float:
    """How long a run should take, if a frame takes `frame_s`."""
    bounds = ((seconds, None if frames is None else frames * frame_s) for seconds, frames in _passes(point))
    passes_s = sum(min((s for s in bound if s is not None), default=_DEFAULT_DEVICE_S) for bound in bounds)
    return _START_S + passes_s + _live_seconds(point, _USUAL_RATE)


def build_allowance(point: Point, timeout_s: float) -> float:
    """The seconds that a run gets to build its engine, before its own timeout starts."""
    return max(_BUILD_S, timeout_s) if point.backend.builds_engine() else 0.0


def default_timeout(point: Point) -> float:
    """A minute to load, three times each timed pass, and a second for each frame that no clock bounds."""

    def allowance(seconds: float | None, frames: int | None) -> float:
        limits = [3 * seconds if seconds else None, None if frames is None else _SLOW_FRAME_S * frames]
        return min((limit for limit in limits if limit is not None), default=_WHOLE_CLIP_S)

    draining_s = 3 * _SLOW_FRAME_S * (point.cores or _DEFAULT_WINDOW)
    live_s = 3 * _live_seconds(point, _SLOW_RATE) + _SLOW_FRAME_S * (point.cameras or 0)
    return round(_SLOW_START_S + draining_s + live_s + sum(allowance(*bounds) for bounds in _passes(point)), 1)
