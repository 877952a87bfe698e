"""Turn one read's raw reports into numbers, with the multiple-metrics extension where the driver has it."""

import math
import struct
from ctypes import Array, c_uint32, sizeof
from typing import Any, NamedTuple

from axsweep.probes.level_zero.aggregate import Column
from axsweep.probes.level_zero.loader import CALCULATE_VALUES, DriverError, Result, TypedValue, ValueType, call

_FORMATS: dict[int, str] = {
    ValueType.UINT32: "I",
    ValueType.UINT64: "Q",
    ValueType.FLOAT32: "f",
    ValueType.FLOAT64: "d",
    ValueType.BOOL8: "B",
}


class _Values(NamedTuple):
    counts: list[int]  # of the values in each data set
    values: Array[TypedValue]  # the sets back to back, each report after report
    total: int
    dropped: bool


class Calculator:
    """Calculates one group's reads, which must come in order: a driver takes differences between reports."""

    def __init__(self, group: int, metric_count: int) -> None:
        self._group = group
        self._metric_count = metric_count
        # Intel's driver has the call without advertising the extension, so only trying it can tell.
        self.multiple = True

    def data_sets(self, raw: bytes) -> tuple[list[list[Column]], bool]:
        """A column for each metric of each data set, and whether data was dropped. Raises DriverError."""
        counts, values, total, dropped = self._calculate((self._group, CALCULATE_VALUES, len(raw), raw))
        if sum(counts) != total or total > len(values):
            raise DriverError(
                f"data sets of {counts} values don't make the total of {total}, in room for {len(values)}"
            )
        if not self._metric_count or any(count % self._metric_count for count in counts):
            raise DriverError(f"data sets of {counts} values aren't whole reports of {self._metric_count} metrics")
        memory, sets, start = memoryview(bytes(values)), [], 0
        for count in counts:
            end = start + count * sizeof(TypedValue)
            sets.append([self._column(memory[start:end], metric) for metric in range(self._metric_count)])
            start = end
        return sets, dropped

    def _calculate(self, read: tuple[Any, ...]) -> _Values:
        if self.multiple:
            try:
                return _several_sets(read)
            except DriverError as error:
                if error.result != Result.ERROR_UNSUPPORTED_FEATURE:
                    raise
                self.multiple = False
        return _one_set(read)

    def _column(self, reports: memoryview, metric: int) -> Column:
        """Each value is read as its own tag says. One of a type that we don't know is NaN."""

        def field(offset: int, code: Any) -> Any:
            width = struct.calcsize(code)
            first, step = metric * sizeof(TypedValue) + offset, self._metric_count * sizeof(TypedValue)
            return reports.cast(code)[first // width :: step // width].tolist()

        if not reports:
            return []
        tags = field(TypedValue.type.offset, "I")
        readings = {tag: field(TypedValue.value.offset, _FORMATS[tag]) for tag in _FORMATS.keys() & tags}
        return [readings[tag][report] if tag in readings else math.nan for report, tag in enumerate(tags)]


def _several_sets(read: tuple[Any, ...]) -> _Values:
    name, set_count, total = "zetMetricGroupCalculateMultipleMetricValuesExp", c_uint32(), c_uint32()
    dropped = call(name, *read, set_count, total, None, None)
    # The first answer is only an upper bound: the second call says how much it really wrote.
    counts, values = (c_uint32 * set_count.value)(), (TypedValue * total.value)()
    if total.value:
        dropped |= call(name, *read, set_count, total, counts, values)
    if set_count.value > len(counts):
        raise DriverError(f"the driver claims {set_count.value} data sets in room for {len(counts)}")
    return _Values(list(counts[: set_count.value]), values, total.value, dropped)


def _one_set(read: tuple[Any, ...]) -> _Values:
    name, total = "zetMetricGroupCalculateMetricValues", c_uint32()
    dropped = call(name, *read, total, None)
    values = (TypedValue * total.value)()
    if total.value:
        dropped |= call(name, *read, total, values)
    return _Values([total.value], values, total.value, dropped)
