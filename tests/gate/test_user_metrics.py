"""Metrics that a recipe's `evaluate` gives, from the worker to the gate."""

from dataclasses import replace
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import pytest

import axsweep as api
from axsweep.records.user_metrics import UserMetric
from axsweep.worker.evaluate import user_metrics
from tests.gate.builders import nightly, noisy, store
from tests.sweep.builders import BRIEF

RECIPE = """
import os, time
import numpy as np
from axsweep.runtime import op

def build_pipeline(model_path):
    return op.seq(lambda frame: 7)

def evaluate(pipeline, video_path):
    assert os.path.isfile(video_path)
    time.sleep(1)
    return %s
"""


def scores(values, unit="%", better="higher", **fields):
    metrics = ({"map": UserMetric(value, unit, better)} for value in values)
    return nightly([{"fps": 100.0, "user_metrics": each} for each in metrics], **fields)


def verdicts(*words, **options):
    table = api.check(*words, **options)
    return table.exit_code, [row["verdict"] for row in table if row["metric"] == "user.map"]


def test_a_recipes_metric_is_stored_with_its_unit_and_shown():
    given = '{"map": {"value": np.float32(pipeline(np.zeros((8, 8, 3), np.uint8))), "unit": "%", "better": "higher"}}'
    Path("good.py").write_text(RECIPE % given)
    Path("bad.py").write_text(RECIPE % "41.2")
    good, bad = api.run("model=good.py,bad.py", "cores=1", *BRIEF)
    assert list(api.sql("select * from metrics where name like 'user.%'")) == [
        {"run": good["run"], "name": "user.map", "value": 7, "unit": "%"}
    ]
    assert (good["user.map"], bad["user.map"]) == (7, None)
    shown = api.show(good["run"])
    assert (shown[0]["user.map"], shown[0]["seconds"] < 1) == (7, True)
    assert "user.map  7.000 %  higher is better" in shown.text()
    assert bad["status"] == "failed"
    assert "evaluate must return a dict such as" in api.show(bad["run"])[0]["error"]


def test_a_sweeps_table_has_the_median_of_each_and_never_mixes_units():
    store(*(scores([value], slot=slot, repeat=slot) for slot, value in enumerate([40.0, 41.0, 90.0])))
    assert ([row["user.map"] for row in api.show()], "user.map %" in api.show().text()) == ([41], True)
    store(scores([0.5], unit="", slot=3, model="other"))
    cells = [(row["user.map [%, higher]"], row["user.map [, higher]"]) for row in api.show()]
    assert cells == [(41, None), (None, 0.5)]


def test_a_table_for_people_keeps_to_a_few_of_them_and_says_so():
    store(nightly([{"user_metrics": {f"m{n}": UserMetric(float(n)) for n in range(6)}}]))
    table = api.show()
    assert (table[0]["user.m5"], table.text().count("user.m")) == (5, 4)
    assert "4 of the 6 user metrics" in table.text()


@pytest.mark.parametrize(
    ("returned", "message"),
    [
        (None, "it returned None"),
        ({"map": 41.2}, "map must be a mapping with keys among value, unit, better"),
        ({"map": {"unit": "%"}}, "map.value is missing"),
        ({"map": {"value": float("nan")}}, "map.value is nan, and must be a finite number"),
        ({"map": {"value": True}}, "map.value must be a number, not true"),
        ({"map": {"value": np.ones(3)}}, "map.value must be a number"),
        ({"map": {"value": 1, "better": "more"}}, "map.better must be one of higher, lower"),
        ({"map": {"value": 1, "units": "%"}}, "did you mean unit"),
        ({"map": {"value": 1, "unit": "a\nb"}}, "map.unit must be up to 32 printable characters"),
        ({"a, b": {"value": 1}}, "the name 'a, b'"),
        ({f"m{n}": {"value": 1} for n in range(201)}, "the limit is 200"),
    ],
)
def test_a_bad_return_value_is_named(returned, message):
    with pytest.raises(api.UserError, match=message):
        user_metrics(lambda pipeline, video_path: returned, None, "clip.mp4")


@pytest.mark.parametrize(("better", "code", "verdict"), [("higher", 1, ["regressed"]), (None, 0, [])])
def test_the_gate_judges_a_metric_that_has_a_direction(better, code, verdict):
    store(scores([*noisy(41.2, 10, 0.001), 30], better=better))
    assert verdicts() == (code, verdict)
    assert verdicts(metrics="fps", min={"user.map": 40}) == (1, ["limit broken"])
    assert verdicts(metrics="fps", max={"user.map": 40}) == (0, ["limit met"])


def test_history_and_compare_know_its_unit_and_direction():
    store(scores([*noisy(41.2, 10, 0.001), 30]))
    table = api.history("user.map")
    assert (table[-1]["metric"], table[-1]["value"]) == ("user.map", 30)
    assert table.text().startswith("user.map (%; higher is better)")
    (row,) = (row for row in api.compare("last~1", "last") if row["name"] == "user.map")
    assert (row["unit"], row["verdict"]) == ("%", "worse")
    assert verdicts(metrics="user.map") == (1, ["regressed"])
    assert "<code>user.map</code>" in api.write_report(output="page.html").path.read_text()
    with pytest.raises(api.UserError, match=r"did you mean user\.map"):
        api.check(metrics="user.mapp")


@pytest.mark.parametrize("db", ["results/axsweep.db", "copy.db"])
def test_a_change_of_unit_is_never_a_regression(db):
    store(scores(noisy(41.2, 10, 0.001), ending=1), scores([0.412], unit="fraction"))
    api.export(output="runs.jsonl")
    api.import_("runs.jsonl", db="copy.db")
    assert verdicts(db=db) == (0, ["no baseline"])
    assert "Units change" in api.check(db=db).text()
    last = api.history("user.map", db=db)[-1]
    assert (last["change_pct"], "fraction" in last["units_change"]) == (None, True)
    (row,) = api.compare("last~1", "last", metrics="user.map", db=db)[:1]
    assert row["verdict"] == "units change"
    units = api.sql("select unit, count(*) as runs from metrics where name = 'user.map' group by 1 order by 1", db=db)
    assert list(units) == [{"unit": "%", "runs": 10}, {"unit": "fraction", "runs": 1}]


def test_two_models_may_give_one_name_opposite_directions():
    store(scores([*noisy(40, 10, 0.001), 30], model="a"), scores([*noisy(40, 10, 0.001), 30], better="lower", slot=1))
    assert verdicts() == (1, ["regressed", "improved"])


def test_a_busy_host_takes_no_night_from_its_baseline():
    runs = scores([80] * 8 + [74])
    store([replace(run, disturbance="busy") for run in runs[:4]], runs[4:])
    assert verdicts() == (1, ["regressed"])


def test_a_tables_column_of_it_is_a_baseline():
    days = [f"{date.today() - timedelta(days=age)};80,{age}" for age in range(3, 9)]
    Path("old.csv").write_text("\n".join(["started_at;Treffer", *days]))
    (run,) = scores([74])
    store([run])
    words = ["track=table", *(f"{key}={getattr(run, key)}" for key in ("machine", "model", "video", "cores"))]
    api.import_("old.csv", *words, schema_version=2, columns={"Treffer": "user.map [%, higher]"})
    api.link("track=table", "track=nightly", reason="the old table")
    assert verdicts() == (1, ["regressed"])
