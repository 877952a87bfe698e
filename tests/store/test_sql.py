import json
import shutil
import signal
import subprocess
import sys
import threading

import pytest

from axsweep.errors import UserError
from axsweep.store import locate, open_history
from tests.store.builders import make_run
from tests.store.databases import store

WRITES = [
    "delete from ax_run_metric",
    "delete from runs",
    "drop view runs",
    "create table t (a int)",
    "create temp table t (a int)",
    "select 1 as a into t",
    "attach 'other.db' as other",
    "vacuum into 'other.db'",
    "vacuum",
    "analyze",
    "pragma query_only = off",
    "pragma journal_mode = wal",
    "pragma user_version = 7",
    "select 1; delete from ax_run_metric",
    "commit; delete from ax_run_metric",
    "with gone as (delete from ax_run_metric returning 1) select * from gone",
    "with one as (select 1) delete from ax_run_metric returning 1",
    "set transaction read write",
    "set transaction read write; delete from ax_run_metric",
    "select 1; commit; begin read write; delete from ax_run_metric; commit",
    "select set_config('transaction_read_only', 'off', true)",
    "begin exclusive",
    "-- nothing",
]
ENDLESS = "with recursive n(i) as (select 1 union all select i + 1 from n) "


def test_no_statement_can_write(history, tmp_path):
    history.add_runs([make_run()])

    def state():
        return history.query("select * from metrics"), {path: path.read_bytes() for path in tmp_path.iterdir()}

    before = state()
    for statement in WRITES:
        with pytest.raises(UserError, match=r"only reads|query failed"):
            history.query(statement)
        assert state() == before, statement


def test_percent_signs_and_colons_are_literal(history):
    history.add_runs([make_run()])
    assert history.query("select '%s :a %(b)s ?' as t from runs where model like 'yu%'; ") == (
        ["t"],
        [("%s :a %(b)s ?",)],
    )


def test_the_result_can_be_queried_as_json(history):
    history.add_runs([make_run()])
    assert history.query("select cast(result -> 'source' ->> 'loops' as integer) from runs")[1] == [(1,)]


def test_a_faulty_query_gives_the_databases_reason(history):
    with pytest.raises(UserError, match=r"query failed.*fsp"):
        history.query("select fsp from runs")


def test_an_endless_query_is_refused(history, monkeypatch):
    monkeypatch.setattr("axsweep.store.database.MAX_ROWS", 100)
    with pytest.raises(UserError, match="over 100 rows"):
        history.query(ENDLESS + "select i from n")


WIDE = "with recursive n(i, t) as (select 1, '" + "x" * 100_000 + "' union all select i + 1, t || '' from n) "


@pytest.mark.parametrize(
    ("query", "limit", "value", "message"),
    [
        pytest.param(WIDE + "select * from n", "MAX_RESULT_MB", 5, "gives over 5 MB", id="wide"),
        pytest.param(WIDE + "select * from n order by -i", "MAX_WORKING_MB", 30, "working space", id="sorted"),
        pytest.param(ENDLESS + "select max(i) from n", "MAX_RECURSIVE_SECONDS", 0.2, "over 0.2 s", id="aggregated"),
        pytest.param(
            "select count(*) from " + ", ".join(f"metrics m{n}" for n in range(8)), "MAX_SECONDS", 0.2, "over 0.2 s"
        ),
    ],
)
def test_a_query_past_a_limit_is_refused_and_the_next_is_answered(history, monkeypatch, query, limit, value, message):
    history.add_runs([make_run()])
    with monkeypatch.context() as lowered:
        lowered.setattr(f"axsweep.store.database.{limit}", value)
        with pytest.raises(UserError, match=message):
            history.query(query)
    assert history.query("select count(*) from runs")[1] == [(1,)]


def test_ctrl_c_stops_a_long_query(history, request):
    # A test run that was started in the background ignores SIGINT.
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, inherited))
    threading.Timer(0.3, signal.pthread_kill, [threading.get_ident(), signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        history.query(ENDLESS + "select count(*) from n")


def test_the_command_keeps_both_columns_of_one_name_and_numbers_as_numbers(db, axsweep):
    store(db, make_run())
    query = "select model as name, video as name, avg(cores) as mean from runs group by 1, 2"
    done = axsweep("sql", "-", "--format", "json", f"db={db}", input=query)
    assert json.loads(done.stdout) == [{"name": "yunet", "name:2": "traffic", "mean": 4}]


def test_a_query_may_open_with_a_comment(axsweep):
    store("a.db", make_run())
    assert axsweep("sql", "-- how = fast\nselect fps from runs", "--format=csv", "db=a.db").stdout == "fps\n250.0\n"


def test_a_pager_that_stops_reading_does_not_block_a_writer():
    store("a.db", make_run())
    query = "select * from metrics a, metrics b"
    with subprocess.Popen([sys.executable, "-m", "axsweep", "sql", "db=a.db", query], stdout=subprocess.PIPE) as reader:
        assert reader.stdout.read(1)
        with open_history(locate("a.db"), wait_s=0) as history:
            assert history.add_runs([make_run(id="new")]) == 1
        assert reader.poll() is None
        reader.kill()


def test_sqlites_own_describing_features_work():
    store("a.db", make_run())
    with open_history(locate("a.db")) as history:
        assert history.query("pragma integrity_check")[1] == [("ok",)]
        assert history.query("select name from pragma_table_info('provenance')")[1] == [("run",), ("name",), ("value",)]
        assert ("latency",) in history.query("select key from runs, json_each(result)")[1]


@pytest.mark.parametrize(
    "query",
    [
        "select started_at, fps from runs where series = 'x' order by started_at",
        "select * from runs where model = 'a' and video = 'b' and cores = 4 order by started_at",
        "select * from runs where sweep = 'x'",
        "select value from runs join metrics on run = id where series = 'x' and name = 'fps' order by started_at",
        "select value from metrics join runs on run = id where model = 'a' and cores = 4 and name = 'fps'",
        "select value from runs join provenance on run = id where series = 'x' and name = 'git.commit'",
        "select name, avg(mean_ms) from runs join stages on run = id where series = 'x' group by name",
        "select value from runs join counters on run = id where series = 'x'",
    ],
)
def test_a_query_of_one_series_scans_no_table(query):
    store("a.db", make_run())
    with open_history(locate("a.db")) as history:
        steps = [step for *_, step in history.query(f"explain query plan {query}")[1]]
    assert not [step for step in steps if step.startswith("SCAN") or "AUTOMATIC" in step], steps


def test_the_databases_own_shell_reads_the_public_names(db):
    store(db, make_run())
    shell = ["psql", "-XAt", db, "-c"] if "://" in db else ["sqlite3", db]
    if not shutil.which(shell[0]):
        pytest.skip(f"{shell[0]} is not installed")
    query = "select model, cores, unit from runs join metrics on run = id where name = 'fps'"
    assert subprocess.check_output([*shell, query], text=True) == "yunet|4|fps\n"
