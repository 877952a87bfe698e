"""Find the steps in a history whose noise has heavy tails."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

Values = NDArray[np.float64]

SHORTEST = 3  # values at a level; fewer are a spike
LEAST_STEP = 0.0075
LEAST_NOISE = 0.0005
PENALTY = 2.5  # for each cut, times the cube root of the count: a long history has more room to wander
DEGREES = 2.0  # of the Student's t that the noise is taken to follow
SCALES = (1.0, 3.0, 9.0)  # a stretch may be this much noisier than the history as a whole
STANDARD_ERRORS = 3.0
EARLY_SIGMAS = 3.0
MOST_LEVELS = 48
BLOCK = 128


def find_changes(values: Sequence[float | None] | Values) -> list[int]:
    given = np.array(values, dtype=float)
    (kept,) = np.isfinite(given).nonzero()
    if len(kept) < 2 * SHORTEST:
        return []
    logs = _relative(given[kept])
    if logs.max() - logs.min() < LEAST_STEP:  # as memory often is
        return []
    noise = _noise(logs)
    starts = _merge(logs, _segment(logs, noise), noise)
    return [int(kept[start]) for start in starts + _fresh_step(logs, starts[-1] if starts else 0, noise)]


def middle(values: Values) -> float:
    """The median, in a tenth of NumPy's time on a short array."""
    ordered = np.sort(values)
    return float(ordered[len(ordered) // 2] + ordered[(len(ordered) - 1) // 2]) / 2


def _relative(values: Values) -> Values:
    """On a scale where 0.01 is 1%."""
    return np.log(values) if values.min() > 0 else values / (np.abs(values).max() or 1.0)


def _noise(logs: Values) -> float:
    """The standard deviation, from neighbours' differences, which steps and spikes hardly touch."""
    gaps = np.sort(np.abs(logs[1:] - logs[:-1]))
    return max(float(gaps[int(0.6 * (len(gaps) - 1))]) / 1.19, LEAST_NOISE)


def _levels(logs: Values, noise: float) -> Values:
    """The levels worth trying: those that the running median of three visits."""
    before, at, after = logs[:-2], logs[1:-1], logs[2:]
    smooth = np.maximum(np.minimum(before, at), np.minimum(np.maximum(before, at), after))
    spacing = max(noise / 2, LEAST_STEP / 10)
    cells = np.sort(np.rint(smooth / spacing))
    levels = cells[np.append(True, cells[1:] != cells[:-1])]
    if len(levels) > MOST_LEVELS:
        levels = cells[np.linspace(0, len(cells) - 1, MOST_LEVELS).astype(int)]
    return np.asarray(levels * spacing)


def _segment(logs: Values, noise: float) -> list[int]:
    """The cuts that minimise the loss plus a penalty each, where a stretch picks its own level and scale."""
    count, penalty = len(logs), PENALTY * math.cbrt(max(len(logs), 64))
    scales = np.array(SCALES)[:, None, None]
    squares = ((logs - _levels(logs, noise)[:, None]) / noise) ** 2 / DEGREES
    loss = (DEGREES + 1) / 2 * np.log1p(squares / scales**2) + np.log(scales)
    total = np.zeros((loss.shape[0] * loss.shape[1], count + 1))  # by state, of the first so many values
    np.cumsum(loss.reshape(-1, count), axis=1, out=total[:, 1:])

    # best[t] is the least cost of the first t values. Each round allows a block one more cut, until none helps.
    best = np.full(count + 1, -penalty)
    entered = np.zeros((len(total), 1))
    for start in range(0, count, BLOCK):
        block = total[:, start : start + BLOCK + 1]
        costs = best[start : start + BLOCK + 1]
        costs[1:] = (block[:, 1:] + entered).min(axis=0)
        while True:
            entry = np.minimum(np.minimum.accumulate(costs[:-1] + penalty - block[:, :-1], axis=1), entered)
            lower = (block[:, 1:] + entry).min(axis=0)
            if (lower >= costs[1:] - 1e-9).all():
                break
            costs[1:] = lower
        entered = entry[:, -1:]

    cuts, end = [], count
    while end:
        first = max(0, end - 4 * BLOCK)
        reach = best[first:end] - total[:, first:end] + total[:, end : end + 1]
        if first and reach.min() + penalty > best[end] + 1e-6:
            first, reach = 0, best[:end] - total[:, :end] + total[:, end : end + 1]
        end = first + int(reach.min(axis=0).argmin())
        cuts.append(end)
    return cuts[-2::-1]


def _stretch(logs: Values, noise: float) -> tuple[float, float]:
    """A stretch's level, and the variance of that."""
    level = middle(logs)
    return level, max(1.4826 * middle(np.abs(logs - level)), noise) ** 2 / len(logs)


def _merge(logs: Values, cuts: list[int], noise: float) -> list[int]:
    """Drop spikes, then the cuts at which only the noise changed, the weakest first."""
    bounds = [start for start, end in pairwise([0, *cuts, len(logs)]) if end - start >= SHORTEST]
    bounds = [0, *bounds[1:], len(logs)]
    stretches = [_stretch(logs[start:end], noise) for start, end in pairwise(bounds)]
    while len(stretches) > 1:
        strengths = [
            abs(a - b) / max(LEAST_STEP, STANDARD_ERRORS * math.sqrt(u + v)) for (a, u), (b, v) in pairwise(stretches)
        ]
        if min(strengths) >= 1:
            break
        weakest = strengths.index(min(strengths))
        del bounds[weakest + 1]
        stretches[weakest : weakest + 2] = [_stretch(logs[bounds[weakest] : bounds[weakest + 1]], noise)]
    return bounds[1:-1]


def _fresh_step(logs: Values, start: int, noise: float) -> list[int]:
    """A step too recent to pay its penalty: the last values all lie well to one side of their level."""
    before = logs[start:-SHORTEST]
    if len(before) < 2 * SHORTEST:
        return []
    level, variance = _stretch(before, noise)
    reach = max(EARLY_SIGMAS * math.sqrt(variance * len(before)), LEAST_STEP)
    away = (logs[start:] - level) * np.sign(logs[-1] - level) > reach
    run = int(away[::-1].argmin())
    return [len(logs) - run] if run >= SHORTEST else []
