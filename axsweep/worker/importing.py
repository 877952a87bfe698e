"""Import without collecting garbage: imports make many objects that stay, and every run would pay for the search."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def importing() -> Iterator[None]:
    """For our own imports, before any recipe runs. What is measured afterwards has Python's usual collector."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.unfreeze()  # which leaves the objects in the oldest generation, as collections would have
        gc.enable()
