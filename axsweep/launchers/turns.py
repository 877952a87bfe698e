"""Make two runs at once on this machine: both workers are alive, and they measure in turns."""

import contextlib
import os
import select
import signal
import socket
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace

from axsweep.errors import UserError
from axsweep.host.load import CpuTimes
from axsweep.host.lock import machine_lock
from axsweep.launchers.job import Job, Machine
from axsweep.launchers.process import Worker
from axsweep.launchers.supervise import affinity, measuring_worker, record_of, refuse_changed_files, with_observations
from axsweep.probes.host import HostMonitor
from axsweep.records.run import Outcome, RunRecord, timestamp

_LOOK_EVERY_S = 0.2


class _Side:
    """A worker, which asks for each turn on a channel. While it waits it is stopped, so none of its threads runs."""

    def __init__(self, worker: Worker, channel: socket.socket) -> None:
        self.worker, self._channel, self.wants_a_turn = worker, channel, False

    def wait_and_stop(self) -> None:
        """Sleeps until it asks for a turn, or has ended."""
        process, self.wants_a_turn = self.worker.process, False
        while process and process.poll() is None:  # a process that it started may keep the channel open
            if select.select([self._channel], [], [], _LOOK_EVERY_S)[0]:
                with contextlib.suppress(ConnectionError):
                    self.wants_a_turn = bool(self._channel.recv(1))
                self._signal(signal.SIGSTOP)
                return

    def take_turn(self) -> None:
        if self.wants_a_turn:
            self._signal(signal.SIGCONT)
            with contextlib.suppress(ConnectionError):
                self._channel.send(b"!")
            self.wait_and_stop()

    def _signal(self, number: int) -> None:
        if self.wants_a_turn and self.worker.process:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.worker.process.pid, number)


def make_runs_in_turns(
    jobs: Sequence[Job], machine: Machine, say: Callable[[str], None], typed_urls: Mapping[str, str]
) -> list[RunRecord]:
    """The order is A, B, B, A and so on, so that a steady drift favours neither."""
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
        before = CpuTimes.now()
        sides = [stack.enter_context(_started(job, lock_fd, typed_urls)) for job in jobs]
        for side in sides:
            side.wait_and_stop()
        order = list(sides)
        while any(side.wants_a_turn for side in sides):
            for side in order:
                side.take_turn()
            order.reverse()
        endings = [side.worker.wait() for side in sides]
        disturbance, seen = CpuTimes.now().since(before).disturbance(), host.finish()
    records = (record_of(job, machine, started_at, ended, typed_urls) for job, ended in zip(jobs, endings, strict=True))
    return [with_observations(replace(record, disturbance=disturbance), seen) for record in records]


@contextlib.contextmanager
def _started(job: Job, lock_fd: int, typed_urls: Mapping[str, str]) -> Iterator[_Side]:
    ours, theirs = socket.socketpair()
    with ours, contextlib.ExitStack() as stack:
        with theirs, affinity(job.spec.point.cpus):
            channel = theirs.fileno()
            worker = stack.enter_context(measuring_worker(job, lock_fd, typed_urls, [channel], turns_fd=channel))
        yield _Side(worker, ours)
