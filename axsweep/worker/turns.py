"""A worker's side of measuring in turns."""

import contextlib
import os

from axsweep.cpus import allowed_cpus


class TurnTaker:
    """Asks the parent for each turn on a channel, with a byte that says whether the last one needed a quiet host."""

    def __init__(self, channel: int) -> None:
        self._channel, self._taken, self._pass = channel, 0, ""

    def on_pass(self, name: str) -> bool:
        """Waits before the first pass, and after each. Returns whether the one that has ended must be taken again."""
        ended, self._pass = self._pass, name
        if name and self._taken:
            return False
        # A neighbour hardly moves the other figures: serial frames are compared one by one, and stages by CPU time.
        os.write(self._channel, bytes([ended == "throughput"]))
        spoilt = os.read(self._channel, 1) == bytes([True])
        self._taken += 1
        self._move()
        return spoilt

    def _move(self) -> None:
        """Both sides begin a turn on the same CPU. Linux would give each its own, and CPUs differ in speed."""
        cpus = allowed_cpus()
        with contextlib.suppress(AttributeError, OSError):
            os.sched_setaffinity(0, [cpus[self._taken % len(cpus)]])
            os.sched_setaffinity(0, cpus)
