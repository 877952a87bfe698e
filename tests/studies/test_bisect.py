"""`bisect`: one search with real workers, and the shapes of history on real repositories with known losses."""

import re
import shlex

import pytest

import axsweep as api
from axsweep.analysis.intervals import Interval
from axsweep.analysis.paired import MetricChange, PairedComparison
from axsweep.report.ab_table import bisect_table
from axsweep.store import locate, open_history
from axsweep.studies import bisection
from tests.gate.builders import nightly, store
from tests.studies.repositories import POINT, commit, everything_here, git, helper, start_repository
from tests.sweep.builders import BRIEF

pytestmark = pytest.mark.usefixtures("brief_turns")


def test_the_command_in_a_red_nights_alert_finds_the_commit(axsweep):
    start_repository()
    night = [*POINT, *BRIEF, "track=nightly", "confirm=false", "env.NOTE='a, b'"]
    api.run(*night)
    culprit = commit({"helper.py": helper(wait_ms=10)}, "Wait <longer>")
    commit({"helper.py": "not Python"}, "Break it")
    commit({"helper.py": helper(wait_ms=10)}, "Mend it")
    last = commit({})
    first = api.show()[0]["run"]
    store_copies_as_earlier_nights(first)
    api.run(*night)
    alert = axsweep("check", "--metric", "latency_p50_ms", expect=1).stdout
    words = shlex.split(alert.partition("To find the commit: axsweep ")[2].splitlines()[0])
    assert words[:3] == ["bisect", git("rev-parse", "HEAD~4")[:12], last[:12]]
    assert words[3:] == [*POINT[:3], 'env.NOTE="a, b"', "--metric", "latency_p50_ms"]

    before = everything_here()
    table = api.bisect(*words[1:-2], metrics=words[-1], min_change=50, quiet=True)
    (step,) = table
    assert (table.exit_code, step["commit"], step["subject"], step["stage"]) == (0, culprit, "Wait <longer>", "wait")
    assert step["b"] - step["a"] == pytest.approx(8, abs=2)
    assert everything_here() == before
    assert list(api.show()) == list(table)
    assert axsweep("check", "--metric", "latency_p50_ms", expect=1).stdout == alert


def test_it_finds_a_change_to_a_config_and_builds_each_commit():
    def config(wait_ms):
        return {"conf/model/own.yaml": f"# @package _global_\nmodel: {{recipe: steps.py}}\nenv: {{WAIT: {wait_ms}}}\n"}

    good = start_repository(**config(2), **{"helper.py": "import os\nWAIT_MS, ANSWER = int(os.environ['WAIT']), 1"})
    broken = commit({"conf/model/own.yaml": "recipe: ["})
    commit(config(2))
    culprit = commit(config(10))
    point = ["model=own", *POINT[1:], "build=true"]
    table = api.bisect(good, "HEAD", *point, metrics="latency_p50_ms", min_change=50, quiet=True)
    assert [(row["commit"], row["commits"], row["stage"]) for row in table] == [(culprit, 1, "wait")]
    assert api.bisect(broken, "HEAD", *point, quiet=True).exit_code == 3


def store_copies_as_earlier_nights(run_id):
    with open_history(locate(None)) as history:
        run = vars(history.run(run_id))
    fields = {key: value for key, value in run.items() if key not in ("id", "sweep", "started_at", "track")}
    store(nightly([fields | {"disturbance": None}] * 6, ending=1))


@pytest.fixture
def history(monkeypatch):
    """Makes a commit for each time in ms; None doesn't run. Comparisons then read those times, and measure nothing."""

    def compare_sides(loop, plan, a, b, question, **limits):
        times = [float(git("show", f"{spec.checkout.commit}:time.txt").replace("None", "0")) for spec in (a, b)]
        if 0 in times:
            return PairedComparison(question, broken_side="ab"[times.index(0)], fault="failed: it doesn't run")
        change_pct = 100 * (times[1] / times[0] - 1)
        verdict = "worse" if change_pct >= 3 else "no worse"
        return PairedComparison(question, [MetricChange("latency_p50_ms", verdict, "ms", *times, Interval(change_pct))])

    monkeypatch.setattr(bisection, "compare_sides", compare_sides)
    monkeypatch.setattr(bisection, "with_checked_inputs", lambda plan, faults, say: plan)
    start_repository()
    return lambda *times_ms: [commit({"time.txt": str(time_ms)}) for time_ms in times_ms]


