"""The one run loop: it asks a strategy for jobs, launches them, stores each record, and tells the strategy."""

import contextlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from itertools import groupby
from typing import Protocol

from axsweep.errors import UserError
from axsweep.launchers import Job, LaunchContext
from axsweep.records.run import RunRecord
from axsweep.store import Filters, Location
from axsweep.store.pending import SpoolDrainer, stored_runs
from axsweep.store.spool import Spool
from axsweep.sweep.recipe_inputs import OneVersionOfEachFile
from axsweep.sweep.revisions import commit_facts


class Strategy(Protocol):
    """Chooses runs. It launches and stores nothing itself."""

    def ask(self) -> Sequence[Job]:
        """The next round of jobs, which a launcher may run side by side. An empty round is the end."""

    def tell(self, record: RunRecord) -> None:
        """Learn of a finished run. A UserError from here discards the record, and ends the loop."""


class Listener(Protocol):
    """Shows how the loop is going. It is never called while this machine measures."""

    def say(self, message: str) -> None: ...

    def round_began(self, jobs: Sequence[Job]) -> None: ...

    def run_finished(self, record: RunRecord) -> None: ...


class RunLoop:
    def __init__(self, location: Location, listener: Listener, typed_urls: Mapping[str, str] | None = None) -> None:
        self.location, self.listener, self.spool = location, listener, Spool(location.spool)
        self._drainer = SpoolDrainer(location, listener.say)
        self._context = LaunchContext(listener.say, typed_urls or {}, self.spool, self._stored)
        self._one_version = OneVersionOfEachFile(location)

    def open_history(self) -> None:
        """Store what waits in the spool. Refuses a history that can never be written, before anything is measured."""
        self._drainer.open()

    def run(self, strategy: Strategy) -> list[RunRecord]:
        """The records come from memory, so they are there even if the history was locked throughout."""
        records: list[RunRecord] = []
        while jobs := strategy.ask():
            self.listener.round_began(jobs)
            self._drainer.store(first=True)
            self._drainer.keep_copies({job.sweep.id for job in jobs})
            round_ends_at = len(records) + len(jobs)
            commit_in = cache(commit_facts)
            for launcher, group in groupby(jobs, lambda job: job.spec.launcher):
                alike = [
                    replace(job, provenance=commit_in(job.spec.directory, job.spec.checkout) | job.provenance)
                    for job in group
                ]
                with contextlib.closing(launcher.launch(alike, self._context)) as launched:
                    for record in launched:
                        records.append(self.spool.put_record(self._one_version.checked(record)))
                        self._keep(records[-1], strategy, last=len(records) == round_ends_at)
            self._drainer.store_again(records)
        return records

    def _keep(self, record: RunRecord, strategy: Strategy, *, last: bool) -> None:
        try:
            strategy.tell(record)
        except UserError:
            self.spool.drop_record(record.id)
            raise
        self._drainer.store(last=last)
        self.listener.run_finished(record)

    def _stored(self, run_id: str) -> RunRecord | None:
        return next(iter(stored_runs(self.location, Filters().where(run=run_id))), None)
