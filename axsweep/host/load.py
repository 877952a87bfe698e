"""How the time of this process's CPUs was shared out, and whether others took too much of it to trust a number.

A vendor's interpreter imports this, so it needs only the standard library.
"""

import contextlib
import os
import resource
import time
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from axsweep.cpus import allowed_cpus
from axsweep.host.machine import read_kernel_file

# The kernel counts CPU time in ticks of 10 ms, so less than this in all may be rounding.
LEAST_CPU_SECONDS = 0.2
_MOST_OF_THE_CPUS = 0.5  # others slow a run through shared cores and caches, even if some CPUs are idle
_SOME_OF_THE_CPUS = 0.15  # too much on a host that is full, where the run would have used them
_FULL = 0.75
_STOLEN = 0.1  # of the time in which the CPUs had work


class CpuTimes(NamedTuple):
    """Seconds, summed over the CPUs that this process may use. The difference of two is the time between them."""

    wall_s: float
    total_s: float
    busy_s: float
    steal_s: float
    own_s: float  # of this process and its descendants

    @classmethod
    def now(cls) -> "CpuTimes":
        """All but `wall_s` and `own_s` are 0 on a host without /proc."""
        wanted = {f"cpu{cpu}" for cpu in allowed_cpus()}  # by name, since an offline CPU has no line
        lines = (line.split() for line in read_kernel_file("/proc/stat").splitlines() if line.startswith("cpu"))
        ticks = [[0] * 8, *(map(int, figures[:8]) for name, *figures in lines if name in wanted)]
        user, nice, system, idle, iowait, irq, softirq, steal = (
            sum(column) / os.sysconf("SC_CLK_TCK") for column in zip(*ticks, strict=True)
        )
        busy = user + nice + system + irq + softirq
        return cls(time.monotonic(), busy + steal + idle + iowait, busy, steal, _own_seconds())

    def since(self, earlier: "CpuTimes") -> "CpuTimes":
        return CpuTimes(*(now - then for now, then in zip(self, earlier, strict=True)))

    @property
    def others_s(self) -> float:
        return max(0.0, self.busy_s - self.own_s)

    @property
    def is_too_short(self) -> bool:
        """Whether rounding could hide a share of the CPUs that would disturb a run."""
        return _SOME_OF_THE_CPUS * self.total_s < LEAST_CPU_SECONDS

    def disturbance(self) -> str | None:
        """Of a difference: why nothing that was measured in this time can be trusted, if that is so."""
        if self.steal_s >= max(LEAST_CPU_SECONDS, _STOLEN * (self.busy_s + self.steal_s)):
            return f"the hypervisor withheld {self.steal_s / self.total_s:.0%} of the CPU time"
        allowed = _SOME_OF_THE_CPUS if self.busy_s >= _FULL * self.total_s else _MOST_OF_THE_CPUS
        if self.others_s >= max(LEAST_CPU_SECONDS, allowed * self.total_s):
            return f"other processes took {self.others_s / self.total_s:.0%} of the CPU time"
        return None


def is_quiet(seconds: float = 0.5) -> bool:
    """Watch the host. Whatever disturbs a run that fills the CPUs shows here, while we leave them idle."""
    before = CpuTimes.now()
    time.sleep(seconds)
    spent = CpuTimes.now().since(before)
    return spent.others_s + spent.steal_s <= _SOME_OF_THE_CPUS * spent.total_s


def _own_seconds() -> float:
    """The kernel adds a child's time to ours only once it has been waited for, so living ones are looked up."""
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    seconds = sum(usage.ru_utime + usage.ru_stime for usage in usages)
    with contextlib.suppress(ChildProcessError):
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)  # spares a process with none the slow search
        seconds += _descendants_ticks() / os.sysconf("SC_CLK_TCK")
    return seconds


def _descendants_ticks() -> int:
    children = defaultdict(list)
    for folder in Path("/proc").glob("[0-9]*"):
        if fields := process_fields(int(folder.name)):
            children[int(fields[1])].append((int(folder.name), sum(map(int, fields[11:15]))))
    family = [(os.getpid(), 0)]
    for pid, _ in family:
        family += children.pop(pid, ())
    return sum(ticks for _, ticks in family)


def process_fields(pid: int) -> list[str]:
    """What /proc/PID/stat has after the name: the state, the parent, and so on. Empty if there is no such process."""
    return read_kernel_file(f"/proc/{pid}/stat").rpartition(")")[2].split()
