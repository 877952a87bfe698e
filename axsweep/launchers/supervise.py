"""Make one run on this machine, and give its record whatever becomes of the worker."""

import contextlib
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import Any

from axsweep.errors import UserError
from axsweep.host.lock import machine_lock
from axsweep.inputs.files import with_real_paths
from axsweep.launchers.job import Job, Machine
from axsweep.launchers.passwords import reveal, scrub
from axsweep.launchers.process import Ended, Worker, started_worker
from axsweep.launchers.reference import prepare_reference, with_agreement
from axsweep.probes import Observations
from axsweep.probes.energy import EnergyMeter, with_energy_per_frame
from axsweep.probes.host import HostMonitor
from axsweep.records.durations import build_allowance
from axsweep.records.outcome import Outcome
from axsweep.records.point import Budget, Counters
from axsweep.records.run import RunRecord, timestamp
from axsweep.records.schema import schema_of
from axsweep.records.typed import plain

_ONE_FRAME = Budget(warmup=1, iterations=1, frames=1, device_frames=1)


def make_run(
    job: Job, machine: Machine, say: Callable[[str], None] = print, typed_urls: Mapping[str, str] | None = None
) -> RunRecord:
    """Waits for the machine's lock, and only then starts the run's timeout."""
    with machine_lock(say) as lock_fd:
        started_at, record = timestamp(), None
        try:
            refuse_changed_files(job)
            with affinity(job.spec.point.cpus):
                record = _build_and_measure(job, machine, started_at, lock_fd, typed_urls or {})
            refuse_changed_files(job)
        except UserError as error:
            return replace(record or job.record(machine, started_at, Outcome()), status="refused", error=str(error))
    return record


def refuse_changed_files(job: Job) -> None:
    if changes := [change for file in job.files.values() if (change := file.change())]:
        raise UserError(f"{'; '.join(changes)} since the sweep was planned, and one sweep never mixes two files")


@contextlib.contextmanager
def affinity(cpus: list[int] | None) -> Iterator[None]:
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


def _build_and_measure(
    job: Job, machine: Machine, started_at: str, lock_fd: int, typed_urls: Mapping[str, str]
) -> RunRecord:
    """A back end that builds its engine first gets a run of one frame for that, outside the run's own timeout."""
    if allowance_s := build_allowance(job.spec.point, job.spec.timeout_s):
        video = replace(job.spec.point.video, rate=None)
        point = replace(job.spec.point, video=video, cameras=None, budget=_ONE_FRAME, counters=Counters())
        building = replace(job, spec=replace(job.spec, point=point, timeout_s=allowance_s))
        build = _measure(building, machine, started_at, lock_fd, typed_urls)
        if build.status not in ("ok", "partial"):
            failure = Outcome(build.status, f"while building the engine: {build.error}")
            return job.record(machine, started_at, failure, build.log)
    reference, log = prepare_reference(job, lock_fd)
    if reference.status != "ok":
        return job.record(machine, started_at, Outcome(reference.status, f"in the reference: {reference.error}"), log)
    return with_agreement(_measure(job, machine, started_at, lock_fd, typed_urls), job, lock_fd)


def _measure(job: Job, machine: Machine, started_at: str, lock_fd: int, typed_urls: Mapping[str, str]) -> RunRecord:
    point = job.spec.point
    with contextlib.ExitStack() as stack:
        # The host's monitor is the outermost, so that it counts the other probes' processes as ours.
        probes = [
            stack.enter_context(probe) for probe in (HostMonitor(), EnergyMeter(), *point.counters.probes(point.env))
        ]
        marks_fds = [probe.marks_fd for probe in probes if probe.marks_fd is not None]
        with measuring_worker(job, lock_fd, typed_urls, marks_fds, marks_fds=marks_fds) as worker:
            ended = worker.wait()
        record = record_of(job, machine, started_at, ended, typed_urls)
        if ended.paused_s:
            record = replace(record, disturbance=f"it was paused for about {ended.paused_s:.1f} s")
        for probe in reversed(probes):
            record = with_observations(record, probe.finish())
    return with_energy_per_frame(record)


def measuring_worker(
    job: Job, lock_fd: int, typed_urls: Mapping[str, str], pass_fds: Sequence[int], **task: Any
) -> AbstractContextManager[Worker]:
    """The job's worker. `task` tells it what the descriptors are for."""
    point = with_real_paths(job.spec.point, job.files)
    point = replace(point, video=replace(point.video, path=reveal(point.video.path or "", typed_urls)))
    return started_worker(
        [{"do": "measure", "point": plain(point), **task}],
        timeout_s=job.spec.timeout_s,
        lock_fd=lock_fd,
        python=point.backend.python,
        env=job.spec.environment(point),
        directory=job.spec.directory,
        pass_fds=pass_fds,
    )


def record_of(job: Job, machine: Machine, started_at: str, ended: Ended, typed_urls: Mapping[str, str]) -> RunRecord:
    """Raises UserError if the result's schema is unknown."""
    url = reveal(job.spec.point.video.path or "", typed_urls)
    record = job.record(machine, started_at, *scrub(ended.outcome, ended.log, job.spec, url))
    if record.result is not None:
        schema_of(record.producer, record.schema_version)
    return record


def with_observations(record: RunRecord, seen: Observations) -> RunRecord:
    return replace(
        record,
        readings=record.readings | seen.readings,
        counters=record.counters + seen.counters,
        provenance=record.provenance | seen.provenance,
        notes=record.notes + seen.notes,
    )
