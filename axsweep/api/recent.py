"""The option `last`, which keeps a question to the newest sweeps."""

from axsweep.queries.lookup import newest
from axsweep.records.typed import PositiveInt, build, plain
from axsweep.store import Filters, History


def only_last(history: History, filters: Filters, last: int | None) -> tuple[Filters, list[str]]:
    """The narrowed filters, and a note if they leave any sweep out."""
    if last is None:
        return filters, []
    narrowed, cut = newest(history, filters, build(PositiveInt, plain(last), "--last"))
    note = f"Only the last {last} sweeps of each track and machine count here; --last N takes more."
    return narrowed, [note] if cut else []
