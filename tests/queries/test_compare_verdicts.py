import random

import pytest

import axsweep as api
from axsweep.analysis.comparison import Line, SeriesPair, judged_together
from axsweep.analysis.intervals import change_with_p_value
from tests.store.builders import make_run, night
from tests.store.databases import store


def verdicts(sides):
    changes = (change_with_p_value(before, after) for before, after in sides)
    lines = [Line("metric", "fps", "fps", None, None, change, p_value=p_value) for change, p_value in changes]
    return [line.verdict for line in judged_together([SeriesPair(None, None, lines, [], ())])[0].lines]


def draw(rng, level, count):
    return [level * rng.lognormvariate(0, 0.02) for _ in range(count)]


def compared(points):
    """`points` holds the fps of each model's runs in sweeps a and b."""
    runs = [
        make_run(id=f"{sweep}.{model}.{n}", sweep=sweep, started_at=night(day, n), model=f"m{model}", fps=fps)
        for model, sides in enumerate(points)
        for day, (sweep, values) in enumerate(zip("ab", sides, strict=True))
        for n, fps in enumerate(values)
    ]
    store("a.db", *runs)
    return api.compare("sweep=a", "sweep=b", metrics="fps", db="a.db")


def test_a_halving_amid_wild_runs_is_not_within_noise():
    table = compared([([25.9, 25.7, 26.1, 7.6, 22.5], [13.3, 13.3, 10.5])])
    assert [row["verdict"] for row in table] == ["too few runs"]
    assert "Measure more" in str(table)


def test_many_equal_points_get_no_verdict_and_the_one_that_fell_does():
    rng = random.Random(1)
    points = [(draw(rng, 100, 5), draw(rng, 100 if model else 75, 5)) for model in range(100)]
    found = [(row["model"], row["verdict"]) for row in compared(points) if row["verdict"] in ("better", "worse")]
    assert found == [("m0", "worse")]


@pytest.mark.parametrize(("rows", "runs"), [(1, 3), (30, 3), (30, 10)])
def test_about_one_table_of_equal_points_in_twenty_has_any_change(rows, runs):
    rng = random.Random(rows + runs)
    tables = [verdicts((draw(rng, 100, runs), draw(rng, 100, runs)) for _ in range(rows)) for _ in range(300)]
    assert sum("better" in table or "worse" in table for table in tables) <= 0.08 * len(tables)


def test_a_real_loss_is_found_and_never_called_noise():
    rng = random.Random(2)
    found = verdicts((draw(rng, 100, 3), draw(rng, 90, 3)) for _ in range(300))
    assert found.count("worse") > 240
    assert set(found) == {"worse", "too few runs"}


def test_a_side_that_rests_on_disturbed_runs_says_so():
    store("a.db", make_run(id="a.0", sweep="a"), make_run(id="b.0", sweep="b", disturbance="the host was busy"))
    table = api.compare("sweep=a", "sweep=b", db="a.db")
    assert (table[0]["a_disturbed"], table[0]["b_disturbed"]) == (0, 1)
    assert "B rests on disturbed runs at 1 of 1 points" in str(table)
