"""The best points as a table."""

from collections.abc import Iterator, Sequence
from typing import Any

from axsweep.analysis.labels import labels
from axsweep.analysis.tradeoff import NEAR_PEAK, Candidate, Choice, PickLimits
from axsweep.formatting import figure, shown
from axsweep.records.tails import LEAST_FOR_P99
from axsweep.report.cells import (
    SERIES_COLUMNS,
    interval_cells,
    interval_columns,
    p99_columns,
    p99_notes,
    series_cells,
    some,
)
from axsweep.report.live_columns import live_columns, live_notes
from axsweep.report.table import Column, Table


def best_table(choices: Sequence[Choice], limits: PickLimits, notes: Sequence[str], *, for_people: bool) -> Table:
    names = labels(candidate.series for choice in choices for candidate in choice.candidates)
    rows = [
        _row(candidate, names) | {"pick": pick, "of_fastest_pct": _percent_of(choice.fastest, candidate)}
        for choice in choices
        if choice.fastest and choice.smallest
        for pick, candidate in _picks(choice.fastest, choice.smallest, for_people)
    ]
    columns = [
        Column("pick"),
        Column("label", "point"),
        *SERIES_COLUMNS,
        Column("window", for_people=any(row["cores"] is None for row in rows)),
        *interval_columns("fps"),
        Column("of_fastest_pct", "of fastest", lambda row: f"{row['of_fastest_pct'] or 0:.0f}%"),
        *p99_columns(rows),
        *live_columns(rows),
        *_answer_columns(rows),
        Column(
            "disturbed", show=lambda row: "yes" * row["disturbed"], for_people=any(row["disturbed"] for row in rows)
        ),
        Column("run"),
        Column("started_at", "measured", lambda row: row["started_at"][:10]),
    ]
    title = f"The fastest point{limit_words(limits)}, and its smallest window within {NEAR_PEAK:.0%} of that"
    picks = [pick for choice in choices for pick in (choice.fastest, choice.smallest) if pick]
    doubts = [*_answer_notes(choices, picks, names, limits), *p99_notes(rows), *live_notes(rows)]
    doubts += _disturbed(choices, names)
    misses = _misses(choices, names, limits.max_p99_ms) if limits.max_p99_ms else ()
    return Table(columns, rows, title, [*doubts, *misses, *notes])


def energy_table(
    choices: Sequence[Choice], picks: Sequence[Candidate], limits: PickLimits, notes: Sequence[str]
) -> Table:
    """`picks` are the points that take the least energy."""
    candidates = [candidate for choice in choices for candidate in choice.candidates]
    names = labels(candidate.series for candidate in candidates)
    rows = [_row(pick, names) for pick in picks]
    columns = [
        Column("label", "point"),
        *SERIES_COLUMNS,
        Column("window", for_people=any(row["cores"] is None for row in rows)),
        Column("energy_j_per_frame", "J/frame"),
        Column("energy_sensors", "sensors"),
        *interval_columns("fps"),
        *p99_columns(rows),
        *_answer_columns(rows),
        Column("disturbed", for_people=False),
        Column("run"),
        Column("started_at", "measured", lambda row: row["started_at"][:10]),
    ]
    remarks = [*_answer_notes(choices, picks, names, limits), *p99_notes(rows), *_disturbed(choices, names)]
    if unmeasured := [names[each.series.id] for each in candidates if not each.energy_j_per_frame]:
        remarks.append(
            f"Left out, for want of an energy figure: {some(unmeasured)}. `axsweep doctor` lists the sensors."
        )
    remarks += _misses(choices, names, limits.max_p99_ms) if limits.max_p99_ms else ()
    return Table(columns, rows, f"The point with the least energy per frame{limit_words(limits)}", [*remarks, *notes])


def _row(candidate: Candidate, names: dict[str, str]) -> dict[str, Any]:
    cells = series_cells(candidate.series) | interval_cells("fps", candidate.fps)
    cells |= candidate.live._asdict() if candidate.live else {}
    differs = candidate.disagrees or bool(candidate.output_differs_from)
    return candidate._asdict() | cells | {"label": names[candidate.series.id], "output_differs": differs}


def _percent_of(fastest: Candidate, candidate: Candidate) -> float | None:
    return 100 * candidate.fps.value / fastest.fps.value if fastest.fps.value else None


