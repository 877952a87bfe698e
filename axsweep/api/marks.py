"""People's decisions, which the gate follows: `accept`, `exclude`, `retire`, `link`, `undo`, and the list of them."""

import shlex
from collections.abc import Iterable
from typing import Any

from axsweep.analysis.labels import labels
from axsweep.api.arguments import File, Word, db_hint, filter_words, side_words, take_db
from axsweep.api.calls import public, say_unless
from axsweep.api.table import Table
from axsweep.errors import UserError
from axsweep.formatting import counted
from axsweep.gate import marks as deciding
from axsweep.queries.lookup import chosen_by
from axsweep.records.run import Mark
from axsweep.records.series import Series
from axsweep.report.cells import some
from axsweep.report.gate_table import marks_table
from axsweep.store import Location, open_history

LINKS_SHOWN = 10


@public
def accept(*words: Word, reason: str, db: File | None = None, quiet: bool = False, **filters: Any) -> int:
    """Make the level of a run, or of a sweep's matching series, the baseline. Returns the number of series."""
    others, location = take_db(filter_words(words, filters), db)
    with open_history(location) as history:
        mark, runs = deciding.accept(history, others, reason)
    done = f"Accepted the level of {len(runs)} series: {_listed(series for series, _ in runs)}."
    say_unless(quiet)(f"{done}\n{_way_back(mark, location)}")
    return len(runs)


@public
def exclude(*words: Word, reason: str, db: File | None = None, quiet: bool = False, **filters: Any) -> int:
    """Take the matching runs out of every statistic. They stay in the history. Returns the number of runs."""
    others, location = take_db(filter_words(words, filters), db)
    with open_history(location) as history:
        mark, runs = deciding.exclude(history, others, reason)
    samples = [sample for _, each in runs for sample in each]
    days = sorted({sample.started_at[:10] for sample in samples})
    when = f"on {days[0]}" if len(days) == 1 else f"from {days[0]} to {days[-1]}"
    say_unless(quiet)(
        f"Excluded {counted(len(samples), 'run')}.\n"
        f"That is {counted(len({sample.sweep for sample in samples}), 'sweep')} {when}, in {len(runs)} series: "
        f"{_listed(series for series, _ in runs)}.\n{_way_back(mark, location)}"
    )
    return len(samples)


@public
def retire(*words: Word, reason: str, db: File | None = None, quiet: bool = False, **filters: Any) -> int:
    """Stop expecting the matching series, until they are measured again. Returns the number of series."""
    others, location = take_db(filter_words(words, filters), db)
    with open_history(location) as history:
        mark, runs = deciding.retire(history, others, reason)
    done = f"Retired {len(runs)} series: {_listed(series for series, _ in runs)}."
    say_unless(quiet)(f"{done}\n{_way_back(mark, location)}")
    return len(runs)


@public
def link(
    old: Word, new: Word, *words: Word, reason: str, db: File | None = None, quiet: bool = False, **filters: Any
) -> int:
    """Continue the series that match `old` as those that match `new`. Returns the number of series linked.

    Each side is filters, as a side of `compare` is. The other filters hold for both sides.
    """
    others, location = take_db(filter_words(words, filters), db)
    sides = side_words(old), side_words(new)
    if not all(sides):
        raise UserError("a side of link is empty; give filters for each, as in: link model=a model=b")
    with open_history(location) as history:
        mark, links, alone = deciding.link(history, sides[0], sides[1], others, reason)
    names = labels([*(series for each in links for series in (each.old, each.new)), *alone])
    lines = [f"Linked {len(links)} series:"]
    lines += [f"  {names[each.old.id]} -> {names[each.new.id]}" for each in links[:LINKS_SHOWN]]
    if len(links) > LINKS_SHOWN:
        lines.append(f"  and {len(links) - LINKS_SHOWN} more")
    if alone:
        lines.append(f"Left as they are, with no partner: {some(names[series.id] for series in alone)}.")
    say_unless(quiet)("\n".join([*lines, _way_back(mark, location)]))
    return len(links)


@public
def undo(*words: str, db: File | None = None, quiet: bool = False) -> str:
    """Take back the last accept, exclude, retire or link, or the one named. Returns its name."""
    names, location = take_db(words, db)
    if len(names) > 1 or not all(names):
        raise UserError(f"undo takes one mark's name or none, not {shlex.join(names)}; `axsweep marks` lists them")
    with open_history(location) as history:
        mark, runs, series = deciding.undo(history, names[0] if names else None)
    say_unless(quiet)(f"Undid {mark.name} ({mark.reason}), on {counted(runs, 'run')} of {series} series.")
    return mark.name


@public
def marks(*words: Word, db: File | None = None, **filters: Any) -> Table:
    """A row for each accept, exclude, retire and link on the matching runs, oldest first, undone ones included."""
    others, location = take_db(filter_words(words, filters), db)
    with open_history(location) as history:
        decisions = history.decisions(chosen_by(history, others))
    return Table(lambda _: [marks_table(decisions)], messages=[] if decisions else ["There are no marks."])


def _listed(series: Iterable[Series]) -> str:
    return some(labels(list(series)).values())


def _way_back(mark: Mark, location: Location) -> str:
    return f"To take it back: axsweep undo {mark.name}{db_hint(location)}"
