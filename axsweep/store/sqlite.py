"""A history in a SQLite file, with a rollback journal: write-ahead logging fails on NFS and in a read-only folder."""

import os
import shutil
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Literal

from sqlalchemy import Connection, QueuePool, TableClause, create_engine
from sqlalchemy.exc import DBAPIError

from axsweep.errors import UserError
from axsweep.store.database import ONLY_READS, Database, Purpose, QueryLimits, Row
from axsweep.store.errors import HistoryError, HistoryReadOnly, HistoryUnavailable

SQLITE_HEADER = b"SQLite format 3\0"  # every database file starts with this
# SQLite's own wait is deaf to Ctrl-C, so it is kept short and repeated.
_WAIT_STEP_S = 0.25
_CACHE_KIB = 64 * 1024
_MAX_VALUE_BYTES = 100_000_000
# A writer takes its lock first: a transaction that reads and then writes fails at once instead of waiting.
# A migration lets readers in until it commits, because its backup is one.
_BEGIN = {"read": "BEGIN", "write": "BEGIN EXCLUSIVE", "migrate": "BEGIN IMMEDIATE"}
_DESCRIBING_PRAGMAS = {"table_info", "table_xinfo", "table_list", "index_list", "integrity_check", "quick_check"}
_REFUSED_ACTIONS = {sqlite3.SQLITE_ATTACH, sqlite3.SQLITE_DETACH, sqlite3.SQLITE_TRANSACTION, sqlite3.SQLITE_SAVEPOINT}


