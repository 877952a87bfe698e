"""Run a worker in a new interpreter, so that nothing of it outlives its time or its parent."""

import contextlib
import json
import os
import secrets
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import IO, Any, NamedTuple

import axsweep
from axsweep.launchers.watchdog import MAX_OUTPUT_MIB, Watchdog
from axsweep.records.outcome import Outcome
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

    @property
    def outcome(self) -> Outcome:
        """What became of the first task."""
        return self.outcomes[0] if self.outcomes else self.ending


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


class Worker(NamedTuple):
    process: "subprocess.Popen[bytes] | None"  # None if it could not be started
    watchdog: Watchdog | None
    wait: Callable[[], Ended]  # sleeps until it has ended


@contextlib.contextmanager
def started_worker(
    tasks: Sequence[dict[str, Any]],
    *,
    timeout_s: float,
    lock_fd: int,
    python: str | None = None,
    env: Mapping[str, str] | None = None,
    directory: str | None = None,
    pass_fds: Sequence[int] = (),
) -> Iterator[Worker]:
    """It is ended with the block. Its log is a file without a name, since it may show a password."""
    with _nameless_file() as outcomes, _nameless_file() as log:
        request = {"tasks": tasks, "timeout_s": timeout_s, "outcomes_fd": outcomes.fileno()}
        command, descriptors = [python or sys.executable, "-u", _WORKER], [outcomes.fileno(), *pass_fds]
        with contextlib.ExitStack() as running:
            try:
                process = running.enter_context(_guarded(command, log, lock_fd, env, directory, descriptors))
            except OSError as error:
                failure = Outcome("failed", f"cannot start the worker: {error.filename}: {error.strerror}")
                yield Worker(None, None, lambda: Ended([], failure, ""))
                return
            watchdog = running.enter_context(Watchdog(process, timeout_s, [log, outcomes]))
            _give(process, json.dumps(request))

            def wait() -> Ended:
                process.wait()
                running.close()
                outcomes.seek(0)
                finished = [build(Outcome, json.loads(line)) for line in outcomes if line.endswith(b"\n")]
                return Ended(
                    finished, _ending(process.returncode, watchdog, timeout_s), read_log(log), watchdog.paused_s
                )

            yield Worker(process, watchdog, wait)


def run_worker(tasks: Sequence[dict[str, Any]], **how: Any) -> Ended:
    """Sleeps until the worker has ended. It takes the keywords of `started_worker`."""
    with started_worker(tasks, **how) as worker:
        return worker.wait()


def run_command(
    script: str, *, timeout_s: float, lock_fd: int, env: Mapping[str, str], directory: str
) -> tuple[str | None, str]:
    """Run a shell command as a worker is run. Returns how it failed, if it did, and its log."""
    with _nameless_file() as log:
        with (
            _guarded(["/bin/sh", "-c", script], log, lock_fd, env, directory) as process,
            Watchdog(process, timeout_s, [log]) as watchdog,
        ):
            _give(process, "")
            code = process.wait()
        if watchdog.timed_out:
            return f"it was ended after {timeout_s:g} s", read_log(log)
        if code < 0:
            return _ending(code, watchdog, timeout_s).error, read_log(log)
        return f"exit code {code}" if code else None, read_log(log)


@contextlib.contextmanager
def _guarded(
    command: Sequence[str],
    log: IO[bytes],
    lock_fd: int,
    env: Mapping[str, str] | None,
    directory: str | None,
    pass_fds: Sequence[int] = (),
) -> Iterator["subprocess.Popen[bytes]"]:
    """A process in a group of its own. It and all that it has started are killed with the block."""
    mark = secrets.token_hex(8)
    with _guard(mark, lock_fd) as guard:
        process = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=log,
            stderr=log,
            cwd=directory,
            env=_environment({**(env or {}), "AXSWEEP_WORKER": mark}),
            pass_fds=pass_fds,
            start_new_session=True,
        )
        guard.write(f"{process.pid}\n".encode())
        yield process


def _give(process: "subprocess.Popen[bytes]", whole_input: str) -> None:
    assert process.stdin
    with contextlib.suppress(BrokenPipeError), process.stdin:
        process.stdin.write(whole_input.encode())


def _ending(code: int, watchdog: Watchdog, timeout_s: float) -> Outcome:
    if watchdog.timed_out:
        return Outcome("timeout", f"no result after {timeout_s:g} s; if it is only slow, raise timeout=")
    if watchdog.printed_too_much:
        return Outcome("failed", f"it printed over the limit of {MAX_OUTPUT_MIB} MiB, and was ended; print less")
    return _death(code)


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
