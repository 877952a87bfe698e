"""The public functions on a stored history: their tables, their arguments and their errors."""

import json
import subprocess
import sys
import traceback
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import pandas
import pytest

import axsweep as api
from tests.page.builders import nightly, store

ODD_NAME = "<b>a,b</b> $1"


@pytest.fixture
def runs():
    return store(
        nightly([100] * 7 + [70], model="a", cores=1),
        nightly([200] * 8, model="a", cores=4),
        nightly([50] * 7 + [None], model=ODD_NAME, cores=None),
    )


@pytest.mark.parametrize(
    "words",
    [
        ["show"],
        ["show", "RUN"],
        ["show", "model=nothing"],
        ["sql", "select id, id, fps, 1e999, x'00' from runs"],
        ["history", "fps"],
        ["history", "fps", "model=nothing"],
        ["compare", "last~1", "last"],
        ["best"],
        ["check"],
    ],
    ids=" ".join,
)
def test_a_table_is_what_the_command_prints(words, runs, axsweep):
    words = [runs[0].id if word == "RUN" else word for word in words]
    table = getattr(api, words[0])(*words[1:])
    as_json = axsweep(*words, "--format", "json", expect=table.exit_code).stdout
    assert list(table) == list(table) == json.loads(as_json or "[]")
    assert all(list(row) == table.columns for row in table)
    assert table.text() == axsweep(*words, expect=table.exit_code).stdout
    assert str(table).startswith(table.text().rstrip("\n"))
    assert pandas.DataFrame(table).shape == (len(table), len(table.columns) if table else 0)


def test_a_table_is_a_sequence_that_stays_as_it_was_read(runs):
    table = api.history("fps", cores=4)
    table[0]["value"] = None
    Path("results/axsweep.db").unlink()
    assert (len(table), table[-2:], table[0]["value"] > 190) == (8, [table[6], table[7]], True)
    assert "fps" in str(table)
    assert len(table.text("csv").splitlines()) == 9


def test_a_notebook_gets_text_as_text_and_only_the_start_of_a_long_table(runs):
    for table in (api.show(), api.show(runs[-1].id), api.history("fps", model=ODD_NAME), api.check()):
        assert "<b>" not in table._repr_html_()
        assert "&lt;b&gt;" in table._repr_html_()
    long = api.sql("select a.id from runs a, runs b")
    assert (long._repr_html_().count("<td"), len(str(long).splitlines())) == (200, 2 + 24 * 24)
    assert "first 200 of 576 rows" in repr(long)


@pytest.mark.parametrize(
    ("filters", "count"),
    [
        ({"model": "a", "cores": [1, 4]}, 16),
        ({"cores": np.array([1, 4]), "last": np.int64(2)}, 4),
        ({"cores": {4}, "db": Path("results/axsweep.db")}, 8),
        ({"cores": None}, 8),
        ({"model": ODD_NAME}, 8),
        ({"model": "a,other"}, 0),
        ({"since": datetime.now(UTC) + timedelta(days=1)}, 0),
    ],
)
def test_a_keyword_is_a_literal_filter(filters, count, runs):
    assert len(api.history("fps", **filters)) == count


def test_marks_change_the_verdict_and_say_so_unless_quiet(runs, capsys):
    assert api.check(model="a", max_age=timedelta(days=3), min_change=5, metrics="fps").exit_code == 1
    assert api.exclude(runs[-1].id, reason="a bad night", quiet=True) == 1
    assert capsys.readouterr() == ("", "")
    assert api.accept("last", model="a", cores=1, reason="a larger model") == 1
    assert capsys.readouterr().err.startswith("Accepted the level of 1 series")
    assert api.check(model="a").exit_code == 0


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: api.sql(), "missing a required argument: 'query'"),
        (lambda: api.sql(None), "query must be str, not NoneType"),
        (lambda: api.sql("select 1", db=3), "db must be str or PathLike or None, not int"),
        (lambda: api.sql("select 1", db="a\0b"), "null character"),
        (lambda: api.sql("select 1").text("xml"), "unknown format xml"),
        (lambda: api.show(3), "must be str or Mapping, not int"),
        (lambda: api.show(modle="a"), "did you mean model"),
        (lambda: api.show(model=object()), "model must be text, a number, a date or None"),
        (lambda: api.show(tags={"sdk": 1.10}), "put it in quotes"),
        (lambda: api.exclude(track="nightly", model=[], reason="none chosen"), "model is an empty list"),
        (lambda: api.history("fps", last=0), "last must be a positive integer, not 0"),
        (lambda: api.history("fps", last=True), "last must be int or None, not bool"),
        (lambda: api.best(max_p99_ms="5"), "max_p99_ms must be float or None, not str"),
        (lambda: api.compare("last", {}), "a side of compare is empty"),
        (lambda: api.check(confirm="no"), "confirm must be bool"),
        (lambda: api.check(metrics=[None]), "metrics must be text"),
        (lambda: api.check(min={"fps": None}), "needs a number"),
        (lambda: api.check(min_change=0.05), "could be 0.05% or 5%"),
        (lambda: api.plan(cores=object()), "cores"),
        (lambda: api.plan({1: 2}), "1"),
        (lambda: api.plan(config_dir=["nowhere"]), "no such folder"),
        (lambda: api.run({"db": "a.db"}, db="b.db"), "different histories"),
        (lambda: api.rerun("x", repeats=1.5), "repeats must be a positive integer"),
        (lambda: api.import_(), "name a file"),
        (lambda: api.export(output="results/axsweep.db"), "belongs to a history"),
    ],
)
def test_bad_input_is_a_user_error(call, message, runs):
    with pytest.raises(api.UserError, match=message):
        call()


def test_no_password_is_in_an_error_or_its_traceback(runs):
    url = "rtsp://me:hunter2@127.0.0.1/stream"
    with pytest.raises(api.UserError, match=r"me:\*\*\*@") as caught:
        api.compare("last", "last", video=url)
    assert "hunter2" not in "".join(traceback.format_exception(caught.value))


def test_a_plan_with_faults_comes_with_the_error():
    with pytest.raises(api.UserError, match=r"missing\.mp4") as caught:
        api.plan(video=Path("missing.mp4"), cores=[1, 2])
    assert [row["cores"] for row in caught.value.table] == [1, 2]


def test_a_report_on_nothing_writes_nothing(runs):
    assert api.write_report(model="nothing", output=Path("page.html")) == (None, 4)
    assert not Path("page.html").exists()


def test_the_functions_load_lazily_and_no_subpackage_replaces_one():
    script = """
import sys, axsweep
assert [name for name in sys.modules if name.startswith("axsweep.")] == []
assert set(axsweep.__all__) <= set(dir(axsweep))
import pkgutil
assert not {module.name for module in pkgutil.iter_modules(axsweep.__path__)} & set(axsweep.__all__)
from axsweep import *
assert not {"av", "onnxruntime", "pandas"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
