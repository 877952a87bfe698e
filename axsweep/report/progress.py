"""Say how long a sweep will take, and how it is going. Nothing is drawn while a run is measured."""

import time
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from axsweep.analysis.labels import keys_to_show, label
from axsweep.formatting import counted, figure, shown
from axsweep.records.agreement import AGREEMENT
from axsweep.records.durations import expected_seconds
from axsweep.records.run import RunRecord
from axsweep.records.schema import metrics_of
from axsweep.report.sweep_table import point_cells, point_columns
from axsweep.report.table import Column, Table

if TYPE_CHECKING:
    from axsweep.launchers import Job
    from axsweep.sweep.plan import Plan


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(seconds, 1):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def plan_table(plan: "Plan") -> Table:
    points = [spec.point_fields for spec in plan.specs]
    naming, shared = point_columns(points, {key for spec in plan.specs for key in spec.overridden})
    rows = [point_cells(point, naming) for point in points]
    for row, spec, repeats in zip(rows, plan.specs, plan.repeats, strict=True):
        row |= {"repeats": repeats, "expected_s": repeats * expected_seconds(spec.point), "timeout_s": spec.timeout_s}
    columns = [
        *naming,
        Column("repeats"),
        Column("expected_s", "expected", lambda row: duration(row["expected_s"])),
        Column("timeout_s", "timeout of a run", lambda row: duration(row["timeout_s"])),
    ]
    total = duration(sum(row["expected_s"] for row in rows))
    summary = f"{counted(len(rows), 'point')}, {counted(plan.sweep.planned or 0, 'run')}, about {total} of measuring."
    return Table(columns, rows, ", ".join(filter(None, [f"Track {plan.sweep.track}", shared])), [summary])


def outcome_text(run: RunRecord) -> str:
    """How a run ended, in a few words."""
    if run.status != "ok":
        return f"{run.status}: {(run.error or '').strip().partition(chr(10))[0][:300]}"
    metrics = metrics_of(run)
    phrases = {"fps": "{} fps", "live_p99_ms": "live p99 {} ms", "dropped_pct": "{}% dropped"}
    figures = [phrase.format(shown(metrics[name])) for name, phrase in phrases.items() if name in metrics]
    if metrics.get(AGREEMENT) is not None:
        figures.append(f"agreement {figure(metrics[AGREEMENT])}%")
    return ", ".join([*(figures or ["ok"]), *(["disturbed"] if run.disturbance else [])])


class QuietRounds:
    """A listener for the run loop that passes on only messages, since a study has many brief rounds."""

    def __init__(self, say: Callable[[str], None]) -> None:
        self._say = say

    def say(self, message: str) -> None:
        self._say(message)

    def round_began(self, jobs: Sequence["Job"]) -> None:
        pass

    def run_finished(self, record: RunRecord) -> None:
        pass


class Progress(QuietRounds):
    """The run loop's listener for a sweep: a line as each round begins, and one for each finished run."""

    def __init__(self, say: Callable[[str], None]) -> None:
        super().__init__(say)
        self._keys: list[str] = []
        self.confirmations = 0  # how many of the finished runs measured a suspect again

    def round_began(self, jobs: Sequence["Job"]) -> None:
        self._total, self._done = len(jobs), 0
        self._expected_s = {job.id: expected_seconds(job.spec.point) for job in jobs}
        overridden = {key for job in jobs for key in job.spec.overridden}
        keys = keys_to_show([job.spec.point_fields for job in jobs], overridden)
        self._keys = list(dict.fromkeys([*self._keys, *keys, "cores"]))  # a point that is measured again keeps its name
        self._started, self._expected_so_far_s = time.monotonic(), 0.0
        self._left_s, launcher = sum(self._expected_s.values()), jobs[0].spec.launcher
        length = f", about {duration(self._left_s)}" if launcher.MEASURES_HERE else f" on {launcher.kind}"
        if not jobs[0].confirmation:  # which has been announced
            self._say(f"Sweep {jobs[0].sweep.id}: {counted(len(jobs), 'run')} to make{length}")

    def run_finished(self, record: RunRecord) -> None:
        """The estimate is the budgets that remain, scaled by how the finished ones compared with the clock."""
        self._done += 1
        self.confirmations += bool(record.confirmation)
        self._expected_so_far_s += self._expected_s[record.id]
        self._left_s -= self._expected_s[record.id]
        pace = (time.monotonic() - self._started) / self._expected_so_far_s
        left = f"  (about {duration(self._left_s * pace)} left)" if self._done < self._total else ""
        count = f"[{self._done:>{len(str(self._total))}}/{self._total}]"
        self._say(f"{count} {label(record.point_fields, self._keys)}: {outcome_text(record)}{left}")
