"""The collector's own process, which alone loads the driver."""

import ctypes
import json
import os
import select
import signal
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from typing import Any

from axsweep.errors import UserError
from axsweep.probes.level_zero.collector import FINISH
from axsweep.probes.level_zero.devices import BUFFER_REPORTS, Stream, devices_with, find_devices
from axsweep.probes.level_zero.recording import Recording
from axsweep.records.typed import plain

Send = Callable[[dict[str, Any]], None]
_PR_SET_PDEATHSIG = 1


def main() -> None:
    """Arguments: the parent's process id, then a group and a period in ns to collect, or nothing to list devices."""
    parent, *request = sys.argv[1:]
    if sys.platform == "linux":  # elsewhere the loader isn't found, and `doctor` should say only that
        # The kernel does this even while a call into the driver hangs.
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))
    if os.getppid() != int(parent):
        return
    with open(os.dup(1), "w", encoding="utf-8") as answers:
        os.dup2(2, 1)  # a driver may print

        def send(message: dict[str, Any]) -> None:
            print(json.dumps(plain(message)), file=answers, flush=True)

        try:
            if request:
                _collect(request[0], int(request[1]), send)
            else:
                send({"answer": _describe()})
        except (UserError, OSError) as error:
            send({"error": str(error)})


def _describe() -> list[str]:
    return [
        f"device {device.name} (multiple-metrics extension: {device.extension_version}); "
        f"groups: {', '.join(device.groups) or 'none'}"
        for device in find_devices()
    ]


def _collect(group: str, period_ns: int, send: Send) -> None:
    """Answers once when the devices are streaming, and again with what each gave."""
    with ExitStack() as cleanup:
        streams = [Stream(device, group, period_ns, cleanup) for device in devices_with(group)]
        recordings = [Recording(stream, cleanup.enter_context(tempfile.TemporaryFile())) for stream in streams]
        # Every wake-up takes a CPU from the run: once a second, unless a buffer would be over a quarter full by then.
        fill_s = min(stream.period_ns for stream in streams) * BUFFER_REPORTS / 1e9
        send({"answer": None})
        marked = False
        for pass_name in _read_times(interval_s=min(1.0, max(0.005, fill_s / 4))):
            marked |= bool(pass_name)
            for recording in recordings:
                recording.read(pass_name)
        send({"answer": [recording.collected(marked, lambda: send({})) for recording in recordings]})


def _read_times(interval_s: float) -> Iterator[str]:
    """Sleeps until a mark comes or the interval is over, then yields the pass that was running."""
    current, pending = "", b""
    while True:
        if not select.select([0], [], [], interval_s)[0]:
            yield current
            continue
        *marks, pending = (pending + (os.read(0, 4096) or FINISH + b"\n")).split(b"\n")
        for mark in marks:
            yield current
            if mark == FINISH:
                return
            current = mark.decode()
