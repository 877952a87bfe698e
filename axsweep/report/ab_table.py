"""What `ab` and `bisect` found, as tables."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from axsweep.analysis.intervals import Interval
from axsweep.analysis.paired import EXITS, MetricChange, PairedComparison, PairedStageMove
from axsweep.analysis.paired_stages import stage_words
from axsweep.errors import Exit
from axsweep.formatting import counted
from axsweep.records.run import RunRecord
from axsweep.report.cells import FOR_PEOPLE, interval_cells, percent
from axsweep.report.table import Column, Table

SHOWN_STAGES = SHOWN_CALLS = 3
SHOWN_SUBJECT = 50  # characters of a commit's subject, in a line of progress
_TRACEBACK_LINE = re.compile(r'File "(.+)", line (\d+), in (.+)')
_OUTCOMES = {
    "worse": "{b} is worse than {a}",
    "broken": "A side broke, so {b} couldn't be compared with {a}",
    "undecided": "Undecided whether {b} is worse than {a}",
    "unmeasured": "Undecided whether {b} is worse than {a}",
}
_OUTPUTS = {
    "same": "The output is the same.",
    "changed": "The output changed, by more than rounding.",
    "varies": "A's output varies from run to run, so the outputs can't be compared.",
    "unconfirmed": "The outputs differ, but there was no time to see whether A's is stable.",
}


def exit_code_of(comparisons: Sequence[PairedComparison]) -> Exit:
    return min((each.exit_code for each in comparisons if each.exit_code), default=Exit.FINE)


def ab_headline(comparisons: Sequence[PairedComparison]) -> str:
    counts, question = Counter(each.verdict for each in comparisons), comparisons[0].question
    worst = next(verdict for verdict in EXITS if verdict in counts)
    outcome = _OUTCOMES.get(
        worst, "{b} is better than {a}" if set(counts) == {"better"} else "{b} is no worse than {a}"
    )
    tally = ", ".join(f"{counts[verdict]} {verdict}" for verdict in EXITS if verdict in counts)
    return outcome.format(a=question.a, b=question.b) + (f". Points: {tally}." if len(comparisons) > 1 else ".")


def ab_table(comparisons: Sequence[PairedComparison], format_name: str) -> Table:
    """A row for each metric of each point."""
    rows = [_row(found, change) for found in comparisons for change in found.changes or (None,)]
    columns = [Column("verdict"), Column("point"), *_change_columns("A", "B")]
    columns += [Column(key, for_people=False) for key in ("side_a", "side_b")]
    notes = ["\n  ".join(filter(None, [found.question.point, *explanation(found)])) for found in comparisons]
    return _table(columns, rows, ab_headline(comparisons), notes, format_name)


def steps_of(comparisons: Sequence[PairedComparison]) -> list[PairedComparison]:
    """What a bisect found. If it couldn't narrow the loss down, that is the whole range between its ends."""
    worse = [each for each in comparisons if each.worst]
    return [each for each in worse if each.question.purpose == "step"] or worse[:1]


def bisect_exit_code(comparisons: Sequence[PairedComparison]) -> Exit:
    if steps_of(comparisons):
        return Exit.FINE
    return Exit.RUN_FAILED if any(each.broken_side for each in comparisons) else Exit.NOTHING_TO_JUDGE


def bisect_table(comparisons: Sequence[PairedComparison], format_name: str) -> Table:
    """A row for each step. With none, the comparison of the two ends."""
    if not (steps := steps_of(comparisons)):
        table = ab_table(comparisons, format_name)
        return Table(table.columns, table.rows, f"No commit was found. {table.title}", table.notes)
    rows = [
        _row(step, step.worst)
        | {"commit": step.question.b, "subject": step.question.subject, "last_good": step.question.a}
        | {"commits": step.question.commits, "skipped": step.question.skipped}
        for step in steps
    ]
    columns = [Column("commit", show=_commit_or_range), Column("subject")]
    columns += [Column(key, for_people=False) for key in ("last_good", "commits", "skipped", "point")]
    finished = _is_finished(comparisons)
    notes = [
        "\n  ".join([f"{_commit_or_range(row)}, on {row['point']}", *_step_words(step, finished)])
        for row, step in zip(rows, steps, strict=True)
    ]
    if not finished:
        notes.append("The search is unfinished: it was interrupted, or is still going on.")
    elif (last := comparisons[-1]) not in steps and last.exit_code in (Exit.RUN_FAILED, Exit.NOTHING_TO_JUDGE):
        notes.append(f"There may be another step. {progress_line(last)}")
    first = steps[0].question
    title = f"The first bad commit is {first.b}."
    if first.commits > 1:
        title = f"The loss lies in the {first.commits} commits {first.a}..{first.b}."
    title += f" There are {len(steps)} steps in all." if len(steps) > 1 else ""
    return _table([*columns, *_change_columns("before", "after")], rows, title, notes, format_name)


def _is_finished(comparisons: Sequence[PairedComparison]) -> bool:
    """A search follows each loss by measuring its step. If that shows none, it measures from the loss's start."""
    losses = [place for place, each in enumerate(comparisons) if each.worst and each.question.purpose != "step"]
    since_loss = comparisons[max(losses, default=0) :]
    steps = (each for each in since_loss if each.question.purpose == "step")
    return any(each.worst or each.question.a == since_loss[0].question.a for each in steps)


