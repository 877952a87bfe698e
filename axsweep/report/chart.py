"""A timeline drawn in characters."""

import math
from collections.abc import Sequence
from statistics import median

from axsweep.analysis.timeline import Moment
from axsweep.formatting import shown

HEIGHT = 10
LEAST_RANGE = 0.1  # of the values, so that a quiet series looks quiet
BREAK = "|"
_BARS = "▁▂▃▄▅▆▇█"
_LEGEND = {"^": "rose", "v": "fell", "A": "accepted", "x": "broken", "e": "excluded", BREAK: "units change"}


def chart(moments: Sequence[Moment], width: int = 72) -> str:
    """Dots, never a line, over a row of marks. In a long history a dot is the median of several sweeps."""
    columns = _columns(moments, width)
    heights = _heights(columns, HEIGHT)
    if not any(height is not None for height in heights):
        return ""
    low, high = _range(columns)
    gap = " " * min(2, width // len(columns) - 1)
    ticks = {HEIGHT - 1: shown(high), 0: shown(low)}
    margin = max(map(len, ticks.values()))
    lines = []
    for row in reversed(range(HEIGHT)):
        dots = (BREAK if not column else "•" if at == row else " " for column, at in zip(columns, heights, strict=True))
        lines.append(f"{ticks.get(row, ''):>{margin}} {'┤' if row in ticks else '│'}{gap.join(dots)}")
    marks = [_mark(column) for column in columns]
    axis = gap.replace(" ", "─").join(mark or "─" for mark in marks)
    first, last = moments[0].started_at[:10], moments[-1].started_at[:10]
    lines += [
        f"{'':>{margin}} └{axis}",
        f"{'':>{margin}}  {first}  {last if last != first else '':>{max(0, len(axis) - 12)}}",
    ]
    lines.append(f"{'':>{margin}}  " + "   ".join(f"{mark} {word}" for mark, word in _LEGEND.items() if mark in marks))
    return "\n".join(line.rstrip() for line in lines).rstrip()


def sparkline(moments: Sequence[Moment], width: int = 30) -> str:
    columns = _columns(moments, width)
    heights = _heights(columns, len(_BARS))
    return "".join(_mark(column) if at is None else _BARS[at] for column, at in zip(columns, heights, strict=True))


def _columns(moments: Sequence[Moment], width: int) -> list[list[Moment]]:
    """An empty column is a units change, which no column spans."""
    size = math.ceil(len(moments) / width)
    columns: list[list[Moment]] = []
    for moment in moments:
        if moment.units_change:
            columns += [[], [moment]]
        elif columns and len(columns[-1]) < size:
            columns[-1].append(moment)
        else:
            columns.append([moment])
    return columns


def _value(column: list[Moment]) -> float | None:
    values = [moment.value for moment in column if moment.value is not None]
    return median(values) if values else None


def _range(columns: list[list[Moment]]) -> tuple[float, float]:
    values = [value for column in columns if (value := _value(column)) is not None] or [0.0]
    low, high = min(values), max(values)
    room = max(0.0, (LEAST_RANGE * abs(high) or 1.0) - (high - low)) / 2
    return low - room, high + room


def _heights(columns: list[list[Moment]], rows: int) -> list[int | None]:
    low, high = _range(columns)
    return [
        None if value is None else round((rows - 1) * (value - low) / (high - low)) for value in map(_value, columns)
    ]


def _mark(column: list[Moment]) -> str:
    if not column:
        return BREAK
    if any(moment.accepted for moment in column):
        return "A"
    if change := next((moment.change_pct for moment in column if moment.change_pct), None):
        return "^" if change > 0 else "v"
    if any(moment.broken_runs for moment in column):
        return "x"
    return "e" if any(moment.state == "excluded" for moment in column) else ""
