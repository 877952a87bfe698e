"""Which runs are comparable over time."""

import hashlib
import json
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

from axsweep.records.run import RunRecord, Status
from axsweep.records.typed import plain


def digest(value: Any) -> str:
    """A short, stable identifier of JSON data. 2.0 is 2, since tools such as jq rewrite the one as the other."""
    return hashlib.sha256(json.dumps(_whole_numbers(plain(value)), sort_keys=True).encode()).hexdigest()[:16]


def _whole_numbers(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _whole_numbers(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_whole_numbers(item) for item in value]
    return int(value) if isinstance(value, float) and value.is_integer() else value


@dataclass(frozen=True)
class Series:
    """One track, one machine and one point. Histories hold these identifiers, so their recipe never changes."""

    track: str
    machine: str  # the machine's name, or its pool's
    cpu_model: str | None
    cpu_count: int | None
    producer: str
    model: str
    video: str
    backend: str | None
    cores: int | None
    settings: dict[str, Any]

    @cached_property
    def point_id(self) -> str:
        """The same for this point in any track and on any machine."""
        return digest([self.producer, self.model, self.video, self.backend, self.cores, self.settings])

    @cached_property
    def id(self) -> str:
        return digest([self.track, self.machine, self.cpu_model, self.cpu_count, self.point_id])

    def in_track(self, track: str) -> "Series":
        """Keeps the point's id, which masked settings no longer give."""
        vars(other := replace(self, track=track))["point_id"] = self.point_id
        return other


class MaskedRun(RunRecord):
    """A stored run with a secret masked in its names or settings, which therefore no longer give its series' id."""

    __slots__ = ("stored_series",)

    @classmethod
    def of(cls, run: RunRecord, series: Series) -> "MaskedRun":
        object.__setattr__(masked := cls(**vars(run)), "stored_series", series)
        return masked


def series_of(run: RunRecord) -> Series:
    if isinstance(stored := getattr(run, "stored_series", None), Series):
        return stored
    machine = (run.pool or run.machine, run.cpu_model, run.cpu_count)
    return Series(run.track, *machine, run.producer, run.model, run.video, run.backend, run.cores, run.settings)


class Sample(NamedTuple):
    """The little of a run that a look over a long history needs."""

    run: str
    sweep: str
    started_at: str
    status: Status
    schema_version: int | None
    confirmation: int
    excluded: bool
    accepted: bool
    values: tuple[float | None, ...]  # of the metrics asked for, in that order
    disturbed: bool = False
    sensors: str | None = None  # those that its energy metrics cover
