"""Each constant of the gate's statistics is pinned: by a boundary here, or by the census at the end."""

import math
import random
from bisect import bisect_left
from collections import Counter

import pytest

from axsweep.gate.decide import decide
from axsweep.gate.shift import Shift, SweepNoise
from tests.gate.builders import noisy
from tests.gate.test_decide import case, kind, kinds, verdict

WIDE = [100, 106, 94, 103, 97] * 4  # so noisy that a loss of a tenth is never clear
TWO_SPEEDS = [100, 120, 100, 100, 120] * 4
WIDER = [100, 112, 88, 106, 94] * 4


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([100, 90.5], "no baseline"),
        ([100, 90], "in doubt"),
        ([100, [70] * 5], "regressed"),
        ([100] * 4 + [95], "no baseline"),
        ([*WIDE, 90.2], "inconclusive"),
        ([*WIDE, 90], "in doubt"),
        ([*WIDE, [88, 88, 88, 88, 100]], "in doubt"),
        ([*WIDE, [88, 88, 88, 100, 100]], "inconclusive"),
        ([*WIDER, [88] * 14 + [100]], "in doubt"),
        ([*WIDER, [88] * 15 + [100]], "unchanged"),
        ([*WIDER, [80] * 15 + [100]], "in doubt"),
        ([*WIDE, [76, 76, 76, 100, 100]], "inconclusive"),
        ([*WIDE, [75, 75, 75, 100, 100]], "in doubt"),
    ],
)
def test_a_large_loss_is_red_or_in_doubt_until_it_is_cleared(values, expected):
    assert kind(values) == expected


@pytest.mark.parametrize(
    ("past", "draws", "measurements"),
    [
        ([100] * 8, [70], 5),
        ([100] * 8, [90], 7),
        ([100] * 8, [70, 70, 83], 5),
        ([100] * 8, [70, 70, 84], 10),
        ([100] * 8, [92, 92, 100], 10),
        (WIDE, [90.2], 16),
        (WIDE, [89.9], 16),
        (WIDE, [92], 1),
    ],
)
def test_how_often_a_suspect_is_measured(past, draws, measurements):
    assert next(n for n in range(1, 30) if not verdict([*past, (draws * n)[:n]]).measure_again) == measurements


@pytest.mark.parametrize(
    ("good", "tonight", "again"), [(120, 94.7, True), (120, 94.9, False), (135, 99.9, True), (135, 100, False)]
)
def test_a_series_with_two_speeds_is_measured_until_a_run_rules_out_a_huge_loss(good, tonight, again):
    assert verdict([100, good, 100, 100, good] * 4 + [tonight]).measure_again == again


@pytest.mark.parametrize(("fast", "expected"), [(140, "unchanged"), (141, "in doubt")])
def test_runs_at_the_baseline_of_a_very_noisy_series_prove_nothing(fast, expected):
    assert kind([100, fast, 100, 100, fast] * 4 + [[101] * 16]) == expected


@pytest.mark.parametrize(("fast_nights", "again"), [(1, False), (2, True)])
def test_one_fast_night_in_twenty_makes_no_peak(fast_nights, again):
    past = [100] * 10 + ([140] + [100] * 4) * fast_nights + [100] * 5
    assert verdict([*past, 99]).measure_again == again


@pytest.mark.parametrize(("best_run", "expected"), [(99, "in doubt"), (101, "unchanged")])
def test_runs_at_the_baseline_clear_nothing_if_a_huge_loss_would_have_them_too(best_run, expected):
    assert kind([100, 135, 100, 100, 135] * 4 + [[95] * 8 + [99, best_run]]) == expected


@pytest.mark.parametrize(("draws", "red"), [([95] * 8, True), ([89, 92, 94, 95, 95, 96, 96.5, 96.8], False)])
def test_confirmations_that_scatter_show_that_the_first_nights_agreed_by_luck(draws, red):
    assert (kind([100, 101.2, 98.8, 101, 99, 100, 100, draws]) == "regressed") == red


@pytest.mark.parametrize(
    ("good", "tonight", "in_doubt"),
    [(120, [95] * 9, False), (120, [95] * 9 + [98], False), (106, [95] * 10, True), (105, [95] * 10, False)],
)
def test_such_a_series_is_in_doubt_if_no_run_even_reaches_its_baseline(good, tonight, in_doubt):
    assert (kind([100, good, 100, 100, good] * 4 + [tonight]) == "in doubt") == in_doubt


@pytest.mark.parametrize(("nights", "baseline"), [(14, 100), (15, 120)])
def test_a_large_gain_that_lasts_is_followed_however_noisy_the_series(nights, baseline):
    past = [100, 108, 92] * 4 + ([120, 130, 110] * 5)[:nights]
    assert verdict([*past, 120]).baseline == baseline


def test_a_repair_is_measured_again_like_the_loss():
    past = [*[100] * 8, [70] * 5]
    assert [verdict([*past, [100] * draws]).measure_again for draws in (1, 4, 5)] == [True, True, False]
    assert not verdict([*past, [100] * 5, 100]).measure_again
    assert [verdict([*WIDE, [loss, loss, loss, 100, 100], 100]).measure_again for loss in (76, 75)] == [False, True]
    assert [verdict([*WIDER, [88] * draws, 110]).measure_again for draws in (15, 16)] == [False, True]


