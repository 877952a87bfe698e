"""One measurement at a time on a machine, across sweeps, folders and users."""

import contextlib
import fcntl
import os
from collections.abc import Callable, Iterator

from axsweep.errors import UserError

# Not under $TMPDIR, which differs between users and between Slurm jobs.
_DEFAULT_PATH = "/tmp/axsweep.lock"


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
            say(f"Another axsweep is using this machine; waiting for its lock, {path}")
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield descriptor
    finally:
        os.close(descriptor)
