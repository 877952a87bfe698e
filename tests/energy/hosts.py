"""Made-up sysfs trees. Each is a dict of a folder's files, by folder."""

import contextlib
import threading
import time
from pathlib import Path

RAPL, HWMON = "sys/class/powercap/intel-rapl", "sys/class/hwmon/hwmon"


def zone(name, wraps_at_j=262143):
    return {"name": name, "energy_uj": 0, "max_energy_range_uj": int(wraps_at_j * 1e6)}


def ina3221(**watts):
    files = {"name": "ina3221", "update_interval": 1, "in7_label": "sum of shunt voltages", "in7_input": 9000}
    for channel, (label, value) in enumerate(watts.items(), 1):
        files |= {f"in{channel}_label": label, f"in{channel}_input": 5000, f"curr{channel}_input": int(value * 200)}
    return files


INTEL = {
    RAPL: {"enabled": 1},
    f"{RAPL}:0": zone("package-0"),
    f"{RAPL}:0:0": zone("core"),
    f"{RAPL}:0:1": zone("uncore"),
    f"{RAPL}:0:2": zone("dram"),
    f"{RAPL}:1": zone("psys"),
    f"{RAPL}-mmio:0": zone("package-0"),
    f"{HWMON}0": {"name": "coretemp", "temp1_input": 40000},
}
ARC = {
    f"{HWMON}1": {"name": "i915", "energy1_input": 0},
    f"{HWMON}2": {"name": "i915_gt0", "energy1_input": 0},
    f"{HWMON}3": {"name": "xe", "energy1_input": 0, "energy2_input": 0},
}
APU = {f"{HWMON}1": {"name": "amdgpu", "in1_label": "vddnb", "power1_input": 15_000_000}}
AMD = {
    f"{RAPL}:0": zone("package-0"),
    f"{RAPL}:0:0": zone("core"),
    **APU,
    f"{HWMON}2": {"name": "amdgpu", "power1_average": 90_000_000},
}
ORIN_NANO = {f"{HWMON}1": ina3221(VDD_IN=7, VDD_CPU_GPU_CV=3, VDD_SOC=2)}
AGX_ORIN = {
    f"{HWMON}1": ina3221(VDD_GPU_SOC=10, VDD_CPU_CV=4, VIN_SYS_5V0=6),
    f"{HWMON}2": ina3221(NC=0, VDDQ_VDD2_1V8AO=2),
}
OLD_NANO = {
    "sys/bus/i2c/drivers/ina3221x/6-0040/iio:device0": {
        "rail_name_0": "POM_5V_IN",
        "in_power0_input": 4500,
        "rail_name_1": "POM_5V_GPU",
        "in_power1_input": 1000,
    }
}
ONE_RAIL = {f"{HWMON}0": {"name": "ina226", "power1_input": 3_000_000}}


def write_tree(root, tree):
    for folder, files in tree.items():
        Path(root, folder).mkdir(parents=True, exist_ok=True)
        for name, value in files.items():
            Path(root, folder, name).write_text(f"{value}\n")


@contextlib.contextmanager
def drawing(root, watts_by_zone):
    """Advance the zones' counters at these powers, wrapping as each zone says."""
    stop = threading.Event()

    def count():
        while not stop.wait(0.002):
            for folder, watts in watts_by_zone.items():
                wraps_at = int(Path(root, folder, "max_energy_range_uj").read_text())
                (new := Path(root, folder, "new")).write_text(f"{int(time.monotonic() * watts * 1e6) % wraps_at}\n")
                new.replace(new.with_name("energy_uj"))

    thread = threading.Thread(target=count)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()
