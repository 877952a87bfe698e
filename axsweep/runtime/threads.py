"""The threads that decode and run frames, and how Linux schedules them."""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress


@contextmanager
def batch_scheduling() -> Iterator[None]:
    """Put this thread under SCHED_BATCH for the block, if Linux allows it and the user chose no other policy.

    The thread keeps its share of the CPU, but on waking it doesn't preempt another. The thread that woke it usually
    holds the GIL, so preempting that one would stall them all.
    """
    # A generator's block may end on another thread, so the thread is named by its id.
    thread, thread_id, changed = threading.current_thread(), threading.get_native_id(), False
    with suppress(AttributeError, OSError):
        if os.sched_getscheduler(thread_id) == os.SCHED_OTHER:
            os.sched_setscheduler(thread_id, os.SCHED_BATCH, os.sched_param(0))
            changed = True
    try:
        yield
    finally:
        if changed and thread.is_alive():
            os.sched_setscheduler(thread_id, os.SCHED_OTHER, os.sched_param(0))


def start_thread(name: str, work: Callable[[], None]) -> threading.Thread:
    thread = threading.Thread(target=batch_scheduling()(work), name=f"axsweep-{name}", daemon=True)
    thread.start()
    return thread
