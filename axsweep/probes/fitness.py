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
    def finding(subject: str, reading: str, wording: str, limit: float | None = None, remedy: str = "") -> Finding:
        value = evidence.readings.get(reading)
        if value is None:
            return Finding(subject, None)
        return Finding(subject, wording.format(value), remedy if limit is not None and value > limit else None)

    noise_cores = LEAST_CPU_SECONDS / evidence.seconds
    governor = evidence.provenance.get("host.governor")
    return [
        finding(
            "other processes",
            "other_cpu_cores",
            "{:.2f} cores",
            max(_OTHERS_SHARE * evidence.cpus, noise_cores),
            "stop them, or measure on idle CPUs with cpus=",
        ),
        finding(
            "steal time",
            "steal_pct",
            "{:.1f}%",
            max(_STEAL_PCT, 100 * noise_cores / evidence.cpus),
            "use a machine with dedicated CPUs",
        ),
        finding(
            "quota throttling",
            "throttled_pct",
            "{:.0f}% of periods",
            _THROTTLED_PCT,
            "raise the CPU quota, or keep within it with cpus=",
        ),
        finding("temperature", "temperature_c", "{:.0f} C", HOT_C, "cool the machine, which may be slowing its clock"),
        Finding(
            "governor",
            governor,
            None if governor in (None, "performance") else "hold the clock: cpupower frequency-set -g performance",
        ),
        finding("clock", "clock_mhz", "{:.0f} MHz"),
        finding("calibration load", "calibration_ms", "{:.3f} ms"),
    ]


def notes_on(evidence: Evidence) -> list[str]:
    return [f"{item.subject}: {item.found}; {item.remedy}" for item in findings(evidence) if item.remedy]
