import json
import os
import resource
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing
from pathlib import Path

import pytest

from axsweep.records.typed import plain
from axsweep.store import HistoryError, HistoryUnavailable, locate, open_history
from tests.store.builders import make_run
from tests.store.databases import execute, leave_hot_journal, locked, obey_permissions, read_only, store, stored

WRITER = """
import sys
import alembic.command
from tests.store.builders import make_run
from tests.store.databases import store
print("ready", flush=True)
sys.stdin.read()
for number in range(5):
    store(sys.argv[1], make_run(sweep="shared", id=f"{sys.argv[2]}.{number}", cores=number + 1))
"""


def write_lines(*runs):
    Path("runs.jsonl").write_text("".join(json.dumps(plain(run)) + "\n" for run in runs))


def test_eight_processes_fill_one_new_database(db, request):
    options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "cwd": request.config.rootpath}
    writers = [subprocess.Popen([sys.executable, "-c", WRITER, db, str(n)], **options) for n in range(8)]
    for writer in writers:
        with writer.stdout:
            assert writer.stdout.readline()
    for writer in writers:
        writer.stdin.close()
    assert [writer.wait() for writer in writers] == [0] * 8
    with open_history(locate(db)) as history:
        assert [sweep.stored for sweep in history.sweeps()] == [40]
        assert len(history.series()) == 5


def test_a_writer_waits_for_a_lock(db, history):
    with locked(db) as browser:
        threading.Timer(0.6, browser.rollback).start()
        assert history.add_runs([make_run()]) == 1


def test_a_lock_that_stays_is_a_passing_fault(db):
    with open_history(locate(db), create=True, wait_s=0.1) as history:
        with locked(db), pytest.raises(HistoryUnavailable, match="locked by another program"):
            history.add_runs([make_run()])
        assert history.add_runs([make_run()]) == 1


def test_a_reader_that_never_finishes_is_a_passing_fault():
    store("a.db", make_run())
    with open_history(locate("a.db"), wait_s=0.1) as history, closing(sqlite3.connect("a.db")) as browser:
        rows = browser.execute("select * from metrics")
        with pytest.raises(HistoryUnavailable, match="locked"):
            history.add_runs([make_run(id="new")])
        rows.close()
        assert history.add_runs([make_run(id="new")]) == 1


def test_reading_never_creates_a_history(db, tmp_path):
    for _ in range(2):
        with pytest.raises(HistoryError, match="there is no history"):
            stored(db)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("command", [["sql", "select 1"], ["export"]])
def test_a_reading_command_leaves_an_empty_folder_empty(axsweep, tmp_path, command):
    assert "there is no history" in axsweep(*command, expect=2).stderr
    assert list(tmp_path.iterdir()) == []


def test_a_newer_history_says_which_side_to_upgrade(db):
    store(db, make_run())
    execute(db, "update alembic_version set version_num = '9999'")
    with pytest.raises(HistoryError, match=r"newer axsweep.*upgrade axsweep"):
        store(db, make_run(id="new"))


def test_another_programs_database_is_refused(db):
    execute(db, "create table runs (a int); create table alembic_version (version_num text)")
    with pytest.raises(HistoryError, match="not an axsweep history"):
        store(db, make_run())


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda data: b"model,fps\n" * 100, "not a SQLite database"),
        (lambda data: data[: len(data) // 2], "corrupt"),
        (lambda data: data[:8192] + b"\xff" * (len(data) - 8192), "corrupt"),
    ],
)
def test_a_corrupt_file_is_refused_and_left_as_it_was(spoil, message):
    store(path := Path("a.db"), make_run())
    path.write_bytes(spoilt := spoil(path.read_bytes()))
    with pytest.raises(HistoryError, match=message) as caught:
        store(path, make_run(id="new"))
    assert not isinstance(caught.value, HistoryUnavailable)
    assert path.read_bytes() == spoilt


def test_a_folder_or_an_impossible_path_is_refused(tmp_path):
    with pytest.raises(HistoryError, match="is a folder"):
        store(tmp_path)
    Path("file").touch()
    with pytest.raises(HistoryError, match="can't open"):
        store("file/a.db")


def test_a_path_is_taken_literally():
    store(name := "a?mode=ro#1 %20ß.db", run := make_run())
    assert (os.listdir(), stored(name)) == ([name], [run])


def test_a_read_only_folder_can_be_read_and_not_written(axsweep, tmp_path):
    store("results/axsweep.db", run := make_run())
    write_lines(make_run(id="new"))
    with read_only(tmp_path / "results"):
        assert run.id in axsweep("sql", "select id from runs", preexec_fn=obey_permissions).stdout
        assert "read-only" in axsweep("import", "runs.jsonl", preexec_fn=obey_permissions, expect=2).stderr
    assert stored("results/axsweep.db") == [run]


def test_a_full_disk_leaves_nothing_half_written(axsweep):
    store(path := Path("a.db"), make_run())
    write_lines(*(make_run(id=str(number)) for number in range(50)))
    before = path.read_bytes()

    def fill_the_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (len(before) + 20_000,) * 2)

    assert "free space" in axsweep("import", "runs.jsonl", "db=a.db", preexec_fn=fill_the_disk, expect=2).stderr
    assert len(stored(path)) == 1
    assert path.read_bytes() == before


def test_a_reader_rolls_back_what_a_killed_writer_left():
    store("a.db", run := make_run())
    leave_hot_journal("a.db")
    assert stored("a.db") == [run]


def test_a_reader_who_may_not_write_still_reads_after_a_killed_writer(axsweep, tmp_path):
    store("results/axsweep.db", make_run(fps=123))
    leave_hot_journal("results/axsweep.db")
    with read_only(tmp_path / "results"):
        assert "123" in axsweep("sql", "select fps from runs", preexec_fn=obey_permissions).stdout
