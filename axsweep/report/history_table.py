"""A metric over time: sweep by sweep for a few series, one line each for many."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, cast

from axsweep.analysis.timeline import Moment
from axsweep.analysis.units import metric_named
from axsweep.formatting import minute, shown
from axsweep.records.series import Series
from axsweep.records.user_metrics import USER_PREFIX, short_name
from axsweep.report.cells import SERIES_COLUMNS, marked, percent, series_cells, some, too_few_note
from axsweep.report.chart import sparkline
from axsweep.report.table import Column, Table

LATEST_ROWS = 15
MOST_SERIES = 40
Timelines = Iterable[tuple[Series, Sequence[Moment]]]


def title_of(metric: str, label: str, moments: Sequence[Moment] = ()) -> str:
    """A user metric's unit is that of the latest moment."""
    _, unit, better, _ = metric_named(moments[-1].metric if moments and metric.startswith(USER_PREFIX) else metric)
    about = "; ".join(filter(None, [unit, better and f"{better} is better"]))
    return f"{metric}{f' ({about})' if about else ''}: {label}"


def moments_table(timelines: Timelines) -> Table:
    """Every sweep of every series, for JSON and CSV only. Their writers pass once, so no row is kept."""
    notes: list[str] = []

    def rows() -> Iterator[dict[str, Any]]:
        for series, moments in timelines:
            notes.extend(note for note in _notes(moments) if note not in notes)
            cells = series_cells(series)
            yield from (cells | moment._asdict() | {"metric": short_name(moment.metric)} for moment in moments)

    return Table([*SERIES_COLUMNS, *map(Column, Moment._fields)], cast("Sequence[dict[str, Any]]", rows()), notes=notes)


def series_table(moments: Sequence[Moment], remarks: Mapping[str, Sequence[object]], *, everything: bool) -> Table:
    """One series, for people: its latest sweeps, and the earlier ones at which something happened."""
    first_plain = 0 if everything else len(moments) - LATEST_ROWS
    rows = []
    for index, moment in enumerate(moments):
        if (note := _note(moment, remarks.get(moment.run, ()))) or index >= first_plain:
            rows.append(moment._asdict() | {"note": note})
    columns = [
        Column("started_at", "started (UTC)", lambda row: minute(row["started_at"])),
        Column("run"),
        Column("metric", for_people=len({moment.metric for moment in moments}) > 1),
        Column("value", show=lambda row: marked(row["value"], row["p99_too_few_frames"])),
        Column("low", "range of runs", _spread, for_people=any(moment.runs > 1 for moment in moments)),
        Column("note", for_people=any(row["note"] for row in rows)),
    ]
    notes = _notes(moments)
    if len(rows) < len(moments):
        notes.append(f"{len(moments) - len(rows)} uneventful sweeps aren't listed; --all lists them.")
    return Table(columns, rows, notes=notes)


def overview_table(metric: str, timelines: Timelines, names: Mapping[str, str], notes: Sequence[str]) -> Table:
    """Many series, for people: those that changed last come first."""
    rows, units = [], list[str]()
    for series, moments in timelines:
        units += [note for note in _units_notes(moments) + _p99_notes(moments[-1:]) if note not in units]
        change = next((moment for moment in reversed(moments) if moment.change_pct is not None), None)
        latest = moments[-1]
        other_metric = "" if latest.metric == metric else latest.metric.removeprefix(metric).strip()
        rows.append(
            {
                "series": names[series.id],
                "sweeps": len(moments),
                "latest": latest.value,
                "p99_too_few_frames": latest.p99_too_few_frames,
                "state": latest.state if latest.value is None else other_metric,
                "trend": sparkline(moments),
                "change": change and change.change_pct,
                "on": change.started_at[:10] if change else "",
            }
        )
    rows.sort(key=lambda row: (row["state"] == "broken", str(row["on"])), reverse=True)
    columns = [
        *map(Column, ("series", "sweeps")),
        Column("latest", show=lambda row: marked(row["latest"], row["p99_too_few_frames"])),
        Column("state", " ", for_people=any(row["state"] for row in rows)),
        Column("trend"),
        Column("change", "last change", lambda row: percent(row["change"])),
        Column("on"),
    ]
    if left_out := rows[MOST_SERIES:]:
        changed = sum(bool(row["on"]) for row in left_out)
        units.append(f"{len(left_out)} more series, {changed} of them with a change, aren't listed; --all charts all.")
    return Table(columns, rows[:MOST_SERIES], title_of(metric, f"{len(rows)} series"), [*units, *notes])


def _spread(row: dict[str, Any]) -> str:
    return f"{shown(row['low'])} to {shown(row['high'])}" if row["runs"] > 1 else "-"


def _note(moment: Moment, remarks: Sequence[object]) -> str:
    events = {
        "units change": moment.units_change,
        f"new level, {percent(moment.change_pct)}": moment.change_pct is not None,
        "accepted": moment.accepted,
        "disturbed": moment.disturbed,
        moment.state: moment.state != "ok",
        f"{moment.broken_runs} broken": moment.state == "ok" and moment.broken_runs,
    }
    happened = ", ".join(words for words, holds in events.items() if holds)
    return f"{happened}: {some(map(str, remarks), 3)}" if remarks else happened


def _notes(moments: Sequence[Moment]) -> list[str]:
    return _units_notes(moments) + _p99_notes(moments)


def _p99_notes(moments: Iterable[Moment]) -> list[str]:
    return list({too_few_note(moment.metric) for moment in moments if moment.p99_too_few_frames})


def _units_notes(moments: Iterable[Moment]) -> list[str]:
    return list(dict.fromkeys(f"Units change: {moment.units_change}" for moment in moments if moment.units_change))
