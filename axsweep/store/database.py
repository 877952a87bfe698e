"""What the history needs of a database. All that differs between SQLite and PostgreSQL is behind this."""

import time
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from typing import Any, Literal

from sqlalchemy import Connection, Engine, TableClause

from axsweep.errors import UserError
from axsweep.store.errors import HistoryUnavailable

Purpose = Literal["read", "write", "migrate"]
Row = tuple[Any, ...]
ONLY_READS = "sql only reads: give one SELECT statement"
MAX_ROWS = 1_000_000
MAX_RESULT_MB = 500
MAX_WORKING_MB = 1000  # for sorting, grouping and recursion
MAX_SECONDS = 60.0
MAX_RECURSIVE_SECONDS = 5.0  # only a recursive query can be endless
_MEMORY_CHECK_S = 0.02
_REMEDY = "narrow it, or use `axsweep export` or the database's own shell"


class QueryLimits:
    """Watches a user's own query from the moment that it is made, so that an endless one can't fill memory or disk."""

    def __init__(self) -> None:
        self.recursive = False
        self.fault: UserError | None = None  # the limit for which `should_stop` said yes
        self._rows: list[Row] = []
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

    def fetch(self, cursor: Iterable[Row]) -> list[Row]:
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
            self.fault = UserError(f"the query needs over {MAX_WORKING_MB:,} MB of working space; {_REMEDY}")
        elif self.out_of_time():
            self.fault = self.too_slow()
        return self.fault is not None


def _size(value: Any) -> int:
    """In bytes, roughly."""
    if isinstance(value, (str, bytes)):
        return len(value)
    return sum(map(_size, value)) if isinstance(value, (list, tuple)) else 8


class Database(ABC):
    engine: Engine

    def __init__(self, shown: str, wait_s: float) -> None:
        self.shown, self.wait_s = shown, wait_s

    @abstractmethod
    def transaction(self, purpose: Purpose) -> AbstractContextManager[Connection]:
        """All or nothing. A read sees one state of the history, and writers take turns. Raises HistoryError."""

    @abstractmethod
    def names(self, connection: Connection) -> set[str]:
        """The tables and views."""

    @abstractmethod
    def insert(self, connection: Connection, table: TableClause, rows: Sequence[Row]) -> None:
        """Add rows, whose values are in the order of the table's columns, by the driver's fastest way."""

    @abstractmethod
    def back_up(self, connection: Connection, revision: str) -> None:
        """Keep a copy of the history as it is at `revision`, before a migration."""

    @abstractmethod
    def query(self, sql: str) -> tuple[list[str], list[Row]]:
        """Run a user's statement, which cannot write, and fetch all its rows. Refuses one past `QueryLimits`."""

    def close(self) -> None:
        self.engine.dispose()

    def _locked(self) -> HistoryUnavailable:
        return HistoryUnavailable(
            f"{self.shown} is locked by another program (waited {self.wait_s:g} s); "
            "let it finish, or end the open transaction of any SQL browser"
        )
