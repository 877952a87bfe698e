"""When a pass stops: at a count, at a time, or once its estimate has settled."""

import math
from collections.abc import Callable
from typing import NamedTuple

SETTLE_AFTER_S = 0.5
_CHECK_GROWTH = 1.2  # looking seldom keeps the cost down, and gives a lucky interval few chances


class Limit(NamedTuple):
    """Whichever is reached first."""

    frames: int | None = None
    seconds: float | None = None
    settle_pct: float | None = None
    settle_after_s: float = SETTLE_AFTER_S


class Countdown:
    """Applies a limit to a pass that began at `start_s`. `interval_pct` gives the estimate's precision so far."""

    def __init__(self, limit: Limit, start_s: float, interval_pct: Callable[[], float | None]) -> None:
        self._start_s, self._settle_pct, self._interval_pct = start_s, limit.settle_pct or 0, interval_pct
        self._frames = limit.frames or math.inf
        self._end_s = start_s + (limit.seconds or math.inf)
        self._check_s = start_s + limit.settle_after_s if limit.settle_pct else math.inf

    def allows(self, begun: int, now_s: float) -> bool:
        """Whether another frame may begin. The first always may."""
        if now_s >= self._check_s:
            self._check_s = self._start_s + (now_s - self._start_s) * _CHECK_GROWTH
            if (reached := self._interval_pct()) is not None and reached <= self._settle_pct:
                self._end_s = now_s
        return not begun or (begun < self._frames and now_s < self._end_s)
