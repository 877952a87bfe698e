"""Whether a series has moved from its baseline by more than noise explains. docs/gate-method.md gives the method."""

import math
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import takewhile
from statistics import median

from axsweep.analysis.intervals import median_error
from axsweep.analysis.nights import Night
from axsweep.gate.baseline import FAR_SIGMAS, SPIKE_SIGMAS, Baseline, Spike, baseline_of
from axsweep.gate.gated import GatedMetric
from axsweep.groups import grouped
from axsweep.student_t import student_quantile, student_tail

FALSE_ALARMS = 0.003  # the chance allowed of any false alarm in a sweep; each verdict gets an equal share
NIGHT_TAIL = 0.008  # how rare a night's level must be, however often it was measured: runs share their night's luck
SPIKE_MARGIN = 0.5  # a past spike of this share of a change counts as having been as large
PRIOR_NIGHTS = 3  # the weight of all series' spikes in the estimate of one series' own
AGREEING = 0.85  # the share of the draws that must show a change
WINDOWS = (1, 2, 3, 4, 6, 9, 14, 20, 30)  # numbers of nights in a row that are weighed together
USUAL_NIGHTS = 8  # before a change, with which its stages and host are compared
MEMORY = 8  # an alarm from so many nights ago stands unless a night since has cleared it


@dataclass(frozen=True)
class Case:
    """One metric of one series, reduced to what its verdict needs."""

    metric: GatedMetric
    past: Sequence[Night]  # of a long history, only the end
    tonight: Night
    baseline: Baseline | None = None
    first_open: int = 0  # the first night of the past that may share the blame for a change

    @property
    def open_nights(self) -> list[Night]:
        return [*self.past[self.first_open :], self.tonight]


def case_of(past: Sequence[Night], tonight: Night, metric: GatedMetric, *, other_track: bool = False) -> Case:
    """Another track's past gives its present level, and its nights are no evidence against this one."""
    if not past:
        return Case(metric, past, tonight)
    baseline = baseline_of(past, metric, present=other_track)
    began = next(index for index, night in enumerate(past) if night is baseline.nights[0])
    first_open, window_began = len(past) if other_track else began + 1, len(past) - WINDOWS[-1]
    if window_began > first_open:
        # Older nights are let go, to save memory, unless they may date a change that is still there.
        level = median(night.value for night in past[window_began : window_began + MEMORY])
        first_open = window_began if abs(baseline.size(level)) < metric.min_change / 2 else first_open
    first_kept = max(0, first_open - USUAL_NIGHTS)
    return Case(metric, past[first_kept:], tonight, baseline, first_open - first_kept)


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

    def __init__(self, cases: Iterable[Case]) -> None:
        by_metric = grouped(cases, lambda case: case.metric.name)
        baselines = {name: [case.baseline for case in alike if case.baseline] for name, alike in by_metric.items()}
        self.tail = FALSE_ALARMS / max(1, sum(map(len, baselines.values())))
        self._observed = {name: sum(each.observed for each in alike) for name, alike in baselines.items()}
        self._wild = {
            (name, side): _SpikeSizes(s for each in alike for s in each.spikes if s.wild and side * s.size > 0)
            for name, alike in baselines.items()
            for side in (1, -1)
        }

    def stray_rate(self, metric: str, side: int, size: float) -> float:
        """The share of all series' past draws that were wild, and about this far out."""
        return self._wild[metric, side].count_as_large(size) / self._observed[metric]


