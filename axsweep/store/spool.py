"""The folder in which plans and records wait for their history. A file arrives whole, by rename, or not at all."""

import contextlib
import json
import os
import secrets
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from axsweep.errors import UserError
from axsweep.host.lock import try_lock
from axsweep.records.run import RunRecord, SweepRecord
from axsweep.records.typed import build, plain

if TYPE_CHECKING:
    from axsweep.sweep.plan import Plan

_RECORD = ".run.json"
_PLAN = ".plan.jsonl"


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def write_whole(path: Path, *lines: Any) -> None:
    """Write JSON lines so that they outlast a power cut, and nobody ever reads a part of them."""
    partial = path.with_name(f".{secrets.token_hex(8)}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        partial.write_text("".join(json.dumps(plain(line)) + "\n" for line in lines))
        _sync(partial)
        partial.replace(path)
        _sync(path.parent)
    except OSError as error:
        with contextlib.suppress(OSError):
            partial.unlink()
        raise UserError(f"cannot write to {path.parent}: {error.strerror}") from None


class Spool:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def _names(self, ending: str) -> list[str]:
        return sorted(path.name.removesuffix(ending) for path in self.folder.glob(f"*{ending}"))

    def run_ids(self) -> list[str]:
        return self._names(_RECORD)

    def put_record(self, record: RunRecord) -> None:
        write_whole(self.folder / f"{record.id}{_RECORD}", record)

    def record(self, run_id: str) -> RunRecord | None:
        """None if it is not there, as when another process has just stored it."""
        path = self.folder / f"{run_id}{_RECORD}"
        try:
            return build(RunRecord, json.loads(path.read_bytes()))
        except FileNotFoundError:
            return None
        except (OSError, ValueError, UserError) as error:
            raise UserError(f"{path} is not a run's record: {error}") from None

    def drop_record(self, run_id: str) -> None:
        (self.folder / f"{run_id}{_RECORD}").unlink(missing_ok=True)

    def sweep_ids(self) -> list[str]:
        """The sweeps that have runs left to make, oldest first."""
        return self._names(_PLAN)

    def put_plan(self, plan: "Plan") -> None:
        """The sweep's record has a line of its own, so that it can be read without the points."""
        write_whole(self.folder / f"{plan.sweep.id}{_PLAN}", plan.sweep, plan)

    def sweep(self, sweep_id: str) -> SweepRecord | None:
        with contextlib.suppress(OSError, ValueError, UserError), open(self.folder / f"{sweep_id}{_PLAN}") as file:
            return build(SweepRecord, json.loads(file.readline()))
        return None

    @contextlib.contextmanager
    def hold_plan(self, sweep_id: str) -> Iterator["Plan"]:
        """Read a plan, and keep any other process from working on it."""
        from axsweep.sweep.plan import Plan

        path = self.folder / f"{sweep_id}{_PLAN}"
        with contextlib.ExitStack() as stack:
            try:
                # NFS grants an exclusive lock only on a file that is open for writing.
                file = stack.enter_context(open(path, "r+"))
                free = try_lock(file.fileno())
                plan = build(Plan, json.loads(file.readlines()[1]))
            except (OSError, ValueError, IndexError, UserError) as error:
                raise UserError(f"cannot read the plan {path}: {error}") from None
            if not free:
                raise UserError(f"sweep {sweep_id} is still running in another process")
            yield plan

    def drop_plan(self, sweep_id: str) -> None:
        (self.folder / f"{sweep_id}{_PLAN}").unlink(missing_ok=True)
