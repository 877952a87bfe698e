"""What a track lacks: the runs of a sweep that was refused or ended early, and series or machines that it had.

A series stays missing until it is back, or is retired or linked.
"""

import shlex
from collections.abc import Collection, Iterator, Sequence
from datetime import datetime, timedelta
from itertools import pairwise
from statistics import median

from axsweep.formatting import minute
from axsweep.gate.dates import age, is_future
from axsweep.gate.verdicts import Verdict
from axsweep.records.run import Refusal, SweepRecord
from axsweep.records.series import Sample, Series
from axsweep.store import Filters, History

Runs = list[tuple[Series, list[Sample]]]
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
            when = f"The sweep of {minute(refusal.at)} UTC was refused before it measured"
            words = (f"{when}: {first}", *rest, "Put that right, and run the sweep again.")
            yield Verdict("refused", machine, refusal.id, explanation=words)


def missed_series(history: History, filters: Filters, earlier: Collection[str], accounted_for: Collection[str]) -> Runs:
    """The matching series, other than those `accounted_for`, with their runs in the `earlier` sweeps."""
    absent = [series.id for series in history.series(filters) if series.id not in accounted_for] if earlier else []
    found = history.samples(filters.where(series=absent), ()) if absent else ()
    kept = ((series, [run for run in runs if run.sweep in earlier and not run.excluded]) for series, runs in found)
    return [(series, runs) for series, runs in kept if runs]


def is_overdue(own: Sequence[SweepRecord], newcomer: Sequence[SweepRecord]) -> bool:
    """Whether another machine began after this one's last sweep, and has swept when this one's next was near."""
    starts = [datetime.fromisoformat(sweep.started_at) for sweep in own]
    usual = median([(later - earlier) / timedelta(days=1) for earlier, later in pairwise(starts)] or [1.0])
    since = (datetime.fromisoformat(newcomer[-1].started_at) - starts[-1]) / timedelta(days=1)
    return newcomer[0].started_at > own[-1].started_at and since > usual / 2


def vanished_series(sweep: SweepRecord, series: Series, last: Sample, present: Sequence[Series]) -> Verdict:
    own_track = series.track == sweep.track
    seen = "It was last measured" if own_track else f"Track {series.track} measured it"
    # Where a whole model has gone, one command serves all its series, and their verdicts share a paragraph.
    if all(each.model != series.model for each in present):
        old, new = _words(model=series.model), "model=NEW"
        both = f" {_words(machine=series.machine, track=series.track)}"
    else:
        old, new, both = f"series={series.id}", "series=NEW", ""
    words = [
        f"{seen} on {last.started_at[:10]}, in sweep {last.sweep}.",
        f"If it is gone for good: axsweep retire {old}{both} --reason TEXT",
        *([f"If it has a new name or setting: axsweep link {old} {new}{both} --reason TEXT"] if own_track else []),
    ]
    return Verdict("vanished", "", sweep.id, (series,), last.run, explanation=tuple(words))


def vanished_machine(machine: str, sweep: SweepRecord, newcomer: str) -> Verdict:
    words = f"It has had no sweep since {sweep.started_at[:10]}, and {newcomer} has begun to measure the same points."
    return Verdict(
        "vanished", machine, sweep.id, explanation=(words, *machine_remedies(machine, sweep.track, newcomer))
    )


def machine_remedies(machine: str, track: str, newcomer: str = "NEW") -> tuple[str, str]:
    return (
        f"If it is gone for good: axsweep retire {_words(machine=machine, track=track)} --reason TEXT",
        f"If it was renamed: axsweep link {_words(machine=machine)} {_words(machine=newcomer)} --reason TEXT",
    )


def _words(**filters: str) -> str:
    return shlex.join(f"{key}={value}" for key, value in filters.items())
