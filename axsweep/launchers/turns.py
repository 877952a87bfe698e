"""Make two runs at once on this machine: both workers are alive, and they measure in turns."""

import contextlib
import os
import select
import signal
import socket
import statistics
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace

from axsweep.errors import UserError
from axsweep.host.lock import machine_lock
from axsweep.host.patience import Patience
from axsweep.launchers.job import Job, Machine
from axsweep.launchers.process import Worker
from axsweep.launchers.supervise import affinity, measuring_worker, record_of, refuse_changed_files, with_observations
from axsweep.probes.host import HostMonitor
from axsweep.records.outcome import Outcome
from axsweep.records.pairing import LATENCY_RATIO, LATENCY_SAMPLES
from axsweep.records.run import RunRecord, timestamp

_LOOK_EVERY_S = 0.2
_patience = Patience()  # one for the process, so that what one pair learns of the host serves the next


class _Side:
    """A worker, which asks for each turn on a channel. While it waits it is stopped, so none of its threads runs."""

    def __init__(self, worker: Worker, channel: socket.socket) -> None:
        self.worker, self._channel, self.wants_a_turn = worker, channel, False
        self.needed_quiet = False  # in its last turn

    def wait_and_stop(self) -> None:
        """Sleeps until it has asked for a turn and been stopped, or has ended."""
        process, watchdog, _ = self.worker
        while process and watchdog and process.poll() is None:  # a process that it started may keep the channel open
            if select.select([self._channel], [], [], _LOOK_EVERY_S)[0]:
                with contextlib.suppress(ConnectionError, ProcessLookupError, ChildProcessError):
                    if request := self._channel.recv(1):
                        self.needed_quiet = bool(request[0])
                        self.wants_a_turn = watchdog.waits_for_turn = True
                        os.killpg(process.pid, signal.SIGSTOP)
                        os.waitid(os.P_PID, process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
                return

    def take_turn(self, last_was_spoilt: bool) -> None:
        process, watchdog, _ = self.worker
        if process and watchdog and self.wants_a_turn:
            with contextlib.suppress(ConnectionError, ProcessLookupError):
                self._channel.send(bytes([last_was_spoilt]))
                os.killpg(process.pid, signal.SIGCONT)
            self.wants_a_turn = watchdog.waits_for_turn = False
            self.wait_and_stop()


def make_runs_in_turns(
    jobs: Sequence[Job], machine: Machine, say: Callable[[str], None], typed_urls: Mapping[str, str]
) -> list[RunRecord]:
    """They alternate, so every turn follows one of the other side's, and finds the caches in the same state."""
    with machine_lock(say) as lock_fd:
        started_at = timestamp()
        try:
            for job in jobs:
                refuse_changed_files(job)
            records = _measure(jobs, machine, started_at, lock_fd, typed_urls)
            for job in jobs:
                refuse_changed_files(job)
        except UserError as error:
            return [job.record(machine, started_at, Outcome("refused", str(error))) for job in jobs]
    return records


def _measure(
    jobs: Sequence[Job], machine: Machine, started_at: str, lock_fd: int, typed_urls: Mapping[str, str]
) -> list[RunRecord]:
    with HostMonitor() as host, contextlib.ExitStack() as stack:
        sides = [stack.enter_context(_started(job, lock_fd, typed_urls)) for job in jobs]
        disturbance = _give_turns(sides)
        endings = [side.worker.wait() for side in sides]
        seen = host.finish()
    records = [record_of(job, machine, started_at, ended, typed_urls) for job, ended in zip(jobs, endings, strict=True)]
    return [
        with_observations(replace(record, disturbance=disturbance), seen) for record in _with_paired_latency(records)
    ]


def _with_paired_latency(records: Sequence[RunRecord]) -> Iterator[RunRecord]:
    """The samples give way to their median ratio to the partner's, which the host moves far less than either median."""
    samples = [(record.result or {}).get("latency", {}).get(LATENCY_SAMPLES, []) for record in records]
    for record, own, partners in zip(records, samples, reversed(samples), strict=True):
        if record.result and own:
            latency = {key: value for key, value in record.result["latency"].items() if key != LATENCY_SAMPLES}
            ratios = [time_ms / other_ms for time_ms, other_ms in zip(own, partners, strict=False)]
            latency[LATENCY_RATIO] = statistics.median(ratios) if ratios else None
            record = replace(record, result=record.result | {"latency": latency})
        yield record


def _give_turns(sides: Sequence[_Side]) -> str | None:
    """Until both have ended. Returns how they were disturbed, if they were.

    Turns wait out a neighbour's busy spell, and both sides take again the turn in which it began. What the sides
    measured has no say in that, so a side's own stalls always count.
    """
    for side in sides:
        side.wait_and_stop()
    still_busy, spoilt = [], False
    while any(side.wants_a_turn for side in sides):
        started = time.monotonic()
        for side in sides:
            side.take_turn(spoilt)
        spoilt = False
        if all(side.wants_a_turn and side.needed_quiet for side in sides):
            spoilt, busy = _patience.wait_for_quiet(time.monotonic() - started)
            still_busy.append(busy)
    return "other processes were running around most of its turns" if 2 * sum(still_busy) > len(still_busy) else None


@contextlib.contextmanager
def _started(job: Job, lock_fd: int, typed_urls: Mapping[str, str]) -> Iterator[_Side]:
    ours, theirs = socket.socketpair()
    with ours, contextlib.ExitStack() as stack:
        with theirs, affinity(job.spec.point.cpus):
            channel = theirs.fileno()
            worker = stack.enter_context(measuring_worker(job, lock_fd, typed_urls, [channel], turns_fd=channel))
        yield _Side(worker, ours)
