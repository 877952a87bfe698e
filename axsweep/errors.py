"""The error that a user can put right, and the exit codes."""

from collections.abc import Iterable
from enum import IntEnum
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from axsweep.api.table import Table

_MOST_CHOICES = 40
_NEAREST_CHOICES = 10


class Exit(IntEnum):
    FINE = 0
    REGRESSION = 1
    BAD_INPUT = 2
    RUN_FAILED = 3
    NOTHING_TO_JUDGE = 4
    BUG = 70
    INTERRUPTED = 130


class UserError(Exception):
    """Says what failed, with which value, and what to do. The command line prints it and exits 2."""

    def __init__(self, message: object, *, table: "Table | None" = None) -> None:
        super().__init__(message)
        self.table = table  # what could be answered in spite of the fault


class Faults(UserError):
    """Several faults in one input, reported together."""

    def __init__(self, faults: Iterable[str]) -> None:
        self.faults = list(dict.fromkeys(faults))
        listed = "".join(f"\n  - {fault}" for fault in self.faults)
        super().__init__(self.faults[0] if len(self.faults) == 1 else f"{len(self.faults)} faults:{listed}")


def suggestion(word: str, known: Iterable[str]) -> str:
    """The end of a message about an unknown word: the nearest known one, or else all the choices.

    Of a very long list it gives the nearest few, and says so.
    """
    from difflib import get_close_matches

    choices = sorted(known)
    if nearest := get_close_matches(word, choices, n=1) or get_close_matches(word.lower(), choices, n=1):
        return f"did you mean {nearest[0]}?"
    if len(choices) > _MOST_CHOICES:
        nearest = get_close_matches(word, choices, n=_NEAREST_CHOICES, cutoff=0)
        return f"the nearest of {len(choices):,} choices are {', '.join(nearest)}"
    return f"choose from {', '.join(choices)}" if choices else "there are none"
