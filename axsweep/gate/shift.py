"""Whether a series has moved from its baseline by more than noise explains. docs/gate.md gives the method."""

import math
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import median

from axsweep.analysis.intervals import median_error
from axsweep.analysis.nights import Night
from axsweep.gate.baseline import Baseline, Spike, baseline_of, logarithm
from axsweep.student_t import student_quantile, student_tail

FALSE_ALARMS = 0.005  # the chance allowed of any false alarm in a sweep; each verdict gets an equal share
NIGHT_TAIL = 0.003  # how rare a night's level must be, however often it was measured: runs share their night's luck
SUSPECT_SIGMAS = 1.75
FAR_SIGMAS = 3.0
SPIKE_MARGIN = 0.5  # a past spike of this share of a change counts as having been as large
PRIOR_NIGHTS = 3  # the weight of all series' spikes in the estimate of one series' own
AGREEING = 0.85  # the share of the draws that must show a change
WINDOWS = (1, 2, 3, 4, 6, 9, 14, 20, 30)  # numbers of nights in a row that are weighed together
MEMORY = 8  # an alarm from so many nights ago stands unless a night since has cleared it


@dataclass(frozen=True)
class Case:
    """One metric of one series, reduced to what its verdict needs."""

    sign: int  # 1 where higher is worse, else -1
    baseline: Baseline | None
    recent: Sequence[Night]  # the nights since the baseline began that may share the blame; the judged one is last
    before: Night | None = None  # the night before those


def case_of(past: Sequence[Night], tonight: Night, sign: int, min_change: float, *, other_track: bool = False) -> Case:
    """`other_track` says that the past is another track's, whose nights are no evidence against this one."""
    baseline = baseline_of(past, sign, math.log1p(min_change))
    if baseline is None or other_track:
        return Case(sign, baseline, [tonight], past[-1] if past else None)
    began = next(index for index, night in enumerate(past) if night is baseline.nights[0])
    first = max(began + 1, len(past) + 1 - WINDOWS[-1])
    recent, origin = [*past[first:], tonight], logarithm(baseline.value)
    level = sign * (logarithm(median(night.value for night in recent[:5])) - origin)
    if first > began + 1 and level >= math.log1p(min_change):
        # An old regression keeps the night on which it began.
        sizes = [sign * (logarithm(night.value) - origin) for night in past[began + 1 : first + 1]]
        onset = began + 1 + _onset(sizes, level, max(math.log1p(min_change), FAR_SIGMAS * baseline.noise))
        if onset < first:
            return Case(sign, baseline, [past[onset], *recent], past[onset - 1])
    return Case(sign, baseline, recent, past[first - 1])


class _SpikeSizes:
    """The sizes of some spikes, whose worst episode may be ignored as a one-off."""

    def __init__(self, spikes: Iterable[Spike]) -> None:
        found = sorted((abs(spike.size), spike.episode) for spike in spikes)
        self._all = [size for size, _ in found]
        self._others = [size for size, episode in found if episode != found[-1][1]]

    def count_as_large(self, size: float, *, ignore_worst: bool = True) -> int:
        sizes = self._others if ignore_worst else self._all
        return len(sizes) - bisect_left(sizes, SPIKE_MARGIN * size)


class SweepNoise:
    """What the cases of one sweep share: a budget of false alarms, and a record of how wild a draw can be."""

    def __init__(self, cases: Iterable[Case], min_change: float) -> None:
        baselines = [case.baseline for case in cases if case.baseline]
        self.min_change = min_change
        self.tail = FALSE_ALARMS / max(1, len(baselines))
        self._observed = sum(baseline.observed for baseline in baselines)
        wild = [spike for baseline in baselines for spike in baseline.spikes if spike.wild]
        self._wild = {side: _SpikeSizes(spike for spike in wild if side * spike.size > 0) for side in (1, -1)}

    def stray_rate(self, side: int, size: float) -> float:
        """The share of all series' past draws that were wild, and about this far out."""
        return self._wild[side].count_as_large(size) / self._observed


