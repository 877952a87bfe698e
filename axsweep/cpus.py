"""How many CPUs this process may use."""

import os
from pathlib import Path

_PROC = Path("/proc/self")


def allowed_cpus() -> list[int]:
    return sorted(os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else range(os.cpu_count() or 1))


def usable_cpus() -> float:
    """The CPUs in the affinity mask, or the tightest cgroup quota where that is less."""
    return float(min([len(allowed_cpus()), *filter(None, map(_quota, cgroups("cpu")))]))


def cgroups(controller: str) -> list[Path]:
    """The folders of the cgroups (v1 or v2) that can limit this process's `cpu` or `memory`, innermost first."""
    try:
        memberships, mounts = (os.fsdecode((_PROC / name).read_bytes()) for name in ("cgroup", "mountinfo"))
    except OSError:
        return []
    groups = {}
    for line in memberships.splitlines():
        _, controllers, group = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            groups["cgroup" if controllers else "cgroup2"] = Path(group)
    folders = []
    for line in mounts.splitlines():
        _, _, _, root, mount_point, *_, kind, _, options = line.split(" ")
        if kind in groups and (kind == "cgroup2" or controller in options.split(",")):
            # A container's mount may start at its own group, while `cgroup` still shows the host's path.
            inner = groups[kind].relative_to(root) if groups[kind].is_relative_to(root) else Path()
            folders += [Path(mount_point, part) for part in (inner, *inner.parents)]
    return [folder for folder in folders if folder.is_dir()]


def _quota(folder: Path) -> float | None:
    for names in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):
        try:
            quota, period = " ".join((folder / name).read_text() for name in names).split()
        except OSError:
            continue
        return int(quota) / int(period) if quota.isdigit() else None
    return None
