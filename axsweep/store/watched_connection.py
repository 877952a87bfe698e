"""A PostgreSQL connection that gives up on a frozen server, and waits for a busy one.

TCP can't tell them apart, since a frozen server's kernel still answers. So after a silence, a second connection asks.
"""

import time
from collections.abc import Generator
from contextlib import closing
from typing import Any

import psycopg
from psycopg import waiting

SILENCE_S = 5.0  # before the server is asked whether it is still working
ANSWER_S = 10  # for its answer
_WAKE_S = 0.1
# If the server's process waits for us while we wait for it, it is stopped, or what was sent is lost.
_AWAITS_US = "SELECT 1 FROM pg_stat_activity WHERE pid = %s AND (state ~ '^idle' OR wait_event = 'ClientRead')"


class ServerFrozen(psycopg.OperationalError):
    """The server took a request and shows no sign of working on it."""


class WatchedConnection(psycopg.Connection[Any]):
    """Closes itself on raising ServerFrozen or KeyboardInterrupt, since a rollback could hang too."""

    _is_second = False  # the one that asks, whose query takes no time on a working server

    def wait(self, gen: Generator[Any, Any, Any], *_: Any, **__: Any) -> Any:
        """psycopg does all its waiting here."""
        try:
            # Not the default, `wait`: in psycopg 3.2 it reports a silent socket as ready.
            return waiting.wait_poll(self._watched(gen), self.pgconn.socket, interval=_WAKE_S)
        except (ServerFrozen, KeyboardInterrupt, SystemExit):
            # No request to cancel is sent: one that a frozen server leaves unanswered crashes PgBouncer 1.18.
            self.pgconn.finish()
            raise

    def _watched(self, steps: Generator[Any, Any, Any]) -> Generator[Any, Any, Any]:
        """Each step names what it waits for, and is sent what the socket is ready for, if anything."""
        heard_at, frozen = time.monotonic(), False
        try:
            wanted = next(steps)
            while True:
                if ready := (yield wanted):
                    heard_at, frozen = time.monotonic(), False
                elif frozen:  # and no reply came while the server was being asked
                    raise ServerFrozen("the server has stopped answering")
                elif time.monotonic() - heard_at > (ANSWER_S if self._is_second else SILENCE_S):
                    frozen = self._is_second or not self._server_is_working()
                    heard_at = time.monotonic()
                wanted = steps.send(ready)
        except StopIteration as end:
            return end.value

    def _server_is_working(self) -> bool:
        options: dict[str, Any] = {"password": self.info.password, "connect_timeout": ANSWER_S}
        try:
            with closing(WatchedConnection.connect(self.info.dsn, autocommit=True, **options)) as second:
                second._is_second = True
                return not second.execute(_AWAITS_US, [self.info.backend_pid]).fetchone()
        except (psycopg.errors.ConnectionTimeout, ServerFrozen):
            return False
        except psycopg.Error:  # a refusal, such as "too many connections", is a sign of life
            return True
