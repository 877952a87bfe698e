"""The strategy that measures suspect runs again, within their own sweeps."""

import secrets
from collections.abc import Callable, Iterable, Iterator, Sequence

from axsweep.errors import UserError
from axsweep.formatting import counted
from axsweep.launchers import Job
from axsweep.records.run import DEFAULT_TRACK, RunRecord
from axsweep.records.series import series_of
from axsweep.store import Filters, HistoryError, Location, open_history
from axsweep.sweep.loop import RunLoop
from axsweep.sweep.plan import Plan
from axsweep.sweep.stored_runs import input_changes, measured_elsewhere, plan_again, spec_of, version_changes


class Confirmation:
    """Each new run is its series' next confirmation. Another machine or changed inputs would confirm nothing.

    `rounds` gives the runs to measure again. It is read a round at a time, after the last round has been stored.
    """

    def __init__(self, rounds: Iterable[Sequence[RunRecord]], location: Location, say: Callable[[str], None]) -> None:
        self._rounds, self._location, self._say = iter(rounds), location, say
        self._suspects: dict[str, RunRecord] = {}  # by the id of the job that measures each again

    def ask(self) -> Sequence[Job]:
        runs = next(self._rounds, ())
        if runs:
            self._say(f"Measuring {counted(len(runs), 'suspect run')} again.")
        sweeps = dict.fromkeys(run.sweep for run in runs)
        return [job for sweep in sweeps for job in self._jobs([run for run in runs if run.sweep == sweep])]

    def tell(self, record: RunRecord) -> None:
        suspect = self._suspects[record.id]
        _refuse(suspect, version_changes(suspect, record))

    def _jobs(self, runs: Sequence[RunRecord]) -> Iterator[Job]:
        for run in filter(measured_elsewhere, runs):
            if not run.spec and "config" not in run.provenance:
                spec_of(run)  # says that it was imported, and so has no machine to go back to
            raise UserError(f"cannot confirm run {run.id} here: it was measured on {run.machine}; run --confirm there")
        with open_history(self._location) as history:
            sweep = history.sweep(runs[0].sweep)
            earlier = history.samples(Filters().where(sweep=sweep.id), ())
            made = {series.id: max(sample.confirmation for sample in samples) for series, samples in earlier}
        plan = plan_again(runs, sweep, self._say)
        for run, spec in zip(runs, plan.specs, strict=True):
            _refuse(run, input_changes(run, spec, plan))
            made[series_of(run).id] += 1
            job = plan.job(f"c{secrets.token_hex(4)}", spec, confirmation=made[series_of(run).id])
            self._suspects[job.id] = run
            yield job


def confirm(rounds: Iterable[Sequence[RunRecord]], loop: RunLoop) -> list[str]:
    """Measure every round that can be measured here. Returns the reasons why the others couldn't."""
    strategy, refusals = Confirmation(rounds, loop.location, loop.listener.say), list[str]()
    while True:
        try:
            loop.run(strategy)
            return refusals
        except UserError as error:
            refusals.append(str(error))


def confirm_sweep(plan: Plan, loop: RunLoop) -> None:
    """Give a later `check` its evidence. The sweep's own runs are made, so a refusal here is only reported."""
    if not plan.confirm or plan.sweep.track == DEFAULT_TRACK:
        return
    from axsweep.gate.confirm import suspect_rounds
    from axsweep.gate.verdicts import Options

    if loop.spool.run_ids():
        refusals = ["some runs are still waiting to be stored; run axsweep check --confirm once they are"]
    else:
        try:
            with open_history(loop.location) as history:
                # Disturbed runs have had their second chance already, if the host became quiet.
                rounds = suspect_rounds(history, Options(Filters().where(sweep=plan.sweep.id)), disturbed=False)
                refusals = confirm(rounds, loop)
        except HistoryError as error:
            refusals = [str(error)]
    for refusal in refusals:
        loop.listener.say(f"Suspects weren't measured again: {refusal}")


def _refuse(run: RunRecord, changes: Sequence[str]) -> None:
    if changes:
        raise UserError(f"cannot confirm run {run.id}: {'; '.join(changes)}; run a new sweep")
