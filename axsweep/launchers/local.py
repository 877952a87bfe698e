"""Make runs on this machine, one after another."""

from collections.abc import Generator, Sequence
from dataclasses import dataclass

from axsweep.host.machine import cpu_count, cpu_model, host_name
from axsweep.launchers.job import Job, LaunchContext, Machine
from axsweep.launchers.supervise import make_run
from axsweep.records.run import RunRecord
from axsweep.records.spec import Launcher


@dataclass(frozen=True)
class Local(Launcher):
    MEASURES_HERE = True

    def launch(self, jobs: Sequence[Job], context: LaunchContext) -> Generator[RunRecord, None, None]:
        for job in jobs:
            machine = Machine(job.machine or host_name(), cpu_model(), cpu_count())
            yield make_run(job, machine, context.say, context.typed_urls)
