"""The limits on a user's own query, which keep an endless one from filling the memory or the disk."""

import time
from collections.abc import Iterable
from typing import Any

from axsweep.errors import UserError

MAX_ROWS = 1_000_000
MAX_RESULT_MB = 500
MAX_WORKING_MB = 1000  # for sorting, grouping and recursion
MAX_SECONDS = 60.0
MAX_RECURSIVE_SECONDS = 5.0  # only a recursive query can be endless
_MEMORY_CHECK_S = 0.02
_REMEDY = "narrow it, or use `axsweep export` or the database's own shell"


class QueryLimits:
    """Watches one query, from the moment that it is made."""

    def __init__(self) -> None:
        self.recursive = False
        self.passed: UserError | None = None  # why `should_stop` said so
        self._rows: list[tuple[Any, ...]] = []
        self._started = self._checked = time.monotonic()
        self._rows_at_check, self._memory_at_last_row = -1, 0

    @property
    def seconds(self) -> float:
        return MAX_RECURSIVE_SECONDS if self.recursive else MAX_SECONDS

    def out_of_time(self) -> bool:
        return time.monotonic() - self._started >= self.seconds

    def too_slow(self) -> UserError:
        if self.recursive:
            return UserError(f"the recursive query takes over {self.seconds:g} s; check that it ends, {_REMEDY}")
        return UserError(f"the query takes over {self.seconds:g} s; {_REMEDY}")

    def fetch(self, cursor: Iterable[tuple[Any, ...]]) -> list[tuple[Any, ...]]:
        size = 0
        for row in cursor:
            self._rows.append(row)
            size += sum(map(_size, row))
            if len(self._rows) > MAX_ROWS:
                raise UserError(f"the query gives over {MAX_ROWS:,} rows; {_REMEDY}")
            if size > MAX_RESULT_MB * 1e6:
                raise UserError(f"the query gives over {MAX_RESULT_MB:,} MB; {_REMEDY}")
        return self._rows

    def should_stop(self) -> bool:
        """For a database that works in this process. Its working space is what the process gains between two rows."""
        if time.monotonic() - self._checked < _MEMORY_CHECK_S:
            return False
        import psutil

        self._checked, memory = time.monotonic(), psutil.Process().memory_info().rss
        if self._rows_at_check != len(self._rows):
            self._rows_at_check, self._memory_at_last_row = len(self._rows), memory
        if memory - self._memory_at_last_row > MAX_WORKING_MB * 1e6:
            self.passed = UserError(f"the query needs over {MAX_WORKING_MB:,} MB of working space; {_REMEDY}")
        elif self.out_of_time():
            self.passed = self.too_slow()
        return self.passed is not None


def _size(value: Any) -> int:
    """In bytes, roughly."""
    if isinstance(value, (str, bytes)):
        return len(value)
    return sum(map(_size, value)) if isinstance(value, (list, tuple)) else 8
