"""The gate's rules on the host, the stages, the output and young series, through a stored history."""

from dataclasses import replace

import pytest

from axsweep.errors import Exit
from axsweep.gate import marks
from axsweep.records.run import Mark, timestamp
from axsweep.store import locate, open_history
from tests.gate.builders import nightly, noisy, store
from tests.gate.test_explanations import findings, fps_verdict, measuring
from tests.store.builders import make_run

FAST, SLOW = ({"calibration_ms": 12.0, "handoff_us": time_us} for time_us in (4.0, 11.0))


def on_host(fps, slow, infer=1.0):
    """A night on a host with two speeds. `infer` multiplies that one stage's time, and costs fps in proportion."""
    pace = 1.12 if slow else 1.0
    times = {"device_ms": 6.0 * pace * infer, "host_ms": 2.0 * pace}
    return {"fps": fps / pace / infer, "readings": SLOW if slow else FAST, **times}


def two_speeds(pattern):
    return [on_host(fps, state == "s") for fps, state in zip(noisy(100, len(pattern)), pattern, strict=True)]


def with_facts(**facts):
    return {"provenance": make_run().provenance | {name.replace("_", "."): value for name, value in facts.items()}}


def accept(word):
    with open_history(locate(None)) as history:
        marks.accept(history, [word], "intended")


def kinds():
    return {verdict.metric: verdict.kind for verdict in findings().verdicts}


PATTERNS = ["ffffffffff", "ffssfffsff", "sssssfffffff", "ssfsssfsss"]


@pytest.mark.parametrize("pattern", PATTERNS)
@pytest.mark.parametrize("then", ["f", "s", "s" * 12])
def test_calm_nights_are_green_at_either_speed_of_the_host(pattern, then):
    store(nightly(two_speeds(pattern + then)))
    assert findings().exit_code == Exit.FINE


@pytest.mark.parametrize("pattern", PATTERNS[:3])
@pytest.mark.parametrize("slow", [False, True])
@pytest.mark.parametrize("nights", [1, 3])
def test_a_loss_in_one_stage_is_red_and_named_at_either_speed(pattern, slow, nights):
    store(nightly([*two_speeds(pattern), *[on_host(100, slow, infer=1.12)] * nights]))
    assert (fps_verdict().kind, fps_verdict().stages[0].name) == ("regressed", "infer")


@pytest.mark.parametrize(("slow_nights", "nights_of_loss"), [([92.5], 1), ([92.5] * 2, 1), ([92.5] * 3, 4), ([88], 2)])
def test_a_loss_in_one_stage_is_not_dated_from_an_unlucky_night_before_it(slow_nights, nights_of_loss):
    store(nightly([*[100, 104, 96, 102, 98] * 6, *slow_nights, {"fps": 87.0, "device_ms": 7.2}]))
    assert (fps_verdict().kind, len(fps_verdict().nights)) == ("regressed", nights_of_loss)


def test_a_doubt_lists_what_changed_on_any_of_its_nights():
    nights = [{"fps": fps, "tags": {"sdk": "1"}} for fps in [100, 106, 94, 103, 97] * 4]
    store(nightly([*nights, {"fps": 89.0, "tags": {"sdk": "2"}}]))
    assert fps_verdict().kind == "in doubt"
    assert any(line.startswith("Also changed since sweep n002: ") for line in fps_verdict().explanation)


def test_an_alert_says_why_a_figure_that_a_fast_host_held_up_is_red():
    store(nightly([*two_speeds("ssfssfssfs"), on_host(100, False, infer=1.12)]))
    assert (fps_verdict().kind, fps_verdict().change_pct) == ("regressed", pytest.approx(0, abs=3))
    assert fps_verdict().stages[0].name == "infer"
    assert "It is new in this sweep." in fps_verdict().explanation
    assert "A faster host seems to hide the loss: infer slowed beside the other stages." in fps_verdict().explanation


@pytest.mark.parametrize(
    ("tonight", "kind"),
    [
        ({"fps": 88.0, "readings": FAST | {"handoff_us": 5.7}}, "inconclusive"),
        ({"fps": 88.0, "readings": FAST | {"handoff_us": 5.5}}, "regressed"),
        ({"fps": 82.0, "readings": SLOW}, "inconclusive"),
        ({"fps": 81.5, "readings": SLOW}, "regressed"),
        ({"fps": 96.0, "readings": FAST | {"calibration_ms": 12.65}}, "inconclusive"),
        ({"fps": 96.0, "readings": FAST | {"calibration_ms": 12.55}}, "regressed"),
        ({"fps": 75.5, "readings": FAST | {"calibration_ms": 16.0}}, "inconclusive"),
        ({"fps": 75.0, "readings": FAST | {"calibration_ms": 16.0}}, "in doubt"),
        ({"fps": 90.5, "readings": FAST | {"other_cpu_cores": 0.9}}, "inconclusive"),
        ({"fps": 90.0, "readings": FAST | {"other_cpu_cores": 0.9}}, "in doubt"),
        ({"fps": 85.5, "device_ms": 6.9, "host_ms": 2.3}, "in doubt"),
        ({"fps": 84.5, "device_ms": 6.9, "host_ms": 2.3}, "regressed"),
        ({"fps": 10.5, "disturbance": "busy", "readings": SLOW}, "in doubt"),
        ({"fps": 88.0, "disturbance": "busy", "readings": SLOW}, "in doubt"),
        ({"fps": 9.5, "disturbance": "busy"}, "regressed"),
        ({"fps": 88.0, "readings": SLOW, "device_ms": 6.42}, "regressed"),
        ({"fps": 88.0, "readings": SLOW, "device_ms": 6.38}, "inconclusive"),
    ],
)
def test_how_much_each_sign_from_the_host_excuses(tonight, kind):
    store(nightly([100] * 8 + [tonight], readings=FAST | {"other_cpu_cores": 0.0}))
    assert fps_verdict().kind == kind


