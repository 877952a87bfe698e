"""Start the collector's process, wait for its answers, and outlast its faults.

The process reads pass marks on standard input, a line each, until FINISH. It writes lines of JSON: `{"answer": ...}`,
`{"error": ...}`, or `{}` to show that it is still at work.
"""

import json
import os
import select
import signal
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, Self

from axsweep.errors import UserError
from axsweep.probes import LevelZero, Observations, Probe
from axsweep.records.typed import build

FINISH = b"."
SILENCE_LIMIT_S = 30.0  # a process that owes an answer and is silent for this long has hung
_EXIT_LIMIT_S = 2.0
_MAX_PERIOD_NS = 2**32 - 1
# Isolated from the working folder and from PYTHON* variables, which are meant for the worker.
_START = "import sys; sys.path.append(sys.argv.pop(1)); from axsweep.probes.level_zero.process import main; main()"


class _Process:
    """Lives until `cleanup` closes, or the thread that started it ends."""

    def __init__(self, request: list[str], env: Mapping[str, str], cleanup: ExitStack) -> None:
        # Our copy of the reading end stays open, so that a mark for a dead collector isn't a broken pipe.
        marks, self.marks_fd = os.pipe()
        cleanup.callback(os.close, marks)
        cleanup.callback(os.close, self.marks_fd)
        self._log = cleanup.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        self._pending = b""
        self._child = subprocess.Popen(
            [sys.executable, "-I", "-S", "-c", _START, str(Path(__file__).parents[3]), str(os.getpid()), *request],
            stdin=marks,
            stdout=subprocess.PIPE,
            stderr=self._log,
            # Only here: with this variable a driver doesn't start at all where it has no metrics.
            env={**os.environ, **env, "ZET_ENABLE_METRICS": "1"},
            start_new_session=True,
        )
        assert self._child.stdout
        self._answers = cleanup.enter_context(self._child.stdout).fileno()
        cleanup.callback(self._kill)

    def answer(self) -> Any:
        """Raises UserError if the process reports a fault, dies or hangs."""
        while True:
            message = json.loads(self._line())
            if "error" in message:
                raise UserError(message["error"])
            if "answer" in message:
                return message["answer"]

    def wait(self) -> None:
        """Give it a moment to end by itself. One stuck in the kernel may never do."""
        with suppress(subprocess.TimeoutExpired):
            self._child.wait(_EXIT_LIMIT_S)

    def _kill(self) -> None:
        self._child.kill()
        self.wait()

    def _line(self) -> bytes:
        poller = select.poll()
        poller.register(self._answers, select.POLLIN)
        while b"\n" not in self._pending:
            if not poller.poll(SILENCE_LIMIT_S * 1000):
                self._kill()
                raise UserError(f"the collector hung for {SILENCE_LIMIT_S:g} s; check the GPU's driver")
            if not (received := os.read(self._answers, 1 << 20)):
                raise UserError(f"the collector {self._ending()}; check the GPU's driver")
            self._pending += received
        line, _, self._pending = self._pending.partition(b"\n")
        return line

    def _ending(self) -> str:
        self.wait()
        code = self._child.returncode or 0
        self._log.seek(max(0, self._log.seek(0, os.SEEK_END) - 2000))
        said = self._log.read().decode(errors="replace").strip()
        how = f"died ({signal.strsignal(-code)})" if code < 0 else f"exited with code {code}"
        return f"{how}, saying: {said}" if said else how


class Collector(Probe):
    """Streams `config.group` from every device that has it, from entry until `finish`.

    `env` is added to this process's environment. A fault, at the start or later, becomes a note and raises nothing.
    """

    def __init__(self, config: LevelZero, env: Mapping[str, str]) -> None:
        self._config, self._env = config, env
        self._fault: UserError | OSError | None = None

    def __enter__(self) -> Self:
        period_ns = self._config.period_ms * 1e6
        with ExitStack() as cleanup:
            try:
                if not 1 <= period_ns <= _MAX_PERIOD_NS:
                    raise UserError(f"counters.period_ms must be from 0.000001 to 4294, not {self._config.period_ms:g}")
                self._process = _Process([self._config.group, str(round(period_ns))], self._env, cleanup)
                self._process.answer()
                self.marks_fd = self._process.marks_fd
            except (UserError, OSError) as error:
                cleanup.close()
                self._fault = error
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, *exception: object) -> None:
        self._cleanup.close()

    def stop(self) -> list[Observations]:
        """What each device gave. Raises the fault, if there was one."""
        if self._fault:
            raise self._fault
        os.write(self._process.marks_fd, FINISH + b"\n")
        devices = [build(Observations, device) for device in self._process.answer()]
        self._process.wait()
        return devices

    def finish(self) -> Observations:
        """Stop sampling and calculate. Call it once, when the worker has ended."""
        try:
            devices = self.stop()
        except (UserError, OSError) as error:
            return Observations(notes=[f"This run has no counters: {error}."])
        return Observations(
            [counter for device in devices for counter in device.counters],
            {name: value for device in devices for name, value in device.provenance.items()},
            [note for device in devices for note in device.notes],
        )


def check_available(config: LevelZero, env: Mapping[str, str] | None = None) -> None:
    """Raises UserError, with the remedy, unless the group really streams. It claims the counters for a moment."""
    try:
        with Collector(config, env or {}) as collector:
            collector.stop()
    except (UserError, OSError) as error:
        raise UserError(f"counters={config.kind}: {error}. To measure without counters, give counters=none") from None


def describe_devices() -> list[str]:
    """A line for each device with its groups, or one that says why there are none."""
    try:
        with ExitStack() as cleanup:
            return list(_Process([], {}, cleanup).answer())
    except (UserError, OSError) as error:
        cause = str(error).partition("; ")[0]  # without the remedy, which most hosts have no use for
        return [f"{cause}; only counters=level_zero needs it"]