class Shift:
    """The evidence that some nights have moved to one side: 1 is worse. Sizes are above 0 on that side."""

    def __init__(self, case: Case, nights: Sequence[Night], sweep: SweepNoise, side: int) -> None:
        assert case.baseline
        self._metric, self._baseline, self._sweep, self._side = case.metric, case.baseline, sweep, side
        self._least = case.metric.size_of(case.metric.min_change, side)
        self._all_nights, self._nights = nights, nights[-WINDOWS[-1] :]
        self._origin = case.baseline.scale.of(case.baseline.value)

    def is_beyond(self, sigmas: float) -> bool:
        """Whether the last night is off by the least change, and by so many standard deviations."""
        return self._size(self._nights[-1].value) >= max(self._least, sigmas * self._baseline.noise)

    def draws_in_a_row(self) -> int:
        """How many of the last draws, in this night and those before it, are all off by the least change."""
        draws = (draw for night in reversed(self._nights) for draw in reversed(night.draws))
        return sum(1 for _ in takewhile(lambda draw: self._size(draw) >= self._least, draws))

    def lasting_nights(self) -> Sequence[Night]:
        """The nights of a clear change that nothing has undone, if there is one."""
        if all(self._size(night.value) < self._least for night in self._nights[-MEMORY:]):
            return ()
        sizes = [self._size(night.value) for night in self._nights]
        for end in range(len(sizes), max(0, len(sizes) - MEMORY), -1):
            if sizes[end - 1] < self._least:
                continue
            for start in (end - width for width in WINDOWS if width <= end):
                level = median(sizes[start:end])
                if (
                    level >= self._least
                    and self._clear(start, end, level)
                    and not self._undone(sizes, start, end, level)
                ):
                    earlier = self._all_nights[: len(self._all_nights) - len(sizes) + end]
                    clear = max(self._least, FAR_SIGMAS * self._baseline.noise)
                    return self._all_nights[_onset([self._size(night.value) for night in earlier], level, clear) :]
        return ()

    def _size(self, value: float) -> float:
        return self._side * (self._baseline.scale.of(value) - self._origin)

    def _clear(self, start: int, end: int, level: float) -> bool:
        baseline, width = self._baseline, end - start
        error = self._noise_seen(start, end) * math.hypot(median_error(width), median_error(len(baseline.nights)))
        if level < student_quantile(max(self._sweep.tail, NIGHT_TAIL**width), baseline.degrees) * error:
            return False
        # Noise is unlikely to have put so many draws, most of them at least, so far out.
        draws = sorted((self._size(draw) for night in self._nights[start:end] for draw in night.draws), reverse=True)
        ranks = range(math.ceil(AGREEING * len(draws)), len(draws) + 1)
        # An earlier night with some draws back at the baseline had no change, so its confirmations show the noise too.
        earlier = [[self._size(draw) for draw in night.draws] for night in self._nights[:start] if len(night.draws) > 1]
        seen = [size for sizes in earlier if self._is_back(min(sizes), 1, level) for size in sizes[1:]]
        return any(self._chance(rank, len(draws), draws[rank - 1], seen) <= self._sweep.tail for rank in ranks)

    def _noise_seen(self, start: int, end: int) -> float:
        """A few first nights can agree by luck. Confirmations that scatter more than they did raise the noise."""
        noise, degrees = self._baseline.noise, self._baseline.degrees
        nights = [night for night in self._nights[start:end] if len(night.draws) > 1]
        off = [abs(self._size(draw) - self._size(night.value)) for night in nights for draw in night.draws]
        scatter, more = max(noise, 1.4826 * median(off or [0.0])), len(off) - len(nights)
        return math.sqrt((degrees * noise**2 + more * scatter**2) / (degrees + more))

    def _chance(self, hits: int, tries: int, size: float, seen: Sequence[float] = ()) -> float:
        """That noise alone takes so many draws this far: ordinary noise and stray spikes, or a series prone to them."""
        baseline = self._baseline
        spread = baseline.noise * math.hypot(1, median_error(len(baseline.nights)))
        stray = self._sweep.stray_rate(self._metric.name, self._side, size)
        once = min(1.0, student_tail(size / spread, baseline.degrees) + stray)
        chance = sum(math.comb(tries, k) * once**k * (1 - once) ** (tries - k) for k in range(hits, tries + 1))
        # This series' own rate of spikes has a beta distribution, which starts from the rate over all series.
        # Both sides count: a series that jumps between two modes has spikes towards whichever is the rarer so far.
        # Its worst is a one-off, unless spikes of this size are common.
        own = _SpikeSizes(baseline.spikes).count_as_large(size, ignore_worst=not stray)
        own += sum(each >= max(self._least, SPIKE_MARGIN * size) for each in seen)
        if wild := own + PRIOR_NIGHTS * stray:
            calm = baseline.observed + len(seen) + PRIOR_NIGHTS - wild
            chance += sum(
                math.comb(tries, k) * math.exp(_log_beta(wild + k, calm + tries - k) - _log_beta(wild, calm))
                for k in range(hits, tries + 1)
            )
        return chance

    def _undone(self, sizes: list[float], start: int, end: int, level: float) -> bool:
        """Whether the last nights, or any one since the window, are back at the baseline.

        Noise slows some runs and a regression slows all, so two draws that are back will do, or one that is far back.
        """
        count = len(sizes)
        parts = (*(slice(n, count) for n in range(start + 1, count)), *(slice(n, n + 1) for n in range(end, count)))
        draws = (self._size(draw) for night in self._nights[start:] for draw in night.draws)
        back = [size for size in draws if self._is_back(size, 1, level)]
        if len(back) > 1 or any(level - size > SPIKE_SIGMAS * self._baseline.noise for size in back):
            return True
        return any(
            self._is_back(median(sizes[part]), sum(len(night.draws) for night in self._nights[part]), level)
            for part in parts
        )

    def _is_back(self, size: float, draws: int, level: float) -> bool:
        """Whether the median of so many draws is near the baseline, and clearly off `level`."""
        noise = self._baseline.noise
        return size < min(max(self._least, 2 * noise), 0.7 * level) and level - size > 2.5 * noise * median_error(draws)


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