def progress_line(found: PairedComparison) -> str:
    question = found.question
    subject = question.point
    if question.purpose:
        subject = f"{question.b[:12]} ({question.subject[:SHOWN_SUBJECT]}) against {question.a[:12]}"
    if found.fault:
        return f"{subject}: {_side_name(found)} doesn't run: {found.fault.splitlines()[0][:300]}"
    change = found.worst or next(iter(found.changes), None)
    size = f", {change.name} {percent(change.change_pct.value)}" if change and change.change_pct else ""
    return f"{subject}: {found.verdict}{size}"


def explanation(found: PairedComparison) -> Iterator[str]:
    if found.fault:
        yield f"{_side_name(found)} broke: {found.fault}"
        if found.broken:
            yield from _own_code_in_traceback(found.broken)
            yield f"Its log: axsweep show {found.broken.id}"
        return
    if stages := _stages(found):
        yield f"Stages that moved, per frame: {'; '.join(stages)}."
    elif found.worst and found.worst.unit in ("fps", "ms"):
        yield "No single stage moved clearly."
    if found.layers:
        yield f"Layers that moved, per frame: {'; '.join(map(stage_words, found.layers))}."
    if found.output:
        yield _OUTPUTS[found.output]
    if found.verdict == "undecided":
        for change in found.changes:
            _, low, high = change.change_pct or Interval(0.0)
            if change.verdict == "undecided" and (low or 0) * (high or 0) > 0:
                yield f"{change.name} is probably worse, but that verdict takes a stricter test than this interval."
        if busy := sum(any(run.disturbance for run in pair) for pair in found.pairs):
            yield f"The host was busy in {busy} of {counted(len(found.pairs), 'pair')}, which widens the intervals."
        yield "It ended too soon to tell. Unless it was interrupted, raise --max-seconds or --min-change."
    for change in found.changes:
        yield from [f"{change.name} wasn't measured on both sides."] if change.verdict == "unmeasured" else []
    if found.why_whole_runs:
        yield f"Measured in {counted(len(found.pairs), 'pair')} of whole runs, since {found.why_whole_runs}."


def _own_code_in_traceback(run: RunRecord) -> Iterator[str]:
    """A pull request's runner keeps no log, so the summary must say where the user's code failed."""
    spec = run.spec or {}
    top = (spec.get("checkout") or {}).get("folder") or spec.get("directory", "")
    places = [
        f"{os.path.relpath(path, spec.get('directory'))}:{line} in {function}"
        for path, line, function in _TRACEBACK_LINE.findall(run.log)
        if path.startswith(f"{top}/") and "-packages/" not in path
    ]
    if places:
        yield f"Raised at {', called from '.join(reversed(places[-SHOWN_CALLS:]))}."


def _side_name(found: PairedComparison) -> str:
    name = found.question.a if found.broken_side == "a" else found.question.b
    return name[:12] if found.question.purpose else name


def _moves(found: PairedComparison) -> list[PairedStageMove]:
    """If B is worse, the stages that got slower come first."""
    return sorted(found.stages, key=lambda each: bool(found.worst) and each.move.change_ms < 0)[:SHOWN_STAGES]


def _stages(found: PairedComparison) -> list[str]:
    return [stage_words(move) + (" of CPU time" if clock == "CPU" else "") for move, clock in _moves(found)]


def _step_words(step: PairedComparison, finished: bool) -> Iterator[str]:
    question = step.question
    if question.skipped:
        skipped = ", ".join(commit[:12] for commit in question.skipped)
        yield f"These commits don't run, so the step may be in any of them: {skipped}."
    if (finished or question.purpose == "step") and question.commits > len(question.skipped) + 1:
        yield "No one commit was shown to make the step. It may have built up in smaller ones."
    yield from explanation(step)


def _commit_or_range(row: dict[str, Any]) -> str:
    return f"{row['last_good'][:12]}..{row['commit'][:12]}" if row["commits"] > 1 else str(row["commit"][:12])


def _row(found: PairedComparison, change: MetricChange | None) -> dict[str, Any]:
    row: dict[str, Any] = {
        "verdict": found.verdict,
        "point": found.question.point,
        "side_a": found.question.a,
        "side_b": found.question.b,
        "stage": next((each.move.name for each in _moves(found)), None),
        "layer": next((move.name for move in found.layers), None),
        "output_changed": found.output_changed,
        "whole_runs": bool(found.why_whole_runs),
        "sweep": found.sweep,
        "explanation": " ".join(explanation(found)) or None,
    }
    if change:
        row |= change._asdict() | {"metric": change.name} | interval_cells("change_pct", change.change_pct)
    return row


def _change_columns(a: str, b: str) -> list[Column]:
    def interval(row: dict[str, Any]) -> str:
        low, high = row.get("change_pct_low"), row.get("change_pct_high")
        return "-" if low is None else f"{percent(low)} to {percent(high)}"

    others = ("min_change_pct", "stage", "layer", "output_changed", "whole_runs", "sweep", "explanation")
    return [
        Column("metric"),
        Column("a", a),
        Column("b", b),
        Column("change_pct", "change", lambda row: percent(row.get("change_pct"))),
        Column("change_pct_low", "90% interval", interval),
        Column("change_pct_high", for_people=False),
        Column("pairs"),
        *(Column(key, for_people=False) for key in others),
    ]


def _table(columns: list[Column], rows: list[dict[str, Any]], title: str, notes: list[str], format_name: str) -> Table:
    if format_name not in FOR_PEOPLE:
        return Table(columns, rows, title, [title])
    # A terminal's notes are single lines, and these are paragraphs.
    return Table(columns, rows, title, ["\n\n".join(notes)] if format_name == "table" else notes)
