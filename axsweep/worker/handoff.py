"""How long data takes to pass from one CPU to another.

A virtual machine's CPUs may share a cache for a while, and then be moved apart. A pipeline hands each frame from
thread to thread, so that changes its speed by a tenth, while a load on one CPU sees nothing.
"""

import os
import statistics
import time

BUFFER_BYTES = 400_000
HOPS = 14


def handoff_us() -> float | None:
    """The time to read a buffer that another CPU has just written. None with one CPU, or where threads can't be moved.

    It takes under a millisecond, and moves the calling thread, which gets its affinity back.
    """
    cpus = sorted(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else []
    if len(cpus) < 2:
        return None
    buffer, ones, times_us = bytearray(BUFFER_BYTES), b"\1" * BUFFER_BYTES, []
    try:
        for hop in range(HOPS):
            memoryview(buffer)[:] = ones
            os.sched_setaffinity(0, [cpus[hop % len(cpus)]])
            started = time.perf_counter()
            buffer.find(0)
            times_us.append(1e6 * (time.perf_counter() - started))
        return statistics.median(times_us[2:])  # the first may not have moved, and the second finds a cold CPU
    except OSError:
        return None
    finally:
        os.sched_setaffinity(0, cpus)


class HandoffMeter:
    """Reads the hand-off time just before and just after the throughput pass."""

    def __init__(self) -> None:
        self._pass, self._times_us = "", list[float]()

    def on_pass(self, name: str) -> None:
        """`name` is that of the pass that begins, or empty as one ends."""
        if "throughput" in (name, self._pass) and (time_us := handoff_us()) is not None:
            self._times_us.append(time_us)
        self._pass = name

    def readings(self) -> dict[str, float | None]:
        return {"handoff_us": statistics.mean(self._times_us)} if self._times_us else {}
