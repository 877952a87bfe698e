"""A power sensor, whatever its source."""

from collections.abc import Callable
from typing import Literal, NamedTuple

# What a sensor measures, which tells which others it overlaps.
Domain = Literal["board", "board part", "platform", "package", "memory", "integrated gpu", "gpu", "part", "rail"]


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
