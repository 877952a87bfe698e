"""`sql`: a query of the user's own."""

from axsweep.api.arguments import File, location_of
from axsweep.api.calls import public
from axsweep.api.table import Table
from axsweep.report import table as layout
from axsweep.store import open_history


@public
def sql(query: str, *, db: File | None = None) -> Table:
    """The rows of one read-only SQL query on the history."""
    with open_history(location_of(db)) as history:
        names, rows = history.query(query)
    keys = _distinct(names)
    columns = [layout.Column(key, name) for key, name in zip(keys, names, strict=True)]
    table = layout.Table(columns, [dict(zip(keys, row, strict=True)) for row in rows])
    return Table(lambda _: [table])


def _distinct(names: list[str]) -> list[str]:
    """A JSON object can't hold one name twice, so the second `id` is `id:2`."""
    keys: list[str] = []
    for name in names:
        key, number = name, 1
        while key in keys or (number > 1 and key in names):
            number += 1
            key = f"{name}:{number}"
        keys.append(key)
    return keys
