"""A comparison as a table: metrics, then the stages that moved, then counters."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from axsweep.analysis.comparison import MATERIAL_PCT, Comparison, Line
from axsweep.analysis.labels import labels
from axsweep.records.user_metrics import short_name
from axsweep.report.cells import (
    SERIES_COLUMNS,
    interval_cells,
    interval_columns,
    percent,
    series_cells,
    some,
    too_few_note,
)
from axsweep.report.table import Column, Table

MOST_ROWS = 60
MOST_DIFFERENCES = 12


def compare_table(comparison: Comparison, title: str, *, everything: bool) -> Table:
    """Unless `everything` is asked for, a long table keeps to the pairs whose first metric moved most."""
    pairs = comparison.pairs
    names = labels(pair.b for pair in pairs)
    if len(names) < len(pairs):
        names = labels(pair.a for pair in pairs)
    notes = list(_notes(comparison))
    if not everything and sum(len(pair.lines) for pair in pairs) > MOST_ROWS and len(pairs) > 1:
        ranked = sorted(pairs, key=lambda pair: max(map(_weight, pair.lines[:1]), default=(False, 0.0)), reverse=True)
        pairs = ranked[: max(1, MOST_ROWS // max(len(pair.lines) for pair in pairs))]
        verdicts = Counter(line.verdict for pair in ranked for line in pair.lines if line.verdict)
        tally = ", ".join(f"{count} {verdict}" for verdict, count in verdicts.most_common())
        notes.insert(
            0, f"These are the {len(pairs)} of {len(ranked)} points that moved most; --all lists every one ({tally})."
        )
    rows = [
        {
            "label": names.get(pair.b.id) or names[pair.a.id],
            "first": index == 0,
            **series_cells(pair.b),
            "series_a": pair.a.id,
            **{key: getattr(line, key) for key in ("kind", "unit", "verdict", "units_change")},
            "name": short_name(line.name),
            **interval_cells("a", line.a),
            **interval_cells("b", line.b),
            **interval_cells("change_pct", line.change_pct),
            **dict(zip(("a_samples", "b_samples"), line.counts or (None, None), strict=True)),
            **dict(zip(("a_disturbed", "b_disturbed"), pair.disturbed, strict=True)),
            **dict(zip(("a_too_few_frames", "b_too_few_frames"), line.too_few_frames, strict=True)),
        }
        for pair in pairs
        for index, line in enumerate(pair.lines)
    ]
    columns = [
        Column("label", "point", lambda row: row["label"] if row["first"] else ""),
        *SERIES_COLUMNS,
        *(Column(key, for_people=False) for key in ("series_a", "kind")),
        Column(
            "name", "figure", lambda row: row["name"] if row["kind"] == "metric" else f"{row['kind']} {row['name']}"
        ),
        Column("unit"),
        *interval_columns("a", "A"),
        *interval_columns("b", "B"),
        Column("change_pct", "change", _change),
        *interval_columns("change_pct")[1:],
        Column("verdict", show=lambda row: row["verdict"] or ""),
        *(
            Column(key, for_people=False)
            for key in ("a_samples", "b_samples", "a_disturbed", "b_disturbed", "units_change")
        ),
        *(Column(key, for_people=False) for key in ("a_too_few_frames", "b_too_few_frames")),
    ]
    return Table(columns, rows, title, notes)


def _weight(line: Line) -> tuple[bool, float]:
    """Changes that stand out come first, by the end of the interval that is nearer to none; then the others by size."""
    if line.change_pct is None:
        return False, 0.0
    if line.stands_out:
        return True, min(abs(end) for end in line.change_pct if end is not None)
    return False, abs(line.change_pct.value)


def _change(row: dict[str, Any]) -> str:
    low, high = row["change_pct_low"], row["change_pct_high"]
    return percent(row["change_pct"]) + ("" if low is None else f" ({low:+.1f} to {high:+.1f})")


def _notes(comparison: Comparison) -> Iterator[str]:
    pairs = comparison.pairs
    lines = [line for pair in pairs for line in pair.lines]
    yield from dict.fromkeys(too_few_note(line.name) for line in lines if any(line.too_few_frames))
    reasons: dict[str, list[str]] = {}
    for words in dict.fromkeys(line.units_change for line in lines if line.units_change):
        which, _, reason = words.partition(". ")
        reasons.setdefault(reason, []).append(which)
    yield from (f"Units change: {'; '.join(which)}. {reason}" for reason, which in reasons.items())
    if found := Counter(str(difference) for pair in pairs for difference in pair.differences):
        counted = (
            words + (f" ({n} of {len(pairs)} points)" if n < len(pairs) else "") for words, n in found.most_common()
        )
        yield f"What else differs: {some(counted, MOST_DIFFERENCES)}."
    for side, count in Counter(side for pair in pairs for side in pair.slow_host).items():
        yield f"The host was slower or busier during {side}, at {count} of {len(pairs)} points."
    for index, side in enumerate("AB"):
        if count := sum(bool(pair.disturbed[index]) for pair in pairs):
            yield f"{side} rests on disturbed runs at {count} of {len(pairs)} points; measure those again."
    for side, lone, left_out in zip("AB", comparison.unpaired, comparison.left_out, strict=True):
        if lone:
            yield f"No counterpart for these of {side}: {some(labels(lone).values())}."
        if left_out:
            yield f"Left out of {side}, as broken or excluded: {left_out} of its runs."
    if any(line.verdict == "too few runs" for line in lines):
        yield (
            f"Too few runs: a change of {MATERIAL_PCT:g}% isn't ruled out, nor is chance, given the number of rows. "
            "Measure more, or compare fewer points or metrics."
        )
    if any(line.verdict == "no interval" for line in lines):
        yield "One run a side gives no interval: sweep with repeats=3, or compare filters that span several sweeps."
    if any(line.counts == (1, 1) and line.change_pct and line.change_pct.low is not None for line in lines):
        yield "With one run a side, an interval rests on how much A's series varied in its latest sweeps."
    if comparison.one_sweep:
        yield "An interval from one sweep's repeats leaves out the noise between sweeps, which `check` uses."
