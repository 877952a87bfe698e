"""What a study says when it is interrupted."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from axsweep.api.arguments import db_hint
from axsweep.store import Location


@contextmanager
def pointing_to_show(sweep_id: str, location: Location, say: Callable[[str], None]) -> Iterator[None]:
    """A study cannot be resumed, but `show` gives what it had found before Ctrl-C."""
    try:
        yield
    except KeyboardInterrupt:
        say(f"\nInterrupted. Finished runs are kept; for what they show:\n  axsweep show {sweep_id}{db_hint(location)}")
        raise
