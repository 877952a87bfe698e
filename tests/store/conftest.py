"""A test that asks for `db` or `history` runs on SQLite, on PostgreSQL, and on PostgreSQL behind PgBouncer."""

import pytest

from axsweep.store import locate, open_history
from tests.store.pgbouncer import pgbouncer_port, pgbouncer_url  # noqa: F401
from tests.store.postgresql import frozen, postgresql_server, postgresql_url  # noqa: F401


@pytest.fixture(params=["sqlite", "postgresql", "pgbouncer"])
def db(request, tmp_path):
    return (
        str(tmp_path / "history.db") if request.param == "sqlite" else request.getfixturevalue(f"{request.param}_url")
    )


@pytest.fixture
def history(db):
    with open_history(locate(db), create=True) as opened:
        yield opened