def steps(good, bad="HEAD"):
    table = api.bisect(good, bad, *POINT, quiet=True)
    assert table.exit_code == 0
    return [(row["last_good"], row["commit"], row["skipped"]) for row in table]


@pytest.mark.parametrize("place", range(1, 6))
def test_one_step_is_found_wherever_it_is(history, place):
    commits = history(*[100] * place, *[108] * (6 - place))
    assert steps(commits[0]) == [(commits[place - 1], commits[place], [])]


def test_commits_that_do_not_run_are_skipped_and_make_a_range_only_next_to_the_step(history):
    commits = history(100, 100, None, None, 100, 108, None, 108)
    assert steps(commits[0]) == [(commits[4], commits[5], [])]
    commits = history(100, 100, None, None, 108, 108)
    assert steps(commits[0]) == [(commits[1], commits[4], commits[2:4])]
    assert f"The loss lies in the 3 commits {commits[1]}..{commits[4]}." in str(api.bisect(commits[0], "HEAD", *POINT))


def test_two_steps_are_both_found_and_a_gradual_loss_is_a_range(history):
    commits = history(100, 100, 105, 105, 105, 120, 120)
    assert steps(commits[0]) == [(commits[1], commits[2], []), (commits[4], commits[5], [])]
    commits = history(100, 101, 102, 102.5, 103.5, 104)
    assert steps(commits[0]) == [(commits[0], commits[4], [])]


def test_the_search_goes_into_a_merged_branch(history):
    (good,) = history(100)
    git("checkout", "-b", "feature")
    branch = history(100.1, 108, 108.1)
    git("checkout", "main")
    commit({"other.txt": ""})
    git("merge", "--no-ff", "-m", "Merge", "feature")
    commit({})
    assert steps(good) == [(branch[0], branch[1], [])]


def test_ends_that_do_not_differ_or_do_not_run_name_no_commit(history):
    commits = history(100, 110, 100, None)
    same, broken = (api.bisect(commits[0], bad, *POINT, quiet=True) for bad in commits[2:])
    assert (same.exit_code, broken.exit_code, "commit" in same.columns) == (4, 3, False)
    for words, message in [
        ((commits[2], commits[0]), "is not an ancestor of .*; give the older commit first"),
        (("HEAD", "main"), "GOOD and BAD are both the commit"),
        (("HEAD~1", "model=steps.py"), "bisect takes two commits first"),
        (("HEAD~1", "HEAD", "git=main"), "leave out git="),
    ]:
        with pytest.raises(api.UserError, match=message):
            api.bisect(*words)


@pytest.mark.parametrize("times_ms", [(100, 100, 108, 108), (100, 105, 105, 120), (100, 102, 104, 104)])
def test_a_search_that_is_cut_short_after_a_loss_claims_no_more_than_it_found(history, monkeypatch, times_ms):
    def recorded(*arguments, **limits):
        made.append(compare_sides(*arguments, **limits))
        return made[-1]

    def notes(comparisons):
        return " ".join(bisect_table(comparisons, "table").notes)

    commits, compare_sides, made = history(*times_ms), bisection.compare_sides, []
    monkeypatch.setattr(bisection, "compare_sides", recorded)
    steps(commits[0])
    assert "unfinished" not in notes(made)
    for count, last in enumerate(made, 1):
        if bool(last.worst) != (last.question.purpose == "step"):
            assert "built up" not in notes(made[:count])
            assert "The search is unfinished" in notes(made[:count])


def test_an_interrupted_search_points_to_show(history, monkeypatch, capsys):
    def interrupted(*arguments, **limits):
        raise KeyboardInterrupt

    commits = history(100, 108)
    monkeypatch.setattr(bisection, "compare_sides", interrupted)
    with pytest.raises(KeyboardInterrupt):
        api.bisect(commits[0], "HEAD", *POINT, db="other.db")
    assert re.search(r"Interrupted.*\n  axsweep show \S+ --db \S*other.db\n$", capsys.readouterr().err)
