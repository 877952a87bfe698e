"""The gate's findings as a table, with the explanations beneath it, and the table of people's decisions."""

import shlex
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from axsweep.errors import Exit
from axsweep.formatting import minute, shown
from axsweep.gate.verdicts import EXITS, KINDS, Findings, Kind, Verdict
from axsweep.groups import grouped
from axsweep.records.run import Decision
from axsweep.report.cells import FOR_PEOPLE, SERIES_COLUMNS, percent, series_cells, some
from axsweep.report.table import Column, Table

MOST_ROWS = 40
MOST_EXPLAINED = 10
QUIET_ROWS = 5
_QUIET = ("unchanged", "limit met")
# How the first line begins, by the most urgent verdict that fails the gate.
_FAULTS: dict[Kind, str] = {
    "regressed": "Regression",
    "limit broken": "Regression",
    "unfinished": "Broken",
    "misdated": "Wrong date",
    "vanished": "Missing",
    "limit unmeasured": "Unmeasured",
}


def outcome_of(findings: Findings) -> str:
    """A word or two for what is wrong, and "No regression" only if the gate is green."""
    if failing := {verdict.kind for verdict in findings.verdicts} & EXITS.keys():
        worst = min(failing, key=lambda kind: (EXITS[kind], KINDS.index(kind)))
        return _FAULTS.get(worst, worst.capitalize())
    return "No regression" if findings.exit_code == Exit.FINE else "Nothing to judge"


def headline(findings: Findings) -> str:
    counts = Counter(verdict.kind for verdict in findings.verdicts)
    where = some((f"{sweep.id} on {sweep.machine}" for sweep in findings.sweeps), 2)
    tally = ", ".join(f"{count} {kind}" for kind, count in counts.items())
    tally = tally or ("no verdict" if findings.sweeps else "no sweep")
    return f"{outcome_of(findings)}: {tally}. Track {findings.track}{f', sweep {where}' if where else ''}."


def subject_of(verdict: Verdict) -> str:
    return " ".join(map(str, filter(None, (verdict.label, verdict.metric, verdict.limit))))


def gate_table(findings: Findings, format_name: str, *, everything: bool = False) -> Table:
    """For people, a long table keeps to what needs attention, unless `everything` is asked for."""
    for_people = format_name in FOR_PEOPLE
    verdicts, notes = findings.verdicts, [] if for_people else [headline(findings)]
    if for_people and not everything and len(verdicts) > MOST_ROWS:
        moved_most = sorted(verdicts, key=lambda verdict: -abs(verdict.change_pct or 0))[:QUIET_ROWS]
        verdicts = [verdict for verdict in verdicts if verdict.kind not in _QUIET][:MOST_ROWS] or moved_most
        notes.append(f"{len(findings.verdicts) - len(verdicts)} verdicts aren't listed; --all lists every one.")
    if for_people:
        notes += _explanations(findings.verdicts, None if everything else MOST_EXPLAINED)
    columns = [
        Column("verdict"),
        Column("label", "series"),
        *SERIES_COLUMNS,
        Column("metric"),
        Column("baseline", show=lambda row: row["limit"] or shown(row["baseline"])),
        Column("value"),
        Column("change_pct", "change", lambda row: percent(row["change_pct"])),
        Column("since", show=lambda row: (row["since"] or "-")[:10], for_people=any(v.since for v in verdicts)),
        *(Column(key, for_people=False) for key in ("limit", "noise_pct", "confirmations", "stage", "changed")),
        *(Column(key, for_people=False) for key in ("host_slow", "sweep", "run", "explanation")),
    ]
    notes += findings.notes
    # A terminal's notes are single lines, and these are paragraphs.
    spaced = ["\n\n".join(notes)] if notes and format_name == "table" else notes
    return Table(columns, list(map(_row, verdicts)), headline(findings), spaced)


def marks_table(decisions: Sequence[Decision]) -> Table:
    rows = [{**vars(mark), "name": mark.name, "runs": runs, "series": series} for mark, runs, series in decisions]
    any_undone = any(row["undone_at"] for row in rows)
    columns = [
        Column("name"),
        *(Column(key, for_people=False) for key in ("kind", "at")),
        *map(Column, ("runs", "series")),
        Column("undone_at", "undone (UTC)", lambda row: minute(row["undone_at"] or "-"), for_people=any_undone),
        Column("reason"),
    ]
    return Table(columns, rows)


def _row(verdict: Verdict) -> dict[str, Any]:
    cells = series_cells(verdict.series[0]) if verdict.series else {"machine": verdict.label}
    if len(verdict.series) > 1:
        cells |= {"series": None, "cores": None}
    same = ("label", "metric", "baseline", "value", "change_pct", "since", "noise_pct", "confirmations", "host_slow")
    return cells | {
        **{key: getattr(verdict, key) for key in (*same, "sweep", "run")},
        "verdict": verdict.kind,
        "limit": verdict.limit and str(verdict.limit),
        "stage": verdict.stages[0].name if verdict.stages else None,
        "changed": [difference.name for difference in verdict.differences],
        "explanation": " ".join(verdict.explanation) or None,
    }


def _explanations(verdicts: list[Verdict], most: int | None) -> Iterator[str]:
    """Verdicts with the same words share a paragraph."""
    paragraphs = grouped((each for each in verdicts if each.explanation), lambda each: (each.kind, each.explanation))
    for (kind, lines), (first, *others) in list(paragraphs.items())[:most]:
        heading = f"{kind.capitalize()}: {subject_of(first)}{f', and {len(others)} more' if others else ''}"
        if kind == "regressed":
            lines = (*lines, f"If that is intended: axsweep accept {shlex.quote(str(first.run))} --reason TEXT")
        yield "\n  ".join([heading, *lines])
    if most is not None and len(paragraphs) > most:
        yield f"--all explains {len(paragraphs) - most} more."
