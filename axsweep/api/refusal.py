"""Leave a trace of a nightly sweep that was refused, so that `check` doesn't judge yesterday's in its place."""

import contextlib
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from axsweep.api.arguments import File, Word, location_of
from axsweep.api.calls import masked
from axsweep.config.destination import Destination, destination_of
from axsweep.config.sources import ConfigSources
from axsweep.errors import UserError
from axsweep.host.machine import host_name
from axsweep.records.run import DEFAULT_TRACK, Refusal, timestamp
from axsweep.store.pending import store_refusal
from axsweep.sweep.plan import new_sweep_id

MAX_ERROR_CHARACTERS = 10_000


@dataclass
class Attempt:
    """What is known so far of a sweep that is being planned."""

    words: Sequence[Word]
    db: File | None  # `--db`, which comes before any in the configs
    sources: ConfigSources = ConfigSources()  # noqa: RUF009 (it is immutable)
    destination: Destination | None = None  # once the configs are read


@contextlib.contextmanager
def recording_refusal(attempt: Attempt, say: Callable[[str], None]) -> Iterator[Attempt]:
    """An error from within is stored, and raised again."""
    try:
        yield attempt
    except Exception as error:
        try:
            _record(attempt, str(error) if isinstance(error, UserError) else f"{type(error).__name__}: {error}")
        except (UserError, OSError) as failure:
            say(f"This sweep is refused, and `axsweep check` won't know of it: {failure}")
        raise


def _record(attempt: Attempt, error: str) -> None:
    words = [*attempt.words, *([] if attempt.db is None else [{"db": os.fspath(attempt.db)}])]
    track, machine, db = attempt.destination or destination_of(words, attempt.sources)
    if track and track != DEFAULT_TRACK:
        cause = masked(error)[:MAX_ERROR_CHARACTERS]
        refusal = Refusal(new_sweep_id(), track, machine, host_name(), timestamp(), cause)
        store_refusal(location_of(attempt.db, db), refusal)
