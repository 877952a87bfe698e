"""Which sweeps the gate judges, and what is wrong with them apart from their numbers."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import timedelta
from typing import NamedTuple

from axsweep.errors import UserError, suggestion
from axsweep.gate import dates, missing
from axsweep.gate.gated import metrics_read
from axsweep.gate.missing import Runs
from axsweep.gate.verdicts import Options, Verdict
from axsweep.queries.lookup import records_of
from axsweep.records.run import DEFAULT_TRACK, SweepRecord
from axsweep.records.series import Sample
from axsweep.store import Filters, History

# Filters that mean the same in any track; so does a setting, which is under one of them.
_POINT_KEYS = ("model", "video", "backend", "budget", "cores", "producer", "cpus", "env", "counters")


@dataclass(frozen=True)
class Judged:
    """One machine's part of one sweep."""

    sweep: SweepRecord
    machine: str
    runs: Runs  # those that match the filters and aren't excluded
    earlier: list[SweepRecord]  # the machine's sweeps before it, in the order in which they were made
    passed_over: str | None = None  # the newest sweep with runs, if none of them is in sight
    missed: Runs = field(default_factory=list)  # series that the track had and this sweep lacks
    stale: bool = False  # never if the sweep was named
    dated_later: list[SweepRecord] = field(default_factory=list)  # those of `earlier` that a wrong date puts after it
    replaced_by: str | None = None  # a new machine that seems to have taken this one's place


class Scope(NamedTuple):
    track: str
    tracks: set[str]  # all that the history has
    named: SweepRecord | None
    judged: list[Judged]


def scope_of(history: History, options: Options) -> Scope:
    metrics, named = metrics_read(history, options), _named_sweep(history, options)
    tracks = {each.track for found in (history.series(), history.sweeps(), history.refusals()) for each in found}
    track, ended = track_of(options, named, tracks), history.ended_series()
    filters = Filters(tuple(term for term in options.filters.terms if term.key != "sweep")).where(track=track)
    machines = sorted(
        {series.machine for series in history.series(filters.where(sweep=named.id) if named else filters)}
    )
    found = [
        each for name in machines if (each := _newest(history, filters, name, named, metrics, () if named else ended))
    ]
    judged = [
        replace(
            each,
            missed=_missed(history, filters, each, found, ended, options.against),
            stale=not named and dates.age(_last_began(each)) > options.max_age,
            dated_later=_dated_later(history, each) if not named or each.sweep.clock_behind_s else [],
            replaced_by=None if track == DEFAULT_TRACK or options.against not in (None, track) else _heir(each, found),
        )
        for each in found
    ]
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
    usual = "nightly" if "nightly" in tracks and options.against != "nightly" else DEFAULT_TRACK
    return named.track if named else asked[0] if asked else usual


def _newest(
    history: History,
    filters: Filters,
    machine: str,
    named: SweepRecord | None,
    metrics: Sequence[str],
    ended: Collection[str],
) -> Judged | None:
    """The sweep named, or else the machine's newest with a run that isn't excluded, in a series that hasn't ended."""
    own = filters.where(machine=machine)
    if ended and all(series.id in ended or series.machine != machine for series in history.series(own)):
        return None
    sweeps = dates.in_order(history.sweeps(own))
    if named:
        sweeps = sweeps[: [sweep.id for sweep in sweeps].index(named.id) + 1]
    passed_over = None
    while sweeps:
        sweep = sweeps.pop()
        found = history.samples(own.where(sweep=sweep.id), metrics)
        expected = (
            (series, samples) for series, samples in found if series.machine == machine and series.id not in ended
        )
        if runs := [(series, kept) for series, samples in expected if (kept := _in_sight(samples))]:
            return Judged(sweep, machine, runs, sweeps, passed_over)
        passed_over = passed_over or (sweep.id if sweep.stored else None)
        if named:
            break
    return None


