"""Put sweeps in the order in which they were made, and find the dates that can't be right."""

import shlex
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta

from axsweep.formatting import minute
from axsweep.gate.verdicts import Verdict
from axsweep.records.run import SweepRecord

CLOCK_SLACK = timedelta(minutes=5)  # by which two sound clocks may differ


def age(moment: str) -> timedelta:
    return datetime.now(UTC) - datetime.fromisoformat(moment)


def is_future(moment: str) -> bool:
    return age(moment) < -CLOCK_SLACK


def in_order(sweeps: Iterable[SweepRecord]) -> list[SweepRecord]:
    """The newest last. One that was imported with a date in the future has no known place, so it comes first."""
    return sorted(sweeps, key=lambda s: (s.clock_behind_s is not None or not is_future(s.started_at), s.true_start))


def dated_after(sweep: SweepRecord, others: Iterable[SweepRecord]) -> list[SweepRecord]:
    start = datetime.fromisoformat(sweep.started_at) + CLOCK_SLACK
    return [other for other in others if datetime.fromisoformat(other.started_at) > start]


def misdated(machine: str, judged: SweepRecord, dated_later: list[SweepRecord]) -> Verdict | None:
    """`dated_later` are sweeps that came before the judged one, as far as is known, but have later dates."""
    latest = max([judged, *dated_later], key=lambda sweep: sweep.started_at)
    more = f", as are {len(dated_later) - 1} more" if len(dated_later) > 1 else ""
    if latest is judged and not is_future(judged.started_at):
        return None
    dated = f"Sweep {latest.id} is dated {minute(latest.started_at)} UTC"
    if latest is judged:
        what = f"{dated}, in the future."
    elif is_future(latest.started_at):
        what = f"{dated}, in the future{more}, so {judged.id} was judged."
    else:
        what = f"The clock went back: sweep {judged.id} is dated {minute(judged.started_at)} UTC, "
        what += f"but it began after {latest.id}, which is dated {minute(latest.started_at)} UTC."
    wrong = latest if is_future(latest.started_at) else judged
    remedy = (
        f"Set the clock right. If that sweep's date is wrong: axsweep exclude {shlex.quote(wrong.id)} --reason TEXT"
    )
    return Verdict("misdated", machine, wrong.id, explanation=(what, remedy))
