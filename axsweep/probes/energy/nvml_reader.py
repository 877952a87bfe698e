"""A program that reads NVIDIA's GPUs through NVML. It runs by itself, so that a faulty driver harms nothing else.

It prints, for each GPU, whether it counts energy (null if it measures nothing). Then, for each GPU's number on its
input, it prints that GPU's joules or watts. On a fault it prints the cause as a JSON string, and ends.
"""

import json
import os
import sys
from typing import Any


def _answer(value: object) -> None:
    """In one write, since the other end takes one read for one answer."""
    os.write(sys.stdout.fileno(), json.dumps(value).encode())


def _read(nvml: Any, gpu: Any, counts_energy: bool | None) -> float:
    read = nvml.nvmlDeviceGetTotalEnergyConsumption if counts_energy else nvml.nvmlDeviceGetPowerUsage
    return float(read(gpu) / 1e3)


def _counts_energy(nvml: Any, gpu: Any) -> bool | None:
    for counts_energy in (True, False):  # GPUs before Volta give only their power
        try:
            _read(nvml, gpu, counts_energy)
        except (nvml.NVMLError_NotSupported, nvml.NVMLError_NoPermission):
            continue
        return counts_energy
    return None


def main() -> None:
    import pynvml as nvml

    try:
        nvml.nvmlInit()
        gpus = [nvml.nvmlDeviceGetHandleByIndex(index) for index in range(nvml.nvmlDeviceGetCount())]
        kinds = [_counts_energy(nvml, gpu) for gpu in gpus]
        _answer(kinds)
        for index in map(int, sys.stdin):
            _answer(_read(nvml, gpus[index], kinds[index]))
    except nvml.NVMLError as error:
        _answer(str(error))


if __name__ == "__main__":
    main()
