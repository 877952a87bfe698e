import json
import math
import tracemalloc
from pathlib import Path

import pytest

from axsweep.errors import UserError
from axsweep.records.run import Counter, Mark, SweepRecord
from axsweep.records.series import series_of
from axsweep.records.typed import plain
from axsweep.store import Filters, locate, open_history
from axsweep.store.importing import import_runs
from axsweep.store.lines import lines_of, parse_words
from tests.store.builders import make_result, make_run, mark_matching, night
from tests.store.databases import leave_hot_journal, store, stored

WORDS = ["started_at=2026-03-01T02:00Z", "machine=board", "model=yunet", "video=traffic", "cores=4"]


def minimal(without=(), **fields):
    line = {"started_at": night(0), "machine": "board", "model": "yunet", "video": "traffic", "cores": 4}
    line |= {"schema_version": 2, "result": make_result(), **fields}
    return {key: value for key, value in line.items() if key not in without}


def load(db, *lines, words=()):
    Path("in.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    return import_runs(locate(db), ["in.jsonl"], parse_words(words))


def exported(db):
    with open_history(locate(db)) as history:
        return list(lines_of(history, Filters()))


def everything(db):
    with open_history(locate(db)) as history:
        views = ("runs", "metrics", "stages", "serial_stages", "counters", "provenance", "marks", "sweeps", "series")
        rows = {view: sorted(history.query(f"select * from {view}")[1], key=str) for view in views}
        return list(history.records()), history.sweeps(), rows


@pytest.fixture
def source():
    """A history with something of every kind in it."""
    with open_history(locate("source.db"), create=True) as history:
        history.add_sweep(SweepRecord("s", "nightly", "coordinator", night(0, -1.5), planned=5))
        history.add_sweep(SweepRecord("died", "nightly", "bench-1", night(3), planned=5))
        fields = {"sweep": "s", "sweep_planned": 5, "pool": "rack", "track": "nightly"}
        history.add_runs(
            [
                make_run(id="s.0", **fields, counters=[Counter("gpu0", 0, "device", "GpuBusy", math.nan, "%")]),
                make_run(id="s.1", **fields, status="crashed", log="\0\udcff\u2028", cores=None),
                make_run(id="s.2", **fields, confirmation=1, result=make_result(latency_ms=math.inf)),
                make_run(producer="voyager", schema_version=1, key_spellings={"throughput.fps": "latency.min"}),
            ]
        )
        mark_matching(history, Filters().where(run="s.0"), Mark("exclude", "a fan died", night(2)))
    return "source.db"


def test_a_round_trip_through_a_pipe_loses_nothing(source, db, axsweep):
    lines = axsweep("export", "--db", source).stdout
    assert [json.loads(line, parse_constant=pytest.fail)["id"] for line in lines.splitlines()][1:] == [
        "s.0",
        "s.1",
        "s.2",
    ]
    assert "Imported 4 runs" in axsweep("import", "-", "--db", db, input=lines).stderr
    assert everything(db) == everything(source)


def test_a_history_moves_there_and_back_and_is_never_modified(source, db):
    before = Path(source).read_bytes()
    assert import_runs(locate(db), [source], {}) == (4, 0)
    assert import_runs(locate(db), [source], {}) == (0, 4)
    assert Path(source).read_bytes() == before
    import_runs(locate("back.db"), [db], {})
    assert everything("back.db") == everything(source)


def test_a_history_with_a_killed_writer_is_imported_as_last_committed_and_left_alone():
    store("board.db", run := make_run())
    leave_hot_journal("board.db")
    before = {path: path.read_bytes() for path in Path().glob("board*")}
    import_runs(locate("a.db"), ["board.db"], {})
    assert stored("a.db") == [run]
    assert {path: path.read_bytes() for path in Path().glob("board*")} == before


def test_a_history_can_be_imported_into_itself(source):
    assert import_runs(locate(source), [source], {}) == (0, 4)


def test_export_takes_filters(source, axsweep):
    assert json.loads(axsweep("export", "status=crashed", f"db={source}").stdout)["id"] == "s.1"


def test_a_later_mark_reaches_a_run_that_was_imported_before(source, db):
    load(db, *exported(source))
    with open_history(locate(source)) as history:
        mark_matching(history, Filters(), Mark("accept", "as planned", night(5)))
    assert load(db, *exported(source)) == (0, 4)
    assert stored(db) == stored(source)


def test_a_minimal_line_gets_an_id_that_ignores_its_spelling(db):
    assert load(db, minimal(), minimal()) == (1, 1)
    respelt = minimal(started_at="2026-03-01 11:00:00+09:00", cores="4", track=None)
    respelt["result"] = dict(reversed(respelt["result"].items()))
    respelt["result"]["throughput"]["fps"] = 250
    assert load(db, respelt) == (0, 1)
    assert [(run.track, run.producer, run.started_at) for run in stored(db)] == [("default", "axsweep", night(0))]


def test_what_cannot_be_seen_in_a_typed_name_does_not_split_a_series():
    spellings = ["caf\u00e9 2", "cafe\u0301 2", " caf\u00e9\u00a02 "]
    load("a.db", *(minimal(model=name, started_at=night(number)) for number, name in enumerate(spellings)))
    assert len({series_of(run).id for run in stored("a.db")}) == 1


def test_a_record_as_the_spool_holds_it_can_be_imported():
    load("a.db", plain(run := make_run(model=" as  measured")))
    assert stored("a.db") == [run]


def test_an_edited_export_stays_in_its_series_and_takes_its_sweep_along():
    store("a.db", run := make_run())
    line = exported("a.db")[0] | {"id": "edited", "sweep": "edited", "started_at": night(1)}
    line["settings"] = {key: int(value) for key, value in reversed(line["settings"].items())}  # as jq writes 2.0
    load("a.db", line)
    with open_history(locate("a.db")) as history:
        assert [series.id for series in history.series()] == [series_of(run).id]
        assert history.sweep("last") == SweepRecord("edited", "default", "bench-1", night(1), None, 1)


def test_hosts_in_different_zones_come_out_in_one_order(db):
    times = {"c": "2026-03-01T01:00:00-08:00", "a": "2026-03-01T09:00:00+09:00", "b": "2026-03-01 02:00:00 UTC"}
    load(db, *(minimal(machine=machine, started_at=time) for machine, time in times.items()))
    assert [(run.machine, run.started_at[11:16]) for run in stored(db)] == [
        ("a", "00:00"),
        ("b", "02:00"),
        ("c", "09:00"),
    ]


def test_a_bare_result_takes_its_fields_from_words(axsweep):
    Path("e=9.json").write_text(json.dumps(make_result(host_ms=27.34), indent=2))
    assert "--schema-version" in axsweep("import", "e=9.json", *WORDS, expect=2).stderr
    axsweep("import", *WORDS, "e=9.json", "--schema-version", "1", "tags.sdk=1.10")
    (run,) = stored("results/axsweep.db")
    assert (run.result, run.schema_version, run.cores, run.tags) == (make_result(host_ms=27.34), 1, 4, {"sdk": "1.10"})


def test_a_stated_schema_version_wins_over_the_option():
    load("a.db", minimal(id="a", without=["schema_version"]), minimal(id="b"), words=["schema_version=1"])
    assert [run.schema_version for run in stored("a.db")] == [1, 2]


def test_a_word_never_overrules_a_line():
    with pytest.raises(UserError, match="line 1: it says model is yunet, not other"):
        load("a.db", minimal(), words=["model=other"])


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (minimal(without=["machine"]), "machine is missing"),
        (minimal(without=["started_at"]), "started_at is missing"),
        (minimal(without=["result"]), "result is missing"),
        (minimal(without=["schema_version"]), "states no schema version"),
        (minimal(schema_version=9), "unknown axsweep schema version 9"),
        (minimal(producer="voyagr"), "did you mean voyager"),
        (minimal(started_at="2026-03-01T02:00:00"), "no time zone"),
        (minimal(started_at="01/03/2026"), "must be a time such as"),
        (minimal(started_at=1772330400), "must be a time such as"),
        (minimal(cores=0), "cores must be a positive integer"),
        (minimal(tags={"sdk": 1.1}), "put it in quotes"),
        (minimal(trak="nightly"), "did you mean track"),
        (minimal(result={"throughput": {"fps": "250"}}), "must be a number"),
        (minimal(sweep="x" * 201), "up to 200 printable"),
        (minimal(sweep="s", sweep_elapsed_s=1e30), "out of range"),
        (minimal(id="good", cores=1), "already a run good, which differs in cores"),
    ],
)
def test_one_bad_line_is_named_and_nothing_is_imported(line, message):
    store("a.db")
    with pytest.raises(UserError, match=f"in.jsonl, line 2: .*{message}"):
        load("a.db", minimal(id="good"), line, minimal(id="after"))
    assert stored("a.db") == []


