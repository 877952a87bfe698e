"""95% intervals for a median and for the ratio of two, without NumPy or SciPy."""

import math
import statistics
from collections.abc import Sequence
from typing import NamedTuple

from axsweep.student_t import student_quantile, student_tail, variance

TAIL = 0.025
# The standard error of the median of n normal values, over that of their mean. It tends to the root of pi/2.
_MEDIAN_ERROR = {1: 1.0, 2: 1.0, 3: 1.16, 4: 1.09, 5: 1.20, 6: 1.14}


class Interval(NamedTuple):
    value: float
    low: float | None = None
    high: float | None = None


def median_error(count: int) -> float:
    """The standard error of the median of `count` normal values, in units of their standard deviation."""
    return _MEDIAN_ERROR.get(count, math.sqrt(math.pi / 2)) / math.sqrt(count)


def median_interval(values: Sequence[float]) -> Interval:
    """The median and its 95% interval, which one value doesn't have.

    From six values on it is a pair of order statistics and assumes nothing. Fewer cannot reach 95% that way, so
    it is Student's, on logarithms where the values allow it, which keeps a rate or a time above zero.
    """
    ordered, count = sorted(values), len(values)
    median = statistics.median(ordered)
    if count == 1:
        return Interval(median)
    if count >= 6:
        rank, ways, below = 0, 1, 1
        while below * round(1 / TAIL) <= 2**count:
            ways = ways * (count - rank) // (rank + 1)
            rank, below = rank + 1, below + ways
        return Interval(median, ordered[rank - 1], ordered[-rank])
    reach = student_quantile(TAIL, count - 1) * median_error(count)
    if ordered[0] > 0:
        factor = _exp(reach * math.sqrt(variance([math.log(value) for value in ordered])))
        return Interval(median, median / factor, median * factor)
    half = reach * math.sqrt(variance(ordered))
    return Interval(median, median - half, median + half)


def change_with_p_value(
    before: Sequence[float], after: Sequence[float], usual: Sequence[float] = ()
) -> tuple[Interval | None, float | None]:
    """The change of the median in percent, with Welch's 95% interval and test on logarithms. None if it starts from 0.

    A side with one value is taken to be as noisy as the other. Two such sides are as noisy as the `usual` values;
    without those, or with a value of 0, there is no interval.
    """
    old, new = statistics.median(before), statistics.median(after)
    if old <= 0:
        return None, None
    sides = (before, after)
    spreads = [side for side in sides if len(side) > 1] or [usual]
    if len(spreads[0]) < 2 or min(*before, *after, *spreads[0]) <= 0:
        return Interval(100 * (new / old - 1)), None
    variances = [variance(list(map(math.log, side))) for side in spreads]
    errors = [variances[index] * median_error(len(side)) ** 2 for index, side in zip((0, -1), sides, strict=True)]
    degrees = max(map(len, spreads)) - 1
    if len(variances) == 2 and all(errors):
        parts = (error**2 / (len(side) - 1) for error, side in zip(errors, sides, strict=True))
        degrees = round(sum(errors) ** 2 / sum(parts))
    error = math.sqrt(sum(errors))
    factor = _exp(student_quantile(TAIL, degrees) * error)
    p_value = 2 * student_tail(abs(math.log(new / old)) / error, degrees) if error else float(new == old)
    return Interval(*(100 * (new / old * scale - 1) for scale in (1, 1 / factor, factor))), p_value


def largest_discovery(p_values: Sequence[float]) -> float:
    """The largest p-value that stands out among so many, or -1 if none does (Benjamini and Hochberg).

    If nothing has changed, one stands out in 5% of calls. Otherwise about 5% of those that stand out are chance.
    """
    ranked = enumerate(sorted(p_values), 1)
    return max((p for rank, p in ranked if p < 2 * TAIL * rank / len(p_values)), default=-1.0)


def _exp(power: float) -> float:
    return math.exp(min(power, 700))
