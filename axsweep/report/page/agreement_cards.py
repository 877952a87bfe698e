"""Speed against agreement: a card for each `tune`, and one for the swept points that share a reference."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from axsweep.analysis.tradeoff import Candidate, PickLimits, choose
from axsweep.analysis.tuning import Tuned
from axsweep.formatting import figure, shown
from axsweep.groups import grouped
from axsweep.records.agreement import GOOD_AGREEMENT_PCT
from axsweep.records.run import RunRecord
from axsweep.records.series import series_of
from axsweep.report.best_table import best_table, limit_words
from axsweep.report.page.cards import (
    DISTURBED,
    Answer,
    Card,
    Dot,
    Limit,
    candidates_card,
    chart_of,
    names_within,
    recommendation,
    series_names,
    study_card,
    subject_of,
    with_doubts,
)
from axsweep.report.page.picks import Picks, place_of
from axsweep.report.tune_table import trial_name, tune_table

_LIMITS = PickLimits(min_agreement_pct=GOOD_AGREEMENT_PCT)


def tune_card(runs: Sequence[RunRecord], tuned: Tuned, limits: PickLimits) -> Card:
    dots = [
        Dot(
            name := trial_name(trial, tuned.default),
            trial.agreement_pct,
            trial.fps,
            [name, _figures(trial.fps, trial.agreement_pct), f"Run {trial.run}"],
            allowed=trial.meets(limits.max_p99_ms),
            label="winner" if trial is tuned.winner else None,
        )
        for trial in tuned.trials
        if trial.agreement_pct is not None
    ]
    table, disturbed = tune_table(tuned, limits), any(trial.disturbed for trial in tuned.trials)
    headline, *notes = table.notes
    words = f"{subject_of([series_of(runs[0])])}, tuned{limit_words(limits)}. {headline}"
    answer = with_doubts(words, (), {DISTURBED: disturbed})
    answer = answer if tuned.winner else answer._replace(tone="undecided")
    return study_card("tune", runs, [answer], replace(table, notes=notes), _chart(dots, limits))


def agreement_cards(all_picks: Sequence[Picks], references: Mapping[str, str]) -> Iterator[Card]:
    """`references` has the name of each run's reference. Variants of a model share a card if they share that."""
    measured = [each for picks in all_picks for each in picks.current if each.agreement_pct is not None]
    # A point is also told from those with no agreement, or its name could leave out its back end.
    names = {series: name for picks in all_picks if measured for series, name in names_within(picks).items()}
    groups = grouped(
        measured, lambda each: (references.get(each.run, each.series.model), place_of(each.series), each.series.video)
    )
    return (_swept_card(candidates, reference, names) for (reference, *_), candidates in groups.items())


def _swept_card(candidates: list[Candidate], reference: str, names: Mapping[str, str]) -> Card:
    choice, series = choose(candidates, _LIMITS), [each.series for each in candidates]
    lines = series_names(series, cores=False)
    dots = [
        Dot(
            lines[each.series.id],
            each.agreement_pct or 0,
            each.fps.value,
            [names[each.series.id], _figures(each.fps.value, each.agreement_pct), f"Run {each.run}"],
            allowed=not each.disagrees,
            label="fastest that agrees" if each is choice.fastest else None,
        )
        for each in candidates
    ]
    answer = Answer(f"No point of {subject_of(series)} was found{limit_words(_LIMITS)}.", tone="undecided")
    if pick := choice.fastest:
        figures = _figures(pick.fps.value, pick.agreement_pct)
        answer = recommendation(
            f"{names[pick.series.id]} is the fastest that agrees with {reference}: {figures}.", pick
        )
    table = best_table([choice], _LIMITS, [], for_people=True)
    return candidates_card(["agreement", reference], candidates, answer, table, _chart(dots, _LIMITS))


def _figures(fps: float, agreement_pct: float | None) -> str:
    return f"{shown(fps)} fps, with {figure(agreement_pct)}% agreement"


def _chart(dots: Iterable[Dot], limits: PickLimits) -> dict[str, Any] | None:
    least = limits.min_agreement_pct
    limit = Limit("x", least, f"at least {least:g}%")._asdict() if least else None
    return chart_of(dots, "agreement with the reference (%)", "throughput (fps)", limit=limit)
