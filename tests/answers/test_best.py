"""`best` among points that should not win: those whose answers differ, that broke, or that ran other code."""

import pytest

import axsweep as api
from tests.gate.builders import nightly, store

USUAL, OTHER = "clip 1x1000:1:0,100,5", "clip 1x1000:1:0,100,60"
BF16 = {"backend.kind": "openvino", "backend.precision": "bf16"}


def point(slot, fps, *, model="net", agreement=None, output=USUAL, settings=None, file="f32"):
    provenance = {"output.fingerprint": output, "model.sha256": model, "engine.model_precision": file}
    provenance["engine.precision"] = (settings or {}).get("backend.precision", file)
    readings = {} if agreement is None else {"agreement_pct": agreement}
    return nightly([fps], slot=slot, model=model, settings=settings or {}, readings=readings, provenance=provenance)


def picks(**options):
    table = api.best(**options)
    fastest = [(row["fps"], row["output_differs"]) for row in table if row["pick"] == "fastest"]
    return fastest, " ".join(table.notes)


def test_a_point_that_disagrees_is_passed_over_unless_the_limit_allows_it():
    store(point(0, 100, agreement=100), point(1, 300, agreement=60, settings=BF16))
    found, notes = picks()
    assert (found, "bf16 at 60%" in notes) == ([(100, False)], True)
    assert picks(min_agreement_pct=60)[0] == [(300, True)]
    assert picks(min_agreement_pct=61)[0] == [(100, False)]


def test_a_model_that_disagrees_is_never_first():
    store(point(0, 100, agreement=100), point(1, 300, model="net_int8", agreement=0, file="int8"))
    found, notes = picks()
    assert (found, "other answers than their reference: net_int8" in notes) == ([(100, False), (300, True)], True)
    assert picks(min_agreement_pct=95)[0] == [(100, False)]


def test_a_point_with_no_agreement_meets_no_limit(axsweep):
    store(point(0, 100))
    assert "Sweep them with reference=" in axsweep("best", "--min-agreement-pct", 90, expect=4).stdout
    with pytest.raises(api.UserError, match="from 0 to 100, not 101"):
        api.best(min_agreement_pct=101)


@pytest.mark.parametrize("fast", [{"settings": BF16}, {"model": "net_int8", "file": "int8"}])
@pytest.mark.parametrize("output", [USUAL, OTHER])
def test_without_a_reference_it_says_when_the_output_differs(fast, output):
    store(point(0, 100), point(1, 300, output=output, **fast))
    found, notes = picks()
    assert (found[0], "The output differs" in notes) == ((300, output == OTHER), output == OTHER)
    assert ("differs" in str(api.best())) == (output == OTHER)


def test_other_models_and_a_measured_agreement_raise_no_doubt():
    store(
        point(0, 100),
        point(1, 200, model="another", output=OTHER),
        point(2, 300, model="detector_int8", output="clip 1x84:1:0,100,60", file="int8"),
        point(3, 400, output=OTHER, agreement=98, settings=BF16),
    )
    assert picks() == ([(400, False), (300, False), (200, False)], "")


def test_tracks_never_compete_and_a_pull_requests_counts_only_when_named():
    def fastest(**filters):
        return [(row["track"], row["cores"], row["fps"]) for row in api.best(**filters) if row["pick"] == "fastest"]

    store(nightly([300], prefix="pr", track="pr-7", cores=4))
    assert fastest() == [("pr-7", 4, 300)]
    store(nightly([100], ending=1, cores=4), nightly([120], ending=1, slot=1, cores=8))
    assert fastest() == [("nightly", 8, 120)]
    assert api.best().notes == ["Other tracks are left out; to ask about one, add track=NAME: pr-7."]
    assert fastest(track=["nightly", "pr-7"]) == [("pr-7", 4, 300), ("nightly", 8, 120)]


def test_a_point_that_has_broken_since_is_picked_only_if_no_other_will_do():
    store(nightly([100, 100], cores=4), nightly([200, {"status": "crashed"}], slot=1, cores=8))
    found, notes = picks()
    assert (found, "broke in their newest sweep" in notes) == ([(100, False)], True)
    assert picks(cores=8)[0] == [(200, False)]
