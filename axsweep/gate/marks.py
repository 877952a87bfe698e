"""People's decisions: accept a level, exclude runs, retire or link series, and undo any of those."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from axsweep.analysis.nights import by_sweep, counts
from axsweep.errors import UserError, suggestion
from axsweep.gate.links import Link, links_between
from axsweep.queries.lookup import chosen_by
from axsweep.records.run import Decision, Mark, MarkKind, timestamp
from axsweep.records.series import Sample, Series
from axsweep.store import Filters, History, parse_filters


class Marked(NamedTuple):
    mark: Mark
    runs: list[tuple[Series, list[Sample]]]  # those that got it


def accept(history: History, words: Sequence[str], reason: str) -> Marked:
    """Make the level of each series chosen, in the newest sweep chosen, its baseline."""
    if all("=" in word and not word.startswith(("run=", "sweep=")) for word in words):
        raise UserError("name the run or the sweep whose level is accepted, such as: axsweep accept last model=yunet")
    newest = []
    for series, samples in history.samples(chosen_by(history, words), ()):
        if sweeps := list(by_sweep(filter(counts, samples)).values()):
            newest.append((series, sweeps[-1][:1]))
    if not newest:
        raise UserError(f"{' '.join(words)} has no level to accept: that needs an ok run that isn't excluded")
    return _put(history, _new_mark(history, "accept", reason), newest)


def exclude(history: History, words: Sequence[str], reason: str) -> Marked:
    """Takes only the runs that match by their own names, not those that a link joins to them."""
    if not words:
        raise UserError("name the runs to exclude: a run, a sweep, or filters such as machine=old-board")
    if not (runs := list(history.samples(replace(chosen_by(history, words), follow_links=False), ()))):
        raise UserError(f"no run matches {' '.join(words)}")
    return _put(history, _new_mark(history, "exclude", reason), runs)


def retire(history: History, words: Sequence[str], reason: str) -> Marked:
    """Stop expecting each series that has a matching run."""
    if not words:
        raise UserError("name the series to retire, with filters such as model=yunet or machine=old-board")
    chosen, ended = _series_named(history, words), history.ended_series()
    if not (expected := [series for series in chosen if series.id not in ended]):
        raise UserError(f"every series that matches {' '.join(words)} is already retired or linked; see: axsweep marks")
    last_runs = [(series, samples[-1:]) for series, samples in _own_runs(history, expected)]
    return _put(history, _new_mark(history, "retire", reason), last_runs)


def link(
    history: History, old: Sequence[str], new: Sequence[str], both: Sequence[str], reason: str
) -> tuple[Mark, list[Link], list[Series]]:
    """Gives the mark, the links made, and the series that match `old` and found no partner."""
    sides = [_own_runs(history, _series_named(history, words, both)) for words in (old, new)]
    named = {term.key for words in (old, new) for term in chosen_by(history, words).terms}
    links, alone = links_between(sides[0], sides[1], named, history.ended_series())
    mark = _new_mark(history, "link", reason)
    history.mark_runs({each.last_run: replace(mark, continues_as=each.new.id) for each in links})
    return mark, links, alone


def undo(history: History, name: str | None) -> Decision:
    """Take back the decision with that name, or a start that is only its own; by default, the last one in force."""
    decisions = history.decisions()
    found = [each for each in decisions if each.mark.name.startswith(name)] if name else decisions
    in_force = [each for each in found if not each.mark.undone_at]
    if name and not found:
        names = {each.mark.name for each in decisions if not each.mark.undone_at}
        raise UserError(f"there is no mark {name}; {suggestion(name, names)} (`axsweep marks` lists them)")
    if not in_force:
        raise UserError(f"{name} is already undone" if name else "there is no accept, exclude, retire or link to undo")
    if name and in_force[0].mark.name != in_force[-1].mark.name:
        raise UserError(
            f"{name} is the start of several marks, such as {in_force[0].mark.name} and {in_force[-1].mark.name}"
        )
    history.undo(in_force[-1].mark, timestamp())
    return in_force[-1]


def _series_named(history: History, words: Sequence[str], more: Sequence[str] = ()) -> list[Series]:
    terms = (*chosen_by(history, words).terms, *parse_filters(more).terms)
    if not (found := history.series(Filters(terms, follow_links=False))):
        raise UserError(f'no series matches {" ".join([*words, *more])}; list them: axsweep sql "select * from series"')
    return found


def _own_runs(history: History, series: Iterable[Series]) -> list[tuple[Series, list[Sample]]]:
    return list(history.samples(Filters(follow_links=False).where(series=[each.id for each in series]), ()))


def _put(history: History, mark: Mark, runs: list[tuple[Series, list[Sample]]]) -> Marked:
    history.mark_runs({sample.run: mark for _, samples in runs for sample in samples})
    return Marked(mark, runs)


def _new_mark(history: History, kind: MarkKind, reason: str) -> Mark:
    """It is dated after every other, even if this clock is behind, since the mark made last holds."""
    if not reason.strip():
        raise UserError("--reason is empty; say why, for whoever reads the history later")
    after = [datetime.fromisoformat(each.mark.at) + timedelta(microseconds=1) for each in history.decisions()[-1:]]
    return Mark(kind, reason.strip(), timestamp(max([datetime.now(UTC), *after])))
