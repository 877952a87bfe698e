"""A private PgBouncer in transaction mode, on loopback, in front of the tests' PostgreSQL."""

import os
import shutil
import socket
import subprocess

import pytest

from benchmarks.postgresql import PASSWORD
from tests.sweep.builders import wait_until

# Sessions are used in turn and wiped after each transaction, so that nothing works by luck.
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
server_reset_query_always = 1
server_idle_timeout = 2
server_login_retry = 1
"""


def listens(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture(scope="session")
def pgbouncer_port(postgresql_server):
    if not (program := shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")):
        pytest.skip("PgBouncer is not installed: apt install pgbouncer")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    folder = postgresql_server.folder
    (folder / "pgbouncer.ini").write_text(CONFIG.format(server_port=postgresql_server.port, port=port))
    (folder / "pgbouncer.users").write_text(f'"lab" "{PASSWORD}"\n')
    with subprocess.Popen([program, "--quiet", "pgbouncer.ini"], cwd=folder, user=folder.stat().st_uid) as process:
        try:
            wait_until(lambda: listens(port), seconds=20)
            yield port
        finally:
            process.kill()


@pytest.fixture
def pgbouncer_url(postgresql_server, postgresql_url, pgbouncer_port):
    """A new, empty database."""
    return postgresql_url.replace(f":{postgresql_server.port}/", f":{pgbouncer_port}/")
