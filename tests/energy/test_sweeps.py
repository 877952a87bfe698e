"""Energy through real sweeps, on a made-up host."""

import pytest

from tests.energy import hosts
from tests.sweep.builders import BRIEF, provenance, rows

FIGURES = "select power_w, energy_j_per_frame, energy_sensors from runs where not excluded"
LONG = [
    "budget.warmup=1",
    "budget.iterations=2",
    "budget.seconds=4",
    "budget.settle_pct=0.001",
    "budget.device_frames=2",
]


def test_known_power_is_read_within_3_percent_through_wraps_and_nested_domains(axsweep, root):
    watts = {":0": 40, ":0:0": 25, ":0:1": 5, ":0:2": 6, ":1": 70, "-mmio:0": 40}
    zones = {hosts.RAPL + zone: value for zone, value in watts.items()}
    # Each counter wraps every 3.5 s, so within the pass.
    hosts.write_tree(root, {zone: hosts.zone(hosts.INTEL[zone]["name"], 3.5 * value) for zone, value in zones.items()})
    with hosts.drawing(root, zones):
        table = axsweep("cores=1", *LONG).stdout
    [(power_w, energy_j, sensors)], [(fps,)] = rows(FIGURES), rows("select fps from runs where not excluded")
    assert (power_w, sensors) == (pytest.approx(46, rel=0.03), "package-0,package-0/dram")
    assert energy_j == pytest.approx(power_w / fps)
    assert "J/frame" in table
    assert "package-0,package-0/dram" in table


def test_a_short_pass_has_no_figure(axsweep, root):
    hosts.write_tree(root, hosts.ORIN_NANO)
    axsweep("cores=1", *BRIEF)
    assert rows(FIGURES) == [(None, None, None)]
    assert "the sensors need 1 s" in provenance("energy.missing")[0]
    assert "VDD_IN 7.0 W" in axsweep("doctor").stdout


def test_a_host_without_sensors_has_no_figure_and_doctor_says_why(axsweep, root):
    assert "J/frame" not in axsweep("cores=1", *BRIEF).stdout
    assert rows(FIGURES) == [(None, None, None)]
    assert "no powercap zone" in axsweep("doctor").stdout
