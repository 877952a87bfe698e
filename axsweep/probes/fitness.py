"""Judge the evidence on a host: each finding gives the figure and, if it is unfit, the remedy."""

import os
from typing import NamedTuple

import psutil

from axsweep.cpus import usable_cpus
from axsweep.host.load import LEAST_CPU_SECONDS
from axsweep.host.machine import cpu_model, host_name

_OTHERS_SHARE = 0.1
_STEAL_PCT = 2.0
_THROTTLED_PCT = 5.0
HOT_C = 85.0
_LEAST_FREE_MEMORY = 0.05
# Each reading's subject and wording, and the remedy if it is over its limit.
_READINGS = {
    "other_cpu_cores": ("other processes", "{:.2f} cores", "stop them, or measure on idle CPUs with cpus="),
    "steal_pct": ("steal time", "{:.1f}%", "use a machine with dedicated CPUs"),
    "throttled_pct": ("quota throttling", "{:.0f}% of periods", "raise the CPU quota, or keep within it with cpus="),
    "temperature_c": ("temperature", "{:.0f} C", "cool the machine, which may be slowing its clock"),
    "clock_mhz": ("clock", "{:.0f} MHz", None),
    "calibration_ms": ("calibration load", "{:.3f} ms", None),
}


class Evidence(NamedTuple):
    seconds: float
    cpus: int
    readings: dict[str, float | None]
    provenance: dict[str, str]


class Finding(NamedTuple):
    subject: str
    found: str | None  # None where the host doesn't say
    remedy: str | None = None  # None where all is well


def machine_findings() -> list[Finding]:
    """What the machine is, as a series records it."""
    memory = psutil.virtual_memory()
    tight = memory.available < _LEAST_FREE_MEMORY * memory.total
    return [
        Finding("machine", host_name()),
        Finding("CPU", cpu_model()),
        Finding("usable cores", f"{usable_cpus():g} of {os.cpu_count()}"),
        Finding("free memory", f"{memory.available / 2**30:.1f} GiB", "free some, or runs may swap" if tight else None),
    ]


def findings(evidence: Evidence) -> list[Finding]:
    noise_cores = LEAST_CPU_SECONDS / evidence.seconds
    limits = {
        "other_cpu_cores": max(_OTHERS_SHARE * evidence.cpus, noise_cores),
        "steal_pct": max(_STEAL_PCT, 100 * noise_cores / evidence.cpus),
        "throttled_pct": _THROTTLED_PCT,
        "temperature_c": HOT_C,
    }

    def finding(name: str) -> Finding:
        subject, wording, remedy = _READINGS[name]
        if (value := evidence.readings.get(name)) is None:
            return Finding(subject, None)
        return Finding(subject, wording.format(value), remedy if remedy and value > limits[name] else None)

    governor = evidence.provenance.get("host.governor")
    remedy = None if governor in (None, "performance") else "hold the clock: cpupower frequency-set -g performance"
    return [
        *map(finding, limits),
        Finding("governor", governor, remedy),
        finding("clock_mhz"),
        finding("calibration_ms"),
    ]


def notes_on(evidence: Evidence) -> list[str]:
    return [f"{item.subject}: {item.found}; {item.remedy}" for item in findings(evidence) if item.remedy]
