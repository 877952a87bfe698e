"""Time a whole process, imports included."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

AXSWEEP = [sys.executable, "-m", "axsweep"]


class Cost(NamedTuple):
    seconds: float
    peak_mib: float


def cost_of(*command: str | Path, expect: tuple[int, ...] = (0,)) -> Cost:
    """Ends the benchmark if the exit code is not one of `expect`."""
    with tempfile.TemporaryFile("w+") as errors:
        started = time.perf_counter()
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=errors) as process:
            _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        if os.waitstatus_to_exitcode(status) not in expect:
            errors.seek(0)
            sys.exit(f"{command} failed:\n{errors.read()}")
    return Cost(seconds, usage.ru_maxrss / 1024)
