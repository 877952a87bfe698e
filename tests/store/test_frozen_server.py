"""A PostgreSQL server that stops in the middle of a transaction, and one that is only slow."""

import signal
import threading
import time

import pytest

from axsweep.store import HistoryUnavailable, locate, open_history
from tests.store.builders import make_run
from tests.store.databases import stored
from tests.store.postgresql import freeze


@pytest.fixture(params=["postgresql", "pgbouncer"])
def url(request, monkeypatch):
    url = request.getfixturevalue(f"{request.param}_url")
    monkeypatch.setattr("axsweep.store.watched_connection.SILENCE_S", 0.2)
    monkeypatch.setattr("axsweep.store.watched_connection.ANSWER_S", 2)
    return url


def test_a_frozen_server_is_a_passing_fault_and_nothing_is_half_stored(url, postgresql_server, frozen, caplog):
    def runs():
        yield from (make_run(id=str(number)) for number in range(260))
        freeze(frozen, postgresql_server)

    with open_history(locate(url), create=True) as history:
        with pytest.raises(HistoryUnavailable, match="stopped answering"):
            history.add_runs(runs())
        frozen.close()
        assert history.add_runs([make_run(id="0")]) == 1
    assert [run.id for run in stored(url)] == ["0"]
    assert not caplog.records


@pytest.mark.parametrize("url", ["postgresql"], indirect=True)
def test_one_frozen_session_of_a_working_server_is_given_up(url, postgresql_server, frozen):
    def write(history):
        with history.writer() as writer:
            freeze(frozen, postgresql_server, writer.connection.exec_driver_sql("select pg_backend_pid()").scalar())
            writer.add_runs([make_run()])

    with open_history(locate(url), create=True) as history, pytest.raises(HistoryUnavailable, match="stopped answer"):
        write(history)


@pytest.mark.parametrize("silence_s", [0.1, 600], ids=["while asking", "while waiting"])
def test_ctrl_c_is_heard_while_the_server_is_frozen(url, postgresql_server, frozen, monkeypatch, request, silence_s):
    def runs():
        freeze(frozen, postgresql_server)
        began.append(time.monotonic())
        threading.Timer(0.5, signal.pthread_kill, [threading.get_ident(), signal.SIGINT]).start()
        yield make_run()

    began, inherited = [], signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, inherited))
    monkeypatch.setattr("axsweep.store.watched_connection.SILENCE_S", silence_s)
    with open_history(locate(url), create=True) as history, pytest.raises(KeyboardInterrupt):
        history.add_runs(runs())
    assert time.monotonic() - began[0] < 8  # left to itself, psycopg gives up only after 10 s


def test_a_slow_statement_is_waited_for(url):
    with open_history(locate(url), create=True) as history, history.writer() as writer:
        # Longer than a frozen server is given.
        assert writer.connection.exec_driver_sql("select 7 from pg_sleep(3)").scalar() == 7
