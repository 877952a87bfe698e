"""Launch runs as Slurm jobs. A job makes its run as a local sweep does, and leaves the record in the spool."""

import os
from collections.abc import Generator, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any

from axsweep.errors import UserError
from axsweep.launchers.job import Job, LaunchContext
from axsweep.launchers.slurm.commands import run_slurm
from axsweep.launchers.slurm.coordinator import Coordinator
from axsweep.launchers.slurm.request import PartitionLimits, cluster_settings, partition_limits
from axsweep.records.run import RunRecord
from axsweep.records.spec import Launcher, RunSpec
from axsweep.records.typed import Name, PositiveInt


@dataclass(frozen=True)
class Slurm(Launcher):
    kind: str = "slurm"
    partition: Name | None = None
    constraint: Name | None = None
    gres: Name | None = None
    account: Name | None = None
    qos: Name | None = None
    mem: Name | None = None
    parallel: PositiveInt = 8

    def placement(self) -> dict[str, str]:
        names = ("partition", "constraint", "gres", "account", "qos")
        return {name: value for name in names if (value := getattr(self, name) or os.getenv(f"SBATCH_{name.upper()}"))}

    def request(self, run_s: float, limits: PartitionLimits) -> dict[str, str]:
        """What the job of a run that may take `run_s` asks for, by the names of `sbatch`'s options."""
        return self.placement() | {"time": str(limits.time_for(run_s)), "mem": str(limits.memory_for(self.mem))}

    def check(self, specs: Sequence[RunSpec]) -> str:
        """Refuses what the cluster would. Returns the name under which its identical nodes share their series."""
        if not find_spec("submitit"):
            raise UserError('launcher=slurm needs an extra; install axsweep with "[slurm]"')
        limits = partition_limits(self.placement().get("partition"))
        request = self.request(max((spec.longest_s for spec in specs), default=0), limits)
        options = [f"--{name}={value}" for name, value in request.items()]
        run_slurm("sbatch", "--test-only", "--exclusive", *options, "--wrap=true")
        return f"slurm:{cluster_settings()['ClusterName']}"

    def series_settings(self) -> dict[str, Any]:
        return {"launcher.gres": self.gres} if self.gres else {}

    def launch(self, jobs: Sequence[Job], context: LaunchContext) -> Generator[RunRecord, None, None]:
        limits = partition_limits(self.placement().get("partition"))
        return Coordinator(lambda job: self.request(job.spec.longest_s, limits), self.parallel, context).run(jobs)
