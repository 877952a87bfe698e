"""What a comparison of two sets of runs finds."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from axsweep.analysis.causes import Difference
from axsweep.analysis.intervals import Interval, largest_discovery
from axsweep.analysis.units import metric_named
from axsweep.records.series import Series

MATERIAL_PCT = 5.0  # a change is within noise only if its interval rules out one of this size


class Line(NamedTuple):
    """One figure of one pair of series."""

    kind: Literal["metric", "stage", "layer", "counter"]
    name: str
    unit: str
    a: Interval | None
    b: Interval | None
    change_pct: Interval | None = None
    counts: tuple[int, int] | None = None  # of the samples on each side
    units_change: str | None = None  # why A and B can't be compared
    p_value: float | None = None
    stands_out: bool = False  # from chance, given how many figures were compared
    too_few_frames: tuple[bool, bool] = (False, False)  # whether each side has a p99 from too few frames

    @property
    def verdict(self) -> str | None:
        if self.units_change:
            return "units change"
        if self.kind != "metric" or self.change_pct is None:
            return None
        change, low, high = self.change_pct
        if low is None or high is None:
            return "no interval"
        if not self.stands_out:
            return "within noise" if max(-low, high) < MATERIAL_PCT else "too few runs"
        if (better := metric_named(self.name).better) is None:
            return "higher" if change > 0 else "lower"
        return "better" if (change > 0) == (better == "higher") else "worse"


class SeriesPair(NamedTuple):
    a: Series
    b: Series
    lines: list[Line]
    differences: list[Difference]
    slow_host: tuple[str, ...]  # the sides, A or B, on which the host was slower or busier
    disturbed: tuple[int, int] = (0, 0)  # how many runs of each side


def judged_together(pairs: list[SeriesPair]) -> list[SeriesPair]:
    """The pairs, with `stands_out` set on the changes that chance doesn't explain among all their lines."""
    limit = largest_discovery([line.p_value for pair in pairs for line in pair.lines if line.p_value is not None])

    def judged(line: Line) -> Line:
        return line._replace(stands_out=True) if line.p_value is not None and line.p_value <= limit else line

    return [pair._replace(lines=list(map(judged, pair.lines))) for pair in pairs]


@dataclass(frozen=True)
class Comparison:
    pairs: list[SeriesPair]
    unpaired: tuple[list[Series], list[Series]]  # with `ok` runs on one side only
    left_out: tuple[int, int]  # runs that are broken or excluded
    one_sweep: bool  # whether some interval rests on repeats within a sweep
