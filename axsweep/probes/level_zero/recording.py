"""Keep a device's raw reads on disk while a run is measured, and calculate them once it is over."""

import marshal
from collections import defaultdict
from collections.abc import Callable
from typing import IO

from axsweep.probes import Observations
from axsweep.probes.level_zero.aggregate import PassTotals
from axsweep.probes.level_zero.calculate import Calculator
from axsweep.probes.level_zero.devices import Stream
from axsweep.probes.level_zero.loader import DriverError


class Recording:
    """A driver's error costs this device's counters, and no other's."""

    def __init__(self, stream: Stream, scratch: IO[bytes]) -> None:
        self._stream = stream
        self._scratch = scratch
        self._calculator = Calculator(stream.group, len(stream.metrics))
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
