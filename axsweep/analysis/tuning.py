"""The search of `tune`: which points to measure next, given their figures so far. It measures nothing itself."""

import math
from collections.abc import Generator, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean, median_high
from typing import Any, NamedTuple

from axsweep.analysis.paired import PairedComparison
from axsweep.records.run import RunRecord

WINDOW, BATCH = "cores", "backend.batch"
# A family is tried at the leader's counts, or is searched in full, if it reaches this share of the leader's fps.
WORTH_A_TRY, WORTH_A_SEARCH = 0.7, 0.9
LEAST_GAIN = 0.03  # for the search to move on from a point
# For each round of the final race: the most points in it, and how far behind the first they may be.
RACE = ((3, 0.12), (2, 0.05))


@dataclass(eq=False)
class Trial:
    """A point that may be measured, and what its runs have shown."""

    fields: Mapping[str, Any]  # as a run's `point_fields`
    counts: Mapping[str, int]  # by key: the settings that have an order, such as the window and the threads
    fps_of_runs: list[float] = field(default_factory=list)
    p99_ms_of_runs: list[float] = field(default_factory=list)
    agreement_pct: float | None = None
    cannot_run: str | None = None  # why
    answers_differ: bool = False
    run: str | None = None  # the newest
    disturbed: bool = False
    p99_too_few_frames: bool = False

    @property
    def family(self) -> str:
        """The same for points that differ only in their counts, and so should give the same answers."""
        return repr(sorted((key, value) for key, value in self.fields.items() if key not in self.counts))

    @property
    def fps(self) -> float:
        return fmean(self.fps_of_runs or [0.0])

    @property
    def loaded_p99_ms(self) -> float | None:
        return median_high(self.p99_ms_of_runs) if self.p99_ms_of_runs else None

    @property
    def is_sound(self) -> bool:
        return bool(self.fps_of_runs) and not (self.cannot_run or self.answers_differ)

    def meets(self, max_p99_ms: float | None) -> bool:
        return self.is_sound and (max_p99_ms is None or (self.loaded_p99_ms or math.inf) <= max_p99_ms)


class Round(NamedTuple):
    trials: Sequence[Trial]
    checks_answers: bool = False


def search(
    trials: Sequence[Trial], default_counts: Mapping[str, int], max_p99_ms: float | None
) -> Generator[Round, None, Trial | None]:
    """Yields rounds, whose trials the caller must measure or mark `cannot_run`. Returns the winner, if there is one.

    Each family is measured once, at the default counts. Those that agree and are fast climb from there, a step at a
    time. The closest points are then measured again, fewer in each round.
    """
    families: dict[str, list[Trial]] = {}
    for trial in trials:
        families.setdefault(trial.family, []).append(trial)
    starts = [_nearest(family, default_counts) for family in families.values()]
    yield Round([trial for trial in starts if _is_untried(trial)], checks_answers=True)

    climbs = [_Climb(families[start.family], start, max_p99_ms) for start in starts if start.is_sound]
    while steps := _next_steps(climbs, max_p99_ms):
        yield Round(steps)
        for climb in climbs:
            climb.move_on()

    while finalists := _closest(trials, max_p99_ms, *RACE[0]):
        for most, margin in RACE:
            if len(finalists := _closest(finalists, max_p99_ms, most, margin)) > 1:
                yield Round(finalists)
        for winner in _closest(finalists, max_p99_ms, 1, 0):
            yield Round([winner], checks_answers=True)
            if winner.meets(max_p99_ms):
                return winner
    return None


class _Climb:
    """Through one family: towards the limit on latency until it is met, and then towards more fps."""

    def __init__(self, trials: Sequence[Trial], start: Trial, max_p99_ms: float | None) -> None:
        self.trials, self.at, self._max_p99_ms = trials, start, max_p99_ms

    def rank(self, trial: Trial) -> tuple[bool, float]:
        is_met = trial.meets(self._max_p99_ms)
        return is_met, trial.fps if is_met else 1 / (trial.loaded_p99_ms or math.inf)

    def move_on(self) -> None:
        best = max((trial for trial in self.trials if trial.is_sound), key=self.rank)
        is_met, score = self.rank(self.at)
        if self.rank(best) > (is_met, (1 + LEAST_GAIN) * score):
            self.at = best

    def neighbours(self) -> Iterator[Trial]:
        """One step down and one up in each count. A step in the batch is also tried with a window in proportion."""
        counts = self.at.counts
        for key, count in counts.items():
            values = {trial.counts[key] for trial in self.trials}
            below, above = [each for each in values if each < count], [each for each in values if each > count]
            for value in filter(None, (max(below, default=0), min(above, default=0))):
                stepped = [trial for trial in self.trials if trial.counts[key] == value]
                yield _nearest(stepped, counts)
                if key == BATCH:
                    yield _nearest(stepped, {**counts, WINDOW: counts[WINDOW] * value / count})


def _next_steps(climbs: Sequence[_Climb], max_p99_ms: float | None) -> list[Trial]:
    """Of the fastest family that has anything left that is worth measuring."""
    leader = max((climb.at for climb in climbs if climb.at.meets(max_p99_ms)), key=_fps, default=None)
    for climb in sorted(climbs, key=lambda climb: -climb.at.fps):
        steps = list(climb.neighbours())
        if leader and climb.at.fps < WORTH_A_SEARCH * leader.fps:
            steps = [_nearest(climb.trials, leader.counts)] if climb.at.fps >= WORTH_A_TRY * leader.fps else []
        if steps := list(filter(_is_untried, dict.fromkeys(steps))):
            return steps
    return []


def _closest(trials: Sequence[Trial], max_p99_ms: float | None, most: int, margin: float) -> list[Trial]:
    ranked = sorted((trial for trial in trials if trial.meets(max_p99_ms)), key=_fps, reverse=True)
    return [trial for trial in ranked[:most] if trial.fps >= (1 - margin) * ranked[0].fps]


def _nearest(trials: Sequence[Trial], counts: Mapping[str, float]) -> Trial:
    return min(trials, key=lambda trial: sum(abs(math.log(n / counts.get(key, 1))) for key, n in trial.counts.items()))


def _is_untried(trial: Trial) -> bool:
    return not (trial.fps_of_runs or trial.cannot_run)


def _fps(trial: Trial) -> float:
    return trial.fps


class Tuned(NamedTuple):
    """What `tune` found."""

    trials: list[Trial]  # those that were measured, or could not be
    default: Trial
    fastest: Trial | None  # within the limits, as the search found it
    winner: Trial | None  # the same, or the default settings if it wasn't shown to be faster
    confirmation: PairedComparison | None  # of the fastest against the default settings
    skipped: list[str]  # why, for each back end that was left out
    default_run: RunRecord | None  # its first; None if that broke


def shows_gain(confirmation: PairedComparison | None) -> bool:
    """Whether the whole 95% interval of the change in fps is above nothing."""
    changes = confirmation.changes if confirmation else ()
    return any(change.change_pct and (change.change_pct.low or 0) > 0 for change in changes)
