"""Which runs are comparable over time."""

import hashlib
import json
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

from axsweep.records.outcome import Status
from axsweep.records.run import RunRecord
from axsweep.records.typed import plain, with_leaves


def digest(value: Any) -> str:
    """A short, stable identifier of JSON data. 2.0 is 2, since tools such as jq rewrite the one as the other."""
    text = json.dumps(with_leaves(plain(value), _whole_number), sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def _whole_number(value: Any) -> Any:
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
        if isinstance(self.settings, MaskedSettings) and self.cores in self.settings.point_ids:
            return self.settings.point_ids[self.cores]
        return digest([self.producer, self.model, self.video, self.backend, self.cores, self.settings])

    @cached_property
    def id(self) -> str:
        return digest([self.track, self.machine, self.cpu_model, self.cpu_count, self.point_id])

    @cached_property
    def family_id(self) -> str:
        """The same for series that differ only in their window."""
        return replace(self, cores=None).id


class MaskedSettings(dict[str, Any]):
    """The settings of a stored point that had a secret in them or in its names. Once masked, those give another id.

    So they carry the ids from before, into every copy of the run or series: at its own window, and at none.
    """

    def __init__(self, masked: dict[str, Any], stored: Series) -> None:
        super().__init__(masked)
        self.point_ids = {cores: replace(stored, cores=cores).point_id for cores in (stored.cores, None)}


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
    disturbed: bool = False
    sensors: str | None = None  # those that its energy metrics cover
