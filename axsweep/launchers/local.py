"""Make runs on this machine, one after another."""

from collections.abc import Generator, Sequence
from dataclasses import dataclass

from axsweep.host.machine import cpu_count, cpu_model, host_name
from axsweep.launchers.job import Job, LaunchContext, Machine
from axsweep.launchers.supervise import make_run
from axsweep.launchers.turns import make_runs_in_turns
from axsweep.records.run import RunRecord
from axsweep.records.spec import Launcher


@dataclass(frozen=True)
class Local(Launcher):
    MEASURES_HERE = True
    TAKES_TURNS = True

    def launch(self, jobs: Sequence[Job], context: LaunchContext) -> Generator[RunRecord, None, None]:
        if any(job.takes_turns for job in jobs):
            yield from make_runs_in_turns(jobs, _machine(jobs[0]), context.say, context.typed_urls)
            return
        for job in jobs:
            yield make_run(job, _machine(job), context.say, context.typed_urls)


def _machine(job: Job) -> Machine:
    return Machine(job.machine or host_name(), cpu_model(), cpu_count())
