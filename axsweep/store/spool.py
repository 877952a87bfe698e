"""The folder in which plans and records wait for their history. A file arrives whole, by rename, or not at all."""

import contextlib
import json
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar

from axsweep.errors import UserError
from axsweep.host.lock import try_lock
from axsweep.records.redact import redactor
from axsweep.records.run import Refusal, RunRecord, SweepRecord
from axsweep.records.typed import build, plain
from axsweep.whole_file import replacing

T = TypeVar("T")
_RECORD = ".run.json"
_REFUSAL = ".refusal.json"
_PLAN = ".plan.jsonl"


class CorruptRecord(UserError):
    """A file in the spool cannot be read as a run."""


def _sync_folder(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def write_whole(path: Path, *lines: Any) -> None:
    """Write JSON lines so that they outlast a power cut, and nobody ever reads a part of them."""
    try:
        with replacing(path) as file:
            file.writelines(json.dumps(plain(line)) + "\n" for line in lines)
        _sync_folder(path.parent)
    except OSError as error:
        raise UserError(f"cannot write to {path.parent}: {error.strerror}") from None


class Spool:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def _names(self, ending: str) -> list[str]:
        return sorted(path.name.removesuffix(ending) for path in self.folder.glob(f"*{ending}"))

    def run_ids(self) -> list[str]:
        return self._names(_RECORD)

    def put_record(self, record: RunRecord) -> RunRecord:
        """Returns the record as it was written, with its secrets masked."""
        write_whole(self.folder / f"{record.id}{_RECORD}", masked := redactor().record(record))
        return masked

    def record(self, run_id: str) -> RunRecord | None:
        """None if it is not there, as when another process has just stored it."""
        path = self.folder / f"{run_id}{_RECORD}"
        try:
            return build(RunRecord, json.loads(path.read_bytes()))
        except FileNotFoundError:
            return None
        except (OSError, ValueError, RecursionError, UserError) as error:
            raise CorruptRecord(f"{path} is not a run's record: {error}") from None

    def drop_record(self, run_id: str) -> None:
        (self.folder / f"{run_id}{_RECORD}").unlink(missing_ok=True)

    def set_aside(self, run_id: str) -> None:
        """Rename a corrupt record, so that its run counts as not made."""
        (self.folder / f"{run_id}{_RECORD}").replace(self.folder / f"{run_id}.corrupt")

    def put_refusal(self, refusal: Refusal) -> None:
        write_whole(self.folder / f"{refusal.id}{_REFUSAL}", refusal)

    def refusals(self) -> list[Refusal]:
        found = []
        for name in self._names(_REFUSAL):
            with contextlib.suppress(OSError, ValueError, UserError):  # another process has just stored it
                found.append(build(Refusal, json.loads((self.folder / f"{name}{_REFUSAL}").read_bytes())))
        return found

    def drop_refusal(self, refusal: Refusal) -> None:
        (self.folder / f"{refusal.id}{_REFUSAL}").unlink(missing_ok=True)

    def sweep_ids(self) -> list[str]:
        """The sweeps that have runs left to make, oldest first."""
        return self._names(_PLAN)

    def put_plan(self, sweep: SweepRecord, plan: object) -> None:
        """The sweep's record has a line of its own, so that it can be read without the points."""
        write_whole(self.folder / f"{sweep.id}{_PLAN}", sweep, plan)

    def sweep(self, sweep_id: str) -> SweepRecord | None:
        with contextlib.suppress(OSError, ValueError, UserError), open(self.folder / f"{sweep_id}{_PLAN}") as file:
            return build(SweepRecord, json.loads(file.readline()))
        return None

    @contextlib.contextmanager
    def lock_plan(self, sweep_id: str) -> Iterator[None]:
        """Keep any other process from working on a sweep."""
        path = self.folder / f"{sweep_id}{_PLAN}"
        try:
            descriptor = os.open(path, os.O_RDWR)  # NFS grants an exclusive lock only on a file open for writing
        except OSError as error:
            raise UserError(f"cannot open the plan {path}: {error.strerror}") from None
        try:
            if not try_lock(descriptor):
                raise UserError(f"sweep {sweep_id} is still running in another process")
            yield
        finally:
            os.close(descriptor)

    def read_plan(self, sweep_id: str, build_plan: Callable[[Any], T]) -> T:
        path = self.folder / f"{sweep_id}{_PLAN}"
        try:
            return build_plan(json.loads(path.read_bytes().splitlines()[1]))
        except (OSError, ValueError, LookupError, TypeError, UserError) as error:
            raise UserError(f"cannot read the plan {path}: {error}") from None

    def drop_plan(self, sweep_id: str) -> None:
        """The plan stays while a record of its sweep waits here, so that a lost one can be made again."""
        if not any(run_id.startswith(f"{sweep_id}.") for run_id in self.run_ids()):
            (self.folder / f"{sweep_id}{_PLAN}").unlink(missing_ok=True)
