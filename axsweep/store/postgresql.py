"""A history in a PostgreSQL database, through psycopg."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from decimal import Decimal
from typing import Any, cast

import psycopg
from psycopg.types.string import TextLoader
from sqlalchemy import URL, Connection, TableClause, create_engine
from sqlalchemy.exc import DBAPIError

from axsweep.errors import UserError
from axsweep.records.redact import redact
from axsweep.store.database import ONLY_READS, Database, Purpose, Row
from axsweep.store.errors import HistoryError, HistoryReadOnly, HistoryUnavailable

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


class PostgreSQL(Database):
    def __init__(self, url: URL, shown: str, wait_s: float, read_only: bool) -> None:
        super().__init__(shown, wait_s)
        self._read_only = read_only
        self.engine = create_engine(url.set(query=_OPTIONS | dict(url.query)), pool_pre_ping=True)

    @contextmanager
    def transaction(self, purpose: Purpose) -> Iterator[Connection]:
        if self._read_only and purpose != "read":
            raise HistoryReadOnly(f"{self.shown} needs an upgrade first; any command with it as --db makes one")
        with self._explained(), self.engine.connect() as connection:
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
        # A server-side cursor takes one SELECT and nothing else, in a transaction that is never committed.
        with self.transaction("read") as connection, _driver(connection).cursor("query") as cursor:
            connection.exec_driver_sql("SET LOCAL TIME ZONE 'UTC'")
            cursor.itersize = 10_000
            for name in ("json", "jsonb"):
                cursor.adapters.register_loader(name, TextLoader)
            try:
                cursor.execute(sql)
                rows = self._fetch(tuple(map(_as_in_sqlite, row)) for row in cursor)
                return [column.name for column in cursor.description or ()], rows
            except psycopg.Error as error:
                if cursor.connection.broken or isinstance(error, psycopg.errors.LockNotAvailable):
                    raise
                message = error.diag.message_primary or str(error)
                raise UserError(f"the query failed: {message} ({ONLY_READS})") from None

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (DBAPIError, psycopg.Error) as error:
            cause = getattr(error, "orig", error)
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


def _as_in_sqlite(value: Any) -> Any:
    if isinstance(value, Decimal):
        return int(value) if value.as_tuple().exponent == 0 else float(value)
    return value


def _driver(connection: Connection) -> psycopg.Connection[Any]:
    return cast(psycopg.Connection[Any], connection.connection.driver_connection)
