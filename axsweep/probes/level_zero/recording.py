"""Keep a device's raw reads on disk while a run is measured, and calculate them once it is over."""

import marshal
import math
import struct
from collections import defaultdict
from collections.abc import Callable
from ctypes import Array, c_uint32, sizeof
from typing import IO, Any, NamedTuple

from axsweep.probes import Observations
from axsweep.probes.level_zero.aggregate import Column, PassTotals
from axsweep.probes.level_zero.devices import Stream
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


class _Calculator:
    """Calculates one group's reads, which must come in order: a driver takes differences between reports.

    It uses the multiple-metrics extension where the driver has it.
    """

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


class Recording:
    """A driver's error costs this device's counters, and no other's."""

    def __init__(self, stream: Stream, scratch: IO[bytes]) -> None:
        self._stream = stream
        self._scratch = scratch
        self._calculator = _Calculator(stream.group, len(stream.metrics))
        self._reads = 0
        self._error: DriverError | None = None

    def read(self, pass_name: str) -> None:
        """Put what the device has gathered down to this pass ("" between passes)."""
        if self._error is None:
            try:
                marshal.dump((pass_name, self._stream.read()), self._scratch)
                self._reads += 1
            except DriverError as error:
                self._error = error

    def collected(self, marked: bool, progress: Callable[[], None]) -> Observations:
        """If no pass was `marked`, everything belongs to one named `all`."""
        device = self._stream.device
        try:
            passes = self._totals(progress)
        except DriverError as error:
            return Observations(notes=[f"No counters from device {device.name}: {error}. Check the GPU's driver."])
        passes = {name or "all": totals for name, totals in passes.items() if name or not marked}
        dropped = [name for name, totals in passes.items() if totals.dropped_reads]
        empty = [name for name, totals in passes.items() if not (totals.reports or totals.dropped_reads)]
        notes = []
        if dropped:
            notes.append(
                f"Device {device.name} dropped counter data in pass {', '.join(dropped)}: sums there are NULL, and "
                "means cover only the reports that arrived. Raise counters.period_ms."
            )
        if len(empty) == len(passes):
            notes.append(f"Device {device.name} gave no counter reports. Lower counters.period_ms, or run for longer.")
        facts = {
            "name": device.name,
            "driver_version": str(device.driver_version),
            "extension_version": device.extension_version,
            "calculation": "multiple sets" if self._calculator.multiple else "single set",
            "period_ns": str(self._stream.period_ns),
        }
        return Observations(
            [counter for name, totals in passes.items() for counter in totals.counters(device.name, name)],
            {f"counters.device.{device.number}.{name}": value for name, value in facts.items()},
            notes,
        )

    def _totals(self, progress: Callable[[], None]) -> dict[str, PassTotals]:
        if self._error:
            raise self._error
        passes: dict[str, PassTotals] = defaultdict(lambda: PassTotals(self._stream.metrics))
        self._scratch.seek(0)
        # Reads between passes are calculated too, or the driver would add that time to the next pass's first report.
        for _ in range(self._reads):
            pass_name, raw = marshal.load(self._scratch)
            data_sets, dropped = self._calculator.data_sets(raw) if raw else ([], raw is None)
            passes[pass_name].add(data_sets)
            passes[pass_name].dropped_reads += dropped
            progress()
        return passes