def cameras_table(
    choices: Sequence[Choice],
    picks: Sequence[Candidate],
    limits: PickLimits,
    max_dropped_pct: float,
    notes: Sequence[str],
) -> Table:
    """`picks` are the points that hold the most cameras."""
    names = labels(candidate.series for choice in choices for candidate in choice.candidates)
    rows = [_row(pick, names) | {"cameras": pick.series.settings["cameras"]} for pick in picks]
    columns = [
        Column("label", "point"),
        *SERIES_COLUMNS,
        Column("cameras"),
        Column("live_rate", "at fps"),
        *live_columns(rows),
        *_answer_columns(rows),
        Column("disturbed", for_people=False),
        Column("run"),
        Column("started_at", "measured", lambda row: row["started_at"][:10]),
    ]
    title = (
        f"The point with the most cameras, with p99 at most {limits.max_p99_ms:g} ms and {max_dropped_pct:g}% dropped"
    )
    doubts = [*_answer_notes(choices, picks, names, limits), *_disturbed(choices, names)]
    none = (
        f"No point with cameras is shown to meet those limits, which takes {LEAST_FOR_P99} frames of each camera. "
        "Only sweeps with cameras= count here; `axsweep capacity` gives its own answer."
    )
    return Table(columns, rows, title, [*doubts, *([] if picks else [none]), *notes])


def limit_words(limits: PickLimits) -> str:
    p99 = [f"p99 under load of at most {limits.max_p99_ms:g} ms"] if limits.max_p99_ms else []
    agreement = [f"agreement of at least {limits.min_agreement_pct:g}%"] if limits.min_agreement_pct else []
    return f" with {' and '.join(p99 + agreement)}" if p99 + agreement else ""


def _answer_columns(rows: Sequence[dict[str, Any]]) -> list[Column]:
    differs = any(row["output_differs"] for row in rows)
    return [
        Column("agreement_pct", "agreement %", for_people=any(row["agreement_pct"] is not None for row in rows)),
        Column("output_differs", "output", lambda row: "differs" * row["output_differs"], differs),
    ]


def _answer_notes(
    choices: Sequence[Choice], picks: Sequence[Candidate], names: dict[str, str], limits: PickLimits
) -> Iterator[str]:
    def agreeing(candidates: Sequence[Candidate]) -> str:
        return some(dict.fromkeys(f"{names[each.series.id]} at {figure(each.agreement_pct)}%" for each in candidates))

    originals = {pick.series.id: pick.output_differs_from for pick in picks}
    if differing := [f"{names[pick]} from {names[other.id]}" for pick, other in originals.items() if other]:
        advice = "To see whether that matters, sweep with reference=."
        yield f"The output differs by more than rounding: {some(differing)}. {advice}"
    others = [each for choice in choices for each in choice.candidates if each.series.id not in originals]
    if limits.min_agreement_pct is None:
        if wrong := [pick for pick in picks if pick.disagrees]:
            yield f"These give other answers than their reference: {agreeing(wrong)}."
        if wrong := [each for each in others if each.disagrees]:
            yield f"Passed over for their low agreement, unless --min-agreement-pct allows it: {agreeing(wrong)}."
    failing = [each for each in others if not limits.agreement_is_met(each)]
    if low := [each for each in failing if each.agreement_pct is not None]:
        yield f"Left out, since they agree too little: {agreeing(low)}."
    if unknown := [names[each.series.id] for each in failing if each.agreement_pct is None]:
        yield f"Left out, for want of an agreement figure: {some(unknown)}. Sweep them with reference=."


def _picks(fastest: Candidate, smallest: Candidate, for_people: bool) -> list[tuple[str, Candidate]]:
    if for_people and fastest is smallest:
        return [("both", fastest)]
    return [("fastest", fastest), ("smallest window", smallest)]


def _disturbed(choices: Sequence[Choice], names: dict[str, str]) -> Iterator[str]:
    if found := [names[each.series.id] for choice in choices for each in choice.candidates if each.disturbed]:
        yield f"A busy host disturbed these, so the picks may be wrong; measure them again: {some(found)}."


def _misses(choices: Sequence[Choice], names: dict[str, str], max_p99_ms: float) -> Iterator[str]:
    def nearest(candidate: Candidate) -> str:
        return f"{names[candidate.series.id]} at {shown(candidate.loaded_p99_ms)} ms"

    if with_cameras := [each for choice in choices if not choice.fastest for each in choice.candidates if each.live]:
        yield f"These don't meet the limit with their live p99: {some(names[each.series.id] for each in with_cameras)}."
    quickest = [choice.front[0] for choice in choices if choice.front and not choice.fastest]
    if missed := [each for each in quickest if (each.loaded_p99_ms or 0) > max_p99_ms]:
        yield f"No window meets the limit for these; the nearest are {some(map(nearest, missed))}."
    if brief := [each for choice in choices for each in choice.candidates if each.p99_too_few_frames and not each.live]:
        advice = f"Raise budget.seconds or budget.frames until each has {LEAST_FOR_P99}."
        yield f"Left out, since their p99 is from too few frames: {some(map(nearest, brief))}. {advice}"
    if untimed := [each for choice in choices for each in choice.candidates if each.loaded_p99_ms is None]:
        yield f"Left out, for want of a latency under load: {some(names[each.series.id] for each in untimed)}."
