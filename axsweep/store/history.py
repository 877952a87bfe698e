"""The history as its callers see it. No lock is held between calls, nor while a caller works on what one yields."""

from array import array
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from sqlalchemy import func, select

from axsweep.groups import batches
from axsweep.records.run import Decision, Mark, Refusal, RunRecord, SweepRecord
from axsweep.records.series import Sample, Series
from axsweep.records.user_metrics import USER_PREFIX
from axsweep.store import reading
from axsweep.store.database import Database, Row
from axsweep.store.errors import HistoryError, HistoryReadOnly, NotFound
from axsweep.store.filters import REFUSAL_KEYS, Filters
from axsweep.store.location import Location
from axsweep.store.migrate import migrate
from axsweep.store.selection import conditions, conditions_and_links, endings, matches, run_key, sweep_key
from axsweep.store.sqlite import SQLite
from axsweep.store.tables import MARK, REFUSAL, RUN, SWEEP, one_of, storable
from axsweep.store.writing import BATCH_RUNS, Writer

EVERYTHING = Filters()
_SAMPLES_AT_ONCE = 120_000
_TICK_S = 0.001


class History:
    def __init__(self, database: Database, read_only: HistoryReadOnly | None = None) -> None:
        self._database, self._read_only = database, read_only

    @contextmanager
    def writer(self) -> Iterator[Writer]:
        """One write transaction."""
        if self._read_only:
            raise self._read_only
        with self._database.transaction("write") as connection:
            yield Writer(self._database, connection)

    def add_sweep(self, sweep: SweepRecord) -> None:
        """Learn of a sweep as it begins. It comes after those that its track and machine have, whatever its date."""
        own = SWEEP.c.track == storable(sweep.track), SWEEP.c.machine == storable(sweep.machine)
        with self.writer() as writer:
            if not writer.keys(SWEEP, [sweep.id]):
                start = datetime.fromisoformat(sweep.started_at)
                latest = max((each.true_start for each in reading.sweeps(writer.connection, *own)), default=start)
                behind_s = (latest - start).total_seconds()
                sweep = replace(sweep, clock_behind_s=behind_s + _TICK_S if behind_s > 0 else 0.0)
            writer.add_sweeps([sweep])

    def add_refusals(self, refusals: Iterable[Refusal]) -> None:
        with self.writer() as writer:
            writer.add_refusals(refusals)

    def add_runs(self, runs: Iterable[RunRecord]) -> int:
        """Store all or none, with their sweeps. An id that is there is left as it is. Returns how many are new."""
        with self.writer() as writer:
            return sum(writer.add_runs(batch) for batch in batches(runs, BATCH_RUNS))

    def mark_runs(self, marks: Mapping[str, Mark]) -> None:
        """Give each run, by its id, its own mark."""
        with self.writer() as writer:
            keys = writer.keys(RUN, marks)
            writer.add_marks((keys[run], mark) for run, mark in marks.items())

    def undo(self, mark: Mark, at: str) -> None:
        """Take back every mark of that one's name."""
        with self.writer() as writer:
            rows = writer.connection.execute(select(MARK).where(MARK.c.kind == mark.kind, MARK.c.at == mark.at)).all()
            writer.add_marks((key, replace(Mark(*fields), undone_at=at)) for key, _, *fields in rows)

    def decisions(self, filters: Filters = EVERYTHING) -> list[Decision]:
        """Those that mark a matching run, undone ones included, oldest first."""
        with self._database.transaction("read") as connection:
            return reading.decisions(connection, *conditions(connection, filters))

    def ended_series(self) -> dict[str, str | None]:
        """By id, each series that is retired or linked, with the id of the one that continues it, if one does."""
        with self._database.transaction("read") as connection:
            return {row.id: row.continues_as for row in endings(connection)}

    def refusals(self, filters: Filters = EVERYTHING) -> list[Refusal]:
        """Oldest first. Only `track`, `machine`, `since` and `until` choose among them."""
        columns = {"track": REFUSAL.c.track, "machine": func.coalesce(REFUSAL.c.machine, REFUSAL.c.host)}
        where = [
            matches(columns.get(term.key, REFUSAL.c.at), term) for term in filters.terms if term.key in REFUSAL_KEYS
        ]
        query = select(REFUSAL).where(*where).order_by(REFUSAL.c.at, REFUSAL.c.id)
        with self._database.transaction("read") as connection:
            return [Refusal(*row) for row in connection.execute(query)]

    def user_metrics(self) -> list[str]:
        """The full name of each meaning that a user metric has had."""
        with self._database.transaction("read") as connection:
            return [name for name in reading.metric_keys(connection) if name.startswith(USER_PREFIX)]

    def sweeps(self, filters: Filters = EVERYTHING) -> list[SweepRecord]:
        """Oldest first: those with a matching run, and runless ones if only sweep, track or machine is filtered."""
        with self._database.transaction("read") as connection:
            return reading.sweeps(connection, *reading.sweeps_matching(connection, filters))

    def sweep(self, word: str) -> SweepRecord:
        """By its id, a start that is only its own, or `last`, `last~1` and so on. Raises NotFound."""
        with self._database.transaction("read") as connection:
            if (key := sweep_key(connection, word)) is None:
                raise NotFound(
                    f'no sweep {word} in {self._database.shown}; list them: axsweep sql "select * from sweeps"'
                )
            return reading.sweeps(connection, SWEEP.c.key == key)[0]

    def run(self, word: str) -> RunRecord:
        """By its id, or a start that is only its own. Raises NotFound."""
        with self._database.transaction("read") as connection:
            if (key := run_key(connection, word)) is None:
                raise NotFound(f"no run {word} in {self._database.shown}; `axsweep show` lists a sweep's runs")
            return reading.records(connection, RUN.c.key == key)[key]

    def run_ids(self, filters: Filters = EVERYTHING) -> set[str]:
        with self._database.transaction("read") as connection:
            return set(connection.scalars(select(RUN.c.id).where(*conditions(connection, filters))))

    def records(self, filters: Filters = EVERYTHING) -> Iterator[RunRecord]:
        """Oldest first, read a batch at a time."""
        with self._database.transaction("read") as connection:
            query = select(RUN.c.key).where(*conditions(connection, filters)).order_by(RUN.c.started_at, RUN.c.id)
            keys = array("q", connection.scalars(query))
        for batch in batches(keys, BATCH_RUNS):
            with self._database.transaction("read") as connection:
                found = reading.records(connection, one_of(RUN.c.key, batch))
            yield from map(found.__getitem__, batch)

    def series(self, filters: Filters = EVERYTHING) -> list[Series]:
        """Those with a matching run, in the order of their first one."""
        with self._database.transaction("read") as connection:
            found = reading.series(connection, *conditions_and_links(connection, filters))
        return [series for series, _ in found.values()]

    def samples(self, filters: Filters, metrics: Sequence[str]) -> Iterator[tuple[Series, list[Sample]]]:
        """Each series with its matching runs, oldest first. A metric that a run lacks is None."""
        with self._database.transaction("read") as connection:
            where, links = conditions_and_links(connection, filters)
            series = reading.series(connection, where, links)
        groups = list(batches(series, _SAMPLES_AT_ONCE, lambda key: series[key][1]))
        for keys in groups:
            linked = [old for old, new in links.items() if new in keys]
            part = [*where, one_of(RUN.c.series_key, [*keys, *linked])] if len(groups) > 1 else where
            with self._database.transaction("read") as connection:
                found = reading.samples(connection, part, metrics, links)
            yield from ((series[key][0], found.pop(key)) for key in keys)

    def provenance(self, filters: Filters, names: Sequence[str]) -> dict[str, dict[str, str]]:
        """By run id, those of the names that each run has, tags included. A name ending in `.` is a prefix.

        Runs that agree share one dict, so copy it before changing it.
        """
        with self._database.transaction("read") as connection:
            return reading.provenance(connection, conditions(connection, filters), names)

    def facts_by_series(self, prefix: str) -> dict[str, set[tuple[str, str]]]:
        """By series id, each name with that prefix, with each value that a run gave it. Links aren't followed."""
        with self._database.transaction("read") as connection:
            return reading.facts_by_series(connection, prefix)

    def query(self, sql: str) -> tuple[list[str], list[Row]]:
        """The column names and all the rows of one read-only statement, in which nothing is a parameter."""
        names, rows = self._database.query(storable(sql))
        return names, reading.masked_rows(names, rows)


