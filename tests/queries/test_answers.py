"""`show`, `history`, `compare` and `best`, through the real command."""

import csv

import pytest

from axsweep.records.run import Counter
from tests.gate.builders import nightly, noisy, rows, store
from tests.store.builders import make_result

CROSSING = [{"host_ms": 27.34, "schema_version": 1}] * 6 + [{"host_ms": 54.19}] * 6


def as_json(axsweep, *words, expect=0):
    return rows(axsweep(*words, "--format", "json", expect=expect))


def busy(percent):
    return [Counter("gpu0", 0, "throughput", "GpuBusy", percent, "%")]


def test_show_gives_the_last_sweep_or_the_one_named(axsweep):
    store(nightly([100, 200]), nightly([300], ending=1, slot=1, model="other"))
    assert [row["fps"] for row in as_json(axsweep, "show")] == [200]
    assert [row["fps"] for row in as_json(axsweep, "show", "last~1")] == [100, 300]
    assert [row["fps"] for row in as_json(axsweep, "show", "model=other")] == [300]
    assert "no run n000.7" in axsweep("show", "n000.7", expect=2).stderr


def test_show_gives_a_runs_full_report(axsweep):
    store(nightly([100], notes=["the host was busy"], counters=busy(61.5), tags={"note": "\x1b[2J"}))
    text = axsweep("show", "n000.0").stdout
    for part in (
        "Bottleneck: ",
        "the host was busy",
        "100.0 fps",
        "letterbox",
        "GpuBusy",
        "version.onnxruntime",
        "\\x1b",
    ):
        assert part in text
    (row,) = as_json(axsweep, "show", "n000.0")
    assert (row["fps"], row["counters"][0]["value"]) == (100, 61.5)
    assert "| fps | 100.0 | fps |" in axsweep("show", "n000.0", "--format", "markdown").stdout


@pytest.mark.parametrize(
    ("fields", "parts"),
    [
        ({"status": "crashed", "log": "loading\nSegmentation fault"}, ["the driver is gone", "Segmentation fault"]),
        ({"schema_version": 1}, ["serial_host_ms", "change of units", "Stages (serial)"]),
        ({"producer": "voyager"}, ["voyager_occupancy_pct", "letterbox"]),
        ({"producer": "voyager", "status": "partial"}, ["enters no statistic", "throughput.fps"]),
        ({"result": {"throughput": {"fps": 12}, "latency": None, "per_operator": [1]}, "provenance": {}}, ["12.0 fps"]),
    ],
)
def test_show_copes_with_broken_old_vendor_and_sparse_runs(axsweep, fields, parts):
    store(nightly([fields]))
    text = axsweep("show", "n000.0").stdout
    assert [part for part in parts if part not in text] == []


def test_history_marks_a_change_with_what_else_changed(axsweep):
    store(nightly([*noisy(100, 30), *({"fps": fps, "tags": {"sdk": "2"}} for fps in noisy(80, 30))]))
    assert [row["sweep"] for row in as_json(axsweep, "history", "fps") if row["change_pct"]] == ["n029"]
    text = axsweep("history", "fps").stdout
    assert "new level, -20.0%: tags.sdk 1.10 -> 2" in text
    assert "v fell" in text
    assert len(list(csv.DictReader(axsweep("history", "fps", "--last", 7, "--format", "csv").stdout.splitlines()))) == 7


@pytest.mark.parametrize("metric", ["host_ms", "serial_host_ms"])
def test_history_breaks_at_a_units_change_and_finds_no_step_there(axsweep, metric):
    store(nightly(CROSSING))
    found = as_json(axsweep, "history", metric)
    assert [row["metric"] for row in found] == ["serial_host_ms"] * 6 + ["host_ms"] * 6
    assert [bool(row["units_change"]) for row in found] == [False] * 6 + [True] + [False] * 5
    assert not any(row["change_pct"] for row in found)
    assert "change of units" in axsweep("history", metric).stdout
    assert "units" not in axsweep("history", "fps").stdout


