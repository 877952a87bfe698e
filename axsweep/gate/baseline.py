"""The accepted level of a series, and its noise, from the nights before the one that is judged.

Sizes are logarithms of ratios, and a size above 0 is worse.
"""

import math
from collections.abc import Sequence
from itertools import pairwise
from statistics import median
from typing import NamedTuple

import numpy as np

from axsweep.analysis.changes import LEAST_NOISE, SHORTEST, Values, find_changes, middle
from axsweep.analysis.nights import Night
from axsweep.gate.gated import GatedMetric

FEWEST_SWEEPS = 5  # with fewer, a series' noise is unknown and only a large loss counts
YOUNG_NOISE = 1.5  # so many times the least change stands in for that noise
LARGE_LOSS = 0.10  # never green while it is in doubt
HUGE_LOSS = 0.25  # never green
MOST_LUCK = 0.15  # a larger fall from a series' first night always counts
LEVEL_SWEEPS = 30  # a level is set by its first sweeps, so that it cannot follow a slow creep
LONG_SWEEPS = 15  # a large gain that lasts so long is followed, however noisy the series
NOISE_SWEEPS = 100
UNSETTLED_SWEEPS = 12
SPIKE_SIGMAS = 4.0
FAR_SIGMAS = 3.0


class Scale(NamedTuple):
    """Turns values into sizes. A history with values of 0 or below has no logarithms, so it gets shares of `unit`."""

    sign: int
    unit: float | None

    def of(self, value: float) -> float:
        return self.sign * (value / self.unit if self.unit else math.log(max(value, 1e-9)))

    def of_all(self, values: Values) -> Values:
        return self.sign * (values / self.unit if self.unit else np.log(np.maximum(values, 1e-9)))


class Spike(NamedTuple):
    """A night that was off its level by more than the least change."""

    episode: str  # the first sweep of the spikes in a row that this is one of
    size: float
    wild: bool  # beyond what the series' ordinary noise explains


class Baseline(NamedTuple):
    value: float
    nights: list[Night]  # those that set the level
    scale: Scale
    noise: float  # the standard deviation of a night's size, spikes aside
    degrees: int  # of freedom, of the noise
    spikes: list[Spike]
    observed: int  # the number of nights in which the spikes were counted
    best: float  # the size of the level's good nights: 0 or below
    peak: float  # the size that the best run of every twentieth night has reached, since the level began

    def size(self, value: float) -> float:
        return self.scale.of(value) - self.scale.of(self.value)


