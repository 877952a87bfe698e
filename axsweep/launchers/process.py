"""Run a worker in a new interpreter, so that nothing of it outlives its time or its parent."""

import contextlib
import json
import os
import secrets
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import IO, Any, NamedTuple

import axsweep
from axsweep.launchers.watchdog import MAX_OUTPUT_MIB, Watchdog
from axsweep.records.run import Outcome
from axsweep.records.typed import build

_WORKER = str(Path(axsweep.__file__).parent / "worker" / "__main__.py")
_LOG_END_BYTES = 32 * 1024
WITHHELD = ("AXSWEEP_DB", "PGPASSWORD")
# The guard waits for its input to close, which it does however the parent ends, kill -9 too. Then it kills the
# worker's process group, and any descendant that left the group but still carries the run's mark. A thread in the
# worker could not: it cannot run while native code holds the GIL.
_GUARD = r"""
read group; read _
[ -z "$group" ] || kill -9 "-$group"
for file in $(grep -lszFx "AXSWEEP_WORKER=$1" /proc/[0-9]*/environ); do
    file=${file#/proc/}; kill -9 "${file%/environ}"
done
"""


class Ended(NamedTuple):
    outcomes: list[Outcome]  # one for each task that was finished
    ending: Outcome  # what became of the first task that was not
    log: str
    paused_s: float = 0.0  # how long the worker, or the whole host, stood still


def _environment(extra: Mapping[str, str]) -> dict[str, str]:
    inherited = {name: value for name, value in os.environ.items() if name not in WITHHELD}
    return inherited | dict(extra)


def _nameless_file() -> IO[bytes]:
    """In memory on Linux, so that a full TMPDIR costs no run."""
    return open(os.memfd_create("axsweep"), "w+b") if hasattr(os, "memfd_create") else tempfile.TemporaryFile()


@contextlib.contextmanager
def _guard(mark: str, lock_fd: int) -> Iterator[IO[bytes]]:
    """The guard shares the machine's lock, so that the next measurement waits until it has done its work."""
    with subprocess.Popen(
        ["/bin/sh", "-c", _GUARD, "axsweep-guard", mark],
        stdin=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        bufsize=0,
        env={"PATH": os.defpath},
        pass_fds=[lock_fd],
        start_new_session=True,
    ) as guard:
        assert guard.stdin
        yield guard.stdin


def run_worker(
    tasks: Sequence[dict[str, Any]],
    *,
    timeout_s: float,
    lock_fd: int,
    python: str | None = None,
    env: Mapping[str, str] | None = None,
    directory: str | None = None,
    pass_fds: Sequence[int] = (),
) -> Ended:
    """Sleeps until the worker has ended. Its log is a file without a name, since it may show a password."""
    mark = secrets.token_hex(8)
    with _nameless_file() as outcomes, _nameless_file() as log:
        request = {"tasks": tasks, "timeout_s": timeout_s, "outcomes_fd": outcomes.fileno()}
        with _guard(mark, lock_fd) as guard:
            try:
                worker = subprocess.Popen(
                    [python or sys.executable, "-u", _WORKER],
                    stdin=subprocess.PIPE,
                    stdout=log,
                    stderr=log,
                    cwd=directory,
                    env=_environment({**(env or {}), "AXSWEEP_WORKER": mark}),
                    pass_fds=[outcomes.fileno(), *pass_fds],
                    start_new_session=True,
                )
            except OSError as error:
                return Ended([], Outcome("failed", f"cannot start the worker: {error.filename}: {error.strerror}"), "")
            guard.write(f"{worker.pid}\n".encode())
            with Watchdog(worker, timeout_s, [log, outcomes]) as watchdog:
                worker.communicate(json.dumps(request).encode())
        outcomes.seek(0)
        finished = [build(Outcome, json.loads(line)) for line in outcomes if line.endswith(b"\n")]
        ending = _death(worker.returncode)
        if watchdog.timed_out:
            ending = Outcome("timeout", f"no result after {timeout_s:g} s; if it is only slow, raise timeout=")
        elif watchdog.printed_too_much:
            ending = Outcome("failed", f"it printed over the limit of {MAX_OUTPUT_MIB} MiB, and was ended; print less")
        return Ended(finished, ending, read_log(log), watchdog.paused_s)


def _death(code: int) -> Outcome:
    if code >= 0:
        return Outcome("crashed", f"the process exited with code {code} before it gave a result")
    name = signal.Signals(-code).name if -code in list(signal.Signals) else f"signal {-code}"
    cause = "most often because memory ran out" if -code == signal.SIGKILL else signal.strsignal(-code)
    return Outcome("crashed", f"killed by {name} ({cause})")


def read_log(log: IO[bytes]) -> str:
    """The whole of a short log, and the two ends of a long one. It is cut between words, so never in a password."""
    size = log.seek(0, os.SEEK_END)
    log.seek(0)
    if size <= 2 * _LOG_END_BYTES:
        return log.read().decode(errors="replace")
    head = b"".join(log.read(_LOG_END_BYTES).rsplit(maxsplit=1)[:-1])
    log.seek(-_LOG_END_BYTES, os.SEEK_END)
    tail = b"".join(log.read().split(maxsplit=1)[1:])
    return (b"%b\n[%d bytes left out]\n%b" % (head, size - len(head) - len(tail), tail)).decode(errors="replace")
