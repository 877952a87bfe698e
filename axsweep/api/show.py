"""`show`: one sweep or one run."""

from typing import Any

from axsweep.api.arguments import File, Word, filter_words, take_db
from axsweep.api.calls import public
from axsweep.api.table import Part, Table
from axsweep.errors import Exit, UserError
from axsweep.queries.lookup import sweep_or_run
from axsweep.records.run import AB_TRACK, BISECT_TRACK, RunRecord
from axsweep.report.cells import FOR_PEOPLE
from axsweep.store import open_history, parse_filters


@public
def show(*words: Word, db: File | None = None, **filters: Any) -> Table:
    """A sweep, with a row for each point, or a run, as one row. By default, the last sweep that matches."""
    others, location = take_db(filter_words(words, filters), db)
    asked = parse_filters(word for word in others if "=" in word)
    if len(named := [word for word in others if "=" not in word]) > 1:
        raise UserError(f"show takes one sweep or run, not {' and '.join(named)}; for two, use compare")
    with open_history(location) as history:
        if named or not asked:
            found = sweep_or_run(history, named[0] if named else "last")
        elif matching := history.sweeps(asked):
            found = matching[-1]
        else:
            return Table(lambda _: [], Exit.NOTHING_TO_JUDGE, [f"No run matches {asked}."])
        if isinstance(found, RunRecord):
            return Table(lambda format: [_run_in_full(found, format)])
        runs = list(history.records(asked.where(sweep=found.id)))
    if any(run.spec and run.spec.get("pairing") for run in runs) and found.track in (AB_TRACK, BISECT_TRACK):
        from axsweep.report.ab_table import ab_table, bisect_table
        from axsweep.studies.judging import comparisons_in

        comparisons, table_of = comparisons_in(runs), ab_table if found.track == AB_TRACK else bisect_table
        return Table(lambda format: [table_of(comparisons, format)])
    from axsweep.report.sweep_table import sweep_table

    unfinished = f"Only {found.stored} of its {found.planned} runs are stored. Finish it: axsweep resume {found.id}"
    return Table(lambda _: [sweep_table(runs)], messages=[unfinished] if found.stored < (found.planned or 0) else [])


def _run_in_full(run: RunRecord, format: str) -> Part:
    from axsweep.report.run_text import run_table, run_text

    return run_text(run) if format == "table" else run_table(run, for_people=format in FOR_PEOPLE)
