import random

import pytest

from axsweep.analysis.intervals import Interval, change_with_p_value, median_interval
from axsweep.student_t import student_quantile


def change_interval(before, after):
    return change_with_p_value(before, after)[0]


@pytest.mark.parametrize(("tail", "degrees", "tabled"), [(0.025, 1, 12.706), (0.025, 4, 2.776), (0.0005, 9, 4.781)])
def test_students_quantiles_match_the_tables(tail, degrees, tabled):
    assert student_quantile(tail, degrees) == pytest.approx(tabled, abs=1e-3)


def test_one_value_has_no_interval_and_equal_values_have_no_width():
    assert median_interval([3.0]) == Interval(3.0, None, None)
    assert median_interval([0.0, 0.0]) == Interval(0, 0, 0)
    assert change_interval([2.0], [3.0]) == Interval(50)
    assert change_interval([2.0, 2.0], [3.0, 3.0]) == Interval(50, 50, 50)
    assert change_interval([0.0], [3.0]) is None


@pytest.mark.parametrize("count", [2, 3, 5, 6, 20])
def test_intervals_cover_the_truth_95_times_in_100(count):
    rng = random.Random(count)

    def draw(level, size=count):
        return [level * rng.lognormvariate(0, 0.05) for _ in range(size)]

    medians = [median_interval(draw(100)) for _ in range(1000)]
    changes = [change_interval(draw(100), draw(110, size)) for size in (1, count) for _ in range(500)]
    assert 930 <= sum(low <= 100 <= high for _, low, high in medians) <= 985
    assert 930 <= sum(low <= 10 <= high for _, low, high in changes) <= 985
