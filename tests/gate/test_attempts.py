"""What is wrong with a track apart from its numbers: refused sweeps, missing series, and wrong dates."""

import sqlite3
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from xml.etree import ElementTree

import pytest

import axsweep as api
from axsweep.records.run import Refusal, SweepRecord, timestamp
from axsweep.store import locate, open_history
from tests.gate.builders import nightly, noisy, store
from tests.sweep.builders import BRIEF, recipe

DB = "results/axsweep.db"


def judged(*words, **options):
    """The exit code and the first line, with which JUnit must agree."""
    table = api.check(*words, junit="gate.xml", **options)
    first, suite = table.text().splitlines()[0], ElementTree.parse("gate.xml").getroot()[0]
    assert first.startswith("No regression") == (table.exit_code == 0)
    assert (suite.get("failures") == suite.get("errors") == "0") == (table.exit_code == 0)
    return table.exit_code, first.partition(":")[0]


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)


def refuse(*words, **options):
    with pytest.raises(api.UserError):
        api.run(*words, **options)


def ago(**age):
    return timestamp(datetime.now(UTC) - timedelta(**age))


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"conf/sweep/nightly.yaml": "model: steps.py\n", "steps.py": "def build_pipeline(:\n"}, "steps.py"),
        ({"conf/sweep/nightly.yaml": "video: gone.mp4\n"}, "gone.mp4"),
        ({"conf/sweep/nightly.yaml": "matrix: [cores\n"}, "not valid YAML"),
        ({"conf/sweep/nightly.yaml": ""}, "is empty"),
        ({"conf/sweep/nightly.yaml": "model: mine\n", "conf/model/mine.yaml": "path: [\n"}, "mine.yaml"),
        ({"conf/axsweep.yaml": "defaults: [\n"}, "axsweep.yaml"),
    ],
)
def test_a_refused_night_is_exit_3_with_its_cause(files, cause):
    store(nightly(noisy(100, 10)))
    assert judged() == (0, "No regression")
    for path, text in files.items():
        write(path, text)
    refuse("sweep=nightly")
    assert judged() == (3, "Refused")
    assert cause in api.check()[0]["explanation"]
    assert judged("last") == (0, "No regression")


def test_a_refusal_stands_until_that_track_and_machine_measure_again():
    recipe("steps.py")
    words = ("model=steps.py", "cores=1", *BRIEF)
    refuse("model=gone.py", "track=nightly", "machine=rig")
    assert judged() == (3, "Refused")
    api.run(*words, "track=nightly", "machine=other")
    api.run(*words, "track=pr", "machine=rig")
    assert judged(min={"fps": 0}) == (3, "Refused")
    assert judged("machine=other", min={"fps": 0}) == (0, "No regression")
    api.run(*words, "track=nightly", "machine=rig")
    assert "refused" not in [row["verdict"] for row in api.check()]


def test_a_broken_sweep_file_still_says_where_it_was_going(monkeypatch):
    monkeypatch.setenv("LAB", "lab")
    write("night.yaml", "track: main  # ours\nmachine: rig\ndb: ${oc.env:LAB}.db\nmatrix: [cores\n")
    refuse("sweep=night.yaml")
    assert [(row["track"], row["machine"]) for row in api.sql("select * from refusals", db="lab.db")] == [
        ("main", "rig")
    ]
    assert not Path("results").exists()


@pytest.mark.parametrize(("machine", "hours", "stands"), [(None, 2, False), ("rgi", 2, True), ("rgi", 60, False)])
def test_a_refusal_of_no_known_machine_gives_way_to_later_sweeps(machine, hours, stands):
    store(nightly(noisy(100, 10)))
    with open_history(locate(None)) as history:
        history.add_refusals([Refusal("r", "nightly", machine, "head-node", ago(hours=hours), "broken")])
    assert judged()[0] == (3 if stands else 0)


@pytest.mark.parametrize(
    "words", [("plan", "sweep=nightly"), ("sweep=nightly", "--cfg", "job"), (), ("sweep=nightly", "track=default")]
)
def test_plans_and_experiments_leave_no_trace(axsweep, words):
    axsweep(*words, "coers=4", expect=2)
    assert list(Path().iterdir()) == []


def test_a_foreign_history_is_left_alone(axsweep):
    with closing(sqlite3.connect("other.db")) as other:
        other.execute("create table invoices (total)")
    before = Path("other.db").read_bytes()
    said = axsweep("track=nightly", "coers=4", "db=other.db", expect=2).stderr
    assert "did you mean cores" in said
    assert "won't know of it" in said
    assert (Path("other.db").read_bytes(), [path.name for path in Path().iterdir()]) == (before, ["other.db"])


