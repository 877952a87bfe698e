"""A recipe's own metrics as columns of a sweep's table."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from statistics import median
from typing import NamedTuple

from axsweep.records.run import RunRecord
from axsweep.records.user_metrics import USER_PREFIX, full_name, short_name, user_metric_named
from axsweep.report.table import Column

MOST_FOR_PEOPLE = 4


class UserColumns(NamedTuple):
    columns: list[Column]
    cells: list[dict[str, float]]  # of each point
    notes: list[str]


def user_columns(points: Iterable[Sequence[RunRecord]]) -> UserColumns:
    """The medians of each point's repeats. A name that has several units gets a column for each, by its full name."""
    medians = list(map(_medians, points))
    names = list(dict.fromkeys(name for point in medians for name in point))
    meanings = Counter(map(short_name, names))
    keys = {name: short_name(name) if meanings[short_name(name)] == 1 else name for name in names}
    columns = [
        Column(key, key if key == name else f"{key} {user_metric_named(name).unit}".strip(), None, n < MOST_FOR_PEOPLE)
        for n, (name, key) in enumerate(keys.items())
    ]
    cells = [{keys[name]: value for name, value in point.items()} for point in medians]
    note = f"The table for people has {MOST_FOR_PEOPLE} of the {len(names)} user metrics; JSON and CSV have them all."
    return UserColumns(columns, cells, [note] if len(names) > MOST_FOR_PEOPLE else [])


def _medians(repeats: Sequence[RunRecord]) -> dict[str, float]:
    """By full name."""
    values = defaultdict[str, list[float]](list)
    for run in repeats:
        for name, metric in run.user_metrics.items() if run.status == "ok" else ():
            values[full_name(USER_PREFIX + name, metric.unit, metric.better)].append(metric.value)
    return {name: median(each) for name, each in values.items()}
