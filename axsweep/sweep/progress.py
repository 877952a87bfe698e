"""Say how long a sweep will take, and how it is going. Nothing is drawn while a run is measured."""

import time
from collections.abc import Callable, Sequence

from axsweep.records.run import RunRecord
from axsweep.records.schema import metrics_of
from axsweep.report.sweep_table import point_columns, point_labeller
from axsweep.report.table import Column, Table, shown
from axsweep.sweep.plan import Job, Plan, expected_seconds


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(seconds, 1):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def plan_table(plan: Plan) -> Table:
    naming, cells, shared = point_columns([planned.blank for planned in plan.points])
    rows = [
        cells(p.blank)
        | {"repeats": p.repeats, "expected_s": p.repeats * expected_seconds(p.point), "timeout_s": p.timeout_s}
        for p in plan.points
    ]
    columns = [
        *naming,
        Column("repeats"),
        Column("expected_s", "expected", lambda row: duration(row["expected_s"])),
        Column("timeout_s", "timeout of a run", lambda row: duration(row["timeout_s"])),
    ]
    total = duration(sum(row["expected_s"] for row in rows))
    summary = f"{counted(len(rows), 'point')}, {counted(plan.sweep.planned or 0, 'run')}, about {total} of measuring."
    return Table(columns, rows, ", ".join(filter(None, [f"Track {plan.sweep.track}", shared])), [summary])


class Progress:
    def __init__(self, jobs: Sequence[Job], say: Callable[[str], None]) -> None:
        self._say, self._total, self._done = say, len(jobs), 0
        self._expected_s = {job.blank.id: expected_seconds(job.point) for job in jobs}
        self._label = point_labeller([job.blank for job in jobs])
        self._started, self._expected_so_far_s = time.monotonic(), 0.0
        self.left_s = sum(self._expected_s.values())

    def finished(self, record: RunRecord) -> None:
        """The estimate is the budgets that remain, scaled by how the finished ones compared with the clock."""
        self._done += 1
        self._expected_so_far_s += self._expected_s[record.id]
        self.left_s -= self._expected_s[record.id]
        pace = (time.monotonic() - self._started) / self._expected_so_far_s
        left = f"  (about {duration(self.left_s * pace)} left)" if self._done < self._total else ""
        if record.status == "ok":
            outcome = f"{shown(metrics_of(record).get('fps'))} fps"
        else:
            outcome = f"{record.status}: {(record.error or '').strip().partition(chr(10))[0][:300]}"
        count = f"[{self._done:>{len(str(self._total))}}/{self._total}]"
        self._say(f"{count} {self._label(record)}: {outcome}{left}")
