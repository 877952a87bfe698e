import json
from pathlib import Path

import pytest

import axsweep as api
from axsweep.records.schema import metrics_of
from tests.store.builders import make_result, make_run
from tests.store.databases import store, stored

GIVEN = {"machine": "board", "model": "a", "video": "v", "cores": 4, "schema_version": 2, "db": "a.db"}
UNSIGNED = {"throughput": {"fps": 250.0}, "occupancy": {"device_pct": 80.0}}


def write(name, document):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(json.dumps(document, indent=1))
    return name


def test_each_result_in_a_folder_has_its_own_date(capsys):
    write("old/2026-03-01.json", make_result(fps=1))
    write("old/2020-01-01/run_20260302T0230Z_1080.json", make_result(fps=2))
    write("old/2026/03/03/result.json", make_result(fps=3))
    write("old/2026-03-04/03-00-00/result.json", make_result(fps=4))
    write("old/2020-01-02.json", make_result(fps=5) | {"timestamp": "2026-03-05T02:00:00Z"})
    write("old/notes.txt", "")
    with pytest.raises(api.UserError, match="no time zone"):
        api.import_("old", **GIVEN)
    assert [api.import_("old", timezone="Europe/Amsterdam", **GIVEN) for _ in range(2)] == [5, 0]
    found = [(run.started_at[5:16], metrics_of(run)["fps"]) for run in stored("a.db")]
    assert found == [("03-01T00:00", 1), ("03-02T02:30", 2), ("03-03T00:00", 3), ("03-04T02:00", 4), ("03-05T02:00", 5)]
    assert "notes.txt" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["result.json"], "started_at is missing"),
        (["01-02-2026.json"], "started_at is missing"),
        (["2026-03-01_to_2026-03-02.json"], "two dates"),
        (["2026-03-01/resnet.json", "2026-03-01/yolo.json"], "may be different points"),
    ],
)
def test_neither_a_date_nor_a_point_is_guessed(names, message):
    for name in names:
        write(f"old/{name}", make_result())
    with pytest.raises(api.UserError, match=message):
        api.import_("old", **GIVEN)


@pytest.mark.parametrize("document", [UNSIGNED, {"throughput": {"fps": 1}}, {"result": UNSIGNED}])
def test_a_producer_is_never_guessed(document):
    with pytest.raises(api.UserError, match="give producer=axsweep or producer=voyager"):
        api.import_(write("2026-03-01.json", document), **GIVEN)
    api.import_("2026-03-01.json", producer="voyager", **GIVEN)
    assert [run.producer for run in stored("a.db")] == ["voyager"]


def test_a_result_may_prove_its_producer():
    write("old/2026-03-01.json", make_result())
    write("old/2026-03-02.json", UNSIGNED | {"per_operator": {"model": {"operator_class": "AxRuntimeModel"}}})
    api.import_("old", **GIVEN)
    ours, theirs = stored("a.db")
    assert (ours.producer, theirs.producer, metrics_of(theirs)["voyager_occupancy_pct"]) == ("axsweep", "voyager", 80)


@pytest.mark.parametrize("value", [-1, 1e308, 1e-308])
@pytest.mark.parametrize(("section", "key"), [("throughput", "fps"), ("latency", "p50"), ("resources", "peak_mem_mb")])
def test_a_number_that_no_run_can_measure_is_refused(section, key, value):
    result = make_result()
    result[section][key] = value
    with pytest.raises(api.UserError, match=f"{key}.* which no run can measure"):
        api.import_(write("2026-03-01.json", result), **GIVEN)


def test_an_export_that_holds_such_a_number_comes_back_whole_with_a_message(capsys):
    store("source.db", run := make_run(result=make_result(fps=-1)))
    api.import_("source.db", db="a.db")
    assert "fps is -1, which no run can measure, so it counts as missing" in capsys.readouterr().err
    assert stored("a.db") == [run]
    assert list(api.sql("select fps from runs", db="a.db")) == [{"fps": None}]
