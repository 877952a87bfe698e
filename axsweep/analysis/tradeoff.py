"""Which points are worth choosing, given throughput and latency under load."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from axsweep.analysis.capacity import without_count_and_budget
from axsweep.analysis.intervals import Interval
from axsweep.groups import grouped
from axsweep.records.agreement import GOOD_AGREEMENT_PCT
from axsweep.records.run import CAPACITY_TRACK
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


def is_poor_agreement(agreement_pct: float | None) -> bool:
    return agreement_pct is not None and agreement_pct < GOOD_AGREEMENT_PCT


class Candidate(NamedTuple):
    """A point as one sweep measured it."""

    series: Series
    run: str
    started_at: str
    window: int | None  # `cores`, or the window that the stream picked
    fps: Interval  # 0 if it has only a live pass
    loaded_p99_ms: float | None
    disturbed: bool = False  # its figures rest on a run that the host disturbed
    p99_too_few_frames: bool = False
    energy_j_per_frame: float | None = None
    energy_sensors: str | None = None
    live: LiveFigures | None = None
    agreement_pct: float | None = None
    output_differs_from: Series | None = None  # judged by fingerprints, and only where it has no agreement
    broke_since: bool = False  # in a later sweep, all its runs broke

    @property
    def cameras(self) -> int:
        return int(self.series.settings.get("cameras", 0))

    @property
    def disagrees(self) -> bool:
        return is_poor_agreement(self.agreement_pct)


class PickLimits(NamedTuple):
    max_p99_ms: float | None = None
    min_agreement_pct: float | None = None

    def allowed(self, candidates: Sequence[Candidate]) -> list[Candidate]:
        """Those within the limits.

        If any other will do, it leaves out a point that has broken since, and with no limit on agreement, one that is
        known to disagree.
        """
        met = [each for each in candidates if _meets(each, self.max_p99_ms) and self.agreement_is_met(each)]
        if self.min_agreement_pct is None:
            met = [each for each in met if not each.disagrees] or met
        return [each for each in met if not each.broke_since] or met

    def agreement_is_met(self, candidate: Candidate) -> bool:
        return (candidate.agreement_pct or 0) >= (self.min_agreement_pct or 0)


NO_LIMITS = PickLimits()


class Choice(NamedTuple):
    """Among the points of one track, machine, model and video. With none within the limit, both picks are None."""

    candidates: list[Candidate]  # by window
    front: list[Candidate]  # those that no other beats in both fps and latency, by latency
    fastest: Candidate | None
    smallest: Candidate | None  # the fastest one's settings, at the smallest window that keeps 95% of its fps


class CameraChoice(NamedTuple):
    """Among the points with cameras of one track, machine, model, video and rate."""

    candidates: list[Candidate]  # by their number of cameras
    most: Candidate | None  # the one with the most cameras within the limits; of several, that with the lowest p99
    too_brief: list[Candidate]  # those that kept the limits, but for too few frames to show it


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
    family = (each for each in allowed if each.series.family_id == fastest.series.family_id)
    smallest = next(each for each in family if each.fps.value >= NEAR_PEAK * fastest.fps.value)
    return Choice(by_window, front, fastest, smallest)


def least_energy(candidates: Sequence[Candidate], limits: PickLimits = NO_LIMITS) -> list[Candidate]:
    """For each set of sensors, the point within the limit that takes the least energy per frame."""
    picks: dict[str | None, Candidate] = {}
    for each in sorted(limits.allowed(candidates), key=lambda each: each.energy_j_per_frame or 0):
        if each.energy_j_per_frame:
            picks.setdefault(each.energy_sensors, each)
    return list(picks.values())


def choose_cameras(candidates: Sequence[Candidate], limits: PickLimits, max_dropped_pct: float) -> CameraChoice:
    """A count that held is no longer trusted once the same point has failed with as many cameras or fewer."""
    by_count = sorted(candidates, key=lambda each: (each.cameras, each.live and each.live.live_p99_ms))
    kept = grouped(by_count, lambda each: _kept_limits(each.live, limits.max_p99_ms, max_dropped_pct))
    failures = grouped(kept.get(False, ()), lambda each: _at_any_load(each.series))

    def has_failed_since(candidate: Candidate) -> bool:
        own = failures.get(_at_any_load(candidate.series), ())
        return any(each.started_at > candidate.started_at and each.cameras <= candidate.cameras for each in own)

    held = [each for each in kept.get(True, ()) if not has_failed_since(each)]
    too_brief = [each for each in held if each.live and too_few(each.live.live_frames)]
    return CameraChoice(by_count, max(limits.allowed(held), key=lambda each: each.cameras, default=None), too_brief)


def with_answers_of_surveys(candidates: Sequence[Candidate]) -> list[Candidate]:
    """`capacity` checks a point's answers only in its survey, so each trial takes what that found."""
    studied = [each for each in candidates if each.series.track == CAPACITY_TRACK]
    surveys = {_at_any_load(each.series): each for each in studied if not each.cameras}

    def with_answers(each: Candidate) -> Candidate:
        if each.series.track != CAPACITY_TRACK or not (survey := surveys.get(_at_any_load(each.series))):
            return each
        return each._replace(agreement_pct=survey.agreement_pct, output_differs_from=survey.output_differs_from)

    return list(map(with_answers, candidates))


def _kept_limits(live: LiveFigures | None, max_p99_ms: float | None, max_dropped_pct: float) -> bool:
    if live is None or live.dropped_pct is None:
        return False
    return live.dropped_pct <= max_dropped_pct and (max_p99_ms is None or live.live_p99_ms <= max_p99_ms)


def _meets(candidate: Candidate, max_p99_ms: float | None) -> bool:
    """A point with cameras is held to its live p99. One with no p99, or one from too few frames, meets no limit."""
    p99_ms, brief = candidate.loaded_p99_ms, candidate.p99_too_few_frames
    if candidate.live:
        p99_ms, brief = candidate.live.live_p99_ms, too_few(candidate.live.live_frames)
    return max_p99_ms is None or (p99_ms is not None and p99_ms <= max_p99_ms and not brief)


def _at_any_load(series: Series) -> str:
    """The same for series that differ only in their cameras' number and rate, and in their budget."""
    settings = {key: value for key, value in without_count_and_budget(series.settings).items() if key != "video.rate"}
    return replace(series, settings=settings).id
