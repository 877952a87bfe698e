"""A history in a PostgreSQL database, through psycopg."""

import re
import sys
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from decimal import Decimal
from typing import Any, cast

import psycopg
from psycopg.types.string import TextLoader
from sqlalchemy import URL, Connection, TableClause, create_engine, event
from sqlalchemy.exc import DBAPIError

from axsweep.errors import UserError
from axsweep.records.redact import redact
from axsweep.store.database import MAX_WORKING_MB, ONLY_READS, Database, Purpose, QueryLimits, Row
from axsweep.store.errors import HistoryError, HistoryReadOnly, HistoryUnavailable
from axsweep.store.watched_connection import ServerFrozen, WatchedConnection

_WRITERS_LOCK = int.from_bytes(b"axsweep")
# A server or a network that has gone is noticed in seconds, not in TCP's quarter of an hour. The URL overrides these.
_OPTIONS = {
    "application_name": "axsweep",
    "client_encoding": "utf8",
    "connect_timeout": "5",
    "keepalives_idle": "5",
    "keepalives_interval": "2",
    "keepalives_count": "3",
    "tcp_user_timeout": "15000",
}
# A failure to connect has no SQLSTATE. These are the ones that waiting doesn't cure.
_REFUSALS = ("authentication failed", "no password supplied", "pg_hba.conf", "does not exist", "permission denied")
# Lost connection, rolled back, out of resources, shut down or cancelled, I/O error.
_PASSING_CLASSES = ("08", "40", "53", "57", "58")
# Few roles may set this, and a limit that the administrator has set stands.
_LIMIT_TEMPORARY_FILES = """
    DO $$ BEGIN
        IF current_setting('temp_file_limit') = '-1' THEN SET LOCAL temp_file_limit = {kb}; END IF;
    EXCEPTION WHEN insufficient_privilege THEN NULL;
    END $$"""


