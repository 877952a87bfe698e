import ast
import dataclasses
import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from axsweep.records.run import RunRecord
from axsweep.shipped import shipped_folder
from axsweep.store import Filters, HistoryError, locate, open_history, tables
from axsweep.store.importing import import_runs
from axsweep.store.lines import lines_of
from axsweep.store.migrate import revisions
from tests.store.builders import make_run
from tests.store.databases import store, stored

FIXTURES = Path(__file__).parent / "revisions"
REVISION_FILES = sorted((shipped_folder("migrations") / "versions").glob("*.py"))
HEAD = revisions()[-1]
REBUILD_A_PARENT = """
    for name in "runs", "sweeps":
        op.execute(f"DROP VIEW {name}")
    with op.batch_alter_table("ax_sweep", recreate="always" if op.get_bind().dialect.name == "sqlite" else "auto") as t:
        t.add_column(sa.Column("added", sa.Text))
    op.execute("CREATE VIEW runs AS SELECT id, added FROM ax_sweep")
"""


def write_next_revision(folder, body):
    """A later release's migrations folder."""
    shutil.copytree(shipped_folder("migrations"), folder)
    head = f"import os\nimport sqlalchemy as sa\nfrom alembic import op\nrevision, down_revision = '9000', '{HEAD}'\n"
    (folder / "versions/9000_next.py").write_text(f"{head}def upgrade():{body}")
    return folder


@pytest.fixture
def next_release(tmp_path_factory, monkeypatch):
    def install(body):
        folder = write_next_revision(tmp_path_factory.mktemp("release") / "100%", body)
        monkeypatch.setattr("axsweep.store.migrate.shipped_folder", lambda name: folder)

    return install


@pytest.mark.parametrize("revision", revisions())
def test_a_database_of_each_revision_opens_whole(revision):
    shutil.copy(FIXTURES / f"{revision}.db", "old.db")
    written = [json.loads(line) for line in (FIXTURES / f"{revision}.jsonl").read_text().splitlines()]
    with open_history(locate("old.db")) as history:
        for line, expected in zip(lines_of(history, Filters()), written, strict=True):
            assert {key: line[key] for key in expected} == expected
        assert history.query("select avg(host_ms), avg(serial_host_ms) from runs")[1] == [(54.19, 27.34)]
        assert len(history.run_ids(Filters().where(**{"tags.sdk": "1.10"}))) == len(written)
        series = history.series()
        history.add_runs(dataclasses.replace(run, id=f"{run.id}-again") for run in list(history.records()))
        assert history.series() == series


def test_a_change_to_a_records_fields_needs_a_revision():
    """An older release must refuse a history whose records it would read in part."""
    newest = json.loads((FIXTURES / f"{HEAD}.jsonl").read_text().splitlines()[0])
    assert {field.name for field in dataclasses.fields(RunRecord)} <= set(newest)


def test_each_revision_is_named_for_its_file_follows_the_last_and_imports_no_live_code():
    previous = None
    for revision, file in zip(revisions(), REVISION_FILES, strict=True):
        tree = ast.parse(file.read_text())
        assert {f"revision = {revision!r}", f"down_revision = {previous!r}"} <= set(map(ast.unparse, tree.body))
        imports = [ast.unparse(node) for node in ast.walk(tree) if isinstance(node, ast.Import | ast.ImportFrom)]
        assert not [statement for statement in imports if "axsweep" in statement]
        previous = revision


def test_the_queries_name_the_columns_that_the_revisions_create(history):
    for table in (value for value in vars(tables).values() if isinstance(value, tables.TableClause)):
        assert set(history.query(f"select * from {table.name}")[0]) == set(table.columns.keys())


def test_an_upgrade_keeps_every_run_and_a_backup(db, next_release, monkeypatch):
    store(db, run := make_run())
    next_release(REBUILD_A_PARENT)
    with open_history(locate(db)) as history:
        assert list(history.records()) == [run]
        assert history.query("select * from runs")[0] == ["id", "added"]
        if "://" in db:
            assert history.query(f"select id from backup_{HEAD}_ax_run")[1] == [(run.id,)]
    if "://" not in db:
        monkeypatch.setattr("axsweep.store.migrate.shipped_folder", shipped_folder)
        assert stored(f"{db}.{HEAD}.bak") == [run]


@pytest.mark.parametrize("fault", ["SELECT nonsense()", "DELETE FROM ax_series"])
def test_an_upgrade_that_fails_halfway_changes_nothing(db, next_release, monkeypatch, fault):
    store(db, run := make_run())
    before = None if "://" in db else Path(db).read_bytes()
    next_release(f"{REBUILD_A_PARENT}    op.execute({fault!r})")
    with pytest.raises(HistoryError, match="left as it was"):
        stored(db)
    assert before is None or Path(db).read_bytes() == before
    monkeypatch.setattr("axsweep.store.migrate.shipped_folder", shipped_folder)
    with open_history(locate(db)) as history:
        assert history.query("select id, fps from runs")[1] == [(run.id, 250)]


def test_an_upgrade_that_is_killed_halfway_changes_nothing(tmp_path):
    store(path := Path("a.db"), run := make_run())
    before = path.read_bytes()
    spill = (
        "    op.execute('PRAGMA cache_size = 1')\n    op.execute('UPDATE ax_record SET fields = zeroblob(999999)')\n"
    )
    write_next_revision(tmp_path / "migrations", f"{REBUILD_A_PARENT}{spill}    os.kill(os.getpid(), 9)")
    script = """if True:
        import pathlib, axsweep.store as store
        store.migrate.shipped_folder = pathlib.Path
        store.open_history(store.locate("a.db")).__enter__()"""
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == -9
    assert path.read_bytes() != before
    assert stored(path) == [run]
    assert path.read_bytes() == before


def test_an_older_history_is_imported_without_being_upgraded(next_release, tmp_path):
    store(old := tmp_path / "board/old.db", run := make_run())
    before = old.read_bytes()
    next_release(REBUILD_A_PARENT)
    import_runs(locate("new.db"), [str(old)], {})
    assert stored("new.db") == [run]
    assert (old.read_bytes(), list(old.parent.iterdir())) == (before, [old])


def test_an_up_to_date_history_opens_without_alembic_or_psycopg():
    store("a.db")
    script = """if True:
        import sys, axsweep.store as store
        with store.open_history(store.locate("a.db"), create=True) as history:
            history.sweeps()
        print({"alembic", "psycopg", "numpy"} & set(sys.modules))"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
