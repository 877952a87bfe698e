"""People's decisions as a table."""

from collections.abc import Sequence

from axsweep.records.run import Decision
from axsweep.report.cells import minute
from axsweep.report.table import Column, Table


def marks_table(decisions: Sequence[Decision]) -> Table:
    rows = [{**vars(mark), "name": mark.name, "runs": runs, "series": series} for mark, runs, series in decisions]
    any_undone = any(row["undone_at"] for row in rows)
    columns = [
        Column("name"),
        *(Column(key, for_people=False) for key in ("kind", "at")),
        *map(Column, ("runs", "series")),
        Column("undone_at", "undone (UTC)", lambda row: minute(row["undone_at"] or "-"), for_people=any_undone),
        Column("reason"),
    ]
    return Table(columns, rows)