class PostgreSQL(Database):
    def __init__(self, url: URL, shown: str, wait_s: float, read_only: bool) -> None:
        super().__init__(shown, wait_s)
        self._read_only = read_only
        # A standby refuses writes, and may not have tonight's runs yet.
        choice = {"target_session_attrs": "primary"} if "," in url.query.get("host", "") else {}
        self.engine = create_engine(url.set(query=_OPTIONS | choice | dict(url.query)), pool_pre_ping=True)
        event.listen(self.engine, "do_connect", _connect)

    @contextmanager
    def transaction(self, purpose: Purpose) -> Iterator[Connection]:
        if self._read_only and purpose != "read":
            raise HistoryReadOnly(f"{self.shown} needs an upgrade first; any command with it as --db makes one")
        with self._explained(), self._connection() as connection:
            # Compiling a query to machine code takes longer than running any of ours.
            begin = f"SET LOCAL jit = off; SET LOCAL lock_timeout = {max(1, round(self.wait_s * 1000))}"
            if purpose == "read":
                connection.exec_driver_sql(f"SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY; {begin}")
                yield connection
                return
            lock = f"SELECT pg_advisory_xact_lock({_WRITERS_LOCK})"
            connection.exec_driver_sql(f"SET TRANSACTION ISOLATION LEVEL READ COMMITTED; {begin}; {lock}")
            yield connection
            connection.commit()

    @contextmanager
    def _connection(self) -> Iterator[Connection]:
        with self.engine.connect() as connection:
            driver = _driver(connection)
            try:
                yield connection
            finally:
                if driver.closed:  # or SQLAlchemy would try a rollback, and log its failure
                    connection.invalidate()

    def names(self, connection: Connection) -> set[str]:
        # What an extension brings, such as pg_stat_statements, doesn't make the database another program's.
        listing = """
            SELECT relname FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
            WHERE relkind IN ('r', 'p', 'v') AND nspname = current_schema()
                AND NOT EXISTS (SELECT FROM pg_depend WHERE objid = c.oid AND deptype = 'e')"""
        return set(connection.exec_driver_sql(listing).scalars())

    def insert(self, connection: Connection, table: TableClause, rows: Sequence[Row]) -> None:
        statement = f"COPY {table.name} ({', '.join(table.columns.keys())}) FROM STDIN"
        with _driver(connection).cursor() as cursor, cursor.copy(statement) as copy:
            for row in rows:
                copy.write_row(row)

    def back_up(self, connection: Connection, revision: str) -> None:
        for name in sorted(self.names(connection)):
            if name.startswith("ax_"):
                connection.exec_driver_sql(f'CREATE TABLE "backup_{revision}_{name}" AS TABLE "{name}"')

    def query(self, sql: str) -> tuple[list[str], list[Row]]:
        with self.transaction("read") as connection, _driver(connection).cursor() as cursor:
            limits = QueryLimits()
            limits.recursive = re.search(r"\bwith\s+recursive\b", sql, re.IGNORECASE) is not None
            cursor.execute(f"SET LOCAL TIME ZONE 'UTC'; SET LOCAL statement_timeout = {limits.seconds * 1000:.0f}")
            cursor.execute(_LIMIT_TEMPORARY_FILES.format(kb=MAX_WORKING_MB * 10**6 // 1024))
            if cursor.connection.info.server_version >= 140000:  # so that the query ends when Ctrl-C has closed us
                cursor.execute("SET LOCAL client_connection_check_interval = 500")
            for name in ("json", "jsonb"):
                cursor.adapters.register_loader(name, TextLoader)
            try:
                # A server-side cursor takes one SELECT and nothing else. Declaring it runs nothing.
                with cursor.connection.cursor("query") as declared:
                    names = [column.name for column in declared.execute(sql).description or ()]
                # A row at a time, since a batch of wide rows could fill the memory before it is counted.
                with closing(cast(Generator[Row, None, None], cursor.stream(sql))) as rows:
                    return names, limits.fetch(tuple(map(_as_in_sqlite, row)) for row in rows)
            except psycopg.Error as error:
                if cursor.connection.closed or isinstance(error, psycopg.errors.LockNotAvailable):
                    raise
                if isinstance(error, psycopg.errors.QueryCanceled) and limits.out_of_time():
                    raise limits.too_slow() from None
                if isinstance(error, psycopg.errors.ConfigurationLimitExceeded):
                    raise UserError(f"the query needs too much working space: {error}; narrow it") from None
                message = error.diag.message_primary or str(error)
                raise UserError(f"the query failed: {message} ({ONLY_READS})") from None

    @contextmanager
    def _explained(self) -> Iterator[None]:
        earlier = sys.exception()  # runs are also stored while a Ctrl-C is being handled
        try:
            yield
        except (DBAPIError, psycopg.Error) as error:
            cause = _reason_for_closing(error, earlier) or getattr(error, "orig", error)
            if not isinstance(cause, Exception):
                raise cause from None
            state = getattr(cause, "sqlstate", None) or ""
            message = redact(f"{self.shown}: {' '.join(str(cause).split())}")
            if isinstance(cause, psycopg.errors.LockNotAvailable):
                raise self._locked() from None
            if isinstance(cause, psycopg.errors.InsufficientPrivilege | psycopg.errors.ReadOnlySqlTransaction):
                raise HistoryReadOnly(f"{message}; connect as a role that has that right") from None
            if state.startswith(_PASSING_CLASSES) or (
                isinstance(cause, psycopg.OperationalError) and not state and not any(r in message for r in _REFUSALS)
            ):
                raise HistoryUnavailable(message) from None
            raise HistoryError(message) from None


def _connect(_dialect: object, _record: object, words: list[Any], options: dict[str, Any]) -> WatchedConnection:
    # Behind PgBouncer the next transaction may get another session, which lacks this one's prepared statements.
    return WatchedConnection.connect(*words, prepare_threshold=None, **options)


def _reason_for_closing(error: BaseException | None, earlier: BaseException | None) -> BaseException | None:
    """Cleaning up on a connection that has closed itself fails too, which would hide why it closed."""
    while error and error is not earlier:
        if isinstance(error, ServerFrozen | KeyboardInterrupt | SystemExit):
            return error
        error = error.__context__
    return None


def _as_in_sqlite(value: Any) -> Any:
    if isinstance(value, Decimal):
        return int(value) if value.as_tuple().exponent == 0 else float(value)
    return value


def _driver(connection: Connection) -> psycopg.Connection[Any]:
    return cast(psycopg.Connection[Any], connection.connection.driver_connection)
