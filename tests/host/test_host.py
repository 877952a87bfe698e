"""The machine's identity, and the evidence on it."""

import json
import time

import pytest

from axsweep.host.load import CpuTimes
from axsweep.host.machine import cpu_model_in
from axsweep.probes.fitness import notes_on
from axsweep.probes.host import Evidence, HostMonitor, Snapshot, readings_between
from benchmarks.bottlenecks import neighbours


def test_a_cpu_is_named_without_its_clock_reading():
    x86 = "cpu family\t: 6\nmodel\t\t: 85\nmodel name\t: Xeon  Gold\ncpu MHz\t\t: {}\n\n"
    assert cpu_model_in(x86.format(1200) * 2) == cpu_model_in(x86.format(3400)) == "Xeon Gold (6/85)"
    arm = "CPU implementer\t: 0x41\nCPU part\t: 0xd05\n\nCPU implementer\t: 0x41\nCPU part\t: 0xd0b\n"
    assert cpu_model_in(arm) == "(0x41/0xd05+0xd0b)"


def test_readings_are_shares_of_what_passed():
    before, after = Snapshot(CpuTimes(10, 100, 50, 1, 5), 100, 0), Snapshot(CpuTimes(20, 140, 80, 3, 20), 200, 25)
    assert readings_between(before, after) == pytest.approx(
        {"other_cpu_cores": 1.5, "steal_pct": 5, "throttled_pct": 25}
    )
    assert readings_between(before, after._replace(periods=100))["throttled_pct"] is None


def test_a_busy_neighbour_shows():
    with neighbours(), HostMonitor() as monitor:
        time.sleep(0.6)
        evidence = monitor.evidence()
    assert evidence.readings["other_cpu_cores"] > 0.1


def test_each_fault_of_a_host_is_noted_with_its_remedy():
    bad = {"other_cpu_cores": 1.0, "steal_pct": 9.0, "throttled_pct": 50.0, "temperature_c": 95.0}
    notes = notes_on(Evidence(10, 4, bad, {"host.governor": "powersave"}))
    assert [note.partition(":")[0] for note in notes] == [
        "other processes",
        "steal time",
        "quota throttling",
        "temperature",
        "governor",
    ]
    assert "cpupower" in notes[-1]
    assert notes_on(Evidence(10, 4, dict.fromkeys(bad, 0.1), {"host.governor": "performance"})) == []


def test_doctor_reports_the_host(axsweep):
    found = {row["subject"]: row["found"] for row in json.loads(axsweep("doctor", "--format", "json").stdout)}
    assert found["calibration load"].endswith(" ms")
    assert {"CPU", "usable cores", "other processes", "steal time", "governor", "Level Zero"} <= found.keys()
