"""Which points are worth choosing, given throughput and latency under load."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from axsweep.analysis.intervals import Interval
from axsweep.records.agreement import GOOD_AGREEMENT_PCT
from axsweep.records.series import Series
from axsweep.records.tails import too_few

NEAR_PEAK = 0.95


class LiveFigures(NamedTuple):
    """The fields are named as their metrics."""

    live_p50_ms: float | None
    live_p99_ms: float
    dropped_pct: float | None
    live_frames: float | None
    live_rate: float | None


class Candidate(NamedTuple):
    """A point as one sweep measured it."""

    series: Series
    run: str
    started_at: str
    window: int | None  # `cores`, or the window that the stream picked
    fps: Interval
    loaded_p99_ms: float | None
    disturbed: bool = False  # its figures rest on a run that the host disturbed
    p99_too_few_frames: bool = False
    energy_j_per_frame: float | None = None
    energy_sensors: str | None = None
    live: LiveFigures | None = None
    agreement_pct: float | None = None
    output_differs_from: Series | None = None  # judged by fingerprints, and only where it has no agreement

    @property
    def disagrees(self) -> bool:
        return self.agreement_pct is not None and self.agreement_pct < GOOD_AGREEMENT_PCT


class PickLimits(NamedTuple):
    max_p99_ms: float | None = None
    min_agreement_pct: float | None = None

    def allowed(self, candidates: Sequence[Candidate]) -> list[Candidate]:
        """With no limit on agreement, a point that is known to disagree is left out if any other will do."""
        met = [each for each in candidates if _meets(each, self.max_p99_ms) and self.agreement_is_met(each)]
        return met if self.min_agreement_pct is not None else [each for each in met if not each.disagrees] or met

    def agreement_is_met(self, candidate: Candidate) -> bool:
        return (candidate.agreement_pct or 0) >= (self.min_agreement_pct or 0)


NO_LIMITS = PickLimits()


class Choice(NamedTuple):
    """Among the points of one model and video on one machine. With none within the limit, both picks are None."""

    candidates: list[Candidate]  # by window
    front: list[Candidate]  # those that no other beats in both fps and latency, by latency
    fastest: Candidate | None
    smallest: Candidate | None  # the fastest one's settings, at the smallest window that keeps 95% of its fps


def choose(candidates: Sequence[Candidate], limits: PickLimits = NO_LIMITS) -> Choice:
    by_window = sorted(candidates, key=lambda each: (each.window is None, each.window, -each.fps.value))
    timed = [each for each in by_window if each.loaded_p99_ms is not None]
    front: list[Candidate] = []
    for each in sorted(timed, key=lambda each: (each.loaded_p99_ms, -each.fps.value)):
        if not front or each.fps.value > front[-1].fps.value:
            front.append(each)
    if not (allowed := limits.allowed(by_window)):
        return Choice(by_window, front, None, None)
    fastest = max(allowed, key=lambda each: each.fps.value)
    family = (each for each in allowed if _at_any_window(each.series) == _at_any_window(fastest.series))
    smallest = next(each for each in family if each.fps.value >= NEAR_PEAK * fastest.fps.value)
    return Choice(by_window, front, fastest, smallest)


def least_energy(candidates: Sequence[Candidate], limits: PickLimits = NO_LIMITS) -> list[Candidate]:
    """For each set of sensors, the point within the limit that takes the least energy per frame."""
    picks: dict[str | None, Candidate] = {}
    for each in sorted(limits.allowed(candidates), key=lambda each: each.energy_j_per_frame or 0):
        if each.energy_j_per_frame:
            picks.setdefault(each.energy_sensors, each)
    return list(picks.values())


def most_cameras(candidates: Sequence[Candidate], limits: PickLimits, max_dropped_pct: float) -> list[Candidate]:
    """For each rate, the point with the most cameras within the limits. Of several, the one with the lowest p99."""
    picks: dict[float | None, Candidate] = {}
    with_cameras = [
        (each, each.live) for each in limits.allowed(candidates) if each.live and "cameras" in each.series.settings
    ]
    for each, live in sorted(with_cameras, key=lambda pair: (-pair[0].series.settings["cameras"], pair[1].live_p99_ms)):
        if live.dropped_pct is not None and live.dropped_pct <= max_dropped_pct:
            picks.setdefault(live.live_rate, each)
    return list(picks.values())


def _meets(candidate: Candidate, max_p99_ms: float | None) -> bool:
    """A point with cameras is held to its live p99. One with no p99, or one from too few frames, meets no limit."""
    p99_ms, brief = candidate.loaded_p99_ms, candidate.p99_too_few_frames
    if candidate.live:
        p99_ms, brief = candidate.live.live_p99_ms, too_few(candidate.live.live_frames)
    return max_p99_ms is None or (p99_ms is not None and p99_ms <= max_p99_ms and not brief)


def _at_any_window(series: Series) -> str:
    return replace(series, cores=None).point_id
