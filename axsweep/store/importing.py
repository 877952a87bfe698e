"""Add runs from files and other histories: all of them, or none."""

import pickle
import sqlite3
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import replace
from typing import Any, NamedTuple

from axsweep.errors import UserError
from axsweep.groups import batches
from axsweep.records.redact import redactor, same_but_for_masks
from axsweep.records.run import RunRecord
from axsweep.store import reading
from axsweep.store.grouping import Grouper
from axsweep.store.history import open_history
from axsweep.store.lines import UNNAMED, Line
from axsweep.store.location import Location
from axsweep.store.sources import SourceReader, nothing_imported
from axsweep.store.table_rows import Spelling
from axsweep.store.tables import RUN, one_of
from axsweep.store.writing import BATCH_RUNS, Writer

_RUN_BYTES = 32_000  # a larger run counts as several in a batch


class Imported(NamedTuple):
    added: int
    already_there: int


def import_runs(
    location: Location,
    sources: Sequence[str],
    given: dict[str, Any],
    spelling: Spelling | None = None,
    say: Callable[[str], None] = lambda message: None,
) -> Imported:
    """A source is a file, a folder, a history's URL, or `-`. `given` fills in what a line lacks. Raises UserError.

    Everything is first checked and set aside in a temporary file. So the history is neither created for bad input
    nor locked while a slow pipe is read, and runs reach it in the order of their times.
    """
    reader = SourceReader(given, spelling or Spelling())
    with closing(sqlite3.connect("")) as staged:
        try:
            staged.executescript("CREATE TABLE lines (at, line); CREATE INDEX by_time ON lines (at)")
            for source in sources:
                rows = ((line.run.started_at, pickle.dumps((place, line))) for place, line in reader.read(source))
                staged.executemany("INSERT INTO lines VALUES (?, ?)", rows)
        except sqlite3.OperationalError as error:
            raise UserError(f"can't set the runs aside ({error}); free some space, or set TMPDIR") from None
        if not (staged.total_changes or reader.sweeps or reader.refusals):
            raise UserError("nothing was imported: the input holds no runs; did the export fail?")
        added = total = 0
        with open_history(location, create=True) as history, history.writer() as writer:
            grouper = Grouper(writer.connection)
            writer.add_sweeps(reader.sweeps)
            writer.add_refusals(reader.refusals)
            by_time = staged.execute("SELECT line FROM lines ORDER BY at, rowid")
            for batch in batches(by_time, BATCH_RUNS, lambda row: max(1, len(row[0]) / _RUN_BYTES)):
                added += _store(writer, grouper, [pickle.loads(line) for (line,) in batch])
                total += len(batch)
    for note in reader.notes:
        say(note)
    return Imported(added, total - added)


def _store(writer: Writer, grouper: Grouper, batch: list[tuple[str, Line]]) -> int:
    stored = reading.records(writer.connection, one_of(RUN.c.id, [line.run.id for _, line in batch]))
    known = {run.id: run for run in stored.values()}
    new, again = [], []
    for place, (run, _) in batch:
        if run.id in known:
            _check_same(place, run, known[run.id])
            again.append(run)
        else:
            known[run.id] = replace(run, sweep=grouper.sweep_for(run)) if run.sweep == UNNAMED else run
            new.append(known[run.id])
    writer.add_sweeps(sweep for _, line in batch for sweep in line.sweeps)
    added = writer.add_runs(new)
    if marked := [run for run in again if run.marks or run.undone_marks]:
        keys = writer.keys(RUN, (run.id for run in marked))
        writer.add_marks((keys[run.id], mark) for run in marked for mark in (*run.marks, *run.undone_marks))
    return added


def _check_same(place: str, run: RunRecord, known: RunRecord) -> None:
    # Marks and a sweep's size are merged, not compared: either side may have learnt of them later.
    merged = ("marks", "undone_marks", "sweep_planned", "sweep" if run.sweep == UNNAMED else None)
    differing = [name for name, value in vars(run).items() if name not in merged and value != getattr(known, name)]
    masked = redactor().record(run) if differing else run  # as it would have been stored
    if differing := [name for name in differing if not same_but_for_masks(getattr(masked, name), getattr(known, name))]:
        remedy = "a stored run is never changed, so give this one an id of its own if it is another run"
        fault = f"there is already a run {run.id}, which differs in {', '.join(differing)}"
        raise nothing_imported(place, f"{fault}; {remedy}")