def baseline_of(past: Sequence[Night], metric: GatedMetric, *, present: bool = False) -> Baseline:
    """The first level, or the one last accepted. From there it follows each lasting improvement, and never a decline.

    With `present` it is the newest level instead, good or bad. `past` is not empty.
    """
    values = np.array([night.value for night in past])
    scale = Scale(metric.sign, None if values.min() > 0 else float(np.abs(values).max()) or 1.0)
    sizes, least = scale.of_all(values), metric.size_of(metric.min_change)
    bounds = [0, *find_changes(np.exp(sizes)), len(past)]
    settled = _settled(sizes, bounds[-2], least)
    if len(past) < FEWEST_SWEEPS:
        spread = _Spread(YOUNG_NOISE * max(least, 0.01), NOISE_SWEEPS, [], len(past))
    else:
        spread = _spread(past, scale, sizes, [*bounds[:-1], settled], least)

    if present:
        chosen = list(range(settled if settled < len(past) else bounds[-2], len(past)))[-LEVEL_SWEEPS:]
    else:
        clear = max(least, FAR_SIGMAS * spread.noise)
        chosen = _first_level(past, sizes, [*bounds[:-1], settled], spread.noise)
        large = max(least, metric.size_of(LARGE_LOSS))
        # One night alone may have been lucky, so a fall from it must be more than the series' ordinary noise.
        luck = min(SPIKE_SIGMAS * spread.noise, metric.size_of(MOST_LUCK)) if len(past) >= FEWEST_SWEEPS else 0.0
        falls = max(large, luck), min(clear, large)
        level_ends = min((end for end in (*bounds[:-1], settled) if end > chosen[-1]), default=0)
        level = [past[index] for index in (*chosen, *range(chosen[-1] + 1, level_ends))]
        chosen = chosen[: _before_early_fall(level, scale, least, *falls)]
        for start, end in pairwise([*bounds[:-1], settled]):
            if start > chosen[0] and end - start >= FEWEST_SWEEPS:
                later = list(range(start, min(end, start + LEVEL_SWEEPS)))
                gain = min(clear, large) if len(later) >= LONG_SWEEPS else clear
                # A run of good nights in a series that often has them is no improvement.
                if middle(sizes[later]) <= min(middle(sizes[chosen]) - gain, _good(sizes[chosen]) - least):
                    chosen = later
    value = middle(values[chosen])
    best = _good(sizes[chosen]) - scale.of(value)
    level, pick = [past[index] for index in chosen], min if metric.sign > 0 else max
    best_runs = [pick(night.draws) for night in (*level, *past[chosen[-1] + 1 :][-LEVEL_SWEEPS:])]
    peak = float(np.sort(scale.of_all(np.array(best_runs)))[len(best_runs) // 20]) - scale.of(value)
    return Baseline(value, level, scale, *spread, min(best, 0.0), peak)


class _Spread(NamedTuple):
    noise: float
    degrees: int
    spikes: list[Spike]
    observed: int


def _good(sizes: Values) -> float:
    """What every fifth night reaches."""
    return float(np.sort(sizes)[len(sizes) // 5])


def _settled(sizes: Values, start: int, least: float) -> int:
    """Where the last level ends, less the nights that may be the start of another.

    `find_changes` takes some nights to be sure of a small step. Until then they must not pull the level down, or pass
    for noise: either would turn a red verdict green.
    """
    stretch = sizes[start:]
    cuts = np.arange(max(len(stretch) - UNSETTLED_SWEEPS, FEWEST_SWEEPS - start, 2), len(stretch))
    if not len(cuts):
        return len(sizes)
    sums = np.cumsum(stretch - stretch.mean())[cuts - 1]
    cut = int(cuts[(sums**2 / (cuts * (len(stretch) - cuts))).argmax()])
    level = middle(stretch[:cut])
    reach = max(0.8 * least, 2 * 1.4826 * middle(np.abs(stretch[:cut] - level)))
    return start + cut if abs(middle(stretch[cut:]) - level) >= reach else len(sizes)


def _spread(past: Sequence[Night], scale: Scale, sizes: Values, bounds: list[int], least: float) -> _Spread:
    """From each night's first draw: confirmation pulls a night's median in, which would hide how wild one draw is."""
    first = max(0, bounds[-1] - NOISE_SWEEPS)
    stretches = [(max(start, first), end) for start, end in pairwise(bounds) if end > first]
    residuals = scale.of_all(np.array([night.draws[0] for night in past[first : bounds[-1]]]))
    for start, end in stretches:
        residuals[start - first : end - first] -= middle(sizes[start:end])
    distances = np.abs(residuals)
    # The 80th percentile rather than the median: what a series does every fifth night is its ordinary noise.
    wild_from = max(least, SPIKE_SIGMAS * float(np.sort(distances)[int(0.8 * (len(distances) - 1))]) / 1.28)
    calm = residuals[distances <= wild_from]
    degrees = max(1, len(calm) - len(stretches))
    spikes: list[Spike] = []
    for index in np.flatnonzero(distances > least).tolist():
        goes_on = index and distances[index - 1] > least and residuals[index] * residuals[index - 1] > 0
        episode = spikes[-1].episode if goes_on else past[first + index].sweep
        spikes.append(Spike(episode, float(residuals[index]), bool(distances[index] > wild_from)))
    return _Spread(max(math.sqrt(calm @ calm / degrees), LEAST_NOISE), degrees, spikes, len(residuals))


def _first_level(past: Sequence[Night], sizes: Values, bounds: list[int], noise: float) -> list[int]:
    """The first nights of the series, or the accepted night and those after it at its level."""
    accepted = max((index for index, night in enumerate(past) for run in night.samples if run.accepted), default=None)
    start = accepted or 0
    end = next((bound for bound in bounds if bound > start + SHORTEST), len(sizes))
    following = range(start, min(max(end, min(FEWEST_SWEEPS, len(sizes))), start + LEVEL_SWEEPS))
    # A further fall right after an accepted one must not join it, however small.
    return [index for index in following if accepted is None or abs(sizes[index] - sizes[start]) <= FAR_SIGMAS * noise]


def _before_early_fall(nights: list[Night], scale: Scale, least: float, from_one: float, from_more: float) -> int:
    """How many of a level's nights came before a fall that was too early to be seen as a step; or else all.

    The least fall that counts depends on how many nights came before it. A run that got back undoes the fall.
    """
    sizes = [scale.of(night.value) for night in nights[:LEVEL_SWEEPS]]
    for count in range(1, min(FEWEST_SWEEPS, len(nights))):
        level = median(sizes[:count])
        fell = median(sizes[count:]) - level >= (from_one if count == 1 else from_more)
        if fell and all(scale.of(draw) - level >= least for night in nights[count:] for draw in night.draws):
            return count
    return len(nights)
