"""Links, undone marks, user metrics and refusals, on each kind of database."""

from dataclasses import replace

from axsweep.records.run import Mark, Refusal, SweepRecord
from axsweep.records.series import series_of
from axsweep.records.user_metrics import UserMetric
from axsweep.store import Filters
from tests.store.builders import make_run, night


def test_a_link_joins_two_series_until_it_is_undone(history):
    old, new = (
        make_run(sweep=model, model=model, started_at=night(day), user_metrics={"map": UserMetric(day, unit)})
        for day, model, unit in ((0, "a", "%"), (1, "b", ""))
    )
    history.add_runs([old, new])
    mark = Mark("link", "renamed", night(2), series_of(new).id)
    history.mark_runs({old.id: mark})
    ((series, samples),) = history.samples(Filters().where(model="b"), [*history.user_metrics(), "user.map"])
    assert (series.model, [sample.values for sample in samples]) == ("b", [(0, None, 0), (None, 1, 1)])
    assert history.query("select name, continues_as from marks")[1] == [(mark.name, series.id)]

    history.undo(mark, night(3))
    assert (len(history.series()), history.ended_series()) == (2, {})
    assert history.run(old.id).undone_marks == [replace(mark, undone_at=night(3))]
    assert [(each.mark.name, each.mark.undone_at, each.runs) for each in history.decisions()] == [
        (mark.name, night(3), 1)
    ]


def test_refusals_and_the_order_of_sweeps_are_kept(history):
    refusal = Refusal("r", "nightly", None, "rig", night(1), "no such file")
    history.add_refusals([refusal, refusal])
    assert history.refusals(Filters().where(machine="rig", since=night(0))) == [refusal]
    assert history.refusals(Filters().where(track="pr")) == []
    for name, day in {"first": 5, "second": 2}.items():
        history.add_sweep(SweepRecord(name, "nightly", "rig", night(day)))
    assert [sweep.id for sweep in sorted(history.sweeps(), key=lambda sweep: sweep.true_start)] == ["first", "second"]
