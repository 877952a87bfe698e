"""Choose the suspects to measure again, round after round, until each is settled."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

from axsweep.analysis.nights import Night
from axsweep.gate.decide import DOUBT_DRAWS, SUSPECT_DRAWS
from axsweep.gate.evidence import decide_all
from axsweep.gate.gated import metrics_read
from axsweep.gate.scope import Judged, refreshed, scope_of
from axsweep.gate.shift import Case, SweepNoise
from axsweep.gate.subjects import Subjects, limited
from axsweep.gate.verdicts import Options
from axsweep.queries.lookup import records_of
from axsweep.records.run import RunRecord
from axsweep.store import History

LIMIT_DRAWS = 3  # behind a broken limit


def suspect_rounds(history: History, options: Options, *, disturbed: bool = True) -> Iterator[list[RunRecord]]:
    """A round is of one machine. The history is read afresh after it; if nothing is new, that machine is left.

    Without `disturbed`, a suspect whose runs were disturbed is left alone, as when the host is known to be busy still.
    """
    sweeps, columns = scope_of(history, options).judged, metrics_read(history, options)
    subjects = Subjects(history, sweeps, options).numbers
    noise = SweepNoise(subject.case for subject in subjects)
    for judged in (each for each in sweeps if not each.stale):
        # A run made for one metric may raise a suspicion of another, which gets its own rounds.
        for _ in range(DOUBT_DRAWS + SUSPECT_DRAWS):
            runs = {series.id: samples for series, samples in judged.runs}
            cases = [subject.with_runs(runs).case for subject in subjects if subject.series[0].id in runs]
            nights = [
                case.tonight for case in suspect_cases(cases, noise, partial(records_of, history), disturbed=disturbed)
            ]
            for limit, _, night in limited(judged, options.limits, columns):
                if night and not limit.holds(night.value) and len(night.draws) < LIMIT_DRAWS:
                    nights.append(night)
            if not (suspects := _planned_runs(nights, judged)):
                break
            yield list(records_of(history, suspects).values())
            before, judged = judged, refreshed(history, judged, columns)
            if judged == before:
                break


def suspect_cases(
    cases: Sequence[Case],
    noise: SweepNoise,
    read_records: Callable[[Iterable[str]], dict[str, RunRecord]],
    *,
    disturbed: bool = False,
) -> list[Case]:
    """Those that one more measurement would help to settle."""
    return [
        case
        for case, (verdict, *_) in zip(cases, decide_all(cases, noise, read_records), strict=True)
        if verdict.measure_again and (disturbed or verdict.excuse != "disturbed")
    ]


def _planned_runs(nights: list[Night], judged: Judged) -> set[str]:
    """A point whose confirmation broke is left alone."""
    suspects, planned = {sample.run for night in nights for sample in night.samples}, set[str]()
    for _, runs in judged.runs:
        if any(run.run in suspects for run in runs) and all(run.status == "ok" for run in runs if run.confirmation):
            planned.update(run.run for run in runs if run.status == "ok" and not run.confirmation)
    return planned
