"""Find what a user's words name in a history."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from axsweep.errors import UserError
from axsweep.groups import grouped
from axsweep.records.run import (
    AB_TRACK,
    BISECT_TRACK,
    CAPACITY_TRACK,
    DEFAULT_TRACK,
    TUNE_TRACK,
    RunRecord,
    SweepRecord,
)
from axsweep.store import Filters, History, NotFound, parse_filters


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
    if any(term.key in ("track", "sweep", "series", "run") for term in filters.terms):
        return filters
    studies = {AB_TRACK, BISECT_TRACK, CAPACITY_TRACK, TUNE_TRACK}
    if not history.series(Filters().where(track=sorted(studies))):
        return filters
    others = {sweep.track for sweep in history.sweeps()} - studies
    return filters.where(track=sorted(others) or DEFAULT_TRACK)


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
