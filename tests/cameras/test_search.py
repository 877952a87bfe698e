"""The arithmetic of `capacity`, with no clock."""

import math

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from axsweep.analysis.capacity import (
    Limits,
    Trial,
    bracket,
    capacity_of,
    next_count,
    trial_of,
    trials_in,
    what_runs_out,
)
from axsweep.records.point import FIT_IN_MEMORY, MAX_CAMERAS
from axsweep.report.capacity_table import capacity_table
from tests.cameras.builders import live_run
from tests.store.builders import make_run


def searched(true, estimate, ceiling):
    trials = []
    while count := next_count(estimate, trials):
        assert count not in [trial.cameras for trial in trials]
        trials.append(Trial(count, count <= true, math.inf if count <= true else ceiling(count)))
    return trials


@given(st.integers(0, MAX_CAMERAS), st.floats(0, 5000), st.floats(0, 1))
def test_the_search_ends_at_the_true_count_however_wrong_its_hints(true, estimate, served_share):
    trials = searched(true, estimate, lambda count: served_share * count)
    assert bracket(trials) == (true, true + 1 if true < MAX_CAMERAS else None)
    assert len(trials) <= 32


@pytest.mark.parametrize("true", range(1, 41))
def test_with_fair_hints_few_of_the_long_trials_are_needed(true):
    trials = searched(true, 1.1 * true, lambda count: min(count, 1.03 * true))
    assert sum(trial.fits for trial in trials) <= 2
    assert len(trials) <= 5


def found_with(served, cpu_cores, **limits):
    """The whole search, on a host that serves so many cameras and has 8 CPUs."""
    runs, limits = [make_run()], Limits(**limits)
    while count := next_count(served, trials_in(runs, limits)):
        dropped_pct = max(0.0, 100 * (1 - served / count))
        runs.append(live_run(count, 20.0, dropped_pct, live={"cpu_cores": cpu_cores, "decode_cpu_ms": 0.0}))
    return capacity_of(runs[0].point_fields, runs, limits)


@pytest.mark.parametrize(
    ("served", "cpu_cores", "reserve_pct", "cameras", "in_reserve"),
    [
        (25.5, 8.0, 10, 22, True),
        (25.5, 8.0, 0, 25, False),
        (25.5, 2.0, 10, 25, False),  # a device's speed is steady
        (4.6, 8.0, 10, 4, False),
        (1.05, 8.0, 10, 1, False),
        (0.9, 8.0, 10, 0, False),
    ],
)
def test_a_reserve_is_kept_where_the_cpus_run_out(served, cpu_cores, reserve_pct, cameras, in_reserve):
    found = found_with(served, cpu_cores, reserve_pct=reserve_pct)
    assert (found.cameras, found.in_reserve, found.failed.settings["cameras"]) == (cameras, in_reserve, cameras + 1)
    assert found.runs_out == "CPUs" or cpu_cores < 8
    assert any("in reserve" in note for note in capacity_table([found], Limits()).notes) == in_reserve


@given(st.floats(0.5, 400), st.floats(0, 50))
def test_the_count_is_the_greatest_that_leaves_the_reserve(served, reserve_pct):
    most = (1 - reserve_pct / 100) * served
    assume(reserve_pct >= 1 and most >= 1 and abs(most - round(most)) > 1e-6)
    assert found_with(served, 8.0, reserve_pct=reserve_pct).cameras == math.floor(most)


def test_one_failure_outweighs_fits_at_that_count_and_above():
    assert bracket([Trial(4, True), Trial(5, True), Trial(6, True), Trial(5, False)]) == (4, 5)


@pytest.mark.parametrize(
    ("run", "fits"),
    [
        (live_run(4, 100.0, 1.0), True),
        (live_run(4, 100.1), False),
        (live_run(4, 20.0, 1.1), False),
        (live_run(4, live={"frames": 99}), False),
    ],
)
def test_a_count_fits_within_both_limits_and_on_enough_frames(run, fits):
    assert trial_of(run, Limits()).fits is fits


def test_where_cpus_are_short_the_hint_gives_back_the_time_spent_decoding_dropped_frames():
    """10 ms to decode and 10 ms in the pipeline: 8 CPUs hold 16 cameras, and of 24 they serve only 8."""
    run = live_run(24, 200.0, 100 * 16 / 24, live={"cpu_cores": 8.0, "decode_cpu_ms": 10.0})
    assert trial_of(run, Limits()).ceiling == pytest.approx(16)


@pytest.mark.parametrize(
    ("failed", "survey", "cause"),
    [
        (live_run(9, status="refused", provenance={FIT_IN_MEMORY: "8"}), {}, "memory"),
        (live_run(9, disturbance="other processes took 60%"), {}, "busy host"),
        (live_run(1), {"latency_ms": 150.0}, "one frame's latency"),
        (live_run(9, live={"cpu_cores": 7.5}), {}, "CPUs"),
        (live_run(9, live={"cpu_cores": 7.5, "decode_cpu_ms": 20.0}), {}, "CPUs, mostly decoding"),
        (live_run(1, live={"decode_ms": 45.0}), {}, "a camera's decoder"),
        (live_run(2), {"fps": 250.0}, "slow frames"),
    ],
)
def test_what_runs_out_is_named(failed, survey, cause):
    assert what_runs_out(failed, make_run(**survey), Limits()) == cause
