"""Standard streams that cannot fail, so that a lost reader or terminal neither stops a sweep nor hides a verdict."""

import errno
import io
import os
import signal
import sys
from typing import Any, TextIO, cast

from axsweep.errors import Exit


class OutputLost(Exception):
    """Standard output has failed, and the command has nothing else to do."""


class _Descriptor(io.FileIO):
    """Remembers the first write that failed, and discards all that follows."""

    failure: OSError | None = None
    stops_command = False

    def __init__(self, number: int) -> None:
        super().__init__(number, "w", closefd=False)
        self.was_terminal = self.isatty()

    def write(self, data: Any, /) -> int:
        if self.failure is None:
            try:
                return super().write(data)
            except OSError as error:
                self.failure = error
            if self.stops_command:
                raise OutputLost
        return len(data)


def _tolerant(stream: TextIO | None, number: int) -> TextIO:
    raw = _Descriptor(number)
    encoding, errors = (stream.encoding, stream.errors) if stream else ("utf-8", "backslashreplace")
    return io.TextIOWrapper(io.BufferedWriter(raw), encoding, errors, line_buffering=number == 2 or raw.was_terminal)


def protect() -> None:
    """From here on, the process outlasts its terminal, as under `nohup`, and a closed stream is the null device."""
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:  # the lowest free number, so one that was closed
        os.set_inheritable(descriptor, True)
    os.close(descriptor)
    sys.stdin = sys.stdin or open(0, closefd=False)  # noqa: SIM115
    sys.stdout, sys.stderr = _tolerant(sys.stdout, 1), _tolerant(sys.stderr, 2)


def _output() -> _Descriptor:
    raw: _Descriptor = cast(Any, sys.stdout.buffer).raw
    return raw


def stop_when_output_fails() -> None:
    """For a command that does nothing but print."""
    _output().stops_command = True


def exit_code(code: int) -> int:
    """Flushes the output. A reader may leave early, but output that could not be saved is no success."""
    output = _output()
    only_prints, output.stops_command = output.stops_command, False
    sys.stdout.flush()
    if output.failure is None:
        return code
    if output.failure.errno in (errno.EPIPE, errno.ECONNRESET) or output.was_terminal:
        return code or (128 + signal.SIGPIPE if only_prints else Exit.FINE)
    print(f"axsweep: cannot write to standard output: {output.failure.strerror}", file=sys.stderr)
    return code or Exit.BAD_INPUT