def on_shared_cores(fps, stages=1.3, **more):
    """As when another machine works on the same cores: the calibration load sees half of what the stages lose."""
    times = {"device_ms": 6.0 * stages, "host_ms": 2.0 * stages}
    return {"fps": fps, "readings": FAST | {"calibration_ms": 14.0}, **times, **more}


@pytest.mark.parametrize(
    ("tonight", "kind"),
    [
        (on_shared_cores(69.5), "inconclusive"),
        (on_shared_cores(69.0), "in doubt"),
        (on_shared_cores(50.5), "in doubt"),
        (on_shared_cores(49.5), "regressed"),
        (on_shared_cores(69.5, stages=1.051), "in doubt"),
        (on_shared_cores(69.5, stages=1.049), "regressed"),
        (on_shared_cores(74.0, tags={"sdk": "2"}), "in doubt"),
        (on_shared_cores(74.0, device_ms=9.0), "regressed"),
    ],
)
def test_the_stages_say_how_much_a_host_that_reads_slower_has_lost(tonight, kind):
    store(nightly([100] * 8 + [tonight], readings=FAST))
    assert fps_verdict().kind == kind


@pytest.mark.parametrize(("draws", "kind"), [([60, 72, 60, 72], "inconclusive"), ([72], "in doubt")])
def test_two_runs_that_a_slow_host_explains_clear_the_night(draws, kind):
    store(nightly([100] * 8 + [on_shared_cores(60.0)], readings=FAST))
    runs = (make_run(**on_shared_cores(float(fps))) for fps in [60, *draws, *[60] * 9])
    assert (
        fps_verdict(again=lambda _: {"result": next(runs).result, "readings": on_shared_cores(0)["readings"]}).kind
        == kind
    )


def test_a_slurm_job_id_changes_no_verdict():
    nights = [{"fps": 100.0}] * 8 + [{"fps": 92.0, "device_ms": 6.5, "host_ms": 2.2}]
    in_jobs = [night | with_facts(slurm_job=str(job)) for job, night in enumerate(nights)]
    store(nightly(nights, model="local"), nightly(in_jobs, slot=1, model="cluster"))
    assert [(v.kind, v.differences) for v in findings().verdicts if v.metric == "fps"] == [("inconclusive", ())] * 2


def test_a_sweep_has_one_story_about_its_host():
    store(nightly([100] * 8 + [on_host(100, True)], readings=FAST), nightly([100] * 8 + [80], slot=1, model="other"))
    text = " ".join(line for verdict in findings().verdicts for line in verdict.explanation)
    assert "slow at times" in text
    assert "as fast as usual" not in text


def test_three_of_seven_draws_at_the_baseline_are_not_red():
    store(nightly([*noisy(100, 8), 80]))
    draws = iter([80.0, 100.0, 78.0, 100.0, 82.0, 100.0] * 3)
    assert fps_verdict(again=lambda run: measuring(next(draws))(run)).kind in ("inconclusive", "unchanged")


@pytest.mark.parametrize(("disturbance", "kind"), [(None, "regressed"), ("busy", "in doubt")])
def test_a_disturbed_night_blames_no_stage(disturbance, kind):
    store(nightly([*two_speeds("f" * 8), on_host(100, False, infer=1.3) | {"disturbance": disturbance}]))
    assert fps_verdict().kind == kind


def test_excluded_sweeps_do_not_outnumber_a_busy_hosts():
    excluded = {"fps": 100.0, "marks": [Mark("exclude", "a slip", timestamp())]}
    store(nightly([*[{"fps": 100.0, "disturbance": "busy"}] * 5, *[excluded] * 6, 100]))
    assert fps_verdict().kind == "unchanged"


def test_check_says_that_it_passed_over_an_excluded_sweep():
    store(nightly([*[100] * 6, {"fps": 50.0, "marks": [Mark("exclude", "a slip", timestamp())]}]))
    assert "The newer sweep n000 is excluded or retired." in findings().notes


