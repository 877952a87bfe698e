"""What is recorded of a run and of a sweep."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta, timezone
from typing import Any, Literal, NamedTuple

from axsweep.records.outcome import Layer, Status
from axsweep.records.typed import Count, Name, PositiveInt
from axsweep.records.user_metrics import UserMetric

MarkKind = Literal["accept", "exclude", "retire", "link"]
TAG_PREFIX = "tags."
DEFAULT_TRACK = "default"  # for experiments; any other is a named track
AB_TRACK, BISECT_TRACK = "study-ab", "study-bisect"  # whose brief runs mean something only beside their partners
CAPACITY_TRACK, TUNE_TRACK = "study-capacity", "study-tune"
STUDY_TRACKS = frozenset({AB_TRACK, BISECT_TRACK, CAPACITY_TRACK, TUNE_TRACK})


def timestamp(moment: datetime | None = None) -> str:
    """A moment (by default, now) as every record spells it: UTC, of fixed width, so that text order is time order."""
    moment = moment or datetime.now(timezone.utc)
    return moment.astimezone(timezone.utc).isoformat(timespec="microseconds").replace("+00:00", "Z")


@dataclass(frozen=True)
class Counter:
    """One device metric, aggregated over one pass. `pass_name` is the SQL column `pass`."""

    device: str
    data_set: Count
    pass_name: str
    name: str
    value: float | None
    unit: str


@dataclass(frozen=True)
class Mark:
    """A person's decision on a run. A series is retired, or linked to another, by a mark on its last run."""

    kind: MarkKind
    reason: str
    at: str
    continues_as: Name | None = None  # of a link: the id of the series that continues this run's
    undone_at: str | None = None

    @property
    def name(self) -> str:
        """Shared by the marks that one command made, in every copy of the history. The `marks` view spells it too."""
        digits = re.sub(r"\D", "", self.at)
        return f"{self.kind}-{digits[:8]}-{digits[8:14]}-{digits[14:]}"


class Decision(NamedTuple):
    """The marks that one command made."""

    mark: Mark
    runs: int
    series: int


@dataclass(frozen=True)
class RunRecord:
    """One run, complete. Its metrics, stages and series are derived from these fields."""

    id: Name
    sweep: Name
    started_at: Name
    machine: Name
    model: Name
    video: Name
    cores: PositiveInt | None
    track: Name = DEFAULT_TRACK
    backend: Name | None = None
    budget: Name | None = None
    repeat: Count = 0
    confirmation: Count = 0  # 0 for a planned run; n for the n-th measurement that `check --confirm` added
    sweep_planned: Count | None = None  # how many runs the sweep set out to make, confirmations aside
    cpu_model: str | None = None
    cpu_count: PositiveInt | None = None  # usable cores
    pool: Name | None = None  # names identical cluster nodes; stands for `machine` in the series
    settings: dict[str, Any] = field(default_factory=dict)  # other settings that can move a number, by dotted key
    status: Status = "ok"
    error: str | None = None
    producer: Name = "axsweep"
    schema_version: PositiveInt | None = None  # None only without a result
    result: dict[str, Any] | None = None
    key_spellings: dict[str, str] = field(default_factory=dict)  # where `result` spells a mapping's key otherwise
    readings: dict[str, float | None] = field(default_factory=dict)  # metrics taken outside `result`
    counters: list[Counter] = field(default_factory=list)
    provenance: dict[str, str] = field(default_factory=dict)  # facts to show and query; `config` is the point as JSON
    tags: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)  # reasons to doubt the numbers, each with its remedy
    log: str = ""
    marks: list[Mark] = field(default_factory=list)  # those in force
    spec: dict[str, Any] | None = None  # its RunSpec, kept as data since the reader may lack its plug-ins
    disturbance: str | None = None  # how the host was too busy, or was paused, for the numbers to be trusted
    replaces: Name | None = None  # the disturbed run that this one measured again, which then counts as excluded
    user_metrics: dict[str, UserMetric] = field(default_factory=dict)  # by name, without `user.`
    undone_marks: list[Mark] = field(default_factory=list)
    layers: list[Layer] = field(default_factory=list)  # with `layers=true`, in the order in which they ran

    @property
    def point_fields(self) -> dict[str, Any]:
        """Its point's names and window, and the settings that aren't at their defaults."""
        return {key: getattr(self, key) for key in ("model", "video", "backend", "budget", "cores")} | self.settings


def without_replaced(runs: Sequence[RunRecord]) -> list[RunRecord]:
    """A run that was made again gives its place in the order to the new one."""
    ids, again = {run.id for run in runs}, {run.replaces: run for run in runs}
    return [again.get(run.id, run) for run in runs if run.replaces not in ids]


@dataclass(frozen=True)
class SweepRecord:
    """A sweep, known to the history from before its first run. It is unfinished while `stored < planned`."""

    id: Name
    track: Name
    machine: Name  # where it was started
    started_at: Name
    planned: Count | None = None
    stored: Count = 0  # counted by the history; leaves out confirmations and replacements
    # How far its date is before that of a sweep that the history already had. None if the history didn't see it begin.
    clock_behind_s: float | None = field(default=None, compare=False)

    @property
    def true_start(self) -> datetime:
        """The earliest at which it can have begun, by the clocks of the sweeps before it. It puts sweeps in order."""
        return datetime.fromisoformat(self.started_at) + timedelta(seconds=self.clock_behind_s or 0)


@dataclass(frozen=True)
class Refusal:
    """A sweep in a named track that was refused before it measured anything."""

    id: Name
    track: Name
    machine: Name | None  # the name that its runs would have had; None if it didn't get far enough to tell
    host: Name
    at: Name
    error: str
