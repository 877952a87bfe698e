"""The folders of checkouts. One lasts as long as a process uses it; after a kill, the next checkout removes it."""

import atexit
import fcntl
import os
import shutil
from collections.abc import Callable
from pathlib import Path

from axsweep.host.lock import try_lock
from axsweep.inputs.files import cache_folder
from axsweep.records.checkout import Checkout

_locks: dict[str, int] = {}  # by folder, the descriptor of this process's shared lock on it


def checkouts_folder() -> Path:
    """Not under $TMPDIR, which the nodes of a cluster don't share."""
    return Path(os.path.realpath(cache_folder())) / "checkouts"


def hold(checkout: Checkout, fill: Callable[[], None]) -> None:
    """Keep the folder until `release` or the end of this process. `fill` is called unless the folder is there."""
    if checkout.folder in _locks:
        return
    parent = Path(checkout.folder).parent
    parent.mkdir(parents=True, exist_ok=True)
    for lock in parent.glob("*.lock"):
        if (folder := str(lock.with_suffix(""))) not in _locks:
            _remove_if_unused(folder, _open_lock(folder))
    _locks[checkout.folder] = _open_lock(checkout.folder)
    atexit.register(release, checkout)
    try:
        fcntl.flock(_locks[checkout.folder], fcntl.LOCK_SH)
        if not os.path.exists(checkout.folder):
            fill()
    except BaseException:
        release(checkout)
        raise


def release(checkout: Checkout) -> None:
    if checkout.folder in _locks:
        _remove_if_unused(checkout.folder, _locks.pop(checkout.folder))


def _open_lock(folder: str) -> int:
    return os.open(f"{folder}.lock", os.O_RDWR | os.O_CREAT, 0o666)


def _remove_if_unused(folder: str, descriptor: int) -> None:
    if try_lock(descriptor):
        shutil.rmtree(folder, ignore_errors=True)
        Path(f"{folder}.lock").unlink(missing_ok=True)
    os.close(descriptor)