def test_a_refusal_waits_for_a_locked_history_with_its_secrets_masked():
    store(nightly(noisy(100, 10)))
    with closing(sqlite3.connect(DB, isolation_level=None)) as browser:
        browser.execute("begin exclusive")
        refuse("track=nightly", "cores=rtsp://me:hunter2secret@camera/1")
    (waiting,) = Path(f"{DB}.spool").iterdir()
    assert "hunter2" not in waiting.read_text()
    assert judged() == (3, "Refused")
    assert "rtsp://me:***@camera" in api.check()[0]["explanation"]
    assert not waiting.exists()


@pytest.mark.parametrize("nights", [0, 10])
@pytest.mark.parametrize("source", ["runs.jsonl", DB])
def test_a_refusal_survives_export_and_import(nights, source):
    store(nightly(noisy(100, nights)))
    refuse("track=nightly", "coers=4")
    assert api.export(output="runs.jsonl") == nights
    assert [api.import_(source, db="copy.db") for _ in range(2)] == [nights, 0]
    assert judged(db="copy.db") == (3, "Refused")
    assert list(api.sql("select * from refusals", db="copy.db")) == list(api.sql("select * from refusals"))


def test_a_pull_request_must_measure_what_main_measures_now():
    store(*(nightly(noisy(100, 10), model=model, slot=slot) for slot, model in enumerate("ab")))
    store(nightly([100], ending=1, prefix="other", track="pr", model="only-in-another-request"))
    store(nightly([100], prefix="pr", track="pr", model="a", slot=60, tags={"pr": "7"}))
    for words in (["track=pr"], ["track=pr", "tags.pr=7"]):
        assert judged(*words, against="nightly") == (4, "Missing")
        assert [row["model"] for row in api.check(*words, against="nightly") if row["verdict"] == "vanished"] == ["b"]
    assert judged("track=pr", "model=a", against="nightly") == (0, "No regression")
    api.retire(model="b", reason="this request drops it")
    assert judged("track=pr", against="nightly") == (0, "No regression")


def test_experiments_may_come_and_go():
    store(nightly(noisy(100, 10), track="default"), nightly([100], ending=2, track="default", model="b", slot=1))
    assert judged() == (0, "No regression")


@pytest.mark.parametrize(("tonight", "outcome"), [(100, (4, "Wrong date")), (50, (1, "Regression"))])
def test_a_sweep_dated_next_year_does_not_hide_tonights(tonight, outcome):
    store(nightly([*noisy(100, 20), tonight]), nightly([100], ending=-365, prefix="ahead"))
    assert judged() == outcome
    rows = {row["verdict"]: row for row in api.check()}
    assert "in the future, so n000 was judged" in rows.pop("misdated")["explanation"]
    assert {row["sweep"] for row in rows.values()} == {"n000"}
    api.exclude("ahead", reason="a wrong clock")
    assert judged()[0] == (1 if tonight == 50 else 0)


def begin(run):
    """Store it as a sweep does, which the history sees begin."""
    with open_history(locate(None)) as history:
        history.add_sweep(SweepRecord(run.sweep, run.track, run.machine, run.started_at, 1))
        history.add_runs([replace(run, sweep_planned=1)])


@pytest.mark.parametrize(("tonight", "outcome"), [(100, (4, "Wrong date")), (50, (1, "Regression"))])
@pytest.mark.parametrize(("days_ago", "why"), [(400, "The clock went back"), (-400, "in the future")])
def test_the_sweep_made_last_is_judged_whatever_its_clock_said(tonight, outcome, days_ago, why):
    store(nightly(noisy(100, 20), ending=1))
    begin(*nightly([tonight], ending=days_ago, prefix="odd"))
    assert judged() == outcome
    assert why in api.check().text()
    assert all(row["sweep"].startswith("odd") for row in api.check())


def test_a_clock_that_went_back_is_remembered_by_an_export_and_forgiven_by_the_next_night():
    store(nightly(noisy(100, 20), ending=1))
    begin(*nightly([100], ending=400, prefix="odd"))
    api.export(output="runs.jsonl")
    api.import_("runs.jsonl", db="copy.db")
    assert judged(db="copy.db") == (4, "Wrong date")
    begin(*nightly([100]))
    assert judged() == (0, "No regression")


def test_importing_older_nights_is_no_fault_of_the_clock():
    store()
    begin(*nightly([100]))
    store(nightly(noisy(100, 20), ending=1))
    assert judged() == (0, "No regression")
