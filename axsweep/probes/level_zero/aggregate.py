"""Fold a pass's reports into one value for each metric and data set, in constant memory."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import compress
from operator import mul
from typing import Literal, NamedTuple

from axsweep.probes.level_zero.loader import MetricType
from axsweep.records.run import Counter
from axsweep.records.schema import finite

Column = Sequence[float]  # one metric's value in each report
Rule = Literal["sum", "mean", "rate", "first"]

_WEIGHT_BY_RULE = {"mean": "GpuCoreClocks", "rate": "GpuTime"}  # both rules are weighted means
_RULE_BY_NAME: dict[str, Rule] = {"GpuTime": "sum", "AvgGpuCoreFrequencyMHz": "mean"}
_RULE_BY_TYPE: dict[int, Rule] = {
    MetricType.EVENT: "sum",
    MetricType.THROUGHPUT: "sum",
    MetricType.DURATION: "mean",
    MetricType.RATIO: "mean",
    MetricType.TIMESTAMP: "first",
    MetricType.RAW: "first",
}


class Metric(NamedTuple):
    name: str
    type: int
    unit: str

    @property
    def rule(self) -> Rule | None:
        """None for a flag or a range, of which no one number speaks for a pass."""
        rule = _RULE_BY_NAME.get(self.name) or _RULE_BY_TYPE.get(self.type)
        return _rule_by_unit(self.unit) if rule == "sum" else rule


@cache
def _rule_by_unit(unit: str) -> Rule:
    """Drivers give rates (GBpS, bytes/s, MHz) and percentages the same types as counts, but they don't add up."""
    if re.search(r"%|percent|(/|per )(cycle|clock|clk)", unit, re.IGNORECASE):
        return "mean"
    return "rate" if re.search(r"/|\bper\b|(bps|hz)$", unit, re.IGNORECASE) else "sum"


class _SetTotals:
    def __init__(self, metrics: Sequence[Metric]) -> None:
        self._metrics = metrics
        self._totals: list[float] = [0] * len(metrics)  # integers stay exact, however large
        self._weights: dict[str, float] = dict.fromkeys(_WEIGHT_BY_RULE, 0)
        self.reports = 0

    def add(self, columns: Sequence[Column]) -> None:
        if not (reports := len(columns[0])):
            return
        pairs = list(zip(self._metrics, columns, strict=True))
        by_name = {metric.name: column for metric, column in pairs}
        by_rule = {rule: by_name.get(name, [1] * reports) for rule, name in _WEIGHT_BY_RULE.items()}
        for index, (metric, column) in enumerate(pairs):
            if metric.rule == "sum":
                self._totals[index] += sum(column)
            elif metric.rule in by_rule:
                weights = by_rule[metric.rule]
                # A report of no clocks may hold 0/0, which must not spoil the others.
                self._totals[index] += sum(map(mul, compress(column, weights), filter(None, weights)))
            elif metric.rule == "first" and not self.reports:
                self._totals[index] = column[0]
        for rule, weights in by_rule.items():
            self._weights[rule] += sum(weights)
        self.reports += reports

    def values(self, complete: bool) -> Iterator[tuple[str, tuple[float | None, str]]]:
        for metric, total in zip(self._metrics, self._totals, strict=True):
            if metric.rule in self._weights:
                weight = self._weights[metric.rule]
                yield metric.name, (finite(total / weight) if weight else None, metric.unit)
            elif metric.rule:
                # A sum that lacks reports is too low by an unknown amount.
                yield metric.name, (finite(total) if complete or metric.rule == "first" else None, metric.unit)


class PassTotals:
    """One device's reports in one pass."""

    def __init__(self, metrics: Sequence[Metric]) -> None:
        self._metrics = metrics
        self._sets = [_SetTotals(metrics)]
        self.dropped_reads = 0

    @property
    def reports(self) -> int:
        return sum(totals.reports for totals in self._sets)

    def add(self, data_sets: Sequence[Sequence[Column]]) -> None:
        self._sets.extend(_SetTotals(self._metrics) for _ in data_sets[len(self._sets) :])
        for totals, columns in zip(self._sets, data_sets, strict=False):
            totals.add(columns)

    def counters(self, device: str, pass_name: str) -> Iterator[Counter]:
        """With `reports` for each data set, and the device's `dropped_reads` under data set 0."""
        yield Counter(device, 0, pass_name, "dropped_reads", float(self.dropped_reads), "reads")
        for index, totals in enumerate(self._sets):
            yield Counter(device, index, pass_name, "reports", float(totals.reports), "reports")
            if totals.reports:
                for name, (value, unit) in dict(totals.values(complete=not self.dropped_reads)).items():
                    yield Counter(device, index, pass_name, name, value, unit)