@pytest.mark.parametrize(("before", "after"), [(1, 50), (1, 88), (2, 50), (2, 94), (3, 80), (4, 80)])
def test_an_early_fall_never_becomes_the_baseline(before, after):
    values = noisy(100, before) + noisy(after, 60, seed=1)
    assert verdict(values).baseline == pytest.approx(100, abs=1)
    assert kinds(values, before if after < 90 else 15) <= {"regressed", "in doubt"}


def test_a_loss_that_some_runs_escape_is_noise_however_calm_the_history():
    assert kind([100] * 8 + [[92] * 6 + [100]]) == "inconclusive"
    assert kind([100] * 8 + [[92] * 7]) == "regressed"
    assert kind([100] * 8 + [[92, 92, 100, 92, 100, 92, 92]] * 2 + [[92] * 5]) == "inconclusive"


def test_one_lucky_first_night_sets_no_level():
    assert kind([105] + [100] * 10) == "unchanged"
    assert kind([120, 100, [100, 120, 100]] + [100] * 10) == "unchanged"


@pytest.mark.parametrize(
    ("track", "tonight", "expected"),
    [([100] * 27 + [70] * 3, 70, "unchanged"), ([100] * 26 + [120] * 4, 100, "regressed")],
)
def test_another_track_gives_its_present_level(track, tonight, expected):
    assert kind([*track, tonight], other_track=True) == expected


def test_a_metric_may_be_zero_or_negative():
    assert [kind([-5] * 6 + [last], name="user.x") for last in (-5, -6, -4)] == ["unchanged", "regressed", "improved"]
    assert kind([0] * 6 + [1], sign=1, name="user.errors") == "regressed"


def least_red_loss_pct(past, nights=1, draws=1, others=()):
    """To a tenth of a percent."""

    def is_red(tenths):
        one = case([*past, *[[100 - tenths / 10] * draws] * nights])
        return decide(one, SweepNoise([one, *others])).kind == "regressed"

    return bisect_left(range(900), True, key=is_red) / 10


def test_the_least_loss_that_is_red_grows_with_the_noise_the_number_of_series_and_their_spikes():
    calm, spiky = case([100] * 21), case([100, 100, 100, 20, 100, 100] * 4)
    assert [
        least_red_loss_pct([100]),
        least_red_loss_pct(WIDE),
        least_red_loss_pct(WIDE, others=[calm] * 300),
        least_red_loss_pct([value**2 / 100 for value in WIDE] * 5, nights=33),
    ] == [16.6, 13.1, 22.5, 7.5]
    one = case([100] * 8 + [80])
    chance = Shift(one, one.open_nights, SweepNoise([one, spiky]), 1)._chance(5, 5, 0.2)
    assert chance == pytest.approx(2.22e-05, rel=0.01)


def test_an_alarm_outlasts_seven_nights_that_neither_show_nor_clear_it():
    past = [*[100, 101.5, 98.5] * 10, [95] * 7]
    assert [kind([*past, *[97.1] * nights]) == "regressed" for nights in (7, 8)] == [True, False]


def varied_case(rng):
    """Noise, spikes, wander and perhaps a step, all of random sizes, so that many cases lie near some threshold."""
    sigma, spikes, count = rng.uniform(0.003, 0.04), rng.choice([0, 0.03, 0.15]), rng.choice([2, 6, 12, 25, 50, 130])
    step, began = rng.uniform(-0.2, 0.05), count - rng.choice([1, 1, 2, 3, 5, 9, 14, 22, 35])
    ended = count - rng.choice([0, 0, 1, 3, 7, 9])

    def draw(night):
        spike = rng.uniform(-0.3, 0) * (rng.random() < spikes)
        return 100 * math.exp(rng.gauss(0, sigma) + spike + step * (began <= night < ended))

    return case([[draw(night) for _ in range(rng.choice([1, 1, 1, 5, 7]))] for night in range(count)])


@pytest.mark.parametrize(
    ("first", "swing", "baseline"), [(113, 0.5, 113), (113, 4, 100), (117, 3, 117), (117, 9, 100), (118, 9, 118)]
)
def test_a_first_night_sets_the_baseline_only_if_luck_does_not_explain_it(first, swing, baseline):
    assert verdict([first, *[100, 100 + swing, 100 - swing] * 6, 100]).baseline == pytest.approx(baseline)


@pytest.mark.parametrize(("later", "baseline"), [([100] * 4, 113), ([[100, 111, 100], 100], 100), ([113] * 3, 113)])
def test_a_run_that_gets_back_undoes_an_early_fall_however_late_but_a_repair_does_not(later, baseline):
    assert verdict([113, *[100, 100.5, 99.5] * 14, *later, 100]).baseline == baseline


def test_a_census_of_varied_cases_is_as_it_was_when_the_gate_was_last_replayed():
    """If this fails, a constant or a rule has changed: run benchmarks/gate_replay.py, and update docs/gate.md."""
    rng, census = random.Random(0), Counter()
    for _ in range(150):
        cases = [varied_case(rng) for _ in range(10)]
        noise = SweepNoise(cases)
        for found in (decide(each, noise) for each in cases):
            census.update({found.kind: 1, "again": found.measure_again, "nights": len(found.nights)})
            census.update(baselines=round(found.baseline or 0, 1), noise=round(found.noise_pct or 0, 2))
    assert {name: round(total, 1) for name, total in census.items()} == CENSUS


CENSUS = {
    "no baseline": 230,
    "again": 181,
    "nights": 2341,
    "baselines": 125726.1,
    "noise": 3369.6,
    "unchanged": 990,
    "inconclusive": 55,
    "in doubt": 70,
    "regressed": 132,
    "improved": 23,
}
