from types import SimpleNamespace

import psutil
import pytest

from axsweep.probes.host import HostMonitor


@pytest.mark.parametrize(("cpu_c", "hot"), [((41, 47), False), ((45, 45), False), ((96, 100), True)])
def test_a_sensor_stuck_at_100_c_is_ignored_and_a_hot_cpu_is_not(monkeypatch, cpu_c, hot):
    readings = ({"PMIC-Die": [SimpleNamespace(current=100.0)], "cpu": [SimpleNamespace(current=c)]} for c in cpu_c)
    monkeypatch.setattr(psutil, "sensors_temperatures", readings.__next__)
    with HostMonitor() as monitor:
        seen = monitor.finish()
    assert seen.readings["temperature_c"] == cpu_c[1]
    assert any(note.startswith("temperature") for note in seen.notes) == hot
