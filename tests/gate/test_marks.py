"""People's decisions: retire, link and undo, and how they travel between histories."""

import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import axsweep as api
from axsweep.records.run import Mark
from axsweep.store.selection import shown_under
from tests.gate.builders import nightly, noisy, store

IMPORTED = {"track": "default", "backend": None, "cpu_model": None, "cpu_count": None, "settings": {}, "prefix": "old"}


def kinds(*words, **options):
    table = api.check(*words, metrics="fps", **options)
    return table.exit_code, sorted((row["verdict"], row.get("model") or row["machine"]) for row in table)


def renamed(tonight=100, old=None, new=None):
    store(nightly(noisy(100, 10), ending=1, **(old or {"model": "a"})), nightly([tonight], **(new or {"model": "b"})))


def column(query):
    return [next(iter(row.values())) for row in api.sql(query)]


def test_a_dropped_model_is_expected_until_it_is_retired_and_again_once_it_is_back(axsweep):
    store(nightly(noisy(100, 50), ending=1, model="a"), nightly(noisy(100, 10), ending=41, model="b", slot=1))
    assert kinds() == (4, [("unchanged", "a"), ("vanished", "b")])
    printed = axsweep("check", expect=4).stdout
    assert printed.startswith("Missing: 1 vanished")
    assert "axsweep retire model=b machine=bench-1 track=nightly --reason TEXT" in printed

    assert "Retired 1 series" in axsweep("retire", "model=b", "--reason", "no longer shipped").stderr
    assert kinds() == (0, [("unchanged", "a")])
    assert len(api.history("fps", model="b")) == 10
    with pytest.raises(api.UserError, match="already retired"):
        api.retire(model="b", reason="again")

    store(nightly([100], model="a"), nightly([50], model="b", slot=1))
    assert kinds() == (1, [("regressed", "b"), ("unchanged", "a")])


def test_a_retired_machine_is_not_stale():
    store(nightly(noisy(100, 10)), nightly(noisy(100, 10), ending=5, machine="old", prefix="o"))
    assert kinds()[0] == 4
    assert api.retire(machine="old", reason="sold") == 1
    assert kinds() == (0, [("unchanged", "yunet")])
    api.undo()
    assert kinds()[0] == 4


@pytest.mark.parametrize(("tonight", "linked"), [(100, (0, [("unchanged", "b")])), (50, (1, [("regressed", "b")]))])
def test_a_linked_model_keeps_its_baseline(axsweep, tonight, linked):
    renamed(tonight)
    assert kinds() == (4, [("no baseline", "b"), ("vanished", "a")])
    assert "Linked 1 series" in axsweep("link", "model=a", "model=b", "--reason", "renamed").stderr
    assert kinds() == linked
    assert "Undid link-" in axsweep("undo").stderr
    assert kinds() == (4, [("no baseline", "b"), ("vanished", "a")])


def test_the_other_commands_follow_a_link():
    renamed(50)
    api.link("model=a", "model=b", reason="renamed")
    assert [row["model"] for row in api.history("fps")] == ["b"] * 11
    assert len(api.history("fps", model="b", last=4)) == 4
    assert [row["model"] for row in api.history("fps", model="a")] == ["a"] * 10
    assert {(row["model"], row["fps"]) for row in api.best()} == {("b", 50)}
    for sides in (("last~1", "last", "model=b"), ("model=a", "model=b")):
        (row,) = (row for row in api.compare(*sides, metrics="fps") if row["name"] == "fps")
        assert (row["a"], row["b"]) == (pytest.approx(100, rel=0.02), 50)
    assert api.exclude(model="b", reason="only its own runs") == 1
    assert api.write_report(output="report.html").exit_code == 0
    assert column("select count(*) from runs where model = 'a'") == [10]


def test_a_renamed_machine_is_missing_until_it_is_linked():
    renamed(old={"machine": "rig"}, new={"machine": "lab-1", "cpu_count": 7})
    assert kinds() == (4, [("no baseline", "yunet"), ("unchanged", "yunet"), ("vanished", "rig")])
    assert "axsweep link machine=rig machine=lab-1 --reason" in api.check().text()
    api.link({"machine": "rig"}, {"machine": "lab-1"}, reason="renamed")
    assert kinds() == (0, [("unchanged", "yunet")])


def test_a_machine_that_joins_the_lab_replaces_none():
    store(nightly(noisy(100, 10)), nightly([100], machine="second", prefix="s", slot=1800))
    assert kinds() == (0, [("no baseline", "yunet"), ("unchanged", "yunet")])


@pytest.mark.parametrize("sides", [("track=default", "track=nightly"), ("backend=null", "model=yunet")])
def test_an_imported_series_becomes_tonights_baseline(sides):
    renamed(50, IMPORTED, {"settings": {"budget.seconds": 3}})
    api.link(*sides, reason="the old table")
    assert kinds() == (1, [("regressed", "yunet")])


def test_links_form_a_chain_and_never_a_circle():
    store(nightly(noisy(100, 10), ending=2, model="a"), nightly([100], ending=1, model="b"), nightly([50], model="c"))
    api.link("model=b", "model=c", reason="second rename")
    api.link("model=a", "model=b", reason="first rename")
    assert kinds() == (1, [("regressed", "c")])
    with pytest.raises(api.UserError, match="already linked the other way"):
        api.link("model=c", "model=a", reason="a slip")


def test_a_link_ends_when_the_old_name_is_measured_again():
    store(nightly(noisy(100, 10), ending=2, model="a"), nightly([100], ending=1, model="b"))
    api.link("model=a", "model=b", reason="renamed")
    store(nightly([100], model="a"))
    assert kinds() == (4, [("unchanged", "a"), ("vanished", "b")])
    api.link("model=b", "model=a", reason="renamed back")
    assert (kinds()[0], len(api.history("fps", model="a"))) == (0, 12)


