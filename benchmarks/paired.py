"""Compare contenders fairly on a noisy host: interleave them, and give paired intervals."""

import math
import random
import statistics
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from axsweep.analysis.intervals import median_interval


class Ratio(NamedTuple):
    value: float
    low: float | None
    high: float | None

    def __str__(self) -> str:
        return f"{self.value:.3f}" + ("" if self.low is None else f" [{self.low:.3f}, {self.high:.3f}]")


def interleave(contenders: Mapping[str, Callable[[], float]], rounds: int) -> dict[str, list[float]]:
    """Each contender's figure in each round. The order is shuffled every round, so drift favours none.

    For a same-against-same control, enter the baseline under a second name.
    """
    figures: dict[str, list[float]] = {name: [] for name in contenders}
    shuffler = random.Random(0)
    for _ in range(rounds):
        for name in shuffler.sample(list(contenders), len(contenders)):
            figures[name].append(contenders[name]())
    return figures


def ratio(figures: Sequence[float], baseline: Sequence[float]) -> Ratio:
    """The median of the rounds' ratios, with its 95% interval."""
    return Ratio(*median_interval([figure / base for figure, base in zip(figures, baseline, strict=True)]))


def geometric_mean(ratios: Sequence[Ratio]) -> float:
    return math.exp(statistics.fmean(math.log(each.value) for each in ratios))
