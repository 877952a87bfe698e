"""A sweep as a table: one row a point, with its repeats folded into a median and an interval."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from functools import partial
from statistics import median
from typing import Any

from axsweep.analysis.bottleneck import bottleneck
from axsweep.analysis.intervals import median_interval
from axsweep.analysis.labels import Fields, differing_keys, keys_to_show, label, setting_text, setting_value
from axsweep.formatting import shown
from axsweep.groups import grouped
from axsweep.records.energy import sensors_of
from axsweep.records.point import NAMED_SECTIONS
from axsweep.records.run import RunRecord, without_replaced
from axsweep.records.schema import UNITS_CHANGES, metrics_of
from axsweep.records.series import series_of
from axsweep.records.tails import too_few
from axsweep.report.cells import interval_cells, p99_columns, p99_notes
from axsweep.report.live_columns import LIVE_CELLS, live_columns, live_notes
from axsweep.report.table import Column, Table
from axsweep.report.user_columns import user_columns

_METRICS = {
    "fps": "fps",
    "latency_p50_ms": "serial p50 ms",
    "loaded_p99_ms": "loaded p99 ms",
    "device_fps": "device fps",
    "host_cores_used": "CPUs used",
    "agreement_pct": "agreement %",
}
_ENERGY = {"power_w": "W", "energy_j_per_frame": "J/frame"}
_MOST_NOTES = 12


def point_columns(points: Sequence[Fields], overridden: Collection[str]) -> tuple[list[Column], str]:
    """The columns that name a point, and in words what all the points share. Programs get every key that differs."""
    for_people = [*keys_to_show(points, overridden), "cores"]
    keys = dict.fromkeys([*NAMED_SECTIONS, *differing_keys(points), "cores"])
    if any("cameras" in point for point in points):
        for_people.append("cameras")
        keys["cameras"] = None
    columns = [Column(key, show=partial(setting_text, key=key), for_people=key in for_people) for key in keys]
    shared = (f"{key} {name}" for key in NAMED_SECTIONS if key not in for_people and (name := points[0][key]))
    return columns, ", ".join(shared)


def overridden_in(runs: Iterable[RunRecord]) -> set[str]:
    """The keys that the user set on top of the named configs."""
    return {str(key) for run in runs for key in (run.spec or {}).get("overridden") or ()}


def point_cells(point: Fields, columns: Sequence[Column]) -> dict[str, Any]:
    return {**point, **{column.key: setting_value(point, column.key) for column in columns}}


def sweep_table(runs: Sequence[RunRecord]) -> Table:
    if not runs:
        return Table([], [], notes=["The sweep has no runs."])
    runs = without_replaced(runs)
    points = grouped(runs, lambda run: series_of(run).id)
    naming, shared = point_columns([run.point_fields for run in runs], overridden_in(runs))
    rows = [point_cells(repeats[0].point_fields, naming) | _figures(repeats) for repeats in points.values()]
    own = user_columns(points.values())
    rows = [row | cells for row, cells in zip(rows, own.cells, strict=True)]
    repeated, broken = len(rows) < len(runs), any(run.status != "ok" for run in runs)
    versions = sorted({run.schema_version for run in runs if run.status == "ok" and run.schema_version})
    figures = {
        key: Column(key, heading, for_people=any(row[key] is not None for row in rows))
        for key, heading in _METRICS.items()
    }
    sensors = {row["energy_sensors"] for row in rows} - {None}
    p99, p99_mark = p99_columns(rows)
    columns = [
        *naming,
        Column("machine", for_people=len({(run.pool or run.machine, run.cpu_model) for run in runs}) > 1),
        Column("schema_version", "schema", for_people=len(versions) > 1),
        Column("runs", for_people=repeated),
        figures["fps"],
        Column("fps_low", "95% interval", _interval, for_people=repeated),
        Column("fps_high", for_people=False),
        figures["latency_p50_ms"],
        p99,
        *(figures[key] for key in ("device_fps", "host_cores_used", "agreement_pct")),
        *live_columns(rows),
        *(Column(key, heading) for key, heading in _ENERGY.items() if sensors),
        *([Column("energy_sensors", "sensors", for_people=len(sensors) > 1)] if sensors else []),
        *own.columns,
        Column("bottleneck", for_people=bool(versions)),
        Column("status", for_people=broken),
        Column("run", for_people=False),
        Column("disturbed", for_people=False),
        p99_mark,
    ]
    title = f"Sweep {runs[0].sweep} on {runs[0].pool or runs[0].machine}" + (f": {shared}" if shared else "")
    covered = [f"W and J/frame cover the sensors {min(sensors)}."] if len(sensors) == 1 else []
    notes = [*covered, *_units_notes(versions), *_notes(runs, naming), *p99_notes(rows), *live_notes(rows), *own.notes]
    return Table(columns, rows, title, notes)


def _figures(repeats: Sequence[RunRecord]) -> dict[str, Any]:
    good = [run for run in repeats if run.status == "ok"]
    metrics = {run.id: metrics_of(run) for run in good}

    def values(name: str, runs: Sequence[RunRecord] = good) -> list[float]:
        return [value for run in runs if (value := metrics[run.id].get(name)) is not None]

    # Energy figures are compared only among the runs that have the newest one's sensors.
    sensors = next(filter(None, map(sensors_of, reversed(good))), None)
    same_sensors = [run for run in good if sensors and sensors_of(run) == sensors]
    typical = sorted(good, key=lambda run: metrics[run.id].get("fps") or 0)[len(good) // 2] if good else repeats[0]
    disturbed = [run for run in good if run.disturbance]
    verdict = bottleneck(disturbed[0] if 2 * len(disturbed) >= len(good) > 0 else typical)
    statuses = Counter(run.status for run in repeats)
    return {
        **{name: _median(values(name)) for name in (*_METRICS, *LIVE_CELLS)},
        **{name: _median(values(name, same_sensors)) for name in _ENERGY},
        **interval_cells("fps", median_interval(fps) if (fps := values("fps")) else None),
        "energy_sensors": sensors,
        "machine": ",".join(sorted({run.machine for run in repeats})),
        "schema_version": typical.schema_version,
        "runs": len(repeats),
        "bottleneck": verdict.label if verdict else None,
        "status": ", ".join(f"{n} {status}" if len(statuses) > 1 else status for status, n in statuses.items()),
        "run": typical.id,
        "disturbed": len(disturbed),
        "p99_too_few_frames": bool(values("loaded_p99_ms")) and too_few(_median(values("frames"))),
    }


def _median(values: Sequence[float]) -> float | None:
    return median(values) if values else None


def _interval(row: dict[str, Any]) -> str:
    return "-" if row["fps_low"] is None else f"{shown(row['fps_low'])} to {shown(row['fps_high'])}"


def _units_notes(versions: Sequence[int]) -> list[str]:
    reasons = {change.schema_version: change.reason for change in UNITS_CHANGES}
    return [f"Units change at schema {version} (host_ms, device_ms): {reasons[version]}" for version in versions[1:]]


def _doubts(run: RunRecord) -> list[str]:
    disturbed = f"disturbed: {run.disturbance}; measure it again on a quiet host"
    return [*([disturbed] if run.disturbance else []), *run.notes]


def _notes(runs: Sequence[RunRecord], naming: Sequence[Column]) -> list[str]:
    """Each broken run's cause, then each kind of doubt once."""
    keys = [column.key for column in naming if column.for_people]
    broken = [run for run in runs if run.status != "ok"]
    notes = [f"{run.id} ({label(run.point_fields, keys)}) {run.status}: {run.error}" for run in broken]
    doubts = [(run, note) for run in runs for note in _doubts(run)]
    for (run, note), *others in grouped(doubts, lambda doubt: doubt[1].partition(":")[0]).values():
        notes.append(f"{run.id}{f' and {len(others)} more' if others else ''}: {note}")
    if len(notes) > _MOST_NOTES:
        notes[_MOST_NOTES:] = [f"And {len(notes) - _MOST_NOTES} more; `axsweep show RUN` gives a run's cause and log."]
    return notes
