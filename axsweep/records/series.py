"""Which runs are comparable over time."""

import hashlib
import json
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from axsweep.records.run import RunRecord, Status


def digest(value: Any) -> str:
    """A short, stable identifier of JSON data."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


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


def series_of(run: RunRecord) -> Series:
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
