"""PgBouncer as it is by default, which leaves in a session whatever its last client put there."""

from axsweep.store import locate, open_history
from tests.store.builders import make_run
from tests.store.databases import stored
from tests.store.pgbouncer import pgbouncer


def test_two_writers_that_inherit_each_others_sessions_store_every_run(postgresql_server, postgresql_url):
    with pgbouncer(postgresql_server, wipe=False) as port:
        url = postgresql_url.replace(f":{postgresql_server.port}/", f":{port}/")
        with open_history(locate(url), create=True) as one, open_history(locate(url)) as other:
            for number in range(20):
                assert (one, other)[number % 2].add_runs([make_run(id=str(number))]) == 1
        assert len(stored(url)) == 20
