"""The number of cameras that each point holds, as a table, and the way there."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from axsweep.analysis.capacity import Capacity, Limits
from axsweep.analysis.labels import keys_to_show, label
from axsweep.records.point import MAX_CAMERAS
from axsweep.records.run import RunRecord
from axsweep.records.schema import LIVE_METRICS, metrics_of
from axsweep.records.spec import RunSpec
from axsweep.report.progress import outcome_text
from axsweep.report.sweep_table import point_cells, point_columns
from axsweep.report.table import Column, Table


class CapacityProgress:
    """The run loop's listener: a line for each finished run."""

    def __init__(self, specs: Sequence[RunSpec], say: Callable[[str], None]) -> None:
        keys = keys_to_show([spec.point_fields for spec in specs], {key for spec in specs for key in spec.overridden})
        windows = ["cores"] if len({spec.point.cores for spec in specs}) > 1 else []
        self._keys, self._say = [*(key for key in keys if not key.startswith("budget")), *windows, "cameras"], say

    def say(self, message: str) -> None:
        self._say(message)

    def round_began(self, jobs: Sequence[object]) -> None:
        pass

    def run_finished(self, record: RunRecord) -> None:
        self._say(f"{label(record.point_fields, self._keys)}: {outcome_text(record)}")


def capacity_table(found: Sequence[Capacity], limits: Limits) -> Table:
    points = [{key: value for key, value in each.spec.point_fields.items() if key != "cameras"} for each in found]
    naming, shared = point_columns(points, {key for each in found for key in each.spec.overridden})
    rows = [point_cells(point, naming) | _figures(each) for point, each in zip(points, found, strict=True)]
    columns = [
        *naming,
        Column("cameras"),
        Column("rate", "at fps"),
        Column("live_p50_ms", "p50 ms"),
        Column("live_p99_ms", "p99 ms"),
        Column("dropped_pct", "dropped %"),
        Column("live_frames", for_people=False),
        Column("next_live_p50_ms", for_people=False),
        Column("next_live_p99_ms", "one more: p99 ms"),
        Column("next_dropped_pct", "dropped %"),
        Column("runs_out", "runs out first"),
        Column("status", for_people=any(each.cameras is None for each in found)),
        *(Column(key, for_people=False) for key in ("run", "next_run", "disturbed")),
    ]
    title = f"The most cameras with p99 at most {limits.max_p99_ms:g} ms and {limits.max_dropped_pct:g}% dropped"
    return Table(columns, rows, title + (f": {shared}" if shared else ""), [*_notes(found)])


def _figures(found: Capacity) -> dict[str, Any]:
    held, failed = (metrics_of(run) if run else {} for run in (found.held, found.failed))
    return {
        "cameras": found.cameras,
        "rate": (held or failed).get("live_rate"),
        **{name: held.get(name) for name in (*LIVE_METRICS, "live_frames")},
        **{f"next_{name}": failed.get(name) for name in LIVE_METRICS},
        "runs_out": found.runs_out,
        "status": found.failed.status if found.cameras is None and found.failed else "ok",
        "run": found.held and found.held.id,
        "next_run": found.failed and found.failed.id,
        "disturbed": any(run.disturbance for run in _runs(found)),
    }


def _runs(found: Capacity) -> list[RunRecord]:
    return [run for run in (found.held, found.failed) if run]


def _notes(found: Sequence[Capacity]) -> Iterator[str]:
    for run in (run for each in found for run in _runs(each)):
        if run.status != "ok":
            yield f"{run.id} {run.status}: {run.error}"
        elif run.disturbance:
            yield f"{run.id} was disturbed: {run.disturbance}; a quiet host may hold more cameras."
    if any(each.cameras == MAX_CAMERAS for each in found):
        yield f"No more than {MAX_CAMERAS} cameras are tried."
