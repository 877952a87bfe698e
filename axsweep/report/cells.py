"""Cells and notes that the tables of answers share."""

from collections.abc import Iterable
from typing import Any

from axsweep.analysis.intervals import Interval
from axsweep.formatting import shown
from axsweep.records.series import Series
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
    def show(row: dict[str, Any]) -> str:
        low, high = row.get(f"{key}_low"), row.get(f"{key}_high")
        return shown(row.get(key)) + ("" if low is None else f" ({shown(low)} to {shown(high)})")

    return [Column(key, heading, show), *(Column(f"{key}_{end}", for_people=False) for end in ("low", "high"))]


def percent(value: float | None) -> str:
    return "-" if value is None else f"{value:+.1f}%"


def minute(started_at: str) -> str:
    return started_at[:16].replace("T", " ")


def some(items: Iterable[str], most: int = 5) -> str:
    listed = list(items)
    return "; ".join(listed[:most]) + (f"; and {len(listed) - most} more" if len(listed) > most else "")
