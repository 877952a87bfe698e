"""Attempts that measured nothing: sweeps that were refused, or ended before their first run."""

from collections.abc import Iterator, Sequence
from datetime import timedelta

from axsweep.gate.dates import age, is_future
from axsweep.gate.verdicts import Verdict
from axsweep.records.run import Refusal, SweepRecord

CAUSE_LINES = 12


def runless(sweeps: Sequence[SweepRecord], max_age: timedelta | None) -> list[Verdict]:
    """On each machine's newest sweep, if it has no run. It can't be excluded, so it is let go with age."""
    newest = {sweep.machine: sweep for sweep in sweeps}.values()
    return [
        unfinished(sweep, sweep.machine)
        for sweep in newest
        if sweep.planned and not sweep.stored and (max_age is None or age(sweep.started_at) <= max_age)
    ]


def unfinished(sweep: SweepRecord, machine: str) -> Verdict:
    words = f"Only {sweep.stored} of its {sweep.planned} runs are stored. Finish it: axsweep resume {sweep.id}"
    return Verdict("unfinished", machine, sweep.id, explanation=(words,))


def refused(
    refusals: Sequence[Refusal], sweeps: Sequence[SweepRecord], judged: set[str], max_age: timedelta
) -> Iterator[Verdict]:
    """On each machine's newest refusal, unless a sweep has measured since. `judged` are the track's machines."""
    newest = {each.machine or each.host: each for each in refusals if not is_future(each.at)}
    for machine, refusal in newest.items():
        since = {s.machine for s in sweeps if s.stored and s.started_at > refusal.at and not is_future(s.started_at)}
        # A machine that the track doesn't have may be a typing error, or the host of a config that names another.
        stray = machine not in judged and (refusal.machine is None or age(refusal.at) > max_age)
        if machine not in since and not (stray and since):
            first, *rest = refusal.error.strip().splitlines()[:CAUSE_LINES] or ["no cause was recorded"]
            when = f"The sweep of {refusal.at[:10]} {refusal.at[11:16]} UTC was refused before it measured"
            words = (f"{when}: {first}", *rest, "Put that right, and run the sweep again.")
            yield Verdict("refused", machine, refusal.id, explanation=words)
