"""`show`: one sweep or one run."""

from typing import Any

from axsweep.api.arguments import File, Word, db_hint, filter_words, take_db
from axsweep.api.calls import public
from axsweep.api.table import Part, Table
from axsweep.errors import Exit, UserError
from axsweep.queries.lookup import sweep_or_run
from axsweep.records.run import AB_TRACK, BISECT_TRACK, CAPACITY_TRACK, TUNE_TRACK, RunRecord
from axsweep.report.cells import FOR_PEOPLE
from axsweep.store import Filters, open_history, parse_filters


@public
def show(*words: Word, db: File | None = None, **filters: Any) -> Table:
    """A sweep, with a row for each point, or a run, as one row. By default, the last sweep that matches.

    Of a study's sweep, it gives the table that the study gave, unless the filters leave out runs behind an answer.
    """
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
        if runs and (answer_of := _STUDY_ANSWERS.get(found.track)):
            whole = list(history.records(Filters().where(sweep=found.id))) if asked else runs
            if not _splits_an_answer(runs, whole) and (answer := answer_of(runs)) is not None:
                return answer
    from axsweep.report.sweep_table import sweep_table

    messages = []
    if found.stored < (found.planned or 0):
        resume = f"axsweep resume {found.id}{db_hint(location)}"
        messages.append(f"Only {found.stored} of its {found.planned} runs are stored. Finish it: {resume}")
    return Table(lambda _: [sweep_table(runs)], messages=messages)


def _splits_an_answer(chosen: list[RunRecord], whole: list[RunRecord]) -> bool:
    """`ab` and `capacity` have an answer for each point, and the other studies one for all their runs."""
    from axsweep.analysis.capacity import POINT_NUMBER

    def point_of(run: RunRecord) -> str | None:
        return run.provenance.get("ab.comparison" if run.track == AB_TRACK else POINT_NUMBER)

    points = set(map(point_of, chosen))
    return sum(point_of(run) in points for run in whole) > len(chosen)


def _comparisons(runs: list[RunRecord]) -> Table | None:
    """What `ab` or `bisect` found. None if these runs don't tell."""
    from axsweep.report.ab_table import ab_table, bisect_table
    from axsweep.studies.judging import comparisons_in

    if not (comparisons := comparisons_in(runs)):
        return None
    table_of = ab_table if runs[0].track == AB_TRACK else bisect_table
    return Table(lambda format: [table_of(comparisons, format)])


def _capacities(runs: list[RunRecord]) -> Table | None:
    """What `capacity` found, and for people its trials too. None if these runs don't tell."""
    from axsweep.analysis.capacity import capacities_in
    from axsweep.report.capacity_table import capacity_table, trials_table

    found, limits = capacities_in(runs)
    if not found:
        return None
    answer, trials = capacity_table(found, limits), trials_table(found, limits)
    return Table(lambda format: [answer, trials] if format in FOR_PEOPLE and trials.rows else [answer])


def _tuning(runs: list[RunRecord]) -> Table | None:
    """What `tune` found. None if these runs don't tell."""
    from axsweep.report.tune_table import tune_table
    from axsweep.studies.tune_runs import tuned_in

    if not (found := tuned_in(runs)):
        return None
    table = tune_table(*found)
    return Table(lambda _: [table])


_STUDY_ANSWERS = {AB_TRACK: _comparisons, BISECT_TRACK: _comparisons, CAPACITY_TRACK: _capacities, TUNE_TRACK: _tuning}


def _run_in_full(run: RunRecord, format: str) -> Part:
    from axsweep.report.run_text import run_table, run_text

    return run_text(run) if format == "table" else run_table(run, for_people=format in FOR_PEOPLE)
