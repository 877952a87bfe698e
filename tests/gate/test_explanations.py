"""What an alert says, and what measuring again does to it."""

from dataclasses import replace
from datetime import datetime, timedelta
from itertools import count

import pytest

from axsweep.errors import Exit, UserError
from axsweep.gate.check import check
from axsweep.gate.confirm import suspect_rounds
from axsweep.gate.verdicts import Limit, Options
from axsweep.records.run import timestamp
from axsweep.store import locate, open_history
from tests.gate.builders import nightly, noisy, store
from tests.store.builders import make_result, make_run

SLOW_HOST = {"fps": 80.0, "readings": {"calibration_ms": 15.0, "other_cpu_cores": 3.0}}


def findings(*, again=None, refusals=None, **options):
    """`again` gives the fields of each run that is measured again. What it refuses is added to `refusals`."""
    numbers = count(1)
    with open_history(locate(None)) as history:
        for runs in suspect_rounds(history, Options(**options)) if again else ():
            try:
                for run, number in zip(runs, numbers, strict=False):
                    own = {"id": f"{run.id}c{number}", "confirmation": number, "started_at": timestamp()}
                    history.add_runs([replace(run, **own, **again(run))])
            except UserError as error:
                refusals.append(str(error))
        return check(history, Options(**options))


def fps_verdict(**options):
    return next(verdict for verdict in findings(**options).verdicts if verdict.metric == "fps")


def measuring(fps):
    return lambda run: {"result": make_result(fps=fps)}


def test_an_alert_says_how_much_since_when_which_stage_and_what_else_changed():
    def slowed(commit):
        facts = make_run().provenance | {"git.commit": commit * 40, "model.sha256": "ab" * 32}
        return {"fps": 90.0, "device_ms": 7.0, "provenance": facts}

    runs = nightly([*noisy(100, 8), slowed("1"), slowed("2"), slowed("3")])
    store(runs)
    verdict = fps_verdict()
    assert (verdict.kind, round(verdict.change_pct), verdict.since) == ("regressed", -10, runs[8].started_at)
    assert [(move.name, move.before_ms, move.after_ms) for move in verdict.stages] == [("infer", 6.0, 7.0)]
    assert [(each.name, each.after[:2]) for each in verdict.differences] == [
        ("git.commit", "11"),
        ("model.sha256", "ab"),
    ]
    assert verdict.host_slow is False


def test_a_regression_of_long_ago_is_still_red_and_still_dated():
    runs = nightly(noisy(100, 10) + noisy(90, 200))
    store(runs)
    assert (fps_verdict().kind, fps_verdict().since) == ("regressed", runs[10].started_at)


def test_serial_latency_raises_one_alarm_across_windows():
    nights = [{"latency_ms": 5.0}] * 6 + [{"latency_ms": 6.0}]
    store(*(nightly(nights, slot=cores, cores=cores) for cores in (1, 4, 16)))
    (alarm,) = (verdict for verdict in findings().verdicts if verdict.kind == "regressed")
    assert (alarm.metric, [series.cores for series in alarm.series]) == ("latency_p50_ms", [1, 4, 16])


def test_a_sweep_is_one_sample_however_many_runs_it_has():
    store(*(nightly([100] * 4 + [92], slot=slot) for slot in range(6)))
    assert fps_verdict().kind == "no baseline"


def test_runs_that_are_not_ok_enter_no_baseline():
    store(nightly([100] * 4 + [{"fps": 100.0, "status": "partial"}, 92]))
    assert fps_verdict().kind == "no baseline"


@pytest.mark.parametrize("nights", [1, 2, 3, 20])
def test_a_host_that_is_measured_to_be_slow_is_named_and_raises_no_alarm(nights):
    store(nightly(noisy(100, 8) + [SLOW_HOST] * nights))
    verdict = fps_verdict()
    assert (verdict.kind, verdict.host_slow) == ("inconclusive", True)
    assert "calibration load took 25% longer; other processes took 3.00 cores" in verdict.explanation[-1]


def test_sweeps_within_one_slow_spell_of_the_host_raise_no_alarm():
    runs = nightly(noisy(100, 8) + [SLOW_HOST] * 6)
    began = datetime.fromisoformat(runs[8].started_at)
    spell = [replace(run, started_at=timestamp(began + timedelta(minutes=n))) for n, run in enumerate(runs[8:])]
    store(runs[:8] + spell)
    verdict = fps_verdict(max_age=timedelta(days=30))
    assert (verdict.kind, verdict.host_slow) == ("inconclusive", True)


