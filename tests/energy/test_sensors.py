"""Which sensors a host's figure covers, and how their readings become watts."""

import math
import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from axsweep.probes.energy import EnergyMeter, energy_findings, nvml
from axsweep.probes.energy.choice import chosen_sensors
from axsweep.probes.energy.sensor import Sensor, SensorError, TooShortError, mean_watts
from tests.energy import hosts
from tests.sweep.builders import write


@pytest.mark.parametrize(
    ("tree", "expected"),
    [
        (hosts.INTEL, {"package-0": 0, "package-0/dram": 0}),
        (hosts.INTEL | hosts.ARC, {"package-0": 0, "package-0/dram": 0, "i915": 0, "xe": 0}),
        ({f"{hosts.RAPL}:1": hosts.zone("psys")}, {"psys": 0}),
        (hosts.AMD, {"package-0": 0, "amdgpu.1": 90}),
        (hosts.APU, {"amdgpu": 15}),
        (hosts.ORIN_NANO, {"VDD_IN": 7}),
        (hosts.AGX_ORIN, {"VDD_GPU_SOC": 10, "VDD_CPU_CV": 4, "VIN_SYS_5V0": 6}),
        (hosts.OLD_NANO, {"POM_5V_IN": 4.5}),
        (hosts.ONE_RAIL, {"ina226": 3}),
        ({}, {}),
    ],
)
def test_overlapping_domains_count_once(root, tree, expected):
    hosts.write_tree(root, tree)
    with chosen_sensors() as found:
        assert {sensor.name: sensor.read() for sensor in found.sensors} == pytest.approx(expected)


def test_rails_of_an_unknown_board_are_added_only_when_named(root, monkeypatch):
    hosts.write_tree(root, {f"{hosts.HWMON}0": hosts.ina3221(A=5, B=2, C=1)})
    assert "AXSWEEP_SENSORS" in energy_findings(0)[0].found
    monkeypatch.setenv("AXSWEEP_SENSORS", "B, C")
    assert energy_findings(0)[0].found == "B 2.0 W, C 1.0 W"
    monkeypatch.setenv("AXSWEEP_SENSORS", "B,D")
    assert "names D, but the readable sensors are: A, B, C" in energy_findings(0)[0].found


def test_a_counter_that_only_root_may_read_gets_its_remedy(root, monkeypatch):
    def refuse(path, *_):
        raise PermissionError(13, "Permission denied")

    hosts.write_tree(root, {f"{hosts.RAPL}:0": hosts.zone("package-0")})
    with monkeypatch.context() as patch:  # the tests may run as root
        patch.setattr(os, "open", refuse)
        [finding] = energy_findings(0)
    assert f"sudo chmod a+r {root}/{hosts.RAPL}:0/energy_uj" in finding.found


class Clock:
    def __init__(self, now_s=0.0):
        self.now_s = now_s

    def monotonic(self):
        return self.now_s

    def sleep(self, seconds):
        self.now_s += seconds

    def watts(self, seconds, *sensors):
        end_s = self.now_s + seconds

        def ends_within(period_s):
            self.now_s = max(self.now_s, min(end_s, self.now_s + (period_s or math.inf)))
            return self.now_s >= end_s

        with pytest.MonkeyPatch.context() as patch:
            patch.setattr("axsweep.probes.energy.sensor.time", self)
            return mean_watts(sensors, ends_within)


@given(st.floats(1, 400), st.floats(1.01, 60), st.sampled_from([0.001, 0.02, 0.1]), st.floats(0, 100))
def test_a_counter_that_steps_and_wraps_is_read_within_3_percent(watts, seconds, update_s, start_s):
    clock, wraps_at_j = Clock(start_s), 3 * watts

    def read():
        return clock.now_s // update_s * update_s * watts % wraps_at_j

    found = clock.watts(seconds, Sensor("a", "package", read, True, update_s, wraps_at_j))
    assert found == {"a": pytest.approx(watts, rel=0.03)}


def test_a_gauge_gives_its_mean_and_a_still_counter_is_left_out():
    clock = Clock()
    gauge = Sensor("gauge", "gpu", lambda: 10 if clock.now_s < 10 else 30, False, 0.1)
    assert clock.watts(20, gauge, Sensor("still", "memory", lambda: 5, True, 0.001)) == {
        "gauge": pytest.approx(20, rel=0.02)
    }


@pytest.mark.parametrize("wraps_at_j", [None, 262143])
def test_a_counter_that_is_reset_gives_no_figure(wraps_at_j):
    clock = Clock(100)
    with pytest.raises(SensorError, match="reset"):
        clock.watts(5, Sensor("a", "gpu", lambda: clock.now_s % 103, True, 0.001, wraps_at_j))


def test_a_pass_too_short_for_the_sensor_gives_no_figure():
    with pytest.raises(TooShortError, match="need 10 s"):
        Clock().watts(9, Sensor("a", "rail", lambda: 5, False, 1.0))


NVML = """
import os, time
class NVMLError(Exception): pass
class NVMLError_NotSupported(NVMLError): pass
class NVMLError_NoPermission(NVMLError): pass
calls = 0
def nvmlInit(): {init}
def nvmlDeviceGetCount(): return 2
def nvmlDeviceGetHandleByIndex(index): return index
def nvmlDeviceGetPowerUsage(gpu): return 50_000
def nvmlDeviceGetTotalEnergyConsumption(gpu):
    global calls
    if gpu: raise NVMLError_NotSupported()
    if (calls := calls + 1) > 1: {read}
    return int(time.monotonic() * 200_000)
"""


@pytest.fixture
def driver(root, tmp_path, monkeypatch):
    def install(init="pass", read="pass"):
        write(root / "dev" / "nvidiactl", "")
        write("site/pynvml.py", NVML.format(init=init, read=read))
        monkeypatch.syspath_prepend(tmp_path / "site")
        monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))
        monkeypatch.setattr(nvml._Reader, "retry_at_s", 0.0)

    return install


def test_nvidia_gpus_are_read_by_energy_or_else_by_power(driver):
    driver()
    first, second = energy_findings(2)[0].found.split(", ")
    assert (float(first.split()[1]), second) == (pytest.approx(200, rel=0.03), "nvidia-1 50.0 W")


@pytest.mark.parametrize("when", ["init", "read"])
@pytest.mark.parametrize(
    ("fault", "message"),
    [("time.sleep(600)", "no answer"), ("os.abort()", "crashed"), ("raise NVMLError('GPU is lost')", "GPU is lost")],
)
def test_a_faulty_driver_costs_only_the_figure(driver, monkeypatch, when, fault, message):
    driver(**{when: fault})
    monkeypatch.setattr(nvml, "START_S", 3)
    with EnergyMeter() as probe:
        if probe.marks_fd is not None:
            os.write(probe.marks_fd, b"throughput\n\n")
        seen = probe.finish()
    assert not seen.readings
    assert message in seen.provenance["energy.missing"]
    if message == "no answer":
        assert "hung in an earlier run" in energy_findings(0)[0].found
