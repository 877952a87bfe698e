"""Start the threads that decode and run frames."""

import os
import threading
from collections.abc import Callable
from contextlib import suppress


def start_thread(name: str, work: Callable[[], None]) -> threading.Thread:
    """On Linux the thread keeps its share of the CPU, but on waking it doesn't preempt another.

    The thread that woke it usually holds the GIL, so preempting that one would stall them all.
    """

    def run() -> None:
        with suppress(AttributeError, OSError):
            if os.sched_getscheduler(0) == os.SCHED_OTHER:
                os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
        work()

    thread = threading.Thread(target=run, name=f"axsweep-{name}", daemon=True)
    thread.start()
    return thread
