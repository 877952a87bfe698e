"""A stand-in for a device that serves one frame at a time, in a known time."""

import threading
import time
from typing import Any


class SerialDevice:
    """Each frame books the next free slot and sleeps until its end, so a late wake-up costs the device no time."""

    def __init__(self, service_ms: float) -> None:
        self._service_s, self._free_at_s, self._lock = service_ms / 1000, 0.0, threading.Lock()

    def __call__(self, frame: Any) -> int:
        with self._lock:
            done_at_s = self._free_at_s = max(self._free_at_s, time.perf_counter()) + self._service_s
        time.sleep(max(0.0, done_at_s - time.perf_counter()))
        return 1
