"""A neighbour that takes every CPU in spells of a few seconds, and is idle for as long between them."""

import multiprocessing
import os
import random
import time
from collections.abc import Iterator
from contextlib import contextmanager

from axsweep.cpus import allowed_cpus

SPELL_S = (0.5, 4.0)


def _come_and_go(seed: int, parent: int, ends_at: float) -> None:
    lengths = random.Random(seed)
    while os.getppid() == parent:
        ends_at += lengths.uniform(*SPELL_S)
        while time.monotonic() < ends_at:
            pass
        ends_at += lengths.uniform(*SPELL_S)
        time.sleep(max(0.0, ends_at - time.monotonic()))


@contextmanager
def bursty_neighbour(seed: int = 0) -> Iterator[None]:
    arguments = seed, os.getpid(), time.monotonic()
    processes = [
        multiprocessing.get_context("fork").Process(target=_come_and_go, args=arguments) for _ in allowed_cpus()
    ]
    for process in processes:
        process.start()
    try:
        yield
    finally:
        for process in processes:
            process.kill()
            process.join()