def test_disturbed_sweeps_set_no_level():
    store(nightly([100, *[{"fps": 50.0, "disturbance": "busy"}] * 3, 100, 100, 100, 100, 95]))
    assert (fps_verdict().kind, fps_verdict().baseline) == ("regressed", 100)


@pytest.mark.parametrize(
    ("section", "key", "metric", "least"),
    [("throughput", "loaded_p99_ms", "loaded_p99_ms", 1.3), ("resources", "peak_mem_mb", "peak_mem_mb", 1.1)],
)
@pytest.mark.parametrize(("share", "kind"), [(1, "regressed"), (0.995, "unchanged")])
def test_tails_and_memory_have_their_own_least_change(section, key, metric, least, share, kind):
    runs = nightly([100] * 7)
    runs[-1].result[section][key] *= least * share
    store(runs)
    assert kinds()[metric] == kind
    assert findings(min_change_pct=1).exit_code == findings().exit_code


def test_a_metric_that_a_series_had_must_be_measured_until_that_is_accepted():
    runs = nightly([100] * 8)
    for run in runs[-2:]:
        del run.result["resources"]
    store(runs)
    assert (kinds()["peak_mem_mb"], findings().exit_code) == ("unmeasured", Exit.NOTHING_TO_JUDGE)
    accept("n001")
    assert findings().exit_code == Exit.FINE


def output(text, fps=100.0):
    return {"fps": fps} | with_facts(output_fingerprint=text)


def test_a_changed_output_is_red_until_fixed_and_its_speed_never_becomes_the_baseline():
    runs = nightly([output("right")] * 6 + [output("zeros", 150.0)] * 8 + [output("right")])
    store(runs[:-1])
    (changed,) = (verdict for verdict in findings().verdicts if verdict.kind == "output changed")
    assert (findings().exit_code, changed.since) == (Exit.REGRESSION, runs[6].started_at)
    assert findings(metrics=["fps"]).exit_code == Exit.FINE
    store(runs[-1:])
    assert (findings().exit_code, fps_verdict().baseline) == (Exit.FINE, 100)


def test_an_accepted_output_is_the_stable_one_at_once():
    runs = nightly([output("a")] * 6 + [output("b"), output("b"), output("a")])
    store(runs[:-1])
    accept("n002")
    assert findings().exit_code == Exit.FINE
    store(runs[-1:])
    assert kinds()["output"] == "output changed"


@pytest.mark.parametrize(("outputs", "red"), [("aab", True), ("ab", False), ("abccccd", False), ("abcccccd", True)])
def test_only_a_stable_output_can_change(outputs, red):
    store(nightly([output(text) for text in outputs]))
    assert ("output" in kinds()) == red


@pytest.mark.parametrize(
    ("outputs", "code"), [("aa", 0), ("aaba", 0), ("aab", 1), ("a", 4), ("abab", 4), ("abccccc", 0), ("abcccc", 4)]
)
def test_the_output_alone_is_green_only_if_it_is_the_stable_one(outputs, code):
    store(nightly([output(text) for text in outputs]))
    found = findings(metrics=["output"])
    assert found.exit_code == code
    assert any("hasn't been stable" in note for note in found.notes) == (code == 4)


def test_an_output_is_compared_across_a_link():
    store(nightly([output("a")] * 6, ending=1, model="old"), nightly([output("b")], model="new"))
    assert "output" not in kinds()
    with open_history(locate()) as history:
        marks.link(history, ["model=old"], ["model=new"], [], "renamed")
    assert kinds()["output"] == "output changed"


def test_an_output_is_compared_with_that_of_another_track():
    store(nightly([output("a")] * 6, ending=1), nightly([output("b")], prefix="pr", track="default"))
    assert "output changed" in {verdict.kind for verdict in findings(against="nightly").verdicts}


def test_the_accept_that_was_made_last_holds():
    store(nightly([100] * 6 + [80] * 3))
    accept("n000")
    assert findings().exit_code == Exit.FINE
    accept("n004")
    assert (fps_verdict().kind, fps_verdict().baseline) == ("regressed", 100)
    accept("n001")
    assert findings().exit_code == Exit.FINE


def test_each_of_two_steps_is_named_with_its_cause():
    first = {"fps": 90.0, "device_ms": 7.0, "tags": {"sdk": "2"}}
    runs = nightly([*noisy(100, 8), *[first] * 4, *[first | {"fps": 80.0, "host_ms": 4.0, "tags": {"sdk": "3"}}] * 2])
    store(runs)
    steps = [line for line in fps_verdict().explanation if line.startswith("On ")]
    for line, words in zip(steps, [("n005", "infer", "1.10 -> 2"), ("n001", "letterbox", "2 -> 3")], strict=True):
        assert all(word in line for word in words)


def test_facts_that_an_imported_baseline_lacks_are_no_cause():
    runs = nightly([100] * 8 + [{"fps": 80.0, "tags": {"sdk": "2"}}])
    store([replace(run, provenance={}) for run in runs[:-1]], runs[-1:])
    assert [str(difference) for difference in fps_verdict().differences] == ["tags.sdk 1.10 -> 2"]
