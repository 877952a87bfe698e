"""What else the host was doing during a run. Read only before and after, so as not to disturb it."""

import hashlib
import platform
import statistics
import time
from typing import NamedTuple, Self

import psutil

from axsweep.cpus import allowed_cpus, cgroups
from axsweep.host.load import CpuTimes
from axsweep.host.machine import host_name, read_kernel_file
from axsweep.probes import Observations, Probe
from axsweep.probes.fitness import HOT_C, Evidence, notes_on

_CALIBRATION_BYTES = bytes(range(256)) * 2048
_CALIBRATION_ROUNDS = 4


class Snapshot(NamedTuple):
    """Counters that only grow."""

    times: CpuTimes
    periods: int  # of the CPU quota
    throttled_periods: int


def _calibrate_ms() -> list[float]:
    """SHA-512 is the same work in every Python release, so its time follows the host alone."""
    times = []
    for _ in range(_CALIBRATION_ROUNDS):
        started = time.perf_counter()
        hashlib.sha512(_CALIBRATION_BYTES)
        times.append(1000 * (time.perf_counter() - started))
    return times


def _snapshot() -> Snapshot:
    times = CpuTimes.now()
    for folder in cgroups("cpu"):
        stat = dict(line.split() for line in read_kernel_file(folder / "cpu.stat").splitlines())
        if int(stat.get("nr_periods", 0)):
            return Snapshot(times, int(stat["nr_periods"]), int(stat["nr_throttled"]))
    return Snapshot(times, 0, 0)


def readings_between(before: Snapshot, after: Snapshot) -> dict[str, float | None]:
    spent, periods = after.times.since(before.times), after.periods - before.periods
    return {
        "other_cpu_cores": spent.others_s / spent.wall_s,
        "steal_pct": 100 * spent.steal_s / spent.total_s if spent.total_s > 0 else None,
        "throttled_pct": 100 * (after.throttled_periods - before.throttled_periods) / periods if periods > 0 else None,
    }


def _clock_mhz() -> float | None:
    try:
        clock = psutil.cpu_freq()
        return (clock and clock.current) or None
    except (AttributeError, NotImplementedError, OSError):
        return None


def _temperatures_c() -> dict[tuple[str, int], float]:
    chips = psutil.sensors_temperatures() if hasattr(psutil, "sensors_temperatures") else {}
    return {(chip, place): sensor.current for chip, sensors in chips.items() for place, sensor in enumerate(sensors)}


def _hottest_c(before: dict[tuple[str, int], float]) -> float | None:
    """A hot sensor that a whole run has not moved is stuck, as a Jetson's PMIC is at 100 C. A real one wavers."""
    working = (now for sensor, now in _temperatures_c().items() if now <= HOT_C or now != before.get(sensor))
    return max(working, default=None)


def _provenance(cpus: list[int]) -> dict[str, str]:
    governors = {read_kernel_file(f"/sys/devices/system/cpu/cpu{cpu}/cpufreq/scaling_governor") for cpu in cpus}
    facts = {
        "host.name": host_name(),
        "host.kernel": f"{platform.system()} {platform.release()}",
        "host.governor": ",".join(sorted(governors - {""})),
    }
    return {name: value for name, value in facts.items() if value}


class HostMonitor(Probe):
    def __enter__(self) -> Self:
        self._before_c = _temperatures_c()
        self._calibration_ms = _calibrate_ms()
        self._before = _snapshot()
        return self

    def finish(self) -> Observations:
        evidence = self.evidence()
        readings: dict[str, float | None] = {k: value for k, value in evidence.readings.items() if value is not None}
        return Observations(readings=readings, provenance=evidence.provenance, notes=notes_on(evidence))

    def evidence(self) -> Evidence:
        after, cpus = _snapshot(), allowed_cpus()
        readings = readings_between(self._before, after) | {
            "clock_mhz": _clock_mhz(),
            "temperature_c": _hottest_c(self._before_c),
            "calibration_ms": statistics.median(self._calibration_ms + _calibrate_ms()),
        }
        return Evidence(after.times.wall_s - self._before.times.wall_s, len(cpus), readings, _provenance(cpus))
