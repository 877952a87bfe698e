"""A history that took in numbers that no run can measure."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import axsweep as api
from axsweep.records.schema import implausible_numbers, stages_of
from tests.store.builders import make_result, make_run


@pytest.mark.parametrize("value", [-1, 1e308, 5e-324])
def test_they_count_as_missing_in_a_released_history_and_crash_no_command(value):
    shutil.copy(Path(__file__).parent / "revisions/0001.db", "results.db")
    first = "(select min(key) from ax_run where status = 'ok')"
    with closing(sqlite3.connect("results.db")) as connection, connection:
        (run,) = connection.execute(f"select id from ax_run where key = {first}").fetchone()
        connection.execute(f"update ax_run set fps = ? where key = {first}", [value])
        connection.execute(f"update ax_run_metric set value = ? where run_key = {first}", [value])
        connection.execute("update ax_record set result = json_set(result, '$.throughput.fps', ?)", [value])
    db = {"db": "results.db"}
    (row,) = api.sql(f"select fps, latency_p50_ms from runs where id = '{run}'", **db)
    assert row["fps"] is None
    assert row["latency_p50_ms"] > 0
    query = f"select name from metrics where run = '{run}' and value is not null and unit is not null"
    assert {row["name"] for row in api.sql(query, **db)} <= ({"fps_drift_pct", "temperature_c"} if value < 0 else set())
    answers = [
        api.check(**db),
        api.history("fps", **db),
        api.compare(run, run, **db),
        api.best(**db),
        api.show(run, **db),
    ]
    assert not any("e+308" in str(answer) for answer in answers)
    api.write_report(output="report.html", **db)


def test_a_stages_figures_are_held_to_the_same_rule_and_a_drift_may_be_negative():
    result = make_result()
    result["per_operator"]["nms"]["mean_ms"] = -1
    result["throughput"]["fps_drift_pct"] = -3
    run = make_run(result=result | {"started_ns": 1.8e18})
    assert implausible_numbers(run) == {"per_operator.nms.mean_ms": -1}
    assert stages_of(run)[-1].mean_ms is None
