"""The gate's statistics, on plain values."""

import random

import pytest

from axsweep.analysis.nights import nights_of
from axsweep.gate.decide import decide
from axsweep.gate.gated import GatedMetric
from axsweep.gate.shift import SweepNoise, case_of
from axsweep.records.series import Sample
from benchmarks.gate_replay import figures
from tests.gate.builders import noisy


def sample(night, value, **fields):
    own = {"run": "", "sweep": str(night), "started_at": f"{night:04}", "status": "ok", "values": (value,)}
    return Sample(**dict.fromkeys(Sample._fields, False) | own | fields)


def case(values, accepted=None, sign=-1, name="fps", min_change=0.03, other_track=False):
    """A night is a value, or a list of its draws."""
    sweeps = [
        [sample(n, draw, confirmation=again, accepted=n == accepted) for again, draw in enumerate(draws)]
        for n, draws in enumerate(value if isinstance(value, list) else [value] for value in values)
    ]
    *past, tonight = nights_of(sweeps, 0)
    return case_of(past, tonight, GatedMetric(name, "fps", sign, min_change), other_track=other_track)


def verdict(values, **options):
    one = case(values, **options)
    return decide(one, SweepNoise([one]))


def kind(values, **options):
    return verdict(values, **options).kind


def kinds(values, first, **options):
    return {kind(values[:end], **options) for end in range(first + 1, len(values) + 1)}


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([100] * 4 + [91], "no baseline"),
        ([100] * 5 + [97], "regressed"),
        ([100] * 5 + [97.1], "unchanged"),
        ([100] * 5 + [0], "regressed"),
        ([0] * 6, "unchanged"),
        ([100] * 5 + [110], "improved"),
        ([100, 104, 96, 103, 97, 92], "inconclusive"),
        ([60, 60] + [100] * 6 + [90], "regressed"),
        ([100, 100, 60, 100, 100, 100, 90], "regressed"),
        ([100] * 5 + [60] + [100], "unchanged"),
        ([100] * 5 + [80] * 20 + [100], "unchanged"),
        ([100] * 5 + [80] * 20 + [90], "regressed"),
        ([100] * 5 + [80] * 2 + [100] * 5 + [80], "regressed"),
    ],
)
def test_verdicts(values, expected):
    assert kind(values) == expected


def test_the_good_direction_is_the_metrics():
    assert (kind([5] * 5 + [6], sign=1), kind([5] * 5 + [4], sign=1)) == ("regressed", "improved")


@pytest.mark.parametrize("seed", range(5))
def test_a_regression_stays_red_on_every_night_and_a_fix_is_green_at_once(seed):
    values = noisy(100, 20, 0.015, seed) + noisy(88, 60, 0.015, seed + 9)
    assert kinds(values, 20) == {"regressed"}
    assert "regressed" not in kinds(values + noisy(100, 20, 0.015, seed + 20), 80)


@pytest.mark.parametrize("seed", range(10))
def test_a_small_regression_is_not_absorbed_by_a_young_baseline(seed):
    values = noisy(100, 6, 0.008, seed) + noisy(95, 15, 0.008, seed + 50)
    nightly = [kind(values[:end]) for end in range(7, len(values) + 1)]
    assert set(nightly[nightly.index("regressed") :]) == {"regressed"}


def test_a_small_step_in_a_noisy_series_turns_red_as_nights_add_up():
    values = noisy(100, 30, 0.025) + noisy(94, 30, 0.025, 1)
    assert kinds(values, 50) == {"regressed"}


@pytest.mark.parametrize(("rate", "flat", "nights"), [(0.01, 10, 8), (0.01, 0, 16), (0.001, 0, 100), (0.0002, 10, 400)])
def test_creep_adds_up(rate, flat, nights):
    values = [value * (1 - rate) ** max(0, night - flat) for night, value in enumerate(noisy(100, flat + nights))]
    assert kind(values) == "regressed"


def test_a_lasting_improvement_becomes_the_level_and_a_brief_one_does_not():
    assert [kind([100] * 8 + [120] * nights) for nights in (1, 5, 6)] == ["improved", "improved", "unchanged"]
    assert kind([100] * 8 + [120] * 5 + [100]) == "regressed"
    assert kinds([100] * 8 + [120] * 3 + [100] * 8, 11) == {"unchanged"}


def test_an_accepted_level_holds_from_its_first_night_and_a_further_fall_is_red():
    assert kinds([100] * 8 + [80] * 10, 8, accepted=8) == {"unchanged"}
    assert kinds([100] * 8 + [80] + [72] * 10, 9, accepted=8) == {"regressed"}
    assert kind([100] * 8 + [80] * 3 + [100] * 6 + [80], accepted=8) == "regressed"


def test_one_fall_among_three_hundred_quiet_series_is_the_only_alarm():
    cases = [case(noisy(100, 21, 0.01, seed)) for seed in range(300)] + [case([*noisy(100, 20, 0.01), 90])]
    noise = SweepNoise(cases)
    assert [n for n, each in enumerate(cases) if decide(each, noise).kind == "regressed"] == [300]


def test_with_heavy_tails_confirmation_keeps_alarms_rare_and_still_catches_steps():
    rng = random.Random(0)
    spiky = [
        [rng.lognormvariate(0, 0.01) * (rng.uniform(1.05, 1.4) if n < 4 else 1) for n in range(100)] for _ in range(20)
    ]
    found = figures(spiky, nights=50, series=60, history=50, confirm=True, seed=0)
    assert found["unchanged_nights_red_pct"] <= 2
    assert found["unchanged_nights_not_green_pct"] <= 5
    assert found["steps_red_that_night_pct"] >= 80
    assert found["large_steps_ever_green"] == 0