def test_bad_input_creates_no_history(tmp_path):
    with pytest.raises(UserError, match=r"can't read absent\.jsonl: No such file"):
        import_runs(locate("a.db"), ["absent.jsonl"], {})
    with pytest.raises(UserError, match="holds no runs"):
        load("a.db")
    assert [path.name for path in tmp_path.iterdir()] == ["in.jsonl"]


def test_a_stored_id_with_other_content_is_refused_and_undoes_the_earlier_batches(db):
    store(db, run := make_run(started_at=night(999)))
    changed = exported(db)[0] | {"result": make_result(fps=1)}
    with pytest.raises(UserError, match=r"line 261: .* differs in result"):
        load(db, *(minimal(started_at=night(number)) for number in range(260)), changed)
    assert stored(db) == [run]


def sweeps_of(db):
    sweeps = {}
    for run in stored(db):
        sweeps.setdefault(run.sweep, []).append(run.model)
    return ["".join(models) for models in sweeps.values()]


GROUPINGS = {
    "nights that cross midnight": ({"a": [-125, 1315], "b": [-100, 1340], "c": [60, 1500]}, ["abc", "abc"]),
    "repeats": ({"a": [0, 1, 2, 1440, 1441], "b": [3, 4, 1442]}, ["aaabb", "aab"]),
    "every hour": ({"a": [0, 60, 120], "b": [1, 61, 121]}, ["ab", "ab", "ab"]),
    "morning and evening": ({"a": [0], "b": [600]}, ["a", "b"]),
}


