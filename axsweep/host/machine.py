"""What a machine is, in terms that stay the same from one night to the next."""

import contextlib
import math
import os
import platform
import re
from collections import Counter
from functools import cache
from pathlib import Path

from axsweep.cpus import usable_cpus

# PCI classes: display controllers, processing accelerators, co-processors.
_ACCELERATOR_CLASSES = ("0x03", "0x12", "0x0b40")


def read_kernel_file(path: Path | str) -> str:
    """The text of a file under /proc or /sys, or "" where this host doesn't give it."""
    with contextlib.suppress(OSError):
        return Path(path).read_text(errors="replace").strip("\0\n ")
    return ""


def host_name() -> str:
    return os.uname().nodename


def cpu_count() -> int:
    return math.ceil(usable_cpus())


@cache
def cpu_model() -> str:
    return cpu_model_in(read_kernel_file("/proc/cpuinfo")) or platform.processor() or platform.machine()


def cpu_model_in(cpuinfo: str) -> str:
    """Virtual machines give one name to several generations, and Arm gives none, so the part numbers are added."""

    def field(name: str) -> str:
        return "+".join(sorted({" ".join(v.split()) for v in re.findall(rf"^{name}\s*: *(.+)$", cpuinfo, re.M)}))

    numbers = "/".join(filter(None, map(field, ("cpu family", "model", "CPU implementer", "CPU part"))))
    return f"{field('model name')} ({numbers})".strip() if numbers else field("model name")


def hardware() -> str:
    """CPU, memory and accelerators: what must agree for two nodes of a cluster to share a series."""
    import psutil  # a worker imports this module, and may lack it

    cards = Counter(
        ":".join(read_kernel_file(device / part).removeprefix("0x") for part in ("vendor", "device"))
        for device in Path("/sys/bus/pci/devices").glob("*")
        if read_kernel_file(device / "class").startswith(_ACCELERATOR_CLASSES)
    )
    # Firmware and kernel keep back a little memory, not always the same, so the size is taken in steps of 19%.
    memory_gib = 2 ** (math.ceil(4 * math.log2(psutil.virtual_memory().total / 2**30)) / 4)
    parts = [cpu_model(), f"about {memory_gib:.0f} GiB", *(f"{n} x PCI {card}" for card, n in sorted(cards.items()))]
    return ", ".join(parts)
