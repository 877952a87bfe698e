"""The plan: every run that a sweep will make, fixed before the first is measured."""

import json
import secrets
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import NamedTuple

from axsweep.config.keys import Launcher
from axsweep.inputs.files import InputFile, declared_files
from axsweep.records.point import Point
from axsweep.records.run import RunRecord, SweepRecord
from axsweep.records.typed import plain

_START_S = 0.4  # a new interpreter and its imports
_SLOW_START_S = 60.0
_SLOW_FRAME_S = 1.0
_WHOLE_CLIP_S = 1800.0
_DEFAULT_DEVICE_S = 10.0
_DEFAULT_WINDOW = 16


@dataclass(frozen=True)
class PlannedPoint:
    point: Point
    blank: RunRecord  # what its runs' records have in common
    timeout_s: float
    repeats: int = 1


class Job(NamedTuple):
    """One run: all that is needed to make it on any machine that sees the same files."""

    point: Point
    blank: RunRecord
    timeout_s: float
    files: dict[str, InputFile]  # by role
    directory: str
    machine: str | None


@dataclass(frozen=True)
class Plan:
    sweep: SweepRecord
    points: list[PlannedPoint]
    files: dict[str, InputFile]  # by the path that the config gives
    directory: str
    host: str
    machine: str | None = None
    launcher: Launcher = field(default_factory=Launcher)

    def files_of(self, point: Point) -> dict[str, InputFile]:
        return {role: self.files[path] for role, path in declared_files(point).items()}

    def job(self, planned: PlannedPoint, blank: RunRecord) -> Job:
        files = self.files_of(planned.point)
        provenance = {
            "config": json.dumps(plain(planned.point)),
            "directory": self.directory,
            "timeout": str(planned.timeout_s),
            **({"launcher": json.dumps(plain(self.launcher))} if self.launcher.kind != "local" else {}),
            **{f"{role}.sha256": file.sha256 for role, file in files.items()},
            **{name: fact for file in files.values() for name, fact in file.facts.items()},
        }
        blank = replace(blank, provenance=blank.provenance | provenance)
        return Job(planned.point, blank, planned.timeout_s, files, self.directory, self.machine)

    def jobs(self) -> Iterator[Job]:
        """Each round takes every point once, forwards and backwards in turn, so that drift favours none."""
        number, repeat, waiting = 0, 0, self.points
        while waiting:
            for planned in waiting if repeat % 2 == 0 else reversed(waiting):
                number += 1
                ids = {"id": f"{self.sweep.id}.{number}", "sweep": self.sweep.id, "track": self.sweep.track}
                yield self.job(planned, replace(planned.blank, repeat=repeat, sweep_planned=self.sweep.planned, **ids))  # type: ignore[arg-type]
            repeat += 1
            waiting = [planned for planned in waiting if planned.repeats > repeat]


def new_sweep_id() -> str:
    return f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{secrets.token_hex(3)}"


def _passes(point: Point) -> list[tuple[float | None, int | None]]:
    """Each pass's bound in seconds and in frames."""
    budget = point.budget
    device_s = budget.device_seconds or (None if budget.device_frames else _DEFAULT_DEVICE_S)
    latency_s = None if point.backend.kind == "voyager" else budget.latency_seconds
    stream = (budget.seconds, budget.frames)
    return [(None, budget.warmup), (latency_s, budget.iterations), stream, stream, (device_s, budget.device_frames)]


def expected_seconds(point: Point, frame_s: float = 0.005) -> float:
    """How long a run should take, if a frame takes `frame_s`."""
    bounds = ((seconds, None if frames is None else frames * frame_s) for seconds, frames in _passes(point))
    return _START_S + sum(min((s for s in bound if s is not None), default=_DEFAULT_DEVICE_S) for bound in bounds)


def default_timeout(point: Point) -> float:
    """A minute to load, three times each timed pass, and a second for each frame that no clock bounds."""

    def allowance(seconds: float | None, frames: int | None) -> float:
        limits = [3 * seconds if seconds else None, None if frames is None else _SLOW_FRAME_S * frames]
        return min((limit for limit in limits if limit is not None), default=_WHOLE_CLIP_S)

    draining_s = 3 * _SLOW_FRAME_S * (point.cores or _DEFAULT_WINDOW)
    return round(_SLOW_START_S + draining_s + sum(allowance(*bounds) for bounds in _passes(point)), 1)
