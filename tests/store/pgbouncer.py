"""A private PgBouncer in transaction mode, on loopback, in front of the tests' PostgreSQL."""

import os
import shutil
import socket
import subprocess
from contextlib import contextmanager

import pytest

from benchmarks.postgresql import PASSWORD
from tests.sweep.builders import wait_until

CONFIG = """\
[databases]
* = host=127.0.0.1 port={server_port}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = scram-sha-256
auth_file = pgbouncer.users
pool_mode = transaction
server_round_robin = 1
server_reset_query_always = {wipe:d}
server_idle_timeout = 2
server_login_retry = 1
"""


def listens(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def pgbouncer(postgresql_server, *, wipe):
    """Gives its port. Sessions are used in turn, and with `wipe` they are cleared after each transaction."""
    if not (program := shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")):
        pytest.skip("PgBouncer is not installed: apt install pgbouncer")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    folder = postgresql_server.folder
    (folder / f"{port}.ini").write_text(CONFIG.format(server_port=postgresql_server.port, port=port, wipe=wipe))
    (folder / "pgbouncer.users").write_text(f'"lab" "{PASSWORD}"\n')
    with subprocess.Popen([program, "--quiet", f"{port}.ini"], cwd=folder, user=folder.stat().st_uid) as process:
        try:
            wait_until(lambda: listens(port), seconds=20)
            yield port
        finally:
            process.kill()


@pytest.fixture(scope="session")
def pgbouncer_port(postgresql_server):
    """Nothing that a transaction leaves in its session is there for the next."""
    with pgbouncer(postgresql_server, wipe=True) as port:
        yield port


@pytest.fixture
def pgbouncer_url(postgresql_server, postgresql_url, pgbouncer_port):
    """A new, empty database."""
    return postgresql_url.replace(f":{postgresql_server.port}/", f":{pgbouncer_port}/")
