"""The live pass's figures as columns of a table."""

from collections.abc import Sequence
from typing import Any

from axsweep.records.tails import too_few
from axsweep.report.cells import marked, too_few_note
from axsweep.report.table import Column

LIVE_CELLS = ("live_p50_ms", "live_p99_ms", "dropped_pct", "live_frames")


def live_columns(rows: Sequence[dict[str, Any]]) -> list[Column]:
    """None unless some row has those figures."""

    def p99(row: dict[str, Any]) -> str:
        return marked(row.get("live_p99_ms"), too_few(row.get("live_frames")))

    if all(row.get("live_p99_ms") is None for row in rows):
        return []
    return [
        Column("live_p50_ms", "live p50 ms"),
        Column("live_p99_ms", "live p99 ms", p99),
        Column("dropped_pct", "dropped %"),
        Column("live_frames", for_people=False),
    ]


def live_notes(rows: Sequence[dict[str, Any]]) -> list[str]:
    return [too_few_note("live_p99_ms")] if any(too_few(row.get("live_frames")) for row in rows) else []
