"""The CPU time that reading the energy sensors takes, on this host's sensors or those under AXSWEEP_SENSOR_ROOT.

python -m benchmarks.energy_cost [--seconds 10]
"""

import argparse
import os
import time

import psutil

from axsweep.probes.energy import EnergyMeter


def cpu_s() -> float:
    """Of this process and of NVML's."""
    return time.process_time() + sum(sum(child.cpu_times()[:2]) for child in psutil.Process().children())


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--seconds", type=float, default=10, help="of the throughput pass")
    seconds = arguments.parse_args().seconds
    started_s = time.perf_counter()
    with EnergyMeter() as meter:
        print(f"finding the sensors, once a run: {1000 * (time.perf_counter() - started_s):.1f} ms")
        if meter.marks_fd is None:
            print("no sensor, so nothing runs beside the passes")
            return
        before_s = cpu_s()
        os.write(meter.marks_fd, b"throughput\n")
        time.sleep(seconds)
        os.write(meter.marks_fd, b"\n")
        seen = meter.finish()
        print(f"reading them: {100 * (cpu_s() - before_s) / seconds:.3f}% of a core; {seen.readings} {seen.provenance}")


if __name__ == "__main__":
    main()
