"""The number of cameras that each point holds, as a table, and the way there."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from axsweep.analysis.capacity import Capacity, Limits, trial_of
from axsweep.analysis.labels import keys_to_show, label
from axsweep.records.point import MAX_CAMERAS
from axsweep.records.run import RunRecord
from axsweep.records.schema import LIVE_METRICS, metrics_of
from axsweep.records.spec import RunSpec
from axsweep.records.tails import too_few
from axsweep.report.live_columns import live_columns
from axsweep.report.progress import QuietRounds, outcome_text
from axsweep.report.sweep_table import overridden_in, point_cells, point_columns
from axsweep.report.table import Column, Table


class CapacityProgress(QuietRounds):
    """The run loop's listener: a line for each finished run."""

    def __init__(self, specs: Sequence[RunSpec], say: Callable[[str], None]) -> None:
        super().__init__(say)
        keys = keys_to_show([spec.point_fields for spec in specs], {key for spec in specs for key in spec.overridden})
        windows = ["cores"] if len({spec.point.cores for spec in specs}) > 1 else []
        self._keys = [*(key for key in keys if not key.startswith("budget")), *windows]

    def run_finished(self, record: RunRecord) -> None:
        count = f"cameras={record.settings['cameras']}" if "cameras" in record.settings else "survey"
        self.say(f"{label(record.point_fields, self._keys)} {count}: {outcome_text(record)}".lstrip())


def capacity_table(found: Sequence[Capacity], limits: Limits) -> Table:
    naming, shared = _point_columns(found)
    rows = [point_cells(each.point, naming) | _figures(each) for each in found]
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
    return Table(columns, rows, title + (f": {shared}" if shared else ""), [*_notes(found, limits)])


def trials_table(found: Sequence[Capacity], limits: Limits) -> Table:
    """A row for each count that was tried, in order."""
    naming, _ = _point_columns(found)
    rows = [
        point_cells(each.point, naming)
        | (metrics_of(run) if run.status == "ok" else {})
        | {"cameras": run.settings["cameras"], "verdict": _verdict(run, limits), "run": run.id}
        for each in found
        for run in each.trials
    ]
    columns = [*naming, Column("cameras"), *live_columns(rows), Column("verdict"), Column("run")]
    ended_early = any(too_few(row.get("live_frames")) for row in rows)
    note = "* This trial ended early, since it could no longer meet the limits."
    return Table(columns, rows, "Every count that was tried", [note] if ended_early else [])


def _point_columns(found: Sequence[Capacity]) -> tuple[list[Column], str]:
    return point_columns([each.point for each in found], overridden_in(run for each in found for run in each.runs))


def _verdict(run: RunRecord, limits: Limits) -> str:
    trial = trial_of(run, limits)
    verdict = run.status if run.status != "ok" else "fits" if trial and trial.fits else "over the limits"
    return verdict + (", disturbed" if run.disturbance else "")


def _figures(found: Capacity) -> dict[str, Any]:
    held, failed = (metrics_of(run) if run else {} for run in (found.held, found.failed))
    return {
        "cameras": found.cameras,
        "rate": (held or failed).get("live_rate"),
        **{name: held.get(name) for name in (*LIVE_METRICS, "live_frames")},
        **{f"next_{name}": failed.get(name) for name in LIVE_METRICS},
        "runs_out": found.runs_out,
        "status": "ok" if found.cameras is not None else found.failed.status if found.failed else "unfinished",
        "run": found.held and found.held.id,
        "next_run": found.failed and found.failed.id,
        "disturbed": any(run.disturbance for run in _runs(found)),
    }


def _runs(found: Capacity) -> list[RunRecord]:
    return [run for run in (found.held, found.failed) if run]


def _notes(found: Sequence[Capacity], limits: Limits) -> Iterator[str]:
    for run in (run for each in found for run in _runs(each)):
        if run.status != "ok":
            yield f"{run.id} {run.status}: {run.error}"
        elif run.disturbance:
            yield f"{run.id} was disturbed: {run.disturbance}; a quiet host may hold more cameras."
    if any(each.in_reserve for each in found):
        yield f"Where one more camera met the limits, it left under {limits.reserve_pct:g}% of the CPUs in reserve."
    if any(each.cameras is None and not each.failed for each in found):
        yield "An unfinished search was interrupted, or is still going on."
    if any(each.cameras == MAX_CAMERAS for each in found):
        yield f"No more than {MAX_CAMERAS} cameras are tried."
