"""A private PostgreSQL server on loopback. A test module that imports both fixtures can ask for `postgresql_url`."""

import shutil
import threading
from contextlib import ExitStack, suppress

import psutil
import pytest

from benchmarks.postgresql import Server, execute, find_programs


@pytest.fixture(scope="session")
def postgresql_server():
    pytest.importorskip("psycopg", reason="psycopg is not installed: pip install '.[postgresql]'")
    if (programs := find_programs()) is None:
        pytest.skip("PostgreSQL's server is not installed: apt install postgresql")
    server = Server(programs)
    server.start()
    yield server
    server.stop()
    shutil.rmtree(server.folder)


@pytest.fixture
def postgresql_url(postgresql_server):
    """A new, empty database."""
    yield (url := postgresql_server.new_database())
    # Its files are far quicker to remove before they have reached the disk.
    execute(postgresql_server.url("postgres"), f"DROP DATABASE {url.rpartition('/')[2]} WITH (FORCE)")


@pytest.fixture
def frozen():
    """What is entered here is thawed when the test ends, at the latest."""
    with ExitStack() as stack:
        watchdog = threading.Timer(60, stack.close)  # so that a test that would hang fails
        watchdog.start()
        stack.callback(watchdog.cancel)
        yield stack


def freeze(frozen, server, pid=None):
    """Stop one of the server's processes, or all."""
    first = psutil.Process(pid or int((server.folder / "data/postmaster.pid").read_text().split()[0]))
    first.suspend()
    frozen.callback(first.resume)
    for process in first.children():
        with suppress(psutil.NoSuchProcess):
            process.suspend()
            frozen.callback(process.resume)
