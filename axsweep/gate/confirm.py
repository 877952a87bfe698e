"""Measure suspects again, round after round, until each is settled."""

from collections.abc import Callable

from axsweep.errors import UserError
from axsweep.gate.decide import MOST_CONFIRMATIONS, Gate
from axsweep.gate.scope import Judged, refreshed
from axsweep.gate.subjects import Subject, limited
from axsweep.gate.verdicts import Options
from axsweep.queries.lookup import records_of
from axsweep.records.run import RunRecord
from axsweep.store import History

# Stores one more run of each given run's point, in its sweep, or refuses with a UserError.
Measure = Callable[[list[RunRecord]], object]
LIMIT_DRAWS = 3  # behind a broken limit


def confirmed(
    history: History,
    gate: Gate,
    subjects: list[Subject],
    judged: Judged,
    measure: Measure,
    options: Options,
    metrics: list[str],
) -> tuple[Judged, str | None]:
    """The sweep with its new runs, read back as a later `check` would read them, and any refusal."""
    own = {series.id for series, _ in judged.runs}
    subjects = [subject for subject in subjects if subject.series[0].id in own]
    # A run made for one metric may raise a suspicion of another, which gets its own rounds.
    for _ in range(2 * MOST_CONFIRMATIONS):
        if not (suspects := _suspects(gate, updated(subjects, judged), judged, options, metrics)):
            break
        try:
            measure(list(records_of(history, suspects).values()))
        except UserError as error:
            return refreshed(history, judged, metrics), str(error)
        judged = refreshed(history, judged, metrics)
    return judged, None


def updated(subjects: list[Subject], judged: Judged) -> list[Subject]:
    runs = {series.id: samples for series, samples in judged.runs}
    return [subject.with_runs(runs) if subject.series[0].id in runs else subject for subject in subjects]


def _suspects(gate: Gate, subjects: list[Subject], judged: Judged, options: Options, metrics: list[str]) -> set[str]:
    """The planned runs to measure again. A point whose confirmation broke is left alone."""
    nights = [subject.tonight for subject in subjects if gate.judge(subject.case).measure_again]
    for limit, _, night in limited(judged, options, metrics):
        if night and not limit.holds(night.value) and len(night.draws) < LIMIT_DRAWS:
            nights.append(night)
    hopeless = {
        sample.run
        for _, samples in judged.runs
        if any(sample.confirmation and sample.status != "ok" for sample in samples)
        for sample in samples
    }
    return {sample.run for night in nights for sample in night.samples if not sample.confirmation} - hopeless
