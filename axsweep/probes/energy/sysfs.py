"""Find the power sensors in sysfs: powercap (RAPL), hwmon, and the IIO rails of older Jetsons."""

import os
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

from axsweep.host.machine import read_kernel_file
from axsweep.probes.energy.sensor import Domain, Found, Sensor, SensorError

_RAPL_UPDATE_S = 0.001
_HWMON_UPDATE_S = 0.1
_RAPL_DOMAINS: dict[str, Domain] = {"package": "package", "dram": "memory", "psys": "platform"}
_RAIL_DOMAINS: dict[str, Domain] = {
    **dict.fromkeys(("VDD_IN", "POM_5V_IN"), "board"),
    **dict.fromkeys(("VDD_GPU_SOC", "VDD_CPU_CV", "VIN_SYS_5V0"), "board part"),  # AGX Orin has no total
}


def find_sysfs_sensors(root: Path) -> Found:
    """`root` is the folder that holds `sys`."""
    found = Found([], [])
    for sensor in _with_distinct_names([*_powercap(root), *_hwmon(root), *_iio(root)]):
        try:
            sensor.read()
            found.sensors.append(sensor)
        except SensorError as error:
            found.obstacles.append(str(error))
    return found


def _reader(scale: float, *paths: Path) -> Callable[[], float]:
    """Reads the product of the files' numbers."""

    def read() -> float:
        value = scale
        for path in paths:
            try:
                descriptor = os.open(path, os.O_RDONLY)
                try:
                    value *= int(os.read(descriptor, 32))
                finally:
                    os.close(descriptor)
            except PermissionError:
                raise SensorError(f"only root may read {path}; run: sudo chmod a+r {path}") from None
            except (OSError, ValueError) as error:
                raise SensorError(f"{path} gives no number ({error})") from None
        return value

    return read


def _powercap(root: Path) -> Iterator[Sensor]:
    """AMD's zones have Intel's names too. `intel-rapl-mmio` repeats them, so it is left out."""
    for zone in sorted(root.glob("sys/class/powercap/intel-rapl:*")):
        name = read_kernel_file(zone / "name")
        domain = _RAPL_DOMAINS.get(name.partition("-")[0], "part")
        if zone.name.count(":") == 2:
            name = f"{read_kernel_file(zone.with_name(zone.name.rpartition(':')[0]) / 'name')}/{name}"
        wraps_at_j = _number(zone / "max_energy_range_uj") / 1e6 or None
        yield Sensor(name, domain, _reader(1e-6, zone / "energy_uj"), True, _RAPL_UPDATE_S, wraps_at_j)


def _hwmon(root: Path) -> Iterator[Sensor]:
    # The numbers of hwmon's folders change from boot to boot, and their devices' addresses do not.
    for chip in sorted(root.glob("sys/class/hwmon/hwmon*"), key=lambda chip: (chip / "device").resolve()):
        name = read_kernel_file(chip / "name")
        update_s = max(_HWMON_UPDATE_S, _number(chip / "update_interval") / 1000)
        if name == "ina3221":
            for channel in (1, 2, 3):  # the higher numbers are shunt voltages and sums
                millivolts, milliamps = chip / f"in{channel}_input", chip / f"curr{channel}_input"
                if milliamps.exists() and read_kernel_file(chip / f"in{channel}_enable") != "0":
                    label = read_kernel_file(chip / f"in{channel}_label") or f"{name}/{channel}"
                    yield _rail(label, _reader(1e-6, millivolts, milliamps), update_s)
        elif name.startswith("ina2") and (chip / "power1_input").exists():
            label = read_kernel_file(chip / "label") or name
            yield _rail(label, _reader(1e-6, chip / "power1_input"), update_s)
        elif name == "amdgpu" and (power := _first(chip, "power1_input", "power1_average")):
            # Only an APU has a northbridge, and its figure covers the CPU too.
            domain: Domain = "integrated gpu" if read_kernel_file(chip / "in1_label") == "vddnb" else "gpu"
            yield Sensor(name, domain, _reader(1e-6, power), False, update_s)
        elif name in ("i915", "xe") and (energy := _first(chip, "energy1_input", "energy2_input")):
            # The first is the whole card, and holds both the second and the chips named `i915_gtN`.
            yield Sensor(name, "gpu", _reader(1e-6, energy), True, update_s)


def _iio(root: Path) -> Iterator[Sensor]:
    for label in sorted(root.glob("sys/bus/i2c/drivers/ina3221x/*/iio:device*/rail_name_?")):
        milliwatts = label.with_name(f"in_power{label.name[-1]}_input")
        yield _rail(read_kernel_file(label), _reader(1e-3, milliwatts), _HWMON_UPDATE_S)


def _rail(label: str, read: Callable[[], float], update_s: float) -> Sensor:
    return Sensor(label, _RAIL_DOMAINS.get(label, "rail"), read, False, update_s)


def _first(folder: Path, *names: str) -> Path | None:
    return next((folder / name for name in names if (folder / name).exists()), None)


def _number(path: Path) -> int:
    return int(text) if (text := read_kernel_file(path)).isdecimal() else 0


def _with_distinct_names(sensors: list[Sensor]) -> Iterator[Sensor]:
    """A second `amdgpu` is `amdgpu.1`."""
    seen: Counter[str] = Counter()
    for sensor in sensors:
        yield sensor._replace(name=f"{sensor.name}.{seen[sensor.name]}") if seen[sensor.name] else sensor
        seen[sensor.name] += 1
