"""The test that `ab` looks at after every pair."""

import math
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from axsweep.analysis.sequential import FALSE_PASSES, anytime_interval, judge_losses
from benchmarks.ab_simulation import LEAST, NOISES, share_of


@pytest.mark.parametrize("noise", NOISES)
def test_equal_sides_seldom_raise_an_alarm_at_any_look_and_a_loss_seldom_passes(noise):
    assert share_of("worse", NOISES[noise], 0.0, 0.0, trials=1500, pairs=16) <= 0.01
    assert share_of("no worse", NOISES[noise], LEAST, LEAST, trials=300, pairs=16) <= FALSE_PASSES


def test_a_clear_loss_is_caught_and_equal_sides_pass():
    assert share_of("worse", NOISES["normal"], math.log(1.05), LEAST, trials=100, pairs=15) >= 0.97
    assert share_of("no worse", NOISES["normal"], 0.0, LEAST, trials=100, pairs=25) >= 0.97


def test_the_ends_are_where_the_mixed_likelihood_ratio_reaches_its_bound():
    dice = random.Random(1)
    values = [dice.gauss(1, 2) for _ in range(12)]
    shifted, c2 = [value - anytime_interval(values, 0.025, 2).low for value in values], 0.25
    squares, size = sum(value**2 for value in shifted), len(values) + c2
    ratio = math.sqrt(c2 / size) * (size * squares / (size * squares - sum(shifted) ** 2)) ** (len(values) / 2)
    assert ratio == pytest.approx(1 / 0.05)


def test_more_tests_need_more_evidence_for_an_alarm():
    losses = [0.05, 0.07, 0.04, 0.06, 0.05, 0.03, 0.06]
    assert [judge_losses(losses, LEAST, LEAST, tests).verdict for tests in (1, 400)] == ["worse", "undecided"]


@given(st.lists(st.floats(-1, 1), min_size=1, max_size=30))
def test_swapping_the_sides_swaps_worse_and_better(losses):
    one, other = (judge_losses([sign * loss for loss in losses], LEAST, LEAST, 2).verdict for sign in (1, -1))
    assert (one == "worse") == (other == "better")
