"""Make one run on this machine, and give its record whatever becomes of the worker."""

import contextlib
import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace

from axsweep.errors import UserError
from axsweep.host import machine
from axsweep.host.lock import machine_lock
from axsweep.inputs.files import with_real_paths
from axsweep.launchers.passwords import reveal, scrub
from axsweep.launchers.process import run_worker
from axsweep.probes.fitness import notes_on
from axsweep.probes.host import Witness
from axsweep.records.run import Outcome, RunRecord, timestamp
from axsweep.records.schema import schema_of
from axsweep.records.typed import plain
from axsweep.sweep.plan import Job


def on_this_machine(job: Job) -> RunRecord:
    name = job.machine or machine.host_name()
    return replace(job.blank, machine=name, cpu_model=machine.cpu_model(), cpu_count=machine.cpu_count())


def make_run(job: Job, record: RunRecord, say: Callable[[str], None], typed_urls: Mapping[str, str]) -> RunRecord:
    """Fill in `record`, which names the machine. The timeout starts once the machine's lock is held."""
    with machine_lock(say) as lock_fd:
        record = replace(record, started_at=timestamp())
        try:
            _refuse_changed_files(job)
            with _affinity(job.point.cpus):
                witness = Witness()
                record = _measure(job, record, lock_fd, typed_urls)
                evidence = witness.evidence()
            record = replace(
                record,
                readings=record.readings | {name: v for name, v in evidence.readings.items() if v is not None},
                provenance=record.provenance | evidence.provenance,
                notes=record.notes + notes_on(evidence),
            )
            _refuse_changed_files(job)
        except UserError as error:
            return replace(record, status="refused", error=str(error))
    return record


def _refuse_changed_files(job: Job) -> None:
    if changes := [change for file in job.files.values() if (change := file.change())]:
        raise UserError(f"{'; '.join(changes)} since the sweep was planned, and one sweep never mixes two files")


@contextlib.contextmanager
def _affinity(cpus: list[int] | None) -> Iterator[None]:
    """Pins this thread, so that the calibration runs where the worker, which inherits it, does."""
    if cpus is None:
        yield
        return
    before = os.sched_getaffinity(0)
    if not set(cpus) <= before:
        raise UserError(f"cpus={cpus}: this machine offers only the CPUs {sorted(before)}")
    os.sched_setaffinity(0, cpus)
    try:
        yield
    finally:
        os.sched_setaffinity(0, before)


def _measure(job: Job, record: RunRecord, lock_fd: int, typed_urls: Mapping[str, str]) -> RunRecord:
    point = with_real_paths(job.point, job.files)
    url = reveal(point.video.path or "", typed_urls)
    point = replace(point, video=replace(point.video, path=url))
    with contextlib.ExitStack() as stack:
        collector = None
        if point.counters.kind != "none":
            from axsweep.probes.level_zero import Collector

            collector = stack.enter_context(Collector(point.counters, point.env))
        ended = run_worker(
            [{"do": "measure", "point": plain(point), "marks_fd": collector.marks_fd if collector else None}],
            timeout_s=job.timeout_s,
            lock_fd=lock_fd,
            python=point.backend.python,
            env=point.env,
            directory=job.directory,
            pass_fds=[collector.marks_fd] if collector else [],
        )
        record = _with_outcome(record, [*ended.outcomes, ended.ending][0], ended.log, url)
        if collector is None:
            return record
        counted = collector.finish()
    provenance, notes = record.provenance | counted.provenance, record.notes + counted.notes
    return replace(record, counters=counted.counters, provenance=provenance, notes=notes)


def _with_outcome(record: RunRecord, outcome: Outcome, log: str, url: str) -> RunRecord:
    version = outcome.schema_version or record.schema_version
    if outcome.result is not None:
        schema_of(record.producer, version)
    return replace(
        record,
        status=outcome.status,
        error=scrub(outcome.error, url),
        schema_version=version,
        result=scrub(outcome.result, url),
        readings=outcome.readings,
        provenance=record.provenance | scrub(outcome.provenance, url),
        notes=scrub(outcome.notes, url),
        log=scrub(log, url),
    )