@contextmanager
def open_history(
    location: Location, *, create: bool = False, wait_s: float = 30.0, read_only: bool = False
) -> Iterator[History]:
    """Upgrades an older history, after a backup. With `read_only`, not a byte of it changes. Raises HistoryError.

    Each call on the history waits up to `wait_s` for a lock.
    """
    with ExitStack() as stack:
        database = stack.enter_context(closing(_database(location, create, wait_s, read_only)))
        why_read_only = None
        try:
            migrate(database, create=create)
        except HistoryReadOnly as error:
            if create or not isinstance(database, SQLite):
                raise
            # It is older, or a killed writer left it to be rolled back, and we may not write: put a copy right.
            from tempfile import TemporaryDirectory

            folder = Path(stack.enter_context(TemporaryDirectory(prefix="axsweep-")))
            database, why_read_only = stack.enter_context(closing(database.copy_into(folder))), error
            migrate(database, create=False)
        yield History(database, why_read_only)


def _database(location: Location, create: bool, wait_s: float, read_only: bool) -> Database:
    if isinstance(location.target, Path):
        return SQLite(location.target, location.shown, wait_s, "ro" if read_only else "rwc" if create else "rw")
    try:
        from axsweep.store.postgresql import PostgreSQL
    except ImportError as error:
        raise HistoryError(f'{location.shown} needs psycopg ({error}); install axsweep with "[postgresql]"') from None
    return PostgreSQL(location.target, location.shown, wait_s, read_only)
