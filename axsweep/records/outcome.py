"""What a worker hands back. It stands apart from the records of `run.py`, which a worker then needn't import."""

from dataclasses import dataclass, field
from typing import Any, Literal

from axsweep.records.typed import PositiveInt
from axsweep.records.user_metrics import UserMetric

Status = Literal["ok", "failed", "crashed", "timeout", "refused", "partial"]


@dataclass(frozen=True)
class Layer:
    """A node of a model, as its engine's own profiler names and times it."""

    name: str
    type: str
    mean_ms: float  # per frame


@dataclass(frozen=True)
class Outcome:
    """The fields of a RunRecord that only the measuring process knows."""

    status: Status = "ok"
    error: str | None = None
    schema_version: PositiveInt | None = None
    result: dict[str, Any] | None = None
    readings: dict[str, float | None] = field(default_factory=dict)
    provenance: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    disturbance: str | None = None
    user_metrics: dict[str, UserMetric] = field(default_factory=dict)
    layers: list[Layer] = field(default_factory=list)
