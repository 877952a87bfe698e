"""The plan: a sweep's specs and the files that they read, fixed before the first run is measured."""

import secrets
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime

from axsweep.inputs.files import InputFile, declared_files
from axsweep.launchers import Job
from axsweep.records.agreement import REFERENCE
from axsweep.records.run import SweepRecord
from axsweep.records.spec import RunSpec


@dataclass(frozen=True)
class Plan:
    sweep: SweepRecord
    specs: list[RunSpec]  # one for each point
    repeats: list[int]  # of each spec
    files: dict[str, InputFile]  # by the path that the config gives
    host: str  # where it was made
    machine: str | None = None  # the name to file its runs under, if it isn't the host's own
    confirm: bool = True  # whether, in a named track, it measures its suspects again

    def files_of(self, spec: RunSpec) -> dict[str, InputFile]:
        of_reference = declared_files(spec.reference) if spec.reference else {}
        paths = {REFERENCE + role: path for role, path in of_reference.items() if role != "video"}
        return {role: self.files[path] for role, path in (declared_files(spec.point) | paths).items()}

    def job(self, number: int | str, spec: RunSpec, *, repeat: int = 0, confirmation: int = 0) -> Job:
        run_id = f"{self.sweep.id}.{number}"
        return Job(run_id, self.sweep, spec, self.files_of(spec), self.machine, repeat, confirmation)

    def jobs(self) -> Iterator[Job]:
        """Each round takes every point once, forwards and backwards in turn, so that drift favours none."""
        number, repeat, waiting = 0, 0, list(zip(self.specs, self.repeats, strict=True))
        while waiting:
            for spec, _ in waiting if repeat % 2 == 0 else reversed(waiting):
                number += 1
                yield self.job(number, spec, repeat=repeat)
            repeat += 1
            waiting = [(spec, repeats) for spec, repeats in waiting if repeats > repeat]


def new_sweep_id() -> str:
    return f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{secrets.token_hex(3)}"
