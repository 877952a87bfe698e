"""What is read beside a run, outside the worker. A worker imports this module too, so it loads no probe."""

from collections.abc import Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Any

from axsweep.records.point import Counters
from axsweep.records.run import Counter
from axsweep.records.typed import Name, PositiveFloat


@dataclass(frozen=True)
class Observations:
    """What a probe adds to a run's record."""

    counters: list[Counter] = field(default_factory=list)
    provenance: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    readings: dict[str, float | None] = field(default_factory=dict)


class Probe(AbstractContextManager[Any]):
    """Entered just before the worker starts. A fault in a probe costs its observations, never the run."""

    marks_fd: int | None = None  # the worker writes a line here as each pass begins (its name) and ends (empty)

    def finish(self) -> Observations:
        """Called once, when the worker has ended."""
        raise NotImplementedError

    def __exit__(self, *exception: object) -> None:
        """Release what the probe holds, whether or not it was finished."""


@dataclass(frozen=True)
class LevelZero(Counters):
    kind: str = "level_zero"
    group: Name = "ComputeBasic"
    period_ms: PositiveFloat = 1.0

    def check(self, env: Mapping[str, str]) -> None:
        from axsweep.probes.level_zero.collector import check_available

        check_available(self, env)

    def probes(self, env: Mapping[str, str]) -> list[Probe]:
        from axsweep.probes.level_zero.collector import Collector

        return [Collector(self, env)]
