"""What really happens to nightly histories, through the real command."""

from datetime import UTC, datetime

from axsweep.records.run import SweepRecord, timestamp
from axsweep.store import locate, open_history
from tests.gate.builders import nightly, noisy, rows, store, verdicts

OLD = {"fps": 100.0, "host_ms": 27.34, "schema_version": 1}


def test_across_the_schema_change_host_ms_is_a_units_change_and_a_fall_in_fps_a_regression(axsweep):
    store(nightly([OLD] * 8 + [{"fps": 90.0, "host_ms": 54.19}]))
    done = axsweep("check", expect=1)
    assert "Units change from schema 1 to 2" in done.stdout
    assert "host_ms 27.34 -> 54.19" in done.stdout
    found = verdicts(axsweep, "--metric", "fps,host_ms", expect=1)
    assert (found["fps"]["verdict"], round(found["fps"]["change_pct"])) == ("regressed", -10)
    assert found["fps"]["stage"] is None
    assert found["host_ms"]["verdict"] == "no baseline"
    assert "change of units" in found["host_ms"]["explanation"]
    mean = rows(axsweep("sql", "select avg(host_ms) as new, avg(serial_host_ms) as old from runs", "--format", "json"))
    assert [round(value, 2) for value in mean[0].values()] == [54.19, 27.34]


def test_the_schema_change_alone_is_no_alarm_then_or_later(axsweep):
    store(nightly([OLD] * 8 + [{"fps": 100.0, "host_ms": 54.19}] * 8))
    for sweep, expected in (("n007", "no baseline"), ("n000", "unchanged")):
        assert verdicts(axsweep, sweep, "--metric", "fps,host_ms")["host_ms"]["verdict"] == expected


def test_a_regression_is_red_every_night_until_it_is_accepted(axsweep):
    store(nightly([100] * 6 + [80] * 3, ending=1))
    for sweep in ("n003", "n002", "n001"):
        assert verdicts(axsweep, sweep, expect=1)["fps"]["baseline"] == 100
    assert "axsweep accept n001.0" in axsweep("check", expect=1).stdout
    axsweep("accept", "n001.0", "--reason", "a larger model")
    assert verdicts(axsweep)["fps"]["verdict"] == "unchanged"
    store(nightly([80]))
    assert verdicts(axsweep)["fps"]["baseline"] == 80
    assert "accepted: a larger model" in axsweep("history", "fps").stdout.replace("new level, -20.0%, ", "")


def test_a_past_spike_and_a_constant_history_raise_no_alarm(axsweep):
    store(nightly([100] * 4 + [50] + [100] * 4, model="spiked"), nightly([100] * 9, slot=1, model="constant"))
    assert {row["verdict"] for row in rows(axsweep("check", "--format", "json"))} == {"unchanged"}


def test_a_failed_run_is_broken_and_never_a_zero(axsweep):
    store(nightly([100] * 6 + [{"status": "crashed"}]))
    assert "crashed: RuntimeError: the driver is gone" in verdicts(axsweep, expect=3)["broken"]["explanation"]
    last = rows(axsweep("history", "fps", "--format", "json"))[-1]
    assert (last["state"], last["value"]) == ("broken", None)
    drawn = axsweep("history", "fps").stdout
    assert "x broken" in drawn
    assert "95.00 ┤" in drawn


def test_an_experiment_today_does_not_hide_that_the_nightly_job_stopped(axsweep):
    store(nightly([100] * 8, ending=7), nightly([100], prefix="try", track="default"))
    assert "h old" in verdicts(axsweep, expect=4)["stale"]["explanation"]
    axsweep("check", "--max-age", "8d")
    axsweep("check", "n007")


def test_one_percent_slower_every_night_is_red_once_it_adds_up(axsweep):
    store(nightly([value * 0.99 ** max(0, night - 9) for night, value in enumerate(noisy(100, 30))]))
    axsweep("check", "n019")
    axsweep("check", "n015", expect=1)
    found = verdicts(axsweep, expect=1)["fps"]
    assert found["change_pct"] < -17
    assert "more than one step" in found["explanation"]


def test_another_cpu_under_the_same_name_is_a_new_series_and_says_why(axsweep):
    store(nightly([100] * 6 + [{"fps": 50.0, "cpu_model": "Other CPU"}]))
    found = verdicts(axsweep, expect=4)
    assert "cpu_model was Example CPU 9000 and is Other CPU" in found["fps"]["explanation"]
    assert "vanished" in found


def test_a_new_hostname_each_night_points_to_machine(axsweep):
    store(nightly([{"machine": f"runner-{night}"} for night in range(60)]))
    assert "machine=NAME" in axsweep("check", expect=4).stdout


def test_a_container_with_two_of_the_hosts_cores_is_saturated_at_two(axsweep):
    (run,) = nightly([100], cpu_count=2)
    run.result["occupancy"] |= {"host_cores_used": 1.9, "host_cores_available": 2}
    store([run])
    assert "1.90 of 2 usable cores" in axsweep("show", run.id).stdout.partition("Bottleneck: saturated CPUs")[2]


def test_a_regression_comes_before_a_broken_run_and_that_before_a_stale_machine(axsweep):
    store(nightly([100] * 6, ending=9, prefix="old", machine="attic"))
    axsweep("check", expect=4)
    store(nightly([{"status": "failed"}], model="other", slot=1))
    axsweep("check", expect=3)
    store(nightly([100] * 6 + [80]))
    axsweep("check", expect=1)


def test_an_unfinished_sweep_is_exit_3_even_with_no_run_at_all(axsweep):
    store(nightly([100] * 6, ending=1))
    with open_history(locate(None)) as history:
        history.add_sweep(SweepRecord("n000", "nightly", "bench-1", timestamp(datetime.now(UTC)), planned=2))
    assert "Only 0 of its 2 runs" in verdicts(axsweep, expect=3)["unfinished"]["explanation"]
    store(nightly([100]))
    assert axsweep("check", expect=3).stdout.count("axsweep resume n000") == 1


def test_a_vanished_series_is_listed_until_it_is_excluded(axsweep):
    store(nightly([100] * 8), nightly([50] * 5, ending=3, slot=1, model="gone"))
    assert verdicts(axsweep, expect=4)["vanished"]["model"] == "gone"
    axsweep("exclude", "model=gone", "--reason", "retired")
    assert "vanished" not in verdicts(axsweep)


def test_excluding_a_bad_night_or_a_retired_machine_keeps_their_runs(axsweep):
    store(nightly([100] * 6 + [60]), nightly([100] * 3, ending=30, prefix="old", machine="attic"))
    axsweep("exclude", "last", "--reason", "the fan failed")
    assert verdicts(axsweep, expect=4)["fps"]["sweep"] == "n001"
    axsweep("exclude", "machine=attic", "--reason", "retired")
    axsweep("check")
    assert rows(axsweep("sql", "select count(*) as n from runs", "--format", "json")) == [{"n": 10}]
    assert "excluded: the fan failed" in axsweep("history", "fps", "machine=bench-1").stdout
