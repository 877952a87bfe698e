"""Choose the sensors to add up, so that no watt is counted twice."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from axsweep.probes.energy.nvml import nvml_sensors
from axsweep.probes.energy.sensor import Domain, Found, Sensor
from axsweep.probes.energy.sysfs import find_sysfs_sensors

CHOICE_VARIABLE = "AXSWEEP_SENSORS"
ROOT_VARIABLE = "AXSWEEP_SENSOR_ROOT"
_BOARD_PARTS = 3


@contextlib.contextmanager
def chosen_sensors() -> Iterator[Found]:
    """The host's sensors, or those that the user names. They can be read until the block ends."""
    named = [name.strip() for name in os.environ.get(CHOICE_VARIABLE, "").split(",") if name.strip()]
    if named == ["none"]:
        yield Found([], [f"{CHOICE_VARIABLE} is none"])
        return
    root = Path(os.environ.get(ROOT_VARIABLE) or "/")
    sensors, obstacles = find_sysfs_sensors(root)
    needs_nvml = not named or any(name.startswith("nvidia") for name in named)
    with nvml_sensors(root) if needs_nvml else contextlib.nullcontext(Found([], [])) as gpus:
        found = Found(sensors + gpus.sensors, obstacles + gpus.obstacles)
        yield _named(found, named) if named else without_overlaps(found)


def without_overlaps(found: Found) -> Found:
    def of(*domains: Domain) -> list[Sensor]:
        return [sensor for sensor in found.sensors if sensor.domain in domains]

    if board := of("board")[:1] or (len(of("board part")) == _BOARD_PARTS and of("board part")):
        return Found(board, [])
    # `psys` holds the package, but misreads on some laptops, so it is the last resort.
    processor = of("package", "memory") if of("package") else of("integrated gpu") or of("platform")
    if chosen := processor + of("gpu"):
        return Found(chosen, found.obstacles)
    if len(rails := of("rail", "board part")) > 1:
        names = ", ".join(rail.name for rail in rails)
        advice = f"name those that don't overlap in {CHOICE_VARIABLE}, with commas between"
        return Found([], [*found.obstacles, f"some of the rails {names} may feed others; {advice}"])
    return Found(rails, found.obstacles)


def _named(found: Found, names: list[str]) -> Found:
    readable = {sensor.name: sensor for sensor in found.sensors}
    if absent := [name for name in names if name not in readable]:
        fault = f"{CHOICE_VARIABLE} names {absent[0]}, but the readable sensors are: {', '.join(readable) or 'none'}"
        return Found([], [fault, *found.obstacles])
    return Found([readable[name] for name in dict.fromkeys(names)], [])