class SQLite(Database):
    """Readers use the mode `rw` too, which can roll back what a killed writer left, and creates no file."""

    def __init__(self, path: Path, shown: str, wait_s: float, mode: Literal["ro", "rw", "rwc"]) -> None:
        super().__init__(shown, wait_s)
        self._path, self._mode = path, mode
        self.engine = create_engine("sqlite://", creator=self._connect, poolclass=QueuePool)
        if os.path.isdir(path):
            raise HistoryError(f"{shown} is a folder; name a file, such as {Path(shown, 'axsweep.db')}")
        try:
            if mode == "rwc":
                path.parent.mkdir(parents=True, exist_ok=True)
            else:
                path.stat()
        except OSError as error:
            if mode != "rwc" and isinstance(error, FileNotFoundError):
                raise HistoryError(f"there is no history at {shown}; run a sweep, or name one with --db") from None
            raise HistoryError(f"can't open {shown}: {error.strerror} ({error.filename})") from None

    def _connect(self) -> sqlite3.Connection:
        uri, step_s = f"{self._path.as_uri()}?mode={self._mode}", min(self.wait_s, _WAIT_STEP_S)
        return sqlite3.connect(uri, timeout=step_s, uri=True, isolation_level=None, check_same_thread=False)

    def _wait_to(self, driver: sqlite3.Connection, *statements: str) -> None:
        deadline = time.monotonic() + self.wait_s
        for statement in statements:
            while True:
                try:
                    driver.execute(statement).close()
                    break
                except sqlite3.OperationalError as error:
                    if _code(error) != sqlite3.SQLITE_BUSY or time.monotonic() >= deadline:
                        raise

    def _begin(self, driver: sqlite3.Connection, purpose: Purpose) -> None:
        self._wait_to(
            driver,
            "PRAGMA synchronous = FULL",
            f"PRAGMA cache_size = -{_CACHE_KIB}",
            # With foreign keys on, a migration that rebuilds a table would delete its children.
            f"PRAGMA foreign_keys = {purpose != 'migrate'}",
            _BEGIN[purpose],
            "PRAGMA schema_version",  # takes a reader's lock
        )

    @contextmanager
    def transaction(self, purpose: Purpose) -> Iterator[Connection]:
        with self._explained(), self.engine.connect() as connection, connection.begin():
            driver = connection.connection.driver_connection
            assert driver is not None
            self._begin(driver, purpose)
            yield connection
            if purpose == "migrate" and (broken := driver.execute("PRAGMA foreign_key_check").fetchone()):
                raise HistoryError(f"rows of {broken[0]} would lose their parent in {broken[2]}")
            self._wait_to(driver, "COMMIT")

    def names(self, connection: Connection) -> set[str]:
        listing = "SELECT name FROM sqlite_master WHERE type IN ('table', 'view') AND name NOT GLOB 'sqlite_*'"
        return set(connection.exec_driver_sql(listing).scalars())

    def insert(self, connection: Connection, table: TableClause, rows: Sequence[Row]) -> None:
        names, places = ", ".join(table.columns.keys()), ", ".join("?" * len(table.columns))
        connection.connection.cursor().executemany(f"INSERT INTO {table.name} ({names}) VALUES ({places})", rows)

    def _copy_to(self, path: Path) -> None:
        with self._explained(), closing(self._connect()) as source, closing(sqlite3.connect(path)) as target:
            self._begin(source, "read")
            source.backup(target)

    def back_up(self, connection: Connection, revision: str) -> None:
        backup = Path(f"{self._path}.{revision}.bak")
        unfinished = backup.with_suffix(".tmp")
        try:
            unfinished.touch(self._path.stat().st_mode)
            self._copy_to(unfinished)
            unfinished.replace(backup)
        finally:
            if unfinished.exists():
                unfinished.unlink()

    def copy_into(self, folder: Path) -> "SQLite":
        """A private copy, which can be rolled back or upgraded where this file must stay as it is."""
        copy = folder / "history.db"
        try:
            self._copy_to(copy)
        except HistoryReadOnly:  # SQLite won't read it before it is rolled back, so nobody else is using it
            try:
                shutil.copyfile(self._path, copy)
                shutil.copyfile(f"{self._path}-journal", f"{copy}-journal")
            except OSError as error:
                raise HistoryError(f"can't read {self.shown}: {error.strerror}") from None
        return SQLite(copy, self.shown, self.wait_s, "rw")

    def query(self, sql: str) -> tuple[list[str], list[Row]]:
        with self._explained(), closing(self._connect()) as driver:
            driver.execute("PRAGMA query_only = ON")
            self._wait_to(driver, "PRAGMA temp_store = MEMORY")  # where the limits can see it grow
            self._begin(driver, "read")
            limits = QueryLimits()
            driver.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, _MAX_VALUE_BYTES)
            driver.set_authorizer(partial(_authorize, limits))
            driver.set_progress_handler(limits.should_stop, 200)  # running any Python also lets Ctrl-C in
            try:
                cursor = driver.execute(sql)
                rows = limits.fetch(cursor)
            except sqlite3.Error as error:
                if _code(error) == sqlite3.SQLITE_INTERRUPT:
                    raise limits.fault or KeyboardInterrupt from None
                if _code(error) in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_FULL):
                    raise
                wrote = _code(error) in (sqlite3.SQLITE_AUTH, sqlite3.SQLITE_READONLY)
                if wrote or str(error).startswith(("cannot modify", "cannot VACUUM", "You can only execute one")):
                    raise UserError(ONLY_READS) from None
                raise UserError(f"the query failed: {error}") from None
            if cursor.description is None:
                raise UserError(ONLY_READS)
            return [column[0] for column in cursor.description], rows

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (DBAPIError, sqlite3.Error) as error:
            cause = getattr(error, "orig", error)
            match _code(cause):
                case sqlite3.SQLITE_BUSY:
                    raise self._locked() from None
                case sqlite3.SQLITE_FULL | sqlite3.SQLITE_IOERR:
                    raise HistoryUnavailable(f"{self.shown}: {cause}; check the disk's free space and quota") from None
                case sqlite3.SQLITE_READONLY | sqlite3.SQLITE_CANTOPEN | sqlite3.SQLITE_PERM:
                    remedy = "check the permissions of the file and its folder, or name another history with --db"
                    raise HistoryReadOnly(f"{self.shown} is read-only or out of reach ({cause}); {remedy}") from None
                case sqlite3.SQLITE_NOTADB:
                    raise HistoryError(f"{self.shown} is not a SQLite database; it is left as it was") from None
                case sqlite3.SQLITE_CORRUPT:
                    remedy = "restore a backup, or salvage it with the sqlite3 shell's .recover"
                    raise HistoryError(f"{self.shown} is corrupt ({cause}); {remedy}") from None
                case _ if str(cause).startswith(("no such table", "no such column", "Could not decode")):
                    raise HistoryError(f"{self.shown} has been altered ({cause}); restore a backup") from None
            raise


def _code(error: BaseException) -> int:
    """SQLite's primary result code; 0 for an error of the driver's own."""
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def _authorize(limits: QueryLimits, action: int, subject: str | None, *_: str | None) -> int:
    """`query_only` stops every write to the file. This stops what could undo that, or reach another file."""
    limits.recursive |= action == sqlite3.SQLITE_RECURSIVE
    if action == sqlite3.SQLITE_PRAGMA:
        return sqlite3.SQLITE_OK if str(subject).lower() in _DESCRIBING_PRAGMAS else sqlite3.SQLITE_DENY
    return sqlite3.SQLITE_DENY if action in _REFUSED_ACTIONS else sqlite3.SQLITE_OK
