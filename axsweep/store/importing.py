"""Add runs from files and other histories: all of them, or none."""

import io
import pickle
import sqlite3
import sys
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from typing import Any, NamedTuple, cast

from axsweep.errors import UserError
from axsweep.records.run import RunRecord, SweepRecord
from axsweep.store import reading
from axsweep.store.documents import Documents
from axsweep.store.filters import Filters
from axsweep.store.grouping import Grouper
from axsweep.store.history import open_history
from axsweep.store.lines import UNNAMED, Line, lines_of, read_line
from axsweep.store.location import Location, is_url, locate
from axsweep.store.tables import RUN, one_of
from axsweep.store.writing import BATCH_RUNS, Writer

STANDARD_INPUT = "-"
_SQLITE_HEADER = b"SQLite format 3\0"
_BATCH_BYTES = 8_000_000


class Imported(NamedTuple):
    added: int
    already_there: int


def import_runs(location: Location, sources: Sequence[str], given: dict[str, Any]) -> Imported:
    """A source is a file, a history's URL, or `-`. `given` fills in what a line lacks. Raises UserError.

    Everything is first checked and set aside in a temporary file. So the history is neither created for bad input
    nor locked while a slow pipe is read, and runs reach it in the order of their times.
    """
    sweeps: list[SweepRecord] = []
    with closing(sqlite3.connect("")) as staged:
        try:
            staged.executescript("CREATE TABLE lines (at, place, line); CREATE INDEX by_time ON lines (at)")
            for source in sources:
                rows = (
                    (line.run.started_at, pickle.dumps(place), pickle.dumps(line))
                    for place, line in _read(source, given, sweeps)
                )
                staged.executemany("INSERT INTO lines VALUES (?, ?, ?)", rows)
        except sqlite3.OperationalError as error:
            raise UserError(f"can't set the runs aside ({error}); free some space, or set TMPDIR") from None
        if not (staged.total_changes or sweeps):
            raise UserError("nothing was imported: the input holds no runs; did the export fail?")
        added = total = 0
        with open_history(location, create=True) as history, history.writer() as writer:
            grouper = Grouper(writer.connection)
            writer.add_sweeps(sweeps)
            for batch in _batches(staged):
                added += _store(writer, grouper, batch)
                total += len(batch)
    return Imported(added, total - added)


def _read(source: str, given: dict[str, Any], sweeps: list[SweepRecord]) -> Iterator[tuple[str, Line]]:
    """Each line with its place, for messages. A history's sweeps, which may have no run, are added to `sweeps`."""
    if source == STANDARD_INPUT:
        yield from _read_json("standard input", cast(io.BufferedReader, sys.stdin.buffer), given)
        return
    if not is_url(source):
        try:
            with open(source, "rb") as stream:
                if not stream.peek().startswith(_SQLITE_HEADER):
                    yield from _read_json(source, stream, given)
                    return
        except OSError as error:
            raise UserError(f"can't read {source}: {error.strerror}") from None
    location = locate(source)
    with open_history(location, read_only=True) as history:
        sweeps += history.sweeps()
        for document in lines_of(history, Filters()):
            place = f"{location.shown}, run {document['id']}"
            try:
                yield place, read_line(document, given)
            except UserError as error:
                raise _refusal(place, error) from None


def _read_json(name: str, stream: io.BufferedReader, given: dict[str, Any]) -> Iterator[tuple[str, Line]]:
    documents = Documents(stream)
    try:
        for document in documents:
            yield f"{name}, {documents.place}", read_line(document, given)
    except UserError as error:
        raise _refusal(f"{name}, {documents.place}", error) from None


def _refusal(place: str, cause: object) -> UserError:
    return UserError(f"nothing was imported: {place}: {cause}")


def _batches(staged: sqlite3.Connection) -> Iterator[list[tuple[str, Line]]]:
    batch, size = [], 0
    for place, line in staged.execute("SELECT place, line FROM lines ORDER BY at, rowid"):
        batch.append((pickle.loads(place), pickle.loads(line)))
        size += len(line)
        if len(batch) == BATCH_RUNS or size > _BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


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
    if marked := [run for run in again if run.marks]:
        keys = writer.keys(RUN, (run.id for run in marked))
        writer.add_marks((keys[run.id], mark) for run in marked for mark in run.marks)
    return added


def _check_same(place: str, run: RunRecord, known: RunRecord) -> None:
    # Marks and a sweep's size are merged, not compared: either side may have learnt of them later.
    merged = ("marks", "sweep_planned", "sweep" if run.sweep == UNNAMED else None)
    if differing := [name for name, value in vars(run).items() if name not in merged and value != getattr(known, name)]:
        remedy = "a stored run is never changed, so give this one an id of its own if it is another run"
        raise _refusal(place, f"there is already a run {run.id}, which differs in {', '.join(differing)}; {remedy}")