def test_the_overview_of_many_series_marks_the_units_change_too(axsweep):
    store(*(nightly(CROSSING, slot=cores, cores=cores) for cores in range(1, 7)))
    text = axsweep("history", "host_ms").stdout
    assert text.count("▁|█") == 6
    assert "change of units" in text


def test_history_says_when_nothing_matches(axsweep):
    store(nightly([100]))
    assert as_json(axsweep, "history", "fps", "model=absent", expect=4) == []
    assert "did you mean fps?" in axsweep("history", "fsp", expect=2).stderr
    assert "did you mean latency_p50_ms or" in axsweep("history", "latency", expect=2).stderr


def test_compare_gives_intervals_stages_counters_and_what_else_differs(axsweep):
    for slot, (old, new) in enumerate([(100, 80), (101, 81), (99, 79)]):
        after = {"fps": new, "device_ms": 8.0, "counters": busy(90.0), "tags": {"sdk": "2"}}
        store(nightly([{"fps": old, "counters": busy(60.0)}, after], slot=slot))
    found = {row["name"].split()[0]: row for row in as_json(axsweep, "compare", "last~1", "last")}
    fps = found["fps"]
    assert (fps["a"], fps["b"], fps["verdict"]) == (100, 80, "worse")
    assert -25 < fps["change_pct_low"] < -20 < fps["change_pct_high"] < -15
    assert found["latency_p50_ms"]["verdict"] == "within noise"
    assert [name for name, row in found.items() if row["kind"] != "metric"] == ["infer", "GpuBusy"]
    assert found["GpuBusy"]["change_pct"] == 50
    assert "tags.sdk 1.10 -> 2" in axsweep("compare", "last~1", "last").stdout


def test_compare_pairs_points_across_what_sets_the_sides_apart(axsweep):
    for slot, (backend, cores, fps) in enumerate(
        [("a", 1, 10), ("a", 4, 40), ("b", 4, 80), ("b", 1, 15), ("b", 8, 90)]
    ):
        store(nightly([fps] * 3, slot=slot, backend=backend, cores=cores))
    found = as_json(axsweep, "compare", "backend=a", "backend=b", "--metric", "fps")
    assert [(row["cores"], row["change_pct"], row["a_samples"]) for row in found] == [(1, 50, 3), (4, 100, 3)]
    assert "No counterpart for these of B" in axsweep("compare", "last backend=a", "last backend=b").stdout
    assert "no run matches backend=c" in axsweep("compare", "backend=a", "backend=c", expect=2).stderr


def test_two_single_runs_get_an_interval_only_from_the_noise_of_their_history(axsweep):
    store(nightly([*noisy(100, 10, 0.01), 100, 99, 80]))
    assert as_json(axsweep, "compare", "n012", "n011")[0]["verdict"] == "no interval"
    assert as_json(axsweep, "compare", "n002", "n001")[0]["verdict"] == "within noise"
    assert as_json(axsweep, "compare", "n001", "n000")[0]["verdict"] == "worse"


def test_compare_marks_a_units_change_and_gives_no_ratio_across_it(axsweep):
    store(nightly(CROSSING))
    found = {row["name"]: row for row in as_json(axsweep, "compare", "n006", "n005")}
    assert (found["host_ms"]["verdict"], found["host_ms"]["change_pct"]) == ("units change", None)
    assert "letterbox" not in found
    assert "change of units" in axsweep("compare", "n006", "n005").stdout


def test_best_keeps_to_the_limit_and_to_each_points_newest_sweep(axsweep):
    for cores, fps in {1: 100, 4: 385, 8: 400, 16: 402}.items():
        store(nightly([{"result": make_result(fps=999 // cores, cores=cores)}, fps], slot=cores, cores=cores))
    picks = {"50": [8, 4], "100": [16, 4], "15": [1, 1]}
    for limit, expected in picks.items():
        assert [row["cores"] for row in as_json(axsweep, "best", "--max-p99-ms", limit)] == expected
    assert "cores=1 at 15.00 ms" in axsweep("best", "--max-p99-ms", "5", expect=4).stdout
