"""Watch a worker from a thread: end it when its time is up or it prints too much, and notice when it stands still."""

import os
import subprocess
import threading
import time
from collections.abc import Sequence
from typing import IO, Self

from axsweep.host.load import process_fields

MAX_OUTPUT_MIB = 128
_LOOK_EVERY_S = 0.2
_LATE_S = 0.5  # waking so much too late means that this process stood still, as it does when its host is paused


class Watchdog:
    """Time in which the worker stood still doesn't count towards its timeout, unless it lasts that long itself."""

    def __init__(self, worker: "subprocess.Popen[bytes]", timeout_s: float, outputs: Sequence[IO[bytes]] = ()) -> None:
        self._outputs, self.printed_too_much = outputs, False
        self._worker, self._timeout_s, self._ended = worker, timeout_s, threading.Event()
        self._thread = threading.Thread(target=self._watch, name="axsweep-watchdog", daemon=True)
        self.timed_out, self.paused_s = False, 0.0
        self.waits_for_turn = False  # while it does, its time counts for nothing

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *error: object) -> None:
        self._ended.set()
        self._thread.join()

    def _watch(self) -> None:
        running_s, looked_at, ended = 0.0, time.monotonic(), False
        while not ended:
            ended = self._ended.wait(_LOOK_EVERY_S)
            passed_s, looked_at = (now := time.monotonic()) - looked_at, now
            stopped = process_fields(self._worker.pid)[:1] == ["T"]
            if self.waits_for_turn:
                continue
            if stopped or passed_s > _LOOK_EVERY_S + _LATE_S:
                self.paused_s += passed_s
            else:
                running_s += passed_s
            if not ended and (self.paused_s if stopped else running_s) >= self._timeout_s:
                self.timed_out = ended = True
                self._worker.kill()
            if not ended and any(os.fstat(file.fileno()).st_size > MAX_OUTPUT_MIB * 2**20 for file in self._outputs):
                self.printed_too_much = ended = True
                self._worker.kill()
