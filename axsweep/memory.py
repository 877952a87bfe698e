"""How much more memory this process may take."""

from pathlib import Path

import psutil

from axsweep.cpus import cgroups


def free_bytes() -> int:
    """What the host has available, or what the tightest cgroup has left where that is less."""
    left = (_left_in(folder) for folder in cgroups("memory"))
    return max(0, min([psutil.virtual_memory().available, *(each for each in left if each is not None)]))


def _left_in(folder: Path) -> int | None:
    """Cached files count as free, since the kernel gives them up."""
    for limit_file, used in (("memory.max", "anon"), ("memory.limit_in_bytes", "total_rss")):
        try:
            limit, stat = ((folder / name).read_text() for name in (limit_file, "memory.stat"))
        except OSError:
            continue
        figures = dict(line.split() for line in stat.splitlines())
        return int(limit) - int(figures.get(used, 0)) if limit.strip().isdigit() else None
    return None
