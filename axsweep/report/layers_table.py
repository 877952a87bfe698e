"""A run's slowest layers, as a table."""

from axsweep.formatting import shown
from axsweep.records.run import RunRecord
from axsweep.records.typed import plain
from axsweep.report.table import Column, Table

SHOWN_LAYERS = 10


def layers_table(run: RunRecord) -> Table:
    total_ms = sum(layer.mean_ms for layer in run.layers)
    slowest = sorted(run.layers, key=lambda layer: -layer.mean_ms)[:SHOWN_LAYERS]
    rows = [plain(layer) | {"share": layer.mean_ms / (total_ms or 1)} for layer in slowest]
    columns = [
        Column("name"),
        Column("type"),
        Column("mean_ms", "mean ms"),
        Column("share", show=lambda row: f"{row['share']:.0%}"),
    ]
    return Table(columns, rows, f"Slowest layers, of {len(run.layers)} that take {shown(total_ms)} ms a frame in all")
