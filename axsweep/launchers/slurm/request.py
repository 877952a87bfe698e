"""The time and memory that a job asks for, fitted to its partition.

Slurm takes a job that is over a partition's limits and lets it wait for ever. `sbatch --test-only` passes it too.
"""

import math
import re
from typing import NamedTuple

from axsweep.errors import UserError
from axsweep.launchers.slurm.commands import run_slurm

SLACK_S = 300.0  # what a job may take beyond its run's timeout: starting, hashing, waiting for the node's lock
_LEAST_SLACK_S = 30.0
_MB_IN = {"": 1, "M": 1, "G": 1024, "T": 1024**2}


class PartitionLimits(NamedTuple):
    """Of several partitions, the limits that hold in all."""

    name: str
    minutes: float = math.inf
    default_mb: int = 0  # what every node can give; to Slurm, 0 is all of a node's memory
    most_mb: float = math.inf  # what the largest can give

    def time_for(self, run_s: float) -> int:
        """In minutes. Raises UserError if the partition would end a run before its own timeout does."""
        room_s = 60 * self.minutes - _LEAST_SLACK_S
        if run_s > room_s:
            raise UserError(
                f"launcher=slurm: a run may take {run_s:g} s, but partition {self.name} has a MaxTime of "
                f"{self.minutes:g} min, which leaves {room_s:g} s; lower timeout=, or name another launcher.partition"
            )
        return int(min(math.ceil((run_s + SLACK_S) / 60), self.minutes))

    def memory_for(self, mem: str | None) -> int:
        """In MB, given `launcher.mem`. Raises UserError if no node may give that much."""
        if mem is None:
            return self.default_mb
        if not (size := re.fullmatch(r"(\d+)([MGT]?)B?", mem.upper())):
            raise UserError(f"launcher.mem={mem}: give a whole number with M, G or T, such as launcher.mem=8G")
        megabytes = int(size[1]) * _MB_IN[size[2]]
        if megabytes > self.most_mb:
            raise UserError(
                f"launcher.mem={mem}: partition {self.name} gives a job at most {self.most_mb:.0f}M; "
                "ask for less, or name another launcher.partition"
            )
        return megabytes or self.default_mb


def cluster_settings() -> dict[str, str]:
    return dict(re.findall(r"^(\w+)\s*= (\S+)", run_slurm("scontrol", "show", "config"), re.MULTILINE))


def partition_limits(names: str | None) -> PartitionLimits:
    """`names` is as for `sbatch --partition`. Of a partition that doesn't exist, `sbatch` will complain."""
    listed = run_slurm("scontrol", "--all", "--oneliner", "show", "partition")
    partitions = [dict(re.findall(r"(\w+)=(\S*)", line)) for line in listed.splitlines() if "PartitionName=" in line]
    chosen = [p for p in partitions if (p["PartitionName"] in names.split(",") if names else p["Default"] == "YES")]
    cluster = cluster_settings()
    nodes = [node for partition in chosen for node in _node_memory(partition, cluster)]
    if not nodes:
        return PartitionLimits(names or "")
    allowed_mb = [allowed for _, allowed in nodes]
    return PartitionLimits(
        name=",".join(partition["PartitionName"] for partition in chosen),
        minutes=min(_minutes(partition["MaxTime"]) for partition in chosen),
        default_mb=min(allowed_mb) if any(allowed < installed for installed, allowed in nodes) else 0,
        most_mb=max(allowed_mb),
    )


def _node_memory(partition: dict[str, str], cluster: dict[str, str]) -> list[tuple[int, int]]:
    """For each node, the MB that it has and the MB that one job may take."""

    def limits(settings: dict[str, str]) -> dict[str, int]:
        return {key: int(settings[key]) for key in ("MaxMemPerNode", "MaxMemPerCPU") if settings.get(key, "").isdigit()}

    most = limits(partition) or limits(cluster)
    listed = run_slurm("sinfo", "--all", "--Node", "--noheader", "--format=%R %m %c")
    line = rf"^{re.escape(partition['PartitionName'])} (\d+) (\d+)"
    nodes = [(int(mb), int(cpus)) for mb, cpus in re.findall(line, listed, re.MULTILINE)]
    return [(mb, min(mb, most.get("MaxMemPerNode", mb), cpus * most.get("MaxMemPerCPU", mb))) for mb, cpus in nodes]


def _minutes(time: str) -> float:
    """From [DAYS-]HH:MM:SS, or UNLIMITED."""
    if not (parts := re.fullmatch(r"(?:(\d+)-)?(\d+):(\d+):\d+", time)):
        return math.inf
    return (int(parts[1] or 0) * 24 + int(parts[2])) * 60 + int(parts[3])
