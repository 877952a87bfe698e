"""What the gate is asked, and what it answers."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Literal, NamedTuple, get_args

from axsweep.analysis.causes import Difference
from axsweep.analysis.nights import Night
from axsweep.analysis.stages import StageMove
from axsweep.errors import Exit
from axsweep.records.run import SweepRecord
from axsweep.records.series import Series
from axsweep.store import Filters

# In the order in which they need attention.
Kind = Literal[
    "regressed",
    "output changed",
    "limit broken",
    "refused",
    "broken",
    "unfinished",
    "misdated",
    "stale",
    "vanished",
    "in doubt",
    "unmeasured",
    "limit unmeasured",
    "inconclusive",
    "improved",
    "no baseline",
    "limit met",
    "unchanged",
]
KINDS: tuple[Kind, ...] = get_args(Kind)
EXITS: dict[Kind, Exit] = {
    "regressed": Exit.REGRESSION,
    "output changed": Exit.REGRESSION,
    "limit broken": Exit.REGRESSION,
    "refused": Exit.RUN_FAILED,
    "broken": Exit.RUN_FAILED,
    "unfinished": Exit.RUN_FAILED,
    "misdated": Exit.NOTHING_TO_JUDGE,
    "vanished": Exit.NOTHING_TO_JUDGE,
    "stale": Exit.NOTHING_TO_JUDGE,
    "in doubt": Exit.NOTHING_TO_JUDGE,
    "unmeasured": Exit.NOTHING_TO_JUDGE,
    "limit unmeasured": Exit.NOTHING_TO_JUDGE,
}
Excuse = Literal["slow host", "slow host, larger loss", "busy host", "disturbed", "every stage slowed"]
_JUDGED = ("inconclusive", "improved", "limit met", "unchanged")


class Limit(NamedTuple):
    metric: str
    value: float
    side: Literal["min", "max"]

    def holds(self, value: float) -> bool:
        return value >= self.value if self.side == "min" else value <= self.value

    def __str__(self) -> str:
        return f"{self.side} {self.value:g}"


@dataclass(frozen=True)
class Options:
    # They choose what is judged, and `sweep=` names the sweep. A baseline always has its whole series.
    filters: Filters = field(default_factory=Filters)
    against: str | None = None  # another track to take the baseline from
    metrics: Sequence[str] = ()  # by default those of `gated_metrics`, and the output
    min_change_pct: float | None = None  # by default each metric has its own
    limits: Sequence[Limit] = ()
    max_age: timedelta = timedelta(hours=48)


@dataclass(frozen=True)
class Verdict:
    """On one metric of one series, or else on a run (broken), a series (vanished) or a sweep (unfinished, stale)."""

    kind: Kind
    label: str  # names the series, or the machine
    sweep: str
    series: tuple[Series, ...] = ()  # one; for serial latency, every window of the point
    run: str | None = None  # the run to show, or to accept
    metric: str | None = None
    value: float | None = None
    baseline: float | None = None
    noise_pct: float | None = None  # the standard deviation between sweeps
    limit: Limit | None = None
    confirmations: int = 0
    since: str | None = None  # when the first sweep with the change began
    stages: tuple[StageMove, ...] = ()  # that moved the same way as the metric
    differences: tuple[Difference, ...] = ()  # between that first sweep and the one before it
    host_slow: bool | None = None  # None where it wasn't asked, or there are no readings
    # The nights that show the change, or may; the judged one is last.
    nights: Sequence[Night] = field(default=(), compare=False, repr=False)
    measure_again: bool = False
    excuse: Excuse | None = None  # why the host may be the cause of a loss that is not red
    explanation: tuple[str, ...] = ()  # all of the above that matters, as sentences

    @property
    def is_dated(self) -> bool:
        """Whether the change is clear enough to have a first night."""
        return self.kind in ("regressed", "improved")

    @property
    def change_pct(self) -> float | None:
        return 100 * (self.value / self.baseline - 1) if self.value is not None and self.baseline else None


@dataclass(frozen=True)
class Findings:
    track: str
    sweeps: list[SweepRecord]  # those judged
    verdicts: list[Verdict]  # the most urgent first
    notes: list[str]

    @property
    def exit_code(self) -> Exit:
        kinds = {verdict.kind for verdict in self.verdicts}
        otherwise = Exit.FINE if kinds.intersection(_JUDGED) else Exit.NOTHING_TO_JUDGE
        return min((EXITS[kind] for kind in kinds if kind in EXITS), default=otherwise)
