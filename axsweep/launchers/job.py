"""A job: a spec with its place in a sweep. With a machine and an outcome, it becomes a record."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, NamedTuple

from axsweep.inputs.files import InputFile
from axsweep.records.model import NESTED_MODEL
from axsweep.records.outcome import Outcome
from axsweep.records.run import RunRecord, SweepRecord
from axsweep.records.spec import RunSpec
from axsweep.records.typed import plain

if TYPE_CHECKING:
    from axsweep.store.spool import Spool


class Machine(NamedTuple):
    name: str
    cpu_model: str | None = None
    cpu_count: int | None = None
    pool: str | None = None  # the name under which identical nodes share their series


@dataclass(frozen=True)
class Job:
    """All that is needed to make one run, on any machine that sees the same files."""

    id: str
    sweep: SweepRecord
    spec: RunSpec
    files: dict[str, InputFile]  # by role: model, model.for_each, recipe, video
    machine: str | None  # the name to file the run under, if it isn't the host's own
    repeat: int = 0
    confirmation: int = 0
    replaces: str | None = None  # the id of the disturbed run that it measures again
    provenance: dict[str, str] = field(default_factory=dict)  # what is known before the run, such as the commit
    takes_turns: bool = False  # with the other job of its round

    def record(self, machine: Machine, started_at: str, outcome: Outcome, log: str = "") -> RunRecord:
        spec, backend = self.spec, self.spec.point.backend
        provenance = {
            "config": json.dumps(plain(spec.point)),
            **{f"{role}.sha256": file.sha256 for role, file in self.files.items()},
            **{
                name.replace("model", role, 1) if role == NESTED_MODEL else name: fact
                for role, file in self.files.items()
                for name, fact in file.facts.items()
            },
            **self.provenance,
            **outcome.provenance,
        }
        version = outcome.schema_version or backend.SCHEMA_VERSION
        return RunRecord(
            id=self.id,
            sweep=self.sweep.id,
            track=self.sweep.track,
            sweep_planned=self.sweep.planned,
            repeat=self.repeat,
            confirmation=self.confirmation,
            started_at=started_at,
            machine=machine.name,
            cpu_model=machine.cpu_model,
            cpu_count=machine.cpu_count,
            pool=machine.pool,
            **spec.names,
            settings=spec.settings,
            tags=spec.tags,
            spec=plain(spec),
            producer=backend.PRODUCER,
            key_spellings=backend.key_spellings(),
            replaces=self.replaces,
            log=log,
            **vars(replace(outcome, schema_version=version, provenance=provenance)),
        )


class LaunchContext(NamedTuple):
    """What the run loop lends to a launcher."""

    say: Callable[[str], None]
    typed_urls: Mapping[str, str]  # masked URL -> the URL with its password, which must stay in this process
    spool: "Spool"  # a job on another machine can leave its record here, where it outlasts this process
    stored: Callable[[str], RunRecord | None]  # finds a record that has already moved from the spool to the history
