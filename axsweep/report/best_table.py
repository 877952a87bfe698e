"""The best points as a table."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from axsweep.analysis.capacity import without_count_and_budget
from axsweep.analysis.labels import labels
from axsweep.analysis.tradeoff import NEAR_PEAK, CameraChoice, Candidate, Choice, PickLimits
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
    candidates = [candidate for choice in choices for candidate in choice.candidates]
    names = labels(candidate.series for candidate in candidates)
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
        *_closing_columns(rows),
    ]
    title = f"The fastest point{limit_words(limits)}, and its smallest window within {NEAR_PEAK:.0%} of that"
    picks = [pick for choice in choices for pick in (choice.fastest, choice.smallest) if pick]
    doubts = [*_answer_notes(candidates, picks, names, limits), *p99_notes(rows), *live_notes(rows)]
    doubts += _run_notes(candidates, names)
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
        *_closing_columns(rows),
    ]
    remarks = [*_answer_notes(candidates, picks, names, limits), *p99_notes(rows), *_run_notes(candidates, names)]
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
    choices: Sequence[CameraChoice], limits: PickLimits, max_dropped_pct: float, notes: Sequence[str]
) -> Table:
    candidates = [candidate for choice in choices for candidate in choice.candidates]
    # Each trial of `capacity` has a budget of its own, which would swamp the names.
    points = {
        each.series.id: replace(each.series, settings=without_count_and_budget(each.series.settings))
        for each in candidates
    }
    point_names = labels(points.values())
    names = {each.series.id: f"{point_names[points[each.series.id].id]} cameras={each.cameras}" for each in candidates}
    picks = [choice.most for choice in choices if choice.most]
    rows = [
        _row(pick, names) | {"label": point_names[points[pick.series.id].id], "cameras": pick.cameras} for pick in picks
    ]
    columns = [
        Column("label", "point"),
        *SERIES_COLUMNS,
        Column("cameras"),
        Column("live_rate", "at fps"),
        *live_columns(rows),
        *_closing_columns(rows),
    ]
    title = (
        f"The point with the most cameras, with p99 at most {limits.max_p99_ms:g} ms and {max_dropped_pct:g}% dropped"
    )
    doubts = [*_answer_notes(candidates, picks, names, limits), *_run_notes(candidates, names)]
    return Table(columns, rows, title, [*doubts, *_camera_misses(choices, names), *notes])


def _camera_misses(choices: Sequence[CameraChoice], names: dict[str, str]) -> Iterator[str]:
    if not choices:
        yield "No ok run with cameras matches. `axsweep capacity` measures them, and so does a sweep with cameras=."
    if brief := [
        names[each.series.id]
        for choice in choices
        for each in choice.too_brief
        if not choice.most or each.cameras > choice.most.cameras
    ]:
        advice = f"Raise budget.live_seconds until each camera has {LEAST_FOR_P99}."
        yield f"Left out, since their live p99 is from too few frames: {some(brief)}. {advice}"
    if fewest := [
        f"{names[each.series.id]} at {shown(each.live.live_p99_ms)} ms and {shown(each.live.dropped_pct)}% dropped"
        for choice in choices
        if not (choice.most or choice.too_brief) and (each := choice.candidates[0]).live
    ]:
        yield f"No count is shown to meet the limits for these; the fewest cameras tried are {some(fewest)}."


def limit_words(limits: PickLimits) -> str:
    p99 = [f"p99 under load of at most {limits.max_p99_ms:g} ms"] if limits.max_p99_ms else []
    agreement = [f"agreement of at least {limits.min_agreement_pct:g}%"] if limits.min_agreement_pct else []
    return f" with {' and '.join(p99 + agreement)}" if p99 + agreement else ""


def _closing_columns(rows: Sequence[dict[str, Any]]) -> list[Column]:
    """The reasons to doubt a pick, where some row has one, and where its figures come from."""
    differs, disturbed = (any(row[key] for row in rows) for key in ("output_differs", "disturbed"))
    return [
        Column("agreement_pct", "agreement %", for_people=any(row["agreement_pct"] is not None for row in rows)),
        Column("output_differs", "output", lambda row: "differs" * row["output_differs"], differs),
        Column("disturbed", show=lambda row: "yes" * row["disturbed"], for_people=disturbed),
        Column("run"),
        Column("started_at", "measured", lambda row: row["started_at"][:10]),
    ]


def _answer_notes(
    everyone: Sequence[Candidate], picks: Sequence[Candidate], names: dict[str, str], limits: PickLimits
) -> Iterator[str]:
    def agreeing(candidates: Sequence[Candidate]) -> str:
        return some(dict.fromkeys(f"{names[each.series.id]} at {figure(each.agreement_pct)}%" for each in candidates))

    originals = {pick.series.id: pick.output_differs_from for pick in picks}
    if differing := [
        f"{names[pick]} from {names.get(other.id, other.model)}" for pick, other in originals.items() if other
    ]:
        advice = "To see whether that matters, sweep with reference=."
        yield f"The output differs by more than rounding: {some(differing)}. {advice}"
    others = [each for each in everyone if each.series.id not in originals]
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


def _run_notes(candidates: Sequence[Candidate], names: dict[str, str]) -> Iterator[str]:
    if disturbed := [names[each.series.id] for each in candidates if each.disturbed]:
        yield f"A busy host disturbed these, so the picks may be wrong; measure them again: {some(disturbed)}."
    if broken := [names[each.series.id] for each in candidates if each.broke_since]:
        yield f"These broke in their newest sweep, so they are picked only if no other will do: {some(broken)}."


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
