"""Choose the suspects to measure again, round after round, until each is settled."""

from collections.abc import Iterator

from axsweep.gate.decide import MOST_CONFIRMATIONS
from axsweep.gate.scope import Judged, refreshed, scope_of
from axsweep.gate.shift import SweepNoise
from axsweep.gate.subjects import Subject, decided, limited, subjects_of
from axsweep.gate.verdicts import Options
from axsweep.queries.lookup import records_of
from axsweep.records.run import RunRecord
from axsweep.store import History

LIMIT_DRAWS = 3  # behind a broken limit


def suspect_rounds(history: History, options: Options) -> Iterator[list[RunRecord]]:
    """A round is of one machine. The history is read afresh after it; if nothing is new, that machine is left."""
    sweeps = scope_of(history, options).judged
    subjects = subjects_of(history, sweeps, options)
    noise = SweepNoise((subject.case for subject in subjects), options.min_change_pct / 100)
    for judged in (each for each in sweeps if not each.stale):
        # A run made for one metric may raise a suspicion of another, which gets its own rounds.
        for _ in range(2 * MOST_CONFIRMATIONS):
            runs = {series.id: samples for series, samples in judged.runs}
            own = [subject.with_runs(runs) for subject in subjects if subject.series[0].id in runs]
            if not (suspects := _suspects(history, own, noise, judged, options)):
                break
            yield list(records_of(history, suspects).values())
            before, judged = judged, refreshed(history, judged, options.metrics_read)
            if judged == before:
                break


def _suspects(history: History, own: list[Subject], noise: SweepNoise, judged: Judged, options: Options) -> set[str]:
    """The planned runs to measure again. A point whose confirmation broke is left alone."""
    nights = [verdict.nights[-1] for verdict, _ in decided(history, own, noise) if verdict.measure_again]
    for limit, _, night in limited(judged, options):
        if night and not limit.holds(night.value) and len(night.draws) < LIMIT_DRAWS:
            nights.append(night)
    hopeless = [runs for _, runs in judged.runs if any(run.confirmation and run.status != "ok" for run in runs)]
    planned = {sample.run for night in nights for sample in night.samples if not sample.confirmation}
    return planned - {sample.run for samples in hopeless for sample in samples}
