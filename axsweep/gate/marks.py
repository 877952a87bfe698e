"""People's decisions on runs: accept a level, or take runs out of the gate's sight."""

from collections.abc import Sequence
from typing import Literal

from axsweep.analysis.nights import by_sweep, counts
from axsweep.errors import UserError
from axsweep.queries.lookup import chosen_by
from axsweep.records.run import Mark, timestamp
from axsweep.records.series import Series
from axsweep.store import Filters, History


def accept(history: History, words: Sequence[str], reason: str) -> list[Series]:
    """Make the level of each series chosen, in the newest sweep chosen, its baseline. Returns those series."""
    if all("=" in word and not word.startswith(("run=", "sweep=")) for word in words):
        raise UserError("name the run or the sweep whose level is accepted, such as: axsweep accept last model=yunet")
    newest = {}
    for series, samples in history.samples(chosen_by(history, words), ()):
        if sweeps := list(by_sweep(filter(counts, samples)).values()):
            newest[sweeps[-1][0].run] = series
    if not newest:
        raise UserError(f"{' '.join(words)} has no level to accept: that needs an ok run that isn't excluded")
    history.mark(Filters().where(run=newest), _mark("accept", reason))
    return list(newest.values())


def exclude(history: History, words: Sequence[str], reason: str) -> int:
    """Returns how many runs match."""
    if not words:
        raise UserError("name the runs to exclude: a run, a sweep, or filters such as machine=old-board")
    if not (count := history.mark(chosen_by(history, words), _mark("exclude", reason))):
        raise UserError(f"no run matches {' '.join(words)}")
    return count


def _mark(kind: Literal["accept", "exclude"], reason: str) -> Mark:
    if not reason.strip():
        raise UserError("--reason is empty; say why, for whoever reads the history later")
    return Mark(kind, reason.strip(), timestamp())
