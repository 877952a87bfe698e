"""The options and the output of `check`, `accept` and `exclude`."""

from pathlib import Path
from xml.etree import ElementTree

import pytest

from tests.gate.builders import nightly, noisy, rows, store, verdicts


def test_a_pull_request_is_judged_against_another_track(axsweep):
    store(nightly(noisy(100, 8)), nightly([90], prefix="pr", track="pr", tags={"sdk": "2"}))
    axsweep("check", "track=pr", expect=4)
    found = verdicts(axsweep, "track=pr", "--against", "nightly", expect=1)["fps"]
    assert (found["sweep"], found["changed"]) == ("pr000", ["tags.sdk"])
    axsweep("check")
    store(nightly([89], prefix="later", slot=9))
    assert verdicts(axsweep, "pr000", "--against", "nightly")["fps"]["baseline"] == 89


def test_limits_need_no_baseline(axsweep):
    store(nightly([100]))
    axsweep("check", "--min", "fps=100", "--max", "loaded_p99_ms=60")
    assert "60 ms breaks --max loaded_p99_ms=50" in axsweep("check", "--max", "loaded_p99_ms=50", expect=1).stdout
    assert "have no temperature_c" in axsweep("check", "--min", "fps=1", "--max", "temperature_c=80", expect=4).stdout


def test_a_change_under_the_least_is_no_regression(axsweep):
    store(nightly([100] * 6 + [98]))
    axsweep("check")
    axsweep("check", "--min-change", "2", expect=1)


def test_filters_choose_what_is_judged_but_not_its_baseline(axsweep):
    store(nightly([100] * 6 + [{"fps": 80.0, "tags": {"sdk": "2"}}]), nightly([100] * 7, slot=1, model="fine"))
    axsweep("check", "tags.sdk=2", expect=1)
    axsweep("check", "model=fine")
    assert "No sweep matches" in axsweep("check", "model=absent", expect=4).stdout


def test_names_stay_text_in_junit_and_markdown(axsweep):
    name = "<script>|\x1b[2J&"
    store(nightly([100] * 6 + [80], model=name), nightly([{"status": "timeout"}], slot=1, model="hangs"))
    markdown = axsweep("check", "--format", "markdown", "--junit", "out/gate.xml", expect=1).stdout
    assert "| regressed | &lt;script&gt;\\|" in markdown
    assert "<script>" not in markdown
    xml = Path("out/gate.xml").read_text()
    assert axsweep("check", "--format", "junit", expect=1).stdout == xml
    suite = ElementTree.fromstring(xml).find("testsuite")
    assert [suite.get(key) for key in ("tests", "failures", "errors")] == ["5", "1", "1"]
    assert suite.find("testcase[failure]").get("name").startswith("<script>|\\x1b[2J& on traffic")


def test_junit_is_never_written_over_the_history(axsweep):
    store(nightly([100]))
    before = Path("results/axsweep.db").read_bytes()
    assert "--junit names the file to write" in axsweep("check", "--junit", "results/axsweep.db", expect=2).stderr
    assert Path("results/axsweep.db").read_bytes() == before


def test_junit_fails_when_there_is_nothing_to_judge(axsweep):
    store(nightly([100]))
    assert 'errors="1"' in axsweep("check", "--format", "junit", expect=4).stdout


def test_three_hundred_series_fit_on_a_few_screens_and_json_has_them_all(axsweep):
    store(*(nightly([*noisy(100, 6, 0.002, n), 80], slot=n, model=f"m{n}") for n in range(300)))
    assert len(axsweep("check", expect=1).stdout.splitlines()) < 120
    assert len(rows(axsweep("check", "--format", "json", expect=1))) == 1200
    for words in (("history", "fps"), ("compare", "last~1", "last")):
        assert len(axsweep(*words).stdout.splitlines()) < 80


def test_confirming_an_imported_run_is_refused_and_the_verdicts_still_shown(axsweep):
    store(nightly([100] * 6 + [80]))
    done = axsweep("check", "--confirm", expect=2)
    assert "measured on bench-1" in done.stderr
    assert "1 regressed" in done.stdout


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("check --metric fsp", "did you mean fps?"),
        ("check --metric frames", "--min or --max"),
        ("check --min fps", "METRIC=VALUE"),
        ("check --min fps=nan", "needs a number"),
        ("check --min-change 0.05", "0.05% or 5%"),
        ("check --max-age soon", "36h"),
        ("check --against nighty", "did you mean nightly?"),
        ("check n000 n001", "one sweep at a time"),
        ("check nowhere", "no sweep nowhere"),
        ("accept n000.0 --reason x", "needs an ok run"),
        ("accept model=yunet --reason x", "name the run or the sweep"),
        ("exclude model=absent --reason x", "no run matches"),
        ("exclude db=results/axsweep.db --reason x", "name the runs"),
        ("exclude n000 --reason=", "--reason is empty"),
    ],
)
def test_bad_input_is_named(axsweep, words, message):
    store(nightly([100, {"status": "failed"}]))
    assert message in axsweep(*words.split(), expect=2).stderr
