"""Find what a user's words name in a history."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from axsweep.errors import UserError
from axsweep.groups import grouped
from axsweep.records.run import CAPACITY_TRACK, DEFAULT_TRACK, STUDY_TRACKS, RunRecord, SweepRecord
from axsweep.store import Filters, History, NotFound, parse_filters

_USUAL_TRACKS = {"nightly", DEFAULT_TRACK}


def sweep_or_run(history: History, word: str) -> SweepRecord | RunRecord:
    """The start of a sweep's id also starts its runs' ids, so the sweep is tried first."""
    try:
        return history.sweep(word)
    except NotFound as no_sweep:
        try:
            return history.run(word)
        except NotFound as no_run:
            raise (no_run if "." in word else no_sweep) from None


def chosen_by(history: History, words: Sequence[str]) -> Filters:
    """Filters, after any number of sweeps or of runs."""
    filters = parse_filters(word for word in words if "=" in word)
    named = [sweep_or_run(history, word) for word in words if "=" not in word]
    runs = [each.id for each in named if isinstance(each, RunRecord)]
    if runs and len(runs) < len(named):
        raise UserError("name either sweeps or runs, not both")
    if runs:
        return filters.where(run=runs)
    return filters.where(sweep=[sweep.id for sweep in named]) if named else filters


def outside_studies(history: History, filters: Filters) -> Filters:
    """Without the runs of the studies, unless the filters name a track, a sweep, a series or a run."""
    if _settles_tracks(filters) or not history.series(Filters().where(track=sorted(STUDY_TRACKS))):
        return filters
    others = {sweep.track for sweep in history.sweeps()} - STUDY_TRACKS
    return filters.where(track=sorted(others) or DEFAULT_TRACK)


def in_usual_tracks(history: History, filters: Filters, *, with_capacity: bool) -> tuple[Filters, list[str]]:
    """As `outside_studies`, but only `nightly` and `default` if a run of those matches. Also gives the tracks left out.

    Any other track may be a pull request's, whose code nobody runs yet.
    """
    if _settles_tracks(filters):
        return filters, []
    wanted_studies = {CAPACITY_TRACK} if with_capacity else set()
    tracks = {series.track for series in history.series(filters)} - (STUDY_TRACKS - wanted_studies)
    chosen = tracks & (_USUAL_TRACKS | wanted_studies) or tracks
    return filters.where(track=sorted(chosen) or DEFAULT_TRACK), sorted(tracks - chosen)


def _settles_tracks(filters: Filters) -> bool:
    return any(term.key in ("track", "sweep", "series", "run") for term in filters.terms)


def kept_apart(history: History, a: Filters, b: Filters) -> tuple[Filters, Filters]:
    """Two sides to compare. If a link would put a run on both, as `model=a` and `model=b` after one, it is ignored."""
    if any(history.ended_series().values()) and history.run_ids(a) & history.run_ids(b):
        return replace(a, follow_links=False), replace(b, follow_links=False)
    return a, b


def newest(history: History, filters: Filters, count: int) -> tuple[Filters, bool]:
    """Narrowed to the last `count` sweeps of each track and machine, and whether that left any out."""
    lines = grouped(history.sweeps(filters), lambda sweep: (sweep.track, sweep.machine)).values()
    if all(len(line) <= count for line in lines):
        return filters, False
    return filters.where(sweep=[sweep.id for line in lines for sweep in line[-count:]]), True


def records_of(history: History, runs: Iterable[str]) -> dict[str, RunRecord]:
    wanted = set(runs)
    return {record.id: record for record in history.records(Filters().where(run=wanted))} if wanted else {}
