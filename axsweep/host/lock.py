"""One measurement at a time on a machine, across sweeps, folders and users."""

import contextlib
import fcntl
import os
import re
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from axsweep.errors import UserError

# Not under $TMPDIR, which differs between users and between Slurm jobs.
_DEFAULT_PATH = "/tmp/axsweep.lock"
_LOOK_AGAIN_S = 5.0
_SAY_AGAIN_S = 600.0  # two sweeps take turns run by run, and each would otherwise announce every wait
_said_at: dict[str, float] = {}


def try_lock(descriptor: int) -> bool:
    """Take a file's lock if it is free. The kernel releases it when the last holder of the descriptor ends."""
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _open(path: str) -> int:
    # Linux refuses O_CREAT on another user's file in /tmp, so opening and creating are separate steps.
    with contextlib.suppress(FileExistsError):
        descriptor = os.open(path, os.O_RDONLY | os.O_CREAT | os.O_EXCL, 0o444)
        os.fchmod(descriptor, 0o444)
        return descriptor
    return os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)


def _wait_for(descriptor: int, path: str, say: Callable[[str], None]) -> None:
    """Says who holds the lock, and says so again if that changes, as when the holder is suspended."""
    taken, holder = threading.Event(), _describe_holder(descriptor)
    message = f"Another axsweep is using this machine; waiting for its lock, {path}\n{holder}".rstrip()
    if message not in _said_at or time.monotonic() - _said_at[message] > _SAY_AGAIN_S:
        _said_at[message] = time.monotonic()
        say(message)

    def follow(known: str) -> None:
        while not taken.wait(_LOOK_AGAIN_S):
            if (now := _describe_holder(descriptor)) not in ("", known):
                say(known := now)

    follower = threading.Thread(target=follow, args=[holder], daemon=True)
    follower.start()
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
    finally:
        taken.set()
        follower.join()


@contextlib.contextmanager
def machine_lock(say: Callable[[str], None]) -> Iterator[int]:
    """Hold the machine, waiting for as long as another has it. Yields the lock's descriptor."""
    path = os.environ.get("AXSWEEP_LOCK") or _DEFAULT_PATH
    try:
        descriptor = _open(path)
    except OSError as error:
        raise UserError(
            f"cannot open the machine lock {path}: {error.strerror}; name another in AXSWEEP_LOCK"
        ) from None
    try:
        if not try_lock(descriptor):
            _wait_for(descriptor, path, say)
        yield descriptor
    finally:
        os.close(descriptor)


def _describe_holder(descriptor: int) -> str:
    """A sentence, or nothing where the holder cannot be seen, as from another container.

    Its command line is never shown, since it may hold a secret.
    """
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
