"""Find the one sweep or run that a word names."""

import re

from sqlalchemy import Connection, TableClause, select

from axsweep.store.errors import NotFound
from axsweep.store.tables import RUN, SWEEP, storable

_LAST = re.compile(r"last(?:~([0-9]{1,9}))?")
_WHOLE_RUN_ID = re.compile(r".*\.[0-9]+")
_SHOWN_CHOICES = 3


def sweep_key(connection: Connection, word: str) -> int | None:
    """By its id, the start of its id, or `last`, `last~1` and so on. Refuses a start that several share."""
    if (key := _by_id(connection, SWEEP, word)) is not None:
        return key
    if last := _LAST.fullmatch(word):
        newest_first = select(SWEEP.c.key).order_by(SWEEP.c.started_at.desc(), SWEEP.c.id.desc())
        return connection.scalars(newest_first.offset(int(last[1] or 0)).limit(1)).first()
    return _by_prefix(connection, SWEEP, "sweep", word)


def run_key(connection: Connection, word: str) -> int | None:
    """By its id or the start of it. `SWEEP.1` is a whole id, so it never stands for `SWEEP.12`."""
    if (key := _by_id(connection, RUN, word)) is not None or _WHOLE_RUN_ID.fullmatch(word):
        return key
    return _by_prefix(connection, RUN, "run", word)


def _by_id(connection: Connection, table: TableClause, word: str) -> int | None:
    return connection.scalars(select(table.c.key).where(table.c.id == storable(word))).first()


def _by_prefix(connection: Connection, table: TableClause, noun: str, word: str) -> int | None:
    start = storable(word)
    query = select(table.c.key, table.c.id).where(table.c.id.between(start, start + "\U0010ffff")).order_by(table.c.id)
    found = connection.execute(query.limit(_SHOWN_CHOICES)).all() if word else []
    if len(found) > 1:
        raise NotFound(f"{word} is the start of several {noun}s, such as {', '.join(row.id for row in found)}")
    return found[0].key if found else None
