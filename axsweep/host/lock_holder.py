"""Find out who holds a lock, from Linux's /proc. The holder's command line is never shown: it may hold a secret."""

import contextlib
import os
import re
import time
from pathlib import Path


def describe_holder(descriptor: int) -> str:
    """A sentence, or nothing where the holder cannot be seen, as from another container."""
    import psutil

    with contextlib.suppress(OSError, psutil.Error):
        if (pid := _holder(descriptor)) is not None:
            process = psutil.Process(pid)
            started = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(process.create_time()))
            held = f"It is held by process {pid} of user {process.username()}, running since {started}."
            if process.status() in (psutil.STATUS_STOPPED, psutil.STATUS_TRACING_STOP):
                return f"{held} That process is stopped, as by Ctrl-Z: `fg` or `kill -CONT {pid}` lets it go on."
            return held
    return ""


def _holder(descriptor: int) -> int | None:
    file, listing = os.fstat(descriptor), Path("/proc/locks").read_text()
    locks = re.findall(rf"^\d+: FLOCK +\w+ +WRITE +([1-9]\d*) (\w+:\w+):{file.st_ino} ", listing, re.M)
    # On an overlay or Btrfs, the device in the list may not be the one that `stat` gives.
    device = f"{os.major(file.st_dev):02x}:{os.minor(file.st_dev):02x}"
    return next((int(pid) for pid, listed in locks if listed == device or len(locks) == 1), None)
