"""Store and find the sweeps that were refused before they measured."""

from collections.abc import Iterable
from dataclasses import astuple, replace

from sqlalchemy import Connection, func, select

from axsweep.records.redact import redact
from axsweep.records.run import Refusal
from axsweep.store.database import Database
from axsweep.store.filters import Filters
from axsweep.store.selection import matches
from axsweep.store.tables import REFUSAL, one_of, storable

FILTER_KEYS = ("track", "machine", "since", "until")  # a refusal has no point, so no other filter can apply to it


def add_refusals(database: Database, connection: Connection, refusals: Iterable[Refusal]) -> None:
    """An id that is there is left as it is."""
    if new := {storable(each.id): replace(each, error=redact(each.error)) for each in refusals}:
        stored = set(connection.scalars(select(REFUSAL.c.id).where(one_of(REFUSAL.c.id, new))))
        rows = [tuple(text and storable(text) for text in astuple(new[name])) for name in sorted(new.keys() - stored)]
        if rows:
            database.insert(connection, REFUSAL, rows)


def refusals_matching(connection: Connection, filters: Filters) -> list[Refusal]:
    """Oldest first. Filters other than FILTER_KEYS are left out of account."""
    columns = {"track": REFUSAL.c.track, "machine": func.coalesce(REFUSAL.c.machine, REFUSAL.c.host)}
    where = [matches(columns[term.key], term) for term in filters.terms if term.key in columns]
    where += [REFUSAL.c.at >= min(term.values, default="") for term in filters.terms if term.key == "since"]
    where += [REFUSAL.c.at <= max(term.values, default="") for term in filters.terms if term.key == "until"]
    query = select(REFUSAL).where(*where).order_by(REFUSAL.c.at, REFUSAL.c.id)
    return [Refusal(*row) for row in connection.execute(query)]