def test_each_window_finds_its_own_partner(capsys):
    store(*(nightly(noisy(100 * n, 10), ending=1, model="a", cores=n, slot=n) for n in (1, 2, 4)))
    store(*(nightly([100 * n], model="b", cores=n, slot=n) for n in (1, 2)))
    assert api.link("model=a", "model=b", reason="renamed") == 2
    assert "with no partner: a" in capsys.readouterr().err
    assert kinds() == (4, [("unchanged", "b"), ("unchanged", "b"), ("vanished", "a")])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("model=zz", "model=b", "no series matches model=zz"),
        ("model=a", "model=zz", "no series matches model=zz"),
        ("model=a", "model=a", "match the same series"),
        ("model=a", "", "a side of link is empty"),
        ("model=a", "model=wide", "also differ in cores"),
        ("model=a", "model=b,c", "could continue as 2 series, which differ in model"),
        ("model=a,twin", "model=b", "two series that differ in model would both continue"),
        ("model=a", "model=twin", "measured both"),
        ("model=b", "model=a", "the first is the newer"),
    ],
)
def test_a_link_that_would_be_a_guess_is_refused(old, new, message):
    renamed()
    store(nightly([100], model="c", slot=1), nightly([100], model="wide", cores=9, slot=2))
    store(nightly([100], ending=1, model="twin", slot=3))
    with pytest.raises(api.UserError, match=message):
        api.link(old, new, reason="why")
    assert len(api.marks()) == 0


def test_exclude_says_what_it_took_and_undo_gives_it_back(axsweep):
    store(nightly(noisy(100, 30), model="a"), nightly(noisy(100, 30), model="b", slot=1))
    said = axsweep("exclude", "model=b", "--reason", "a slip").stderr
    assert "Excluded 30 runs.\nThat is 30 sweeps from " in said
    assert column("select sum(excluded) from runs") == [30]
    api.accept("last", reason="made later")
    axsweep(*said.partition("To take it back: axsweep ")[2].split())
    assert column("select sum(excluded) from runs") == [0]
    assert column("select sum(accepted) from runs") == [1]
    assert [(row["kind"], row["runs"], bool(row["undone_at"])) for row in api.marks()] == [
        ("exclude", 30, True),
        ("accept", 1, False),
    ]
    excluding, accepting = (row["name"] for row in api.marks())
    assert column("select distinct name from undone_marks") == [excluding]
    assert column("select name from marks") == [accepting]
    for name, message in {excluding: "already undone", "link": "there is no mark link"}.items():
        assert message in axsweep("undo", name, expect=2).stderr
    assert api.undo() == accepting
    assert "there is no accept, exclude, retire or link to undo" in axsweep("undo", expect=2).stderr


def test_undoing_an_accept_brings_the_regression_back():
    store(nightly([*noisy(100, 20), 50, 50]))
    api.accept("last~1", reason="a slip")
    assert kinds()[0] == 0
    api.undo()
    assert kinds()[0] == 1


def test_the_mark_made_last_is_undone_first_even_if_a_clock_was_ahead():
    (run,) = nightly([100])
    store([replace(run, marks=[Mark("accept", "a fast clock", "2999-01-01T00:00:00.000000Z")])])
    api.exclude("last", reason="now")
    with pytest.raises(api.UserError, match="one mark's name or none"):
        api.undo("")
    assert [api.undo()[:6], api.undo()[:6]] == ["exclud", "accept"]


@pytest.mark.parametrize("through_a_file", [True, False])
def test_marks_and_their_undoing_travel_both_ways(through_a_file):
    def merge(source, target):
        api.export(db=source, output="runs.jsonl")
        api.import_("runs.jsonl" if through_a_file else source, db=target)

    here, there = "results/axsweep.db", "there.db"
    renamed()
    store(nightly([100], ending=3, model="gone", slot=1))
    api.link("model=a", "model=b", reason="renamed")
    api.retire(model="gone", reason="dropped")
    api.accept("last~2", reason="fine")
    api.exclude("last~1", reason="a slip")
    merge(here, there)
    assert kinds(db=there) == (0, [("unchanged", "b")])
    api.undo(db=there)
    api.undo("retire", db=here)
    merge(here, there)
    merge(there, here)
    assert list(api.marks(db=here)) == list(api.marks(db=there))
    assert [row["kind"] for row in api.marks() if not row["undone_at"]] == ["link", "accept"]
    assert kinds(db=there) == kinds(db=here) == (4, [("unchanged", "b"), ("vanished", "gone")])
    merge(here, "fresh.db")
    assert list(api.marks(db="fresh.db")) == list(api.marks())


def test_a_mark_of_the_first_release_holds_and_can_be_undone(monkeypatch):
    shutil.copy(Path(__file__).parents[1] / "store/revisions/0001.db", "old.db")
    monkeypatch.setenv("AXSWEEP_DB", "old.db")
    assert column("select sum(accepted) from runs") == [1]
    assert column("select name from marks") == [api.undo()]
    assert column("select sum(accepted) from runs") == [0]


@given(st.dictionaries(st.integers(0, 7), st.integers(0, 7)), st.none() | st.sets(st.integers(0, 7)))
def test_any_links_show_a_series_under_a_chosen_one_that_stays_itself(links, chosen):
    shown = shown_under(links, chosen)
    assert all(new not in shown and (chosen is None or new in chosen) for new in shown.values())
