"""Whether a change made it worse: a card for each `ab` and each `bisect`."""

from collections.abc import Sequence

from axsweep.analysis.paired import EXITS, PairedComparison
from axsweep.records.run import RunRecord
from axsweep.report.ab_table import ab_table, bisect_table, progress_line, steps_of
from axsweep.report.cells import percent
from axsweep.report.page.cards import Answer, Card, study_card


def ab_card(runs: Sequence[RunRecord], comparisons: Sequence[PairedComparison]) -> Card:
    table, worst = ab_table(comparisons, "markdown"), min(comparisons, key=_urgency)
    answer = Answer(f"{table.title} {progress_line(worst)}.", tone=worst.verdict)
    if len(comparisons) < worst.question.points:
        cut_off = f"Only {len(comparisons)} of its {worst.question.points} points were compared."
        answer = Answer(f"{cut_off} {answer.words}", tone=worst.verdict if worst.exit_code else "undecided")
    return study_card("ab", runs, [answer], table)


def bisect_card(runs: Sequence[RunRecord], comparisons: Sequence[PairedComparison]) -> Card:
    table, steps = bisect_table(comparisons, "markdown"), steps_of(comparisons)
    answer = Answer(" ".join([str(table.title), *map(_step_words, steps)]), tone="worse" if steps else "undecided")
    return study_card("bisect", runs, [answer], table)


def _urgency(comparison: PairedComparison) -> int:
    return list(EXITS).index(comparison.verdict)


def _step_words(step: PairedComparison) -> str:
    assert step.worst
    size = percent(step.worst.change_pct.value) if step.worst.change_pct else "changed"
    return f'{"At" if step.question.commits == 1 else "Up to"} "{step.question.subject}": {step.worst.name} {size}.'
