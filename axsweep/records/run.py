"""What is recorded of a run and of a sweep."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime, timezone
from typing import Any, Literal

from axsweep.records.typed import Count, Name, PositiveInt

Status = Literal["ok", "failed", "crashed", "timeout", "refused", "partial"]
TAG_PREFIX = "tags."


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
    """A person's decision on a run: its level is the new baseline, or the gate must not see it."""

    kind: Literal["accept", "exclude"]
    reason: str
    at: str


@dataclass(frozen=True)
class Outcome:
    """What a worker hands back: the fields of a RunRecord that only the measuring process knows."""

    status: Status = "ok"
    error: str | None = None
    schema_version: PositiveInt | None = None
    result: dict[str, Any] | None = None
    readings: dict[str, float | None] = field(default_factory=dict)
    provenance: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    disturbance: str | None = None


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
    track: Name = "default"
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
    marks: list[Mark] = field(default_factory=list)
    spec: dict[str, Any] | None = None  # its RunSpec, kept as data since the reader may lack its plug-ins
    disturbance: str | None = None  # how the host was too busy, or was paused, for the numbers to be trusted
    replaces: Name | None = None  # the disturbed run that this one measured again, which then counts as excluded

    @property
    def point_fields(self) -> dict[str, Any]:
        """Its point's names and window, and the settings that aren't at their defaults."""
        return {key: getattr(self, key) for key in ("model", "video", "backend", "budget", "cores")} | self.settings


def without_replaced(runs: Sequence[RunRecord]) -> list[RunRecord]:
    replaced = {run.replaces for run in runs}
    return [run for run in runs if run.id not in replaced]


@dataclass(frozen=True)
class SweepRecord:
    """A sweep, known to the history from before its first run. It is unfinished while `stored < planned`."""

    id: Name
    track: Name
    machine: Name  # where it was started
    started_at: Name
    planned: Count | None = None
    stored: Count = 0  # counted by the history; leaves out confirmations and replacements
