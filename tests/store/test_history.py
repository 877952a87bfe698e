import json
import math
from dataclasses import replace

import pytest

from axsweep.records.metrics import CATALOGUE
from axsweep.records.run import Counter, Mark, SweepRecord
from axsweep.records.schema import HEADLINE_METRICS, SCHEMAS, metrics_of, stages_of
from axsweep.records.series import Sample, series_of
from axsweep.store import Filters, NotFound
from tests.store.builders import make_result, make_run, mark_matching, night

ALL = Filters()
PUBLIC_COLUMNS = {
    "runs": "id sweep track series started_at machine model video backend cores budget repeat status error producer "
    f"schema_version result confirmation excluded accepted {' '.join(HEADLINE_METRICS)}",
    "metrics": "run name value unit",
    **{s.stage_table: "run name kind count total_ms mean_ms cpu_mean_ms faults_mean" for s in SCHEMAS.values()},
    "counters": "run device data_set pass name value unit",
    "provenance": "run name value",
    "marks": "run kind reason at",
    "sweeps": "id track machine started_at planned stored",
    "series": "id track machine cpu_model cpu_count producer model video backend cores settings",
    "metric_catalogue": "name unit better definition",
    "units_changes": "schema_version key old_metric new_metric reason",
}


def rows(history, sql):
    return history.query(sql)[1]


def nights(count, **fields):
    return [make_run(sweep=f"night-{number}", started_at=night(number), **fields) for number in range(count)]


def test_a_run_comes_back_whole(history):
    run = make_run(
        counters=[Counter("gpu0", 1, "throughput", "EuActive", 61.5, "%")],
        marks=[Mark("accept", "a new compiler", night(1))],
        notes=["the host was busy"],
        log="line 1\n\tline 2 \\ ß",
        pool="rack",
        cores=None,
    )
    assert history.add_runs([run]) == 1
    assert history.run(run.id) == run
    assert history.series(ALL) == [series_of(run)]


def test_every_public_name_has_its_columns(history):
    for name, columns in PUBLIC_COLUMNS.items():
        assert set(history.query(f"select * from {name}")[0]) >= set(columns.split()), name


def test_sql_sees_the_metrics_and_stages_that_the_schema_gives(history):
    result = make_result() | {"extra": {"watts": 7.5}}
    run = make_run(result=result, counters=[Counter("gpu0", 0, "device", "GpuBusy", 80.0, "%")])
    history.add_runs([run])
    joined = "from runs join {0} on {0}.run = runs.id"
    assert dict(rows(history, "select name, value " + joined.format("metrics"))) == metrics_of(run)
    assert rows(history, f"select {', '.join(HEADLINE_METRICS)} from runs") == [
        tuple(map(metrics_of(run).get, HEADLINE_METRICS))
    ]
    stage_columns = "name, kind, count, total_ms, mean_ms, min_ms, max_ms, cpu_mean_ms, faults_mean"
    assert sorted(rows(history, f"select {stage_columns} " + joined.format("stages"))) == sorted(stages_of(run))
    provenance = dict(rows(history, "select name, value " + joined.format("provenance")))
    assert provenance == run.provenance | {"tags.sdk": "1.10"}
    assert rows(history, "select * from counters") == [(run.id, "gpu0", 0, "device", "GpuBusy", 80.0, "%")]
    assert rows(history, "select unit from metrics where name = 'latency_p50_ms'") == [("ms",)]
    assert rows(history, "select series from runs") == [(series_of(run).id,)]
    assert json.loads(rows(history, "select result from runs")[0][0]) == result


def test_sql_cannot_mix_the_two_meanings_of_host_ms(history):
    history.add_runs([make_run(id="old", schema_version=1, host_ms=27.34), make_run(id="new", host_ms=54.19)])
    assert rows(history, "select avg(host_ms), avg(serial_host_ms), count(fps) from runs") == [(54.19, 27.34, 2)]
    assert rows(history, "select distinct run from stages") == [("new",)]
    assert rows(history, "select distinct run from serial_stages") == [("old",)]


def test_the_catalogue_is_published_and_each_units_change_shows_once(history):
    history.add_runs([make_run()])
    assert set(rows(history, "select * from metric_catalogue")) == set(CATALOGUE.values())
    changes = "select old_metric, new_metric, producers from units_changes where key = "
    assert rows(history, changes + "'host_device.host_ms'") == [("serial_host_ms", "host_ms", "axsweep, voyager")]
    assert len(rows(history, changes + "'occupancy.device_pct'")) == 2


@pytest.mark.parametrize("bad", [math.nan, math.inf])
def test_a_number_that_is_not_finite_is_null(history, bad):
    result = make_result()
    result["throughput"]["fps"] = result["per_operator"]["nms"]["mean_ms"] = bad
    history.add_runs(
        [make_run(result=result, readings={"load_ms": bad}, counters=[Counter("d", 0, "p", "n", bad, "")])]
    )
    assert rows(history, "select fps from runs union select value from counters") == [(None,)]
    assert rows(history, "select value from metrics where name in ('fps', 'load_ms')") == [(None,), (None,)]
    assert rows(history, "select mean_ms from stages where name = 'nms'") == [(None,)]
    assert json.loads(rows(history, "select result from runs")[0][0])["throughput"]["fps"] is None


def test_only_an_ok_run_has_numbers_to_average(history):
    history.add_runs([make_run(id="a", status="partial"), make_run(id="b", status="failed"), make_run(id="c", fps=10)])
    assert rows(history, "select avg(fps), count(error), count(result) from runs") == [(10, 1, 2)]


