"""Measure the host's power during a run's throughput pass, from whatever sensors it has."""

import contextlib
import os
import selectors
import threading
from dataclasses import replace
from typing import Self

from axsweep.probes import Observations, Probe
from axsweep.probes.energy.choice import chosen_sensors
from axsweep.probes.energy.sensor import SensorError, TooShortError, mean_watts
from axsweep.probes.fitness import Finding
from axsweep.records.energy import ENERGY_SENSORS
from axsweep.records.run import RunRecord
from axsweep.records.schema import metrics_of

_PASS = b"throughput"
_WORKER_ENDED = b"worker ended"
_FINISH_S = 5.0
_MISSING = "energy.missing"


class EnergyMeter(Probe):
    """A thread that sleeps until the throughput pass begins. On a host with no sensor there is no thread."""

    def __enter__(self) -> Self:
        self._seen = Observations()
        self._thread: threading.Thread | None = None
        self._resources = contextlib.ExitStack()
        try:
            self._sensors, obstacles = self._resources.enter_context(chosen_sensors())
            self._seen = Observations(provenance={_MISSING: "; ".join(obstacles)} if obstacles else {})
        except OSError as error:
            self._seen, self._sensors = _fault(error), []
        if self._sensors:
            marks, self.marks_fd = os.pipe()
            self._thread = threading.Thread(target=self._watch, args=[marks], name="energy meter", daemon=True)
            self._thread.start()
        return self

    def finish(self) -> Observations:
        if self._thread and self.marks_fd is not None:
            # Closing alone would not do, since a process that the worker started may still hold the pipe.
            with contextlib.suppress(OSError):
                os.write(self.marks_fd, _WORKER_ENDED + b"\n")
            self._thread.join(_FINISH_S)
            if self._thread.is_alive():
                return _fault("a sensor hangs")
        return self._seen

    def __exit__(self, *exception: object) -> None:
        if self.marks_fd is not None:
            os.close(self.marks_fd)
        self._resources.close()

    def _watch(self, descriptor: int) -> None:
        with open(descriptor, "rb", buffering=0) as marks, selectors.DefaultSelector() as selector:
            selector.register(marks, selectors.EVENT_READ)
            lines = (line.strip() for line in marks)
            if next((line for line in lines if line in (_PASS, _WORKER_ENDED)), None) != _PASS:
                return
            try:
                watts = mean_watts(self._sensors, lambda seconds: bool(selector.select(seconds)))
                seen = _observations(watts)
                self._seen = replace(seen, provenance=self._seen.provenance | seen.provenance)
            except TooShortError as error:
                self._seen = Observations(provenance={_MISSING: str(error)})
            except (SensorError, OSError, ValueError) as error:
                self._seen = _fault(error)
            # The pipe stays open to the end, so that a worker that takes SIGPIPE's default action survives its marks.
            next((line for line in lines if line == _WORKER_ENDED), None)


def _observations(watts: dict[str, float]) -> Observations:
    if not watts:
        return Observations(provenance={_MISSING: "the sensors show no power, as in many virtual machines"})
    return Observations(readings={"power_w": sum(watts.values())}, provenance={ENERGY_SENSORS: ",".join(sorted(watts))})


def _fault(cause: object) -> Observations:
    return Observations(provenance={_MISSING: str(cause)}, notes=[f"no energy figure: {cause}"])


def with_energy_per_frame(run: RunRecord) -> RunRecord:
    """A run that gave no fps has no throughput pass, and so keeps no power either."""
    readings = dict(run.readings)
    if (power_w := readings.pop("power_w", None)) and (fps := metrics_of(run).get("fps")):
        readings |= {"power_w": power_w, "energy_j_per_frame": power_w / fps}
    return replace(run, readings=readings)


def energy_findings(watch_s: float) -> list[Finding]:
    """For `doctor`: the power that each sensor shows now, or why there is none. No sensor is no fault of the host."""
    with chosen_sensors() as (sensors, obstacles):
        found = obstacles if sensors or obstacles else ["none: no powercap zone, hwmon power chip or NVIDIA driver"]
        if sensors:
            over = threading.Event()
            threading.Timer(max(watch_s, 11 * max(sensor.update_s for sensor in sensors)), over.set).start()
            try:
                watts = mean_watts(sensors, over.wait)
                shown = ", ".join(f"{name} {value:.1f} W" for name, value in sorted(watts.items()))
                found = [shown or _observations(watts).provenance[_MISSING], *found]
            except SensorError as error:
                found = [str(error), *found]
    return [Finding("energy sensors", text) for text in found]
