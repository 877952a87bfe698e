"""A power sensor, whatever its source, and its mean power over a stretch of time."""

import math
import statistics
import time
from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

# What a sensor measures, which tells which others it overlaps.
Domain = Literal["board", "board part", "platform", "package", "memory", "integrated gpu", "gpu", "part", "rail"]
_LEAST_UPDATES = 10
_LEAST_S = 0.5
_WRAP_CHECK_S = 1.0  # the quickest counter wraps in about a minute
_POLLS_PER_UPDATE = 5
_LEAST_POLL_S = 0.005
_EDGE_WAIT_S = 0.25


class SensorError(Exception):
    """A sensor gave no reading. The message names it, and says why."""


class Sensor(NamedTuple):
    name: str  # histories hold these names, and compare figures only where they agree
    domain: Domain
    read: Callable[[], float]  # joules so far if `counts_energy`, else watts; raises SensorError
    counts_energy: bool
    update_s: float  # how long it may give one value
    wraps_at_j: float | None = None


class Found(NamedTuple):
    sensors: list[Sensor]
    obstacles: list[str]  # why a sensor that the host has cannot be read, with the remedy


class TooShortError(SensorError):
    """The sensors update too seldom to tell the power of so short a time."""


class _EnergyCounter:
    """Timed from one change of its value to another, since between changes the value is stale."""

    def __init__(self, sensor: Sensor) -> None:
        self.sensor, self.joules = sensor, 0.0
        self.started_s = self.read_s = math.nan
        self._last_j = sensor.read()

    def advance(self) -> bool:
        """Read it, and tell whether it has moved."""
        now_j, self.read_s = self.sensor.read(), time.monotonic()
        step_j, self._last_j = now_j - self._last_j, now_j
        if step_j < 0:
            # After a true wrap the step is small. A counter that was reset would seem to have leapt.
            wraps_at_j = self.sensor.wraps_at_j or 0.0
            if not 0 <= (step_j := step_j + wraps_at_j) < wraps_at_j / 2:
                raise SensorError(f"the counter of {self.sensor.name} was reset")
        self.joules += step_j
        return step_j > 0


def _wait_for_changes(counters: Sequence[_EnergyCounter]) -> None:
    give_up_s = time.monotonic() + _EDGE_WAIT_S
    while counters and time.monotonic() < give_up_s:
        time.sleep(max(_LEAST_POLL_S, min(counter.sensor.update_s for counter in counters) / _POLLS_PER_UPDATE))
        counters = [counter for counter in counters if not counter.advance()]


def mean_watts(sensors: Sequence[Sensor], ends_within: Callable[[float | None], bool]) -> dict[str, float]:
    """Each sensor's mean power from now until `ends_within(seconds)`, which sleeps, is true. Raises SensorError.

    A sensor that shows no power at all, as in many virtual machines, is left out.
    """
    started_s = time.monotonic()
    counters = [_EnergyCounter(sensor) for sensor in sensors if sensor.counts_energy]
    gauges: dict[Sensor, list[float]] = {sensor: [] for sensor in sensors if not sensor.counts_energy}
    _wait_for_changes(counters)
    for counter in counters:
        counter.joules, counter.started_s = 0.0, counter.read_s
    wrapping = [counter for counter in counters if counter.sensor.wraps_at_j]
    period_s = min([*(sensor.update_s for sensor in gauges), *[_WRAP_CHECK_S] * bool(wrapping)], default=None)
    while not ends_within(period_s):
        for sensor, samples in gauges.items():
            samples.append(sensor.read())
        for counter in wrapping:
            if time.monotonic() - counter.read_s > _WRAP_CHECK_S / 2:
                counter.advance()

    seconds = time.monotonic() - started_s
    least_s = max(_LEAST_S, _LEAST_UPDATES * max(sensor.update_s for sensor in sensors))
    if seconds < least_s or not all(gauges.values()):
        raise TooShortError(f"the throughput pass took {seconds:.2f} s, and the sensors need {least_s:g} s")
    for counter in counters:
        counter.advance()
    _wait_for_changes(counters)
    watts = {sensor.name: statistics.fmean(samples) for sensor, samples in gauges.items()}
    watts |= {each.sensor.name: each.joules / (each.read_s - each.started_s) for each in counters if each.joules}
    return {name: value for name, value in watts.items() if value > 0}
