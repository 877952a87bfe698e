"""What the history needs of a database. All that differs between SQLite and PostgreSQL is behind this."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any, Literal

from sqlalchemy import Connection, Engine, TableClause

from axsweep.store.errors import HistoryUnavailable

Purpose = Literal["read", "write", "migrate"]
Row = tuple[Any, ...]
ONLY_READS = "sql only reads: give one SELECT statement"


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
