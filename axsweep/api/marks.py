"""`accept` and `exclude`: people's decisions, which the gate follows."""

from typing import Any

from axsweep.analysis.labels import labels
from axsweep.api.arguments import File, Word, filter_words, take_db
from axsweep.api.calls import public, say_unless
from axsweep.formatting import counted
from axsweep.gate import marks
from axsweep.report.cells import some
from axsweep.store import open_history


@public
def accept(*words: Word, reason: str, db: File | None = None, quiet: bool = False, **filters: Any) -> int:
    """Make the level of a run, or of a sweep's matching series, the baseline. Returns the number of series."""
    others, location = take_db(filter_words(words, filters), db)
    with open_history(location) as history:
        accepted = marks.accept(history, others, reason)
    say_unless(quiet)(f"Accepted the level of {len(accepted)} series: {some(labels(accepted).values())}.")
    return len(accepted)


@public
def exclude(*words: Word, reason: str, db: File | None = None, quiet: bool = False, **filters: Any) -> int:
    """Take the matching runs out of every statistic. They stay in the history. Returns the number of runs."""
    others, location = take_db(filter_words(words, filters), db)
    with open_history(location) as history:
        count = marks.exclude(history, others, reason)
    say_unless(quiet)(f"Excluded {counted(count, 'run')}.")
    return count