@pytest.mark.parametrize(("minutes", "expected"), GROUPINGS.values(), ids=GROUPINGS)
def test_lines_without_a_sweep_are_grouped_alike_in_any_order_and_from_any_files(db, minutes, expected):
    lines = {model: [minimal(model=model, started_at=night(0, at)) for at in times] for model, times in minutes.items()}
    load("at-once.db", *reversed([line for listed in lines.values() for line in listed]))
    assert sweeps_of("at-once.db") == expected
    for model in reversed(lines):
        load(db, *lines[model])
    assert sweeps_of(db) == expected


def test_another_machine_track_or_tag_is_another_sweep():
    others = [{"machine": "other"}, {"track": "other"}, {"tags": {"commit": "abc"}}]
    load("a.db", minimal(), *(minimal(started_at=night(0, 1), **fields) for fields in others))
    assert len(sweeps_of("a.db")) == 4


def test_memory_does_not_grow_with_the_file(monkeypatch):
    monkeypatch.setattr("axsweep.store.importing.BATCH_RUNS", 10)
    store("a.db")

    def peak_bytes(count):
        lines = [minimal(id=f"{count}.{n}", result={"text": "x" * 50_000}) for n in range(count)]
        Path("in.json").write_text(json.dumps(lines))
        tracemalloc.start()
        import_runs(locate("a.db"), ["in.json"], {})
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak

    assert peak_bytes(300) < 1.5 * peak_bytes(30)