class Shift:
    """The evidence that a case has moved to one side: 1 is worse. Sizes are logarithms, above 0 on that side."""

    def __init__(self, sweep: SweepNoise, case: Case, baseline: Baseline, side: int) -> None:
        self._sweep, self._nights, self._baseline, self._side = sweep, case.recent, baseline, side
        self._direction, self._origin = side * case.sign, logarithm(baseline.value)
        # A change of exactly the least size counts, whatever the rounding.
        self._least = abs(logarithm(1 + self._direction * sweep.min_change)) - 1e-9
        self._sizes = [self._size(night.value) for night in case.recent]

    def is_suspect(self, sigmas: float) -> bool:
        return self._sizes[-1] >= max(self._least, sigmas * self._baseline.noise)

    def lasting_nights(self) -> Sequence[Night]:
        """The nights of a clear change that nothing has undone, if there is one."""
        count = len(self._sizes)
        for end in range(count, max(0, count - MEMORY), -1):
            if self._sizes[end - 1] < self._least:
                continue
            for start in (end - width for width in WINDOWS if width <= end):
                level = median(self._sizes[start:end])
                if level >= self._least and self._clear(start, end, level) and not self._undone(start, end, level):
                    clear = max(self._least, FAR_SIGMAS * self._baseline.noise)
                    return self._nights[_onset(self._sizes[:end], level, clear) :]
        return ()

    def _size(self, value: float) -> float:
        return self._direction * (logarithm(value) - self._origin)

    def _clear(self, start: int, end: int, level: float) -> bool:
        baseline, width = self._baseline, end - start
        error = baseline.noise * math.hypot(median_error(width), median_error(len(baseline.nights)))
        if level < student_quantile(max(self._sweep.tail, NIGHT_TAIL**width), baseline.degrees) * error:
            return False
        # Noise is unlikely to have put so many draws, most of them at least, so far out.
        draws = sorted((self._size(draw) for night in self._nights[start:end] for draw in night.draws), reverse=True)
        own = _SpikeSizes(baseline.spikes)
        ranks = range(math.ceil(AGREEING * len(draws)), len(draws) + 1)
        return any(self._chance(rank, len(draws), draws[rank - 1], own) <= self._sweep.tail for rank in ranks)

    def _chance(self, hits: int, tries: int, size: float, own: _SpikeSizes) -> float:
        """That noise alone takes so many draws this far: ordinary noise and stray spikes, or a series prone to them."""
        baseline = self._baseline
        spread = baseline.noise * math.hypot(1, median_error(len(baseline.nights)))
        stray = self._sweep.stray_rate(self._side, size)
        once = min(1.0, student_tail(size / spread, baseline.degrees) + stray)
        chance = sum(math.comb(tries, k) * once**k * (1 - once) ** (tries - k) for k in range(hits, tries + 1))
        # This series' own rate of spikes has a beta distribution, which starts from the rate over all series.
        # Both sides count: a series that jumps between two modes has spikes towards whichever is the rarer so far.
        # Where spikes of this size are common, its worst is no one-off.
        if wild := own.count_as_large(size, ignore_worst=not stray) + PRIOR_NIGHTS * stray:
            calm = baseline.observed + PRIOR_NIGHTS - wild
            chance += sum(
                math.comb(tries, k) * math.exp(_log_beta(wild + k, calm + tries - k) - _log_beta(wild, calm))
                for k in range(hits, tries + 1)
            )
        return chance

    def _undone(self, start: int, end: int, level: float) -> bool:
        """Whether the last nights, or any one since the window, are back at the baseline and clearly off `level`."""
        count = len(self._sizes)
        for part in (
            *(slice(n, count) for n in range(start + 1, count)),
            *(slice(n, n + 1) for n in range(end, count)),
        ):
            draws = sum(len(night.draws) for night in self._nights[part])
            size, error = median(self._sizes[part]), self._baseline.noise * median_error(draws)
            if size < min(max(self._least, 2 * self._baseline.noise), 0.7 * level) and level - size > 2.5 * error:
                return True
        return False


def _onset(sizes: Sequence[float], level: float, clear: float) -> int:
    """The first of the last nights that, on balance, are `clear` of the baseline or nearer to `level` than to it.

    Two nights in a row that were plainly back at the baseline ended whatever came before them.
    """
    bar = min(level / 2, clear)
    onset, balance, most = len(sizes) - 1, 0.0, 0.0
    for index in range(len(sizes) - 2, -1, -1):
        if max(sizes[index : index + 2]) < min(bar, level - clear):
            break
        balance += max(-bar, min(bar, sizes[index] - bar))
        if balance > most:
            onset, most = index, balance
    return onset


def _log_beta(a: float, b: float) -> float:
    return math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)