def test_nul_and_lone_surrogates_lose_no_run(history):
    odd = "a\0b\udcff"
    result = make_result()
    result["per_operator"][odd] = {"kind": odd, odd: 1.0}
    names = dict.fromkeys(("model", "video", "machine", "track", "backend", "budget", "error", "log", "cpu_model"), odd)
    run = make_run(
        **names, result=result, tags={odd: odd}, settings={odd: odd}, counters=[Counter(odd, 0, odd, odd, 1.0, odd)]
    )
    history.add_runs([run])
    assert list(history.records(ALL.where(model=odd, machine=odd, **{f"tags.{odd}": odd}))) == [run]
    assert history.series(ALL)[0].id == series_of(run).id
    assert rows(history, "select model from runs") == [(r"a\x00b\udcff",)]
    for name in PUBLIC_COLUMNS:
        history.query(f"select * from {name}")


def test_a_very_long_name_loses_no_run(history):
    name = "".join(f"{number * 7919 % 10007:x}" for number in range(3000))
    run = make_run(model=name, tags={name: name}, result=make_result() | {name: 1})
    history.add_runs([run])
    assert history.run(run.id) == run


def test_storing_an_id_again_adds_nothing(history):
    first, second = nights(2)
    assert history.add_runs([first, first]) == 1
    assert history.add_runs([replace(first, log="later"), second]) == 1
    assert list(history.records(ALL)) == [first, second]


def test_runs_are_stored_all_or_none(history):
    def runs():
        yield from nights(260)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        history.add_runs(runs())
    assert (history.run_ids(ALL), history.sweeps(ALL)) == (set(), [])


def test_records_come_oldest_first_and_hold_no_lock_between_them(history):
    runs = nights(260)
    history.add_runs(reversed(runs))
    records = history.records(ALL)
    assert next(records) == runs[0]
    assert history.add_runs([make_run(id="meanwhile")]) == 1
    assert list(records) == runs[1:]


def test_a_sweep_is_known_before_its_runs_and_does_not_count_confirmations(history):
    sweep = SweepRecord("s", "nightly", "coordinator", night(0), planned=3)
    history.add_sweep(sweep)
    assert history.sweeps(ALL.where(track="nightly", machine="coordinator")) == [sweep]
    assert history.sweeps(ALL.where(track="other")) == history.sweeps(ALL.where(model="yunet")) == []
    fields = {"sweep": "s", "track": "nightly", "started_at": night(0, 5)}
    history.add_runs([make_run(id="s.0", **fields), make_run(id="s.0c", confirmation=1, **fields)])
    history.add_sweep(sweep)
    assert history.sweeps(ALL.where(machine="bench-1")) == [replace(sweep, stored=1)]
    assert rows(history, "select planned, stored from sweeps") == [(3, 1)]


def test_a_sweep_is_found_by_its_id_a_prefix_or_its_age(history):
    history.add_runs([*reversed(nights(12)), make_run(sweep="first", started_at=night(-1))])
    found = {word: history.sweep(word).id for word in ("night-1", "fi", "last", "last~2")}
    assert found == {"night-1": "night-1", "fi": "first", "last": "night-11", "last~2": "night-9"}
    for word, message in (("night", "several sweeps"), ("last~13", "no sweep"), ("%", "no sweep"), ("", "no sweep")):
        with pytest.raises(NotFound, match=message):
            history.sweep(word)


def test_a_whole_run_id_is_never_the_prefix_of_another(history):
    history.add_runs([make_run(id="abc.12")])
    assert history.run("ab").id == "abc.12"
    with pytest.raises(NotFound, match=r"no run abc\.1"):
        history.run("abc.1")


@pytest.mark.parametrize("at_once", [1, 1000])
def test_samples_give_each_series_oldest_first_with_its_marks(history, monkeypatch, at_once):
    monkeypatch.setattr("axsweep.store.history._SAMPLES_AT_ONCE", at_once)
    other = make_run(id="other", cores=8, status="crashed")
    history.add_runs([*reversed(nights(3, fps=100.0)), other])
    assert mark_matching(history, ALL.where(sweep="night-1"), Mark("exclude", "a fan died", night(4))) == 1
    assert mark_matching(history, ALL.where(sweep="night-2"), Mark("accept", "as planned", night(4))) == 1
    found = list(history.samples(ALL, ["fps", "queue_max", "unheard_of", "fps"]))
    values = (100.0, 8.0, None, 100.0)
    assert found[0][1] == [
        Sample(f"night-{n}.0", f"night-{n}", night(n), "ok", 2, 0, n == 1, n == 2, values) for n in range(3)
    ]
    assert found[1:] == [
        (series_of(other), [Sample("other", other.sweep, night(0), "crashed", None, 0, False, False, (None,) * 4)])
    ]
    assert rows(history, "select id from runs where excluded = 1") == [("night-1.0",)]


def test_marks_add_up_and_the_same_one_is_kept_once(history):
    history.add_runs([run := make_run()])
    marks = [Mark("accept", "fine", night(1)), Mark("exclude", "not fine", night(2))]
    for mark in (*marks, marks[0]):
        mark_matching(history, ALL, mark)
    assert history.run(run.id).marks == marks


def test_provenance_is_chosen_by_name_or_prefix(history):
    history.add_runs([make_run(id="a"), make_run(id="b", provenance={"gitx": "1"}, tags={})])
    assert history.provenance(ALL, ["git.", "host.kernel", "tags."]) == {
        "a": {"git.commit": "9d" * 20, "git.dirty": "false", "host.kernel": "6.1.0", "tags.sdk": "1.10"},
        "b": {},
    }
