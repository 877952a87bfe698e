"""Which sweeps the gate judges, and what is wrong with them apart from their numbers."""

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from axsweep.errors import UserError, suggestion
from axsweep.gate.gated import metrics_read
from axsweep.gate.verdicts import Options, Verdict
from axsweep.queries.lookup import records_of
from axsweep.records.run import SweepRecord
from axsweep.records.series import Sample, Series
from axsweep.store import Filters, History

VANISHED_SWEEPS = 14  # a series is missed for so many of its machine's sweeps
Runs = list[tuple[Series, list[Sample]]]


@dataclass(frozen=True)
class Judged:
    """One machine's part of one sweep."""

    sweep: SweepRecord
    machine: str
    runs: Runs  # those that match the filters and aren't excluded
    missed: Runs  # series that earlier sweeps had and this one lacks
    stale: bool  # never if the sweep was named


class Scope(NamedTuple):
    track: str
    tracks: set[str]  # all that the history has
    named: SweepRecord | None
    judged: list[Judged]


def scope_of(history: History, options: Options) -> Scope:
    metrics, named = metrics_read(history, options), _named_sweep(history, options)
    tracks = {series.track for series in history.series()} | {sweep.track for sweep in history.sweeps()}
    track = track_of(options, named, tracks)
    judged = _judged_sweeps(history, options.filters.where(track=track), named, metrics, options.max_age)
    return Scope(track, tracks, named, judged)


def _named_sweep(history: History, options: Options) -> SweepRecord | None:
    if len(words := options.filters.get("sweep")) > 1:
        raise UserError(f"check judges one sweep at a time, not {' and '.join(words)}")
    return history.sweep(words[0]) if words else None


def track_of(options: Options, named: SweepRecord | None, tracks: set[str]) -> str:
    if len(asked := options.filters.get("track")) > 1:
        raise UserError(f"check judges one track at a time, not {' and '.join(asked)}")
    if options.against is not None and options.against not in tracks:
        raise UserError(f"there is no track {options.against} to judge against; {suggestion(options.against, tracks)}")
    # Against the nightly track, the sweep to judge is some other track's.
    usual = "nightly" if "nightly" in tracks and options.against != "nightly" else "default"
    return named.track if named else asked[0] if asked else usual


def _judged_sweeps(
    history: History, filters: Filters, named: SweepRecord | None, metrics: Sequence[str], max_age: timedelta
) -> list[Judged]:
    """The sweep named, or else each machine's newest that isn't excluded. `filters` includes the track."""
    filters = Filters(tuple(term for term in filters.terms if term.key != "sweep"))
    within = filters.where(sweep=named.id) if named else filters
    judged = []
    for machine in sorted({series.machine for series in history.series(within)}):
        own = filters.where(machine=machine)
        sweeps = history.sweeps(own)
        if named:
            sweeps = sweeps[: [sweep.id for sweep in sweeps].index(named.id) + 1]
        while sweeps:
            sweep = sweeps.pop()
            found = [pair for pair in history.samples(own.where(sweep=sweep.id), metrics) if pair[0].machine == machine]
            if runs := [(series, kept) for series, samples in found if (kept := _in_sight(samples))]:
                began = max((s.started_at for _, kept in runs for s in kept if not s.confirmation), default=None)
                missed = _missed(history, own, sweeps[-VANISHED_SWEEPS:], {series.id for series, _ in found})
                judged.append(
                    Judged(sweep, machine, runs, missed, not named and _age(began or sweep.started_at) > max_age)
                )
            if runs or named:
                break
    return judged


def runless(history: History, filters: Filters, named: SweepRecord | None, options: Options) -> list[Verdict]:
    """Newest sweeps that ended before their first run. They can't be excluded, so they are let go with age."""
    newest = [named] if named else {sweep.machine: sweep for sweep in history.sweeps(filters)}.values()
    return [
        _unfinished(sweep, sweep.machine)
        for sweep in newest
        if sweep.planned and not sweep.stored and (named or _age(sweep.started_at) <= options.max_age)
    ]


def faults(history: History, judged: Judged, labels: dict[str, str], options: Options) -> Iterator[Verdict]:
    sweep = judged.sweep
    broken = [(series, sample) for series, samples in judged.runs for sample in samples if sample.status != "ok"]
    records = records_of(history, (sample.run for _, sample in broken))
    for series, sample in broken:
        cause = (records[sample.run].error or "no cause was recorded").strip().partition("\n")[0]
        words = (f"{sample.status}: {cause}", f"Its log: axsweep show {sample.run}")
        yield Verdict("broken", labels[series.id], sweep.id, (series,), sample.run, explanation=words)
    if sweep.stored < (sweep.planned or 0):
        yield _unfinished(sweep, judged.machine)
    else:
        for series, samples in judged.missed:
            last = samples[-1]
            missing = f"It was last measured on {last.started_at[:10]}, in sweep {last.sweep}."
            yield Verdict("vanished", labels[series.id], sweep.id, (series,), last.run, explanation=(missing,))
    if judged.stale:
        age_h, limit_h = (age / timedelta(hours=1) for age in (_age(sweep.started_at), options.max_age))
        machine = shlex.quote(f"machine={judged.machine}")
        words = (
            f"Its newest sweep in track {sweep.track} is {age_h:.0f} h old, and --max-age is {limit_h:g} h.",
            f"Restart the job, or retire it: axsweep exclude {machine} --reason retired",
        )
        yield Verdict("stale", judged.machine, sweep.id, explanation=words)


def refreshed(history: History, judged: Judged, metrics: Sequence[str]) -> Judged:
    """With the runs that have been stored since."""
    chosen = Filters().where(sweep=judged.sweep.id, series=[series.id for series, _ in judged.runs])
    known = {sample.run for _, samples in judged.runs for sample in samples}
    runs = [
        (series, [sample for sample in _in_sight(samples) if sample.confirmation or sample.run in known])
        for series, samples in history.samples(chosen, metrics)
    ]
    return replace(judged, runs=runs)


def _in_sight(samples: list[Sample]) -> list[Sample]:
    return [sample for sample in samples if not sample.excluded]


def _missed(history: History, filters: Filters, earlier: list[SweepRecord], present: set[str]) -> Runs:
    lately = filters.where(sweep=[sweep.id for sweep in earlier])
    absent = [series.id for series in history.series(lately) if series.id not in present] if earlier else []
    found = history.samples(lately.where(series=absent), ()) if absent else ()
    return [(series, kept) for series, samples in found if (kept := _in_sight(samples))]


def _unfinished(sweep: SweepRecord, machine: str) -> Verdict:
    words = f"Only {sweep.stored} of its {sweep.planned} runs are stored. Finish it: axsweep resume {sweep.id}"
    return Verdict("unfinished", machine, sweep.id, explanation=(words,))


def _age(started_at: str) -> timedelta:
    return datetime.now(UTC) - datetime.fromisoformat(started_at)
