import random
import socket
import sys
import traceback

import pytest

from axsweep.errors import UserError
from axsweep.store import HistoryError, HistoryUnavailable, locate, open_history
from benchmarks.postgresql import PASSWORD
from tests.store.builders import make_run, night
from tests.store.databases import execute, store, stored


def test_a_server_that_drops_is_a_passing_fault_and_nothing_is_half_stored(postgresql_server, postgresql_url):
    def runs():
        yield from (make_run(id=str(number)) for number in range(260))
        postgresql_server.stop()

    with open_history(locate(postgresql_url), create=True) as history:
        try:
            for attempt in (lambda: history.add_runs(runs()), history.sweeps, lambda: stored(postgresql_url)):
                with pytest.raises(HistoryUnavailable) as caught:
                    attempt()
                assert PASSWORD not in "".join(traceback.format_exception(caught.value))
        finally:
            postgresql_server.start()
        assert history.add_runs([make_run(id="0")]) == 1
        assert history.run_ids() == {"0"}


@pytest.mark.parametrize(
    ("database", "password", "message"),
    [("postgres", "wr@ng/guess", "password authentication failed"), ("absent", PASSWORD, "does not exist")],
)
def test_a_refused_login_is_not_worth_waiting_for_and_shows_no_password(postgresql_server, database, password, message):
    with pytest.raises(HistoryError, match=message) as caught:
        store(postgresql_server.url(database, password=password))
    assert not isinstance(caught.value, HistoryUnavailable)
    assert password[-5:] not in "".join(traceback.format_exception(caught.value))


def test_a_dashboards_role_reads_the_public_names_and_cannot_write(postgresql_server, postgresql_url):
    store(postgresql_url, run := make_run())
    execute(
        postgresql_url, "CREATE ROLE viewer LOGIN PASSWORD 'pw'; GRANT SELECT ON ALL TABLES IN SCHEMA public TO viewer"
    )
    url = postgresql_server.url(postgresql_url.rpartition("/")[2], "viewer", "pw")
    assert stored(url) == [run]
    with pytest.raises(HistoryError, match="permission denied"):
        store(url, make_run(id="new"))


def test_check_gives_the_same_verdicts_on_a_history_that_has_moved(postgresql_url, axsweep):
    noise = random.Random(0)
    for number in range(12):
        fields = {"sweep": f"n{number}", "track": "nightly", "started_at": night(number)}
        fps = {"steady": 100, "slower": 80 if number == 11 else 100}
        store("a.db", *(make_run(id=f"{m}{number}", model=m, fps=noise.gauss(fps[m], 0.5), **fields) for m in fps))
    axsweep("import", "a.db", "--db", postgresql_url)
    before, after = (axsweep("check", "last", "--format=json", f"db={db}", expect=1) for db in ("a.db", postgresql_url))
    assert "regressed" in before.stdout
    assert after.stdout == before.stdout
    assert PASSWORD not in after.stdout + after.stderr


def test_the_first_host_that_answers_is_used(postgresql_url):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        store(postgresql_url.replace("@", f"@127.0.0.1:{closed.getsockname()[1]},"), run := make_run())
    assert stored(postgresql_url) == [run]


def test_a_role_that_may_not_limit_temporary_files_is_limited_in_time(postgresql_server, postgresql_url, monkeypatch):
    store(postgresql_url, make_run())
    execute(postgresql_url, "CREATE ROLE plain LOGIN PASSWORD 'pw'; GRANT pg_read_all_data TO plain")
    monkeypatch.setattr("axsweep.store.database.MAX_RECURSIVE_SECONDS", 0.2)
    with open_history(locate(postgresql_server.url(postgresql_url.rpartition("/")[2], "plain", "pw"))) as history:
        assert history.query("select count(*) from runs")[1] == [(1,)]
        with pytest.raises(UserError, match=r"over 0\.2 s"):
            history.query("with recursive n(i) as (select 1 union all select i + 1 from n) select i from n order by 1")


def test_a_missing_driver_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    monkeypatch.delitem(sys.modules, "axsweep.store.postgresql", raising=False)
    with pytest.raises(HistoryError, match=r'install axsweep with "\[postgresql\]"'):
        stored("postgresql://127.0.0.1/lab")
