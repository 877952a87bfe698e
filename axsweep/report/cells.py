"""Cells and notes that the tables of answers share."""

from collections.abc import Iterable, Sequence
from typing import Any

from axsweep.analysis.intervals import Interval
from axsweep.formatting import shown
from axsweep.records.series import Series
from axsweep.records.tails import LEAST_FOR_P99
from axsweep.report.table import Column

FOR_PEOPLE = ("table", "markdown")
_SERIES_KEYS = ("track", "machine", "model", "video", "backend", "cores", "settings")
# People see a series' label instead.
SERIES_COLUMNS = [Column(key, for_people=False) for key in ("series", *_SERIES_KEYS)]


def series_cells(series: Series) -> dict[str, Any]:
    return {"series": series.id, **{key: getattr(series, key) for key in _SERIES_KEYS}}


def interval_cells(key: str, interval: Interval | None) -> dict[str, float | None]:
    return dict(zip((key, f"{key}_low", f"{key}_high"), interval or (None, None, None), strict=True))


def interval_columns(key: str, heading: str | None = None) -> list[Column]:
    """The value is marked where its row has `KEY_too_few_frames`."""

    def show(row: dict[str, Any]) -> str:
        low, high = row.get(f"{key}_low"), row.get(f"{key}_high")
        value = marked(row.get(key), row.get(f"{key}_too_few_frames", False))
        return value + ("" if low is None else f" ({shown(low)} to {shown(high)})")

    return [Column(key, heading, show), *(Column(f"{key}_{end}", for_people=False) for end in ("low", "high"))]


def p99_columns(rows: Sequence[dict[str, Any]]) -> list[Column]:
    """The p99 under load, marked where its row has `p99_too_few_frames`."""

    def show(row: dict[str, Any]) -> str:
        return marked(row["loaded_p99_ms"], row["p99_too_few_frames"])

    measured = any(row["loaded_p99_ms"] is not None for row in rows)
    return [Column("loaded_p99_ms", "loaded p99 ms", show, measured), Column("p99_too_few_frames", for_people=False)]


def p99_notes(rows: Sequence[dict[str, Any]]) -> list[str]:
    return [too_few_note("loaded_p99_ms")] if any(row["p99_too_few_frames"] for row in rows) else []


def marked(value: float | None, too_few_frames: bool) -> str:
    return shown(value) + ("*" if too_few_frames else "")


def too_few_note(metric: str) -> str:
    """Explains the mark on a p99."""
    if metric == "live_p99_ms":
        return f"* This live p99 is from too few frames: each camera needs {LEAST_FOR_P99}. Raise budget.live_seconds."
    serial = metric == "latency_p99_ms"
    bounds = "budget.latency_seconds or budget.iterations" if serial else "budget.seconds or budget.frames"
    return f"* This p99 is from too few frames: it needs {LEAST_FOR_P99}. Raise {bounds}."


def percent(value: float | None) -> str:
    return "-" if value is None else f"{value:+.1f}%"


def some(items: Iterable[str], most: int = 5) -> str:
    listed = list(items)
    return "; ".join(listed[:most]) + (f"; and {len(listed) - most} more" if len(listed) > most else "")