def test_a_regression_is_not_dated_from_an_earlier_fall_that_had_ended():
    runs = nightly([*noisy(100, 20), *[88] * 7, 100, 100, {"fps": 88.0, "tags": {"sdk": "2"}}])
    store(runs)
    verdict = fps_verdict()
    assert (verdict.kind, verdict.since) == ("regressed", runs[-1].started_at)
    assert "tags.sdk" in [difference.name for difference in verdict.differences]


def test_a_slow_host_excuses_neither_a_much_larger_fall_nor_one_that_was_there_before():
    store(
        nightly([*noisy(100, 8), 80, SLOW_HOST], model="older"),
        nightly([*noisy(100, 9), {"fps": 50.0, "readings": {"calibration_ms": 13.0}}], slot=1, model="larger"),
    )
    found = [(verdict.kind, verdict.host_slow) for verdict in findings().verdicts if verdict.metric == "fps"]
    assert found == [("regressed", True)] * 2


@pytest.mark.parametrize(
    ("tonight", "kind"),
    [
        ({"device_ms": 6.4, "host_ms": 2.3}, "inconclusive"),
        ({"device_ms": 6.4, "host_ms": 2.3, "tags": {"sdk": "2"}}, "regressed"),
        ({"device_ms": 6.7}, "regressed"),
    ],
)
def test_every_stage_slowing_with_nothing_changed_is_taken_for_the_host(tonight, kind):
    store(nightly([*noisy(100, 8), {"fps": 92.0, **tonight}]))
    verdict = fps_verdict()
    assert (verdict.kind, verdict.host_slow) == (kind, "host_ms" in tonight)


def test_a_slow_host_does_not_excuse_one_stage_that_took_all_the_time():
    runs = nightly([*noisy(100, 8), SLOW_HOST])
    runs[-1].result["per_operator"]["nms"] |= {"mean_ms": 2.5, "cpu_mean_ms": 2.4}
    store(runs)
    assert (fps_verdict().kind, fps_verdict().stages[0].name) == ("regressed", "nms")


@pytest.mark.parametrize(("again_fps", "kind"), [(100.0, "unchanged"), (85.0, "regressed")])
def test_confirmation_settles_a_suspect_and_a_later_check_agrees(again_fps, kind):
    store(nightly([*noisy(100, 8), 85]), nightly(noisy(100, 9), slot=1, model="fine"))
    first = findings(again=measuring(again_fps))
    assert {(v.series[0].model, v.kind) for v in first.verdicts if v.metric == "fps"} == {
        ("yunet", kind),
        ("fine", "unchanged"),
    }
    assert {verdict.series[0].model for verdict in first.verdicts if verdict.confirmations} == {"yunet"}
    assert findings().verdicts == first.verdicts
    assert findings(again=lambda run: pytest.fail("it was settled")).verdicts == first.verdicts


def test_a_broken_limit_is_confirmed_too():
    store(nightly([25]))
    limits = [Limit("fps", 30, "min")]
    assert findings(limits=limits).exit_code == Exit.REGRESSION
    assert findings(limits=limits, again=measuring(40.0)).exit_code == Exit.FINE


def test_a_confirmation_that_breaks_is_reported_and_not_tried_for_ever():
    store(nightly([*noisy(100, 8), 85]))
    found = findings(again=lambda run: {"status": "crashed", "result": None})
    assert [verdict.kind for verdict in found.verdicts] == ["regressed", "broken", *["unchanged"] * 3]


def test_a_refusal_for_one_machine_leaves_its_verdicts_and_the_others_confirmations():
    def only_here(run):
        if run.machine != "here":
            raise UserError(f"not on {run.machine}")
        return {"result": make_result(fps=100.0)}

    falling = [*noisy(100, 8), 85]
    store(*(nightly(falling, prefix=name, machine=name) for name in ("away", "here")))
    store(nightly(falling, prefix="stale", machine="stale", ending=9))
    refusals = []
    found = findings(again=only_here, refusals=refusals)
    assert refusals == ["not on away"]
    assert {v.series[0].machine for v in found.verdicts if v.kind == "regressed"} == {"away", "stale"}
