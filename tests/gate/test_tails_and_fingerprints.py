import json

import pytest

import axsweep as api
from tests.gate.builders import nightly, store
from tests.store.builders import make_result

FEW, ENOUGH = 11.0, 50.0  # fps; an example run lasts 2 s


@pytest.mark.parametrize(("fps", "marked"), [(FEW, True), (ENOUGH, False)])
def test_a_p99_from_too_few_frames_is_marked_and_meets_no_limit(axsweep, tmp_path, fps, marked):
    store(nightly([fps]))
    limits = ["check", "--max", "loaded_p99_ms=9999"], ["best", "--max-p99-ms", "9999"]
    for words in (["show"], ["show", "n000.0"], ["best"], *limits):
        text = axsweep(*words, expect=4 if marked and words in limits else 0).stdout
        assert ("too few frames" in text) == marked, words
    assert json.loads(axsweep("show", "--format", "json").stdout)[0]["p99_too_few_frames"] is marked
    axsweep("report", "-o", "page.html")
    assert ("too few frames" in (tmp_path / "page.html").read_text()) == marked
    axsweep("check", "--max", "loaded_p99_ms=1", expect=1)


def test_history_and_compare_mark_only_the_p99_that_is_from_too_few_frames():
    store(nightly([ENOUGH, FEW]))
    history = api.history("loaded_p99_ms")
    assert [row["p99_too_few_frames"] for row in history] == [False, True]
    compared = api.compare("last~1", "last")
    marks = {row["name"]: (row["a_too_few_frames"], row["b_too_few_frames"]) for row in compared}
    assert {name: sides for name, sides in marks.items() if any(sides)} == {"loaded_p99_ms": (False, True)}
    store(*(nightly([ENOUGH, ENOUGH], model=f"m{slot}", slot=slot) for slot in range(1, 6)))
    for text in (history.text(), compared.text(), api.history("loaded_p99_ms").text()):
        assert (text.count("*"), "545.5*" in text, "too few frames" in text) == (2, True, True), text
    assert "*" not in api.history("fps").text() + api.compare("last~1", "last", metrics=["fps"]).text()


def test_a_serial_p99_is_marked_by_its_own_count():
    result = make_result()
    result["latency"]["count"] = 22
    store(nightly([{"result": result}]))
    assert "Raise budget.latency_seconds" in api.history("latency_p99_ms").text()
    assert "too few frames" not in api.history("loaded_p99_ms").text()


@pytest.mark.parametrize(("last", "code"), [(None, 0), ("clip 1x9:1:0,100", 0), ("clip 1x9:1:0,0", 1)])
def test_a_new_kind_of_fingerprint_is_no_change_and_is_then_watched_itself(axsweep, last, code):
    fingerprints = ["1x9:1:50,50"] * 6 + ["clip 1x9:1:0,100"] + (["clip 1x9:1:0,100", last] if last else [])
    store(nightly([{"fps": 100.0, "provenance": {"output.fingerprint": each}} for each in fingerprints]))
    axsweep("check", expect=code)
