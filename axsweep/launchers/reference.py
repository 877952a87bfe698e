"""Compare a run's answers with its reference's. Each side answers in a worker of its own, outside the run's clocks."""

import contextlib
import time
from dataclasses import replace
from pathlib import Path

from axsweep.inputs.files import InputFile, cache_folder, with_real_paths
from axsweep.launchers.job import Job
from axsweep.launchers.passwords import scrub
from axsweep.launchers.process import run_worker
from axsweep.records.agreement import REFERENCE, REFERENCE_NAME
from axsweep.records.outcome import Outcome
from axsweep.records.point import Point
from axsweep.records.run import RunRecord
from axsweep.records.series import digest
from axsweep.records.typed import plain

_KEPT_S = 24 * 3600


def prepare_reference(job: Job, lock_fd: int) -> tuple[Outcome, str]:
    """Save the reference's answers, unless an earlier run of the sweep has. Gives the outcome and the worker's log."""
    if not job.spec.reference:
        return Outcome(), ""
    if (file := _answers_file(job)).exists():
        file.touch()
        return Outcome(), ""
    file.parent.mkdir(parents=True, exist_ok=True)
    for old in file.parent.iterdir():
        with contextlib.suppress(OSError):  # another sweep may have removed it
            if time.time() - old.stat().st_mtime > _KEPT_S:
                old.unlink()
    point = with_real_paths(job.spec.reference, _reference_files(job))
    return _in_worker("save_answers", point, job, lock_fd)


def with_agreement(record: RunRecord, job: Job, lock_fd: int) -> RunRecord:
    if not job.spec.reference or record.status != "ok":
        return record
    outcome, log = _in_worker("compare_answers", with_real_paths(job.spec.point, job.files), job, lock_fd)
    if outcome.status != "ok":
        error = f"while comparing its answers with the reference's: {outcome.error}"
        return replace(record, status=outcome.status, error=error, log=log)
    named = {REFERENCE_NAME: str(job.spec.reference.model.name)}
    return replace(
        record,
        readings=record.readings | outcome.readings,
        provenance=outcome.provenance | named | record.provenance,
        notes=record.notes + outcome.notes,
    )


def _reference_files(job: Job) -> dict[str, InputFile]:
    return {role.removeprefix(REFERENCE): file for role, file in job.files.items() if role.startswith(REFERENCE)} | {
        "video": job.files["video"]
    }


def _answers_file(job: Job) -> Path:
    """It serves one sweep only, since an engine or a module that a recipe imports may change between two."""
    hashes = {role: file.sha256 for role, file in _reference_files(job).items()}
    return cache_folder() / "answers" / f"{digest([job.sweep.id, job.spec.reference, job.spec.directory, hashes])}.npz"


def _in_worker(do: str, point: Point, job: Job, lock_fd: int) -> tuple[Outcome, str]:
    ended = run_worker(
        [{"do": do, "point": plain(point), "arguments": [str(_answers_file(job))]}],
        timeout_s=job.spec.timeout_s,
        lock_fd=lock_fd,
        python=point.backend.python,
        env=job.spec.environment(point),
        directory=job.spec.directory,
    )
    return scrub(ended.outcome, ended.log, job.spec)
