"""Store and list marks. An undone mark moves to a table of its own, which no statistic reads."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cache

from sqlalchemy import ColumnElement, Connection, delete, func, select

from axsweep.records.redact import redactor
from axsweep.records.run import Decision, Mark
from axsweep.store.database import Database
from axsweep.store.tables import MARK, RUN, UNDONE_MARK, one_of, storable


def marks_of_runs(connection: Connection, *where: ColumnElement[bool]) -> dict[int, list[Mark]]:
    """By the run's key, its marks, undone ones included, oldest first."""
    found = defaultdict(list)
    for table in (MARK, UNDONE_MARK):
        query = select(table).join(RUN, RUN.c.key == table.c.run_key).where(*where)
        for key, _, *fields in connection.execute(query.order_by(table.c.at, table.c.position)):
            found[key].append(Mark(*fields))
    return found


def merge_marks(database: Database, connection: Connection, marks: Sequence[tuple[int, Mark]]) -> None:
    """Give each run, by its key, the mark beside it. A mark that is undone on either side ends up undone."""
    held = marks_of_runs(connection, one_of(RUN.c.key, {key for key, _ in marks}))
    changed, as_stored = set(), cache(_as_stored)
    for key, given in marks:
        mark = as_stored(given)
        twin = next((each for each in held[key] if replace(as_stored(each), undone_at=mark.undone_at) == mark), None)
        if twin is None or (mark.undone_at and not twin.undone_at):
            held[key] = [*(each for each in held[key] if each is not twin), mark]
            changed.add(key)
    for table in (MARK, UNDONE_MARK) if changed else ():
        connection.execute(delete(table).where(one_of(table.c.run_key, changed)))
        rows = [
            (key, position, *vars(mark).values())[: len(table.columns)]
            for key in sorted(changed)
            for position, mark in enumerate(held[key])
            if bool(mark.undone_at) == (table is UNDONE_MARK)
        ]
        database.insert(connection, table, rows)


def decisions(connection: Connection, *where: ColumnElement[bool]) -> list[Decision]:
    """Those that mark a matching run, oldest first."""
    found = []
    for table in (UNDONE_MARK, MARK):
        same = [column for column in table.columns if column.name in ("kind", "reason", "at", "undone_at")]
        query = select(func.count().label("runs"), func.count(RUN.c.series_key.distinct()).label("series"), *same)
        query = query.join_from(table, RUN, RUN.c.key == table.c.run_key).where(*where).group_by(*same)
        for runs, series, kind, reason, at, *undone_at in connection.execute(query):
            found.append(Decision(_as_stored(Mark(kind, reason, at, None, *undone_at)), runs, series))
    return sorted(found, key=lambda decision: (decision.mark.at, decision.mark.kind, decision.mark.reason))


def _as_stored(mark: Mark) -> Mark:
    """With secrets masked, which an earlier release may have kept."""
    target = mark.continues_as and storable(mark.continues_as)
    return replace(mark, reason=storable(redactor().text(mark.reason)), continues_as=target)