def _missed(
    history: History,
    filters: Filters,
    judged: Judged,
    everyone: list[Judged],
    ended: Collection[str],
    against: str | None,
) -> Runs:
    """Experiments come and go. Against another track, a sweep must have what that track has now."""
    track, own = judged.sweep.track, filters.where(machine=judged.machine)
    if (against or track) == DEFAULT_TRACK:
        return []
    present = history.series(own.where(sweep=judged.sweep.id))  # a series whose run is excluded was still measured
    # A cluster may send a point to another node each night.
    others = (each for each in everyone if each.sweep.id == judged.sweep.id and each is not judged)
    elsewhere = {series.point_id for each in others for series, _ in each.runs}
    if against is None or against == track:
        accounted_for = {*ended, *(series.id for series in present)}
        found = missing.missed_series(history, own, {sweep.id for sweep in judged.earlier}, accounted_for)
        return [(s, runs) for s, runs in found if s.machine == judged.machine and s.point_id not in elsewhere]
    of_points = Filters(tuple(term for term in filters.terms if term.key.partition(".")[0] in _POINT_KEYS))
    theirs = _newest(history, of_points.where(track=against), judged.machine, None, (), ended)
    measured = {*elsewhere, *(series.point_id for series in present)}
    return [
        (series, runs)
        for series, runs in (theirs.runs if theirs else ())
        if series.point_id not in measured and replace(series, track=track).id not in ended
    ]


def _last_began(judged: Judged) -> str:
    """A resumed sweep is as young as its last planned run."""
    planned = (sample.started_at for _, samples in judged.runs for sample in samples if not sample.confirmation)
    return max(planned, default=judged.sweep.started_at)


def _dated_later(history: History, judged: Judged) -> list[SweepRecord]:
    later = dates.dated_after(judged.sweep, judged.earlier)
    found = history.samples(Filters().where(sweep=[sweep.id for sweep in later]), ()) if later else ()
    in_sight = {sample.sweep for _, samples in found for sample in _in_sight(samples)}
    return [sweep for sweep in later if sweep.id in in_sight]


def _heir(judged: Judged, everyone: list[Judged]) -> str | None:
    points = {series.point_id for series, _ in judged.runs}
    for other in everyone:
        same_points = any(series.point_id in points for series, _ in other.runs)
        if same_points and missing.is_overdue([*judged.earlier, judged.sweep], [*other.earlier, other.sweep]):
            return other.machine
    return None


def failed_attempts(history: History, scope: Scope, options: Options) -> list[Verdict]:
    """On the newest attempts that measured nothing."""
    if scope.named:
        return missing.runless([scope.named], None)
    filters = options.filters.where(track=scope.track)
    verdicts = missing.runless(dates.in_order(history.sweeps(filters)), options.max_age)
    if refusals := history.refusals(filters):
        machines = {name for each in scope.judged for name in (each.machine, each.sweep.machine)}
        verdicts += missing.refused(
            refusals, history.sweeps(Filters().where(track=scope.track)), machines, options.max_age
        )
    return verdicts


def faults(history: History, judged: Judged, options: Options) -> Iterator[Verdict]:
    sweep = judged.sweep
    broken = [(series, sample) for series, samples in judged.runs for sample in samples if sample.status != "ok"]
    records = records_of(history, (sample.run for _, sample in broken))
    for series, sample in broken:
        cause = (records[sample.run].error or "no cause was recorded").strip().partition("\n")[0]
        words = (f"{sample.status}: {cause}", f"Its log: axsweep show {sample.run}")
        yield Verdict("broken", "", sweep.id, (series,), sample.run, explanation=words)
    if sweep.stored < (sweep.planned or 0):
        yield missing.unfinished(sweep, judged.machine)
    else:
        present = [series for series, _ in judged.runs]
        yield from (missing.vanished_series(sweep, series, runs[-1], present) for series, runs in judged.missed)
    if misdated := dates.misdated(judged.machine, sweep, judged.dated_later):
        yield misdated
    elif judged.stale:
        age_h, limit_h = (age / timedelta(hours=1) for age in (dates.age(sweep.started_at), options.max_age))
        old = f"Its newest sweep in track {sweep.track} is {age_h:.0f} h old, and --max-age is {limit_h:g} h."
        remedies = missing.machine_remedies(judged.machine, sweep.track, judged.replaced_by or "NEW")
        yield Verdict("stale", judged.machine, sweep.id, explanation=(f"{old} Restart its job.", *remedies))
    elif judged.replaced_by:
        yield missing.vanished_machine(judged.machine, sweep, judged.replaced_by)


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
