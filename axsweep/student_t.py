"""Student's t and the sample variance, without NumPy or SciPy. Workers and the analysis share them."""

import math
from collections.abc import Sequence
from functools import cache


def student_tail(t: float, degrees: int) -> float:
    """P(T > t), from the finite series that holds for whole degrees of freedom."""
    degrees = min(degrees, 200)
    angle = math.atan(t / math.sqrt(degrees))
    odd = degrees % 2
    term, total = math.cos(angle) if odd else 1.0, 0.0
    for k in range(odd + 2, degrees + 1, 2):
        total += term
        term *= math.cos(angle) ** 2 * (k - 1) / k
    within = (angle + math.sin(angle) * total) * 2 / math.pi if odd else math.sin(angle) * total
    return max(0.0, (1 - within) / 2)


@cache
def student_quantile(tail: float, degrees: int) -> float:
    """The value that Student's t exceeds with probability `tail` (under a half)."""
    low, high = 0.0, math.pi / 2
    for _ in range(45):
        middle = (low + high) / 2
        low, high = (middle, high) if student_tail(math.tan(middle), degrees) > tail else (low, middle)
    return math.tan(high)


def variance(values: Sequence[float]) -> float:
    """The sample variance; 0 for one value. `statistics.variance` is exact, and thirty times as slow."""
    mean = math.fsum(values) / len(values)
    return math.fsum((value - mean) ** 2 for value in values) / max(len(values) - 1, 1)
