"""Headings, picks and advice are true of what the page shows."""

from dataclasses import replace

import pytest

from axsweep.analysis.bottleneck import bottleneck
from axsweep.records.run import Mark
from tests.page.builders import nightly, store
from tests.page.looking import drawn, texts
from tests.store.builders import make_run


def test_filters_change_the_heading_the_counts_and_the_picks(open_report):
    store(nightly([300] * 6 + [200], backend="quick"), nightly([100] * 7, backend="steady"))
    page = open_report()
    assert texts(page, "#attention h3") == ["Regression"]
    assert texts(page, ".picks td")[0] == "cores=4 backend=quick"
    page.get_by_label("Filter by backend").select_option(label="steady")
    assert texts(page, "#attention h3") == ["No regression"]
    assert [text.split()[1] for text in texts(page, ".tallies .badge")] == ["unchanged"]
    assert texts(page, "#shown") == ["1 series with backend=steady"]
    assert texts(page, ".picks td")[::3] == ["cores=4 backend=steady"] * 2
    assert [text.split(":")[0] for text in texts(page, "#stages .plain")] == ["At its fastest, cores=4 backend=steady"]


@pytest.mark.parametrize(
    ("nights", "words", "heading"),
    [(1, [], "No baseline yet"), (8, ["model=dropped"], "No regression"), (8, [], "Stale")],
)
def test_only_a_job_that_has_stopped_is_stale(open_report, nights, words, heading):
    store(nightly([100] * nights, days_ago=9, model="dropped"), nightly([100] * 4) if words else [])
    page = open_report(*words)
    assert texts(page, "#attention h3") == [heading]
    said = page.locator("#attention").text_content()
    assert ("A look at the past" in said) == ("Restart its job" not in said) == (heading != "Stale")


def test_other_tracks_are_judged_or_listed_and_excluded_runs_are_said(open_report):
    hidden = nightly([100] * 6 + [50], model="hidden")
    hidden[-1] = replace(hidden[-1], marks=[Mark("exclude", "the fan was off", hidden[-1].started_at)])
    weekly = [replace(run, sweep=f"{run.sweep}w") for run in nightly([100] * 6 + [70], days_ago=1, track="release")]
    store(nightly([100] * 7), hidden, weekly, [make_run(track="old-branch")])
    page = open_report()
    assert texts(page, "#attention h3") == ["No regression", "Regression"]
    notes = " ".join(texts(page, "#attention .note"))
    assert f"1 excluded run of sweep {hidden[-1].sweep} (hidden on traffic cores=4)" in notes
    assert "Not judged here: track old-branch, last swept on 2026-03-01." in notes


@pytest.mark.parametrize("track", ["nightly", "default"])
def test_a_point_from_before_a_regression_or_a_pull_request_is_kept_apart(open_report, track):
    old = nightly([120] * 6, days_ago=2, cores=8, track=track)
    proposed = [replace(run, sweep="proposed") for run in nightly([500], cores=2, track="pr-7")]
    store(nightly([100] * 6 + [60] * 2, track=track), old, proposed)
    page = open_report()
    assert [text.split()[-1] for text in texts(page, "#scaling h3")] == [track, "pr-7"]
    card = page.locator("#scaling [data-draw]").first
    assert texts(card, ".picks td")[::3] == ["cores=4"] * 2
    assert f"cores=8 (as of {old[-1].started_at[:10]})" in texts(card, ".note")[0]
    lines = drawn(card, ".chart").evaluate("(chart) => chart.data.filter((trace) => trace.name !== 'interval')")
    assert [line["x"] for line in lines] == [[4], [8]]


def test_advice_uses_the_wider_windows_and_experiments_open_on_their_results(open_report):
    narrow = make_run(cores=1, fps=100, device_ms=6.0, host_ms=2.0)
    assert "try cores=2" in " ".join(bottleneck(narrow).evidence)
    store([narrow], [make_run(cores=2, fps=80)])
    page = open_report()
    assert texts(page, "h2")[0] == "1How each model scales"
    (advice,) = texts(page, "#stages .plain")
    assert "try cores=2" not in advice
    assert "no gain from a wider window" in advice
    assert "cores=2, gave 80.00 fps (-20.0%)" in advice


def test_setups_are_told_apart_compared_and_summed_up(open_report):
    name = "a-back-end-with-a-long-name-that-differs-only-at-the-end-"
    measured = {("m1", "a"): 200, ("m1", "b"): 100, ("m2", "a"): 80, ("m2", "b"): 100, ("m3", "b"): 50}
    store(*([make_run(model=model, backend=name + end, fps=fps)] for (model, end), fps in measured.items()))
    page = open_report()
    assert texts(page, ".contenders td:last-child") == ["the pick", "-50.0%", "the pick", "-20.0%"]
    assert texts(page, ".summary tbody tr") == [f"backend={name}a 1 of 2 89%", f"backend={name}b 1 of 2 71%"]
    first, second, third = (
        drawn(card, ".chart").evaluate("(chart) => chart.data.filter((trace) => trace.name !== 'interval')")
        for card in page.locator("#scaling [data-draw]").all()
    )
    assert first[0]["x"] != first[1]["x"]
    assert [line["line"]["color"] for line in first] == [line["line"]["color"] for line in reversed(second)]
    assert third[0]["line"]["color"] == first[1]["line"]["color"]
    assert [tick[-1] for tick in texts(drawn(page, "#stages .chart"), ".ytick")] == ["a", "b"]
    page.get_by_label("Filter by backend").select_option(label=f"{name}b")
    assert texts(page, ".summary, .contenders") == []
