"""`compare`: two sweeps, runs or filters side by side."""

from dataclasses import replace
from typing import Any

from axsweep.api.arguments import File, Names, Word, filter_words, metric_names, side_words, take_db
from axsweep.api.calls import public
from axsweep.api.recent import only_last
from axsweep.api.table import Part, Table
from axsweep.errors import Exit, UserError
from axsweep.queries import compare as comparing
from axsweep.queries.lookup import chosen_by, kept_apart, outside_studies
from axsweep.report.cells import FOR_PEOPLE
from axsweep.report.compare_table import compare_table
from axsweep.store import open_history, parse_filters


@public
def compare(
    a: Word,
    b: Word,
    *words: Word,
    metrics: Names = (),
    last: int | None = 10,
    all: bool = False,
    db: File | None = None,
    **filters: Any,
) -> Table:
    """A row for each figure of each point that both sides have. A side is a sweep, a run, or filters.

    The other filters hold for both sides. Of a side with many sweeps, only the `last` count.
    """
    others, location = take_db(filter_words(words, filters), db)
    both = parse_filters(others)
    names, chosen, sides, notes = [], [], [], list[str]()
    with open_history(location) as history:
        for given in (a, b):
            if not (typed := side_words(given)):
                raise UserError("a side of compare is empty; give a sweep, a run or filters")
            own = chosen_by(history, typed)
            names.append(" ".join(typed))
            chosen.append(outside_studies(history, replace(own, terms=(*own.terms, *both.terms))))
        for name, whole in zip(names, kept_apart(history, *chosen), strict=True):
            side, cut = only_last(history, whole, last)
            if not history.series(side):
                raise UserError(f"no run matches {' '.join([name, *others])}")
            sides.append(side)
            notes = notes or cut
        comparison = comparing.compare(history, sides[0], sides[1], metric_names(metrics))

    def parts(format: str) -> list[Part]:
        title = f"A is {names[0]}, B is {names[1]}; intervals are 95%"
        table = compare_table(comparison, title, everything=all or format not in FOR_PEOPLE)
        return [replace(table, notes=[*table.notes, *notes])]

    return Table(parts, Exit.FINE if comparison.pairs else Exit.NOTHING_TO_JUDGE)
