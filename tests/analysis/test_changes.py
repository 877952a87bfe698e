import math
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from axsweep.analysis import find_changes
from tests.gate.builders import noisy


@pytest.mark.parametrize("seed", range(5))
def test_planted_steps_are_found_where_they_are_and_spikes_are_not(seed):
    values = [
        level * noise
        for level, noise in zip([100] * 40 + [90] * 700 + [95] * 30, noisy(1, 770, seed=seed), strict=True)
    ]
    values[20] = values[300] = values[301] = 50
    assert find_changes(values) == [40, 740]
    assert find_changes([value * 1e-6 for value in values]) == [40, 740]


def test_a_step_is_found_on_its_third_night():
    assert [find_changes(noisy(100, 30) + [95] * nights) for nights in (1, 2, 3)] == [[], [], [30]]
    assert find_changes([100] * 5 + [80] * 3) == [5]


@pytest.mark.parametrize("values", [[], [1], [5] * 50, [0] * 50, noisy(100, 365, 0.05), [100] * 20 + [100.1] * 20])
def test_a_history_without_a_step_has_none(values):
    assert find_changes(values) == []


def test_gaps_keep_their_places_and_zero_is_a_level():
    assert find_changes([None, math.nan, *[100] * 10, math.inf, *[0] * 10]) == [13]


@given(st.lists(st.floats(), max_size=60))
def test_any_numbers_give_rising_indexes_within_them(values):
    found = find_changes(values)
    assert found == sorted(set(found))
    assert all(0 < index < len(values) for index in found)


def test_intervals_and_bottlenecks_load_no_numpy():
    code = "import sys, axsweep.analysis.intervals, axsweep.analysis.bottleneck; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
