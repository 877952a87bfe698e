"""The accepted level of a series, and its noise, from the nights before the one that is judged."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from axsweep.analysis.changes import LEAST_NOISE, SHORTEST, Values, find_changes, middle
from axsweep.analysis.nights import Night

FEWEST_SWEEPS = 5
LEVEL_SWEEPS = 30  # a level is set by its first sweeps, so that it cannot follow a slow creep
NOISE_SWEEPS = 100
UNSETTLED_SWEEPS = 12
SPIKE_SIGMAS = 4.0
_TINY = 1e-9


class Spike(NamedTuple):
    """A night that was off its level by more than the least change."""

    episode: str  # the first sweep of the spikes in a row that this is one of
    size: float  # a logarithm; above 0 is worse
    wild: bool  # beyond what the series' ordinary noise explains


class Baseline(NamedTuple):
    value: float
    nights: list[Night]  # those that set the level
    noise: float  # the standard deviation of a night's logarithm, spikes aside
    degrees: int  # of freedom, of the noise
    spikes: list[Spike]
    observed: int  # the number of nights in which the spikes were counted


def logarithm(value: float) -> float:
    return math.log(max(value, _TINY))


def baseline_of(past: Sequence[Night], sign: int, least: float) -> Baseline | None:
    """None for too short a history. `sign` is 1 where higher is worse, else -1; `least` is a logarithm.

    The level is the first one, or the one last accepted. From there it follows each lasting improvement, and
    never a decline.
    """
    if len(past) < FEWEST_SWEEPS:
        return None
    values = np.maximum([night.value for night in past], _TINY)
    logs = sign * np.log(values)
    bounds = [0, *find_changes(values), len(past)]
    bounds[-1] = _settled(logs, bounds[-2], least)
    noise, degrees, spikes, observed = _noise(past, logs, bounds, sign, least)

    accepted = next((index for index in range(len(past) - 1, -1, -1) if past[index].accepted), None)
    chosen = _first_level(bounds) if accepted is None else _accepted_level(logs, bounds, accepted, noise)
    for start, end in pairwise(bounds):
        if start > chosen[0] and end - start >= FEWEST_SWEEPS:
            later = list(range(start, min(end, start + LEVEL_SWEEPS)))
            if middle(logs[chosen]) - middle(logs[later]) >= max(least, 3 * noise):
                chosen = later
    return Baseline(middle(values[chosen]), [past[index] for index in chosen], noise, degrees, spikes, observed)


def _settled(logs: Values, start: int, least: float) -> int:
    """Where the last level ends, less the nights that may be the start of another.

    `find_changes` takes some nights to be sure of a small step. Until then they must not pull the level down, or pass
    for noise: either would turn a red verdict green.
    """
    stretch = logs[start:]
    cuts = np.arange(max(len(stretch) - UNSETTLED_SWEEPS, FEWEST_SWEEPS - start, 2), len(stretch))
    if not len(cuts):
        return len(logs)
    sums = np.cumsum(stretch - stretch.mean())[cuts - 1]
    cut = int(cuts[(sums**2 / (cuts * (len(stretch) - cuts))).argmax()])
    level = middle(stretch[:cut])
    reach = max(0.8 * least, 2 * 1.4826 * middle(np.abs(stretch[:cut] - level)))
    return start + cut if abs(middle(stretch[cut:]) - level) >= reach else len(logs)


def _noise(
    past: Sequence[Night], logs: Values, bounds: list[int], sign: int, least: float
) -> tuple[float, int, list[Spike], int]:
    """From each night's first draw: confirmation pulls a night's median in, which would hide how wild one draw is."""
    first = max(0, bounds[-1] - NOISE_SWEEPS)
    stretches = [
        (max(start, first), end) for start, end in pairwise(_without_wander(logs, bounds, least)) if end > first
    ]
    residuals = sign * np.log(np.maximum([night.draws[0] for night in past[first : bounds[-1]]], _TINY))
    for start, end in stretches:
        residuals[start - first : end - first] -= middle(logs[start:end])
    sizes = np.abs(residuals)
    # The 80th percentile rather than the median: what a series does every fifth night is its ordinary noise.
    wild = sizes > max(least, SPIKE_SIGMAS * np.sort(sizes)[int(0.8 * (len(sizes) - 1))] / 1.28)
    calm = residuals[~wild]
    degrees = max(1, len(calm) - len(stretches))
    spikes: list[Spike] = []
    for index in np.flatnonzero(sizes > least).tolist():
        goes_on = index and sizes[index - 1] > least and residuals[index] * residuals[index - 1] > 0
        episode = spikes[-1].episode if goes_on else past[first + index].sweep
        spikes.append(Spike(episode, float(residuals[index]), bool(wild[index])))
    return max(math.sqrt(calm @ calm / degrees), LEAST_NOISE), degrees, spikes, len(residuals)


def _without_wander(logs: Values, bounds: list[int], least: float) -> list[int]:
    """Less the steps to a nearby level and back, which a shared host makes: for the future, they are noise."""
    levels = [middle(logs[start:end]) for start, end in pairwise(bounds)]
    wander = set()
    for index in range(1, len(levels) - 1):
        out, back = levels[index] - levels[index - 1], levels[index] - levels[index + 1]
        if out * back > 0 and max(abs(out), abs(back)) <= 2 * least:
            wander.update(bounds[index : index + 2])
    return [bound for bound in bounds if bound not in wander]


def _first_level(bounds: list[int]) -> list[int]:
    """The level that holds the middle one of the first sweeps, so an odd first night or two set nothing."""
    start, end = next((start, end) for start, end in pairwise(bounds) if end > FEWEST_SWEEPS // 2)
    return list(range(start, min(max(end, FEWEST_SWEEPS), start + LEVEL_SWEEPS)))


def _accepted_level(logs: Values, bounds: list[int], accepted: int, noise: float) -> list[int]:
    """The accepted night, and those after it at its level. A further fall right after it must not join them."""
    end = next((bound for bound in bounds if bound > accepted + SHORTEST), len(logs))
    following = range(accepted, min(end, accepted + LEVEL_SWEEPS))
    return [index for index in following if abs(logs[index] - logs[accepted]) <= 3 * noise]
