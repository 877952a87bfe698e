"""Wait for a neighbour's busy spell to end, on a host whose spells do end."""

import os
import time
from typing import NamedTuple

from axsweep.host.machine import read_kernel_file

LONGEST_WAIT_S = 10.0
EARNED = 10.0  # seconds of waiting for each second of measuring that the host has left in peace
_LOOK_EVERY_S = 0.002
_BRIEF_S = 0.01  # the kernel's own chores are over sooner


class Waited(NamedTuple):
    spell_passed: bool  # the host was busy, and is quiet now
    still_busy: bool


class Patience:
    """Waiting has to be earned by quiet time, so a host that is always busy costs one wait in all."""

    def __init__(self) -> None:
        self._left_s = LONGEST_WAIT_S

    def wait_for_quiet(self, measured_s: float) -> Waited:
        """Call it while nothing of ours runs. `measured_s` is how long we have measured since the last call."""
        if not _is_crowded():
            self._left_s = min(self._left_s + EARNED * measured_s, LONGEST_WAIT_S)
            return Waited(spell_passed=False, still_busy=False)
        started, busy = time.monotonic(), True
        while busy and time.monotonic() - started < self._left_s:
            time.sleep(_LOOK_EVERY_S)
            busy = _is_crowded()
        waited_s = time.monotonic() - started
        self._left_s = max(0.0, self._left_s - waited_s)
        return Waited(not busy and waited_s > _BRIEF_S, busy)


def _is_crowded() -> bool:
    """Whether other threads want half of the host's CPUs at this instant. False where Linux doesn't say."""
    fields = read_kernel_file("/proc/loadavg").split()
    others = int(fields[3].partition("/")[0]) - 1 if fields else 0
    return 2 * others >= (os.cpu_count() or 1)
