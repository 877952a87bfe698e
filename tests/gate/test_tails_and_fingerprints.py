import json

import pytest

from tests.gate.builders import nightly, store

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


@pytest.mark.parametrize(("last", "code"), [(None, 0), ("clip 1x9:1:0,100", 0), ("clip 1x9:1:0,0", 1)])
def test_a_new_kind_of_fingerprint_is_no_change_and_is_then_watched_itself(axsweep, last, code):
    fingerprints = ["1x9:1:50,50"] * 6 + ["clip 1x9:1:0,100"] + (["clip 1x9:1:0,100", last] if last else [])
    store(nightly([{"fps": 100.0, "provenance": {"output.fingerprint": each}} for each in fingerprints]))
    axsweep("check", expect=code)
