"""What a comparison of two sides in pairs of runs is asked, and what it finds."""

import math
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from axsweep.analysis.intervals import Interval
from axsweep.analysis.stages import StageMove
from axsweep.errors import Exit
from axsweep.records.pairing import Question, Side
from axsweep.records.run import RunRecord

Pair = tuple[RunRecord, RunRecord]  # A's run and B's, made together
Verdict = Literal["worse", "broken", "undecided", "unmeasured", "better", "no worse"]  # the most urgent first
EXITS: dict[Verdict, Exit] = {
    "worse": Exit.REGRESSION,
    "broken": Exit.RUN_FAILED,
    "undecided": Exit.NOTHING_TO_JUDGE,
    "unmeasured": Exit.NOTHING_TO_JUDGE,
    "better": Exit.FINE,
    "no worse": Exit.FINE,
}


class MetricChange(NamedTuple):
    name: str
    verdict: Verdict
    unit: str = ""
    a: float | None = None  # the median of A's runs
    b: float | None = None  # that, changed by the estimate
    change_pct: Interval | None = None
    min_change_pct: float | None = None
    pairs: int = 0
    settled: bool = True  # False while more pairs are worth their time


class PairedStageMove(NamedTuple):
    move: StageMove
    clock: Literal["wall", "CPU"]


@dataclass(frozen=True)
class PairedComparison:
    question: Question
    changes: list[MetricChange] = field(default_factory=list)
    stages: list[PairedStageMove] = field(default_factory=list)  # the clearest first
    layers: list[StageMove] = field(default_factory=list)  # only where a time changed
    output: Literal["same", "changed", "varies", "unconfirmed"] | None = None  # None where the runs don't tell
    pairs: list[Pair] = field(default_factory=list)  # those that were timed
    why_whole_runs: str | None = None  # None if the sides took short turns
    broken: RunRecord | None = None
    broken_side: Side | None = None
    fault: str | None = None  # why that side broke, in a run or before any
    sweep: str | None = None

    @property
    def verdict(self) -> Verdict:
        found = {"broken"} if self.broken_side else {change.verdict for change in self.changes}
        return next((verdict for verdict in EXITS if verdict in found), "undecided")

    @property
    def exit_code(self) -> Exit:
        return EXITS[self.verdict]

    @property
    def output_changed(self) -> bool | None:
        return {"same": False, "changed": True}.get(self.output or "")

    @property
    def worst(self) -> MetricChange | None:
        """The metric in which B is most clearly worse, if there is one."""
        return max((change for change in self.changes if change.verdict == "worse"), key=_clarity, default=None)


def _clarity(change: MetricChange) -> float:
    """The change in widths of its interval. One without noise, such as of the output, is the clearest."""
    value, low, high = change.change_pct or Interval(0.0)
    return math.inf if low is None or high is None or low == high else abs(value) / (high - low)
