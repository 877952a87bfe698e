"""What the gate gives one verdict on, with its history reduced to a case."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, takewhile
from operator import attrgetter

from axsweep.analysis.nights import Night, by_sweep, nights_of
from axsweep.analysis.units import metric_named
from axsweep.gate.decide import decide
from axsweep.gate.evidence import Evidence, evidence_of, runs_needed
from axsweep.gate.scope import Judged, Runs
from axsweep.gate.shift import Case, SweepNoise, case_of
from axsweep.gate.verdicts import Limit, Options, Verdict
from axsweep.queries.lookup import records_of
from axsweep.records.series import Sample, Series
from axsweep.store import Filters, History

POINTS_AT_ONCE = 12


@dataclass(frozen=True)
class Subject:
    """One metric of one series. Serial latency ignores `cores`, so for it all windows of a point are one subject."""

    series: tuple[Series, ...]
    metric: str
    column: int  # of the metric in the samples' values
    case: Case
    other_track: bool  # the baseline is another track's
    sweeps_before: int
    previous: Sample | None  # the last `ok` run before this sweep, with or without the metric

    @property
    def tonight(self) -> Night:
        return self.case.recent[-1]

    def with_runs(self, runs: dict[str, list[Sample]]) -> "Subject":
        """After more runs of the judged sweep, which are by series id."""
        nights = nights_of([_merged([runs[series.id] for series in self.series])], self.column)
        return replace(self, case=replace(self.case, recent=[*self.case.recent[:-1], *nights]))


def is_serial(metric: str) -> bool:
    return metric.startswith("latency_")


def points_of(runs: Runs) -> list[Runs]:
    """Series that differ only in their window, together."""
    points: dict[str, Runs] = {}
    for series, samples in runs:
        points.setdefault(replace(series, cores=None).id, []).append((series, samples))
    return list(points.values())


def parts_of(point: Runs, metric: str) -> Iterator[tuple[tuple[Series, ...], list[Sample]]]:
    """The series and the runs of each subject of a metric."""
    for part in [point] if is_serial(metric) else [[pair] for pair in point]:
        yield tuple(series for series, _ in part), _merged([samples for _, samples in part])


def limited(judged: Judged, options: Options) -> Iterator[tuple[Limit, tuple[Series, ...], Night | None]]:
    """Each limit on each of its subjects that has an `ok` run."""
    for limit in options.limits:
        for series, runs in chain.from_iterable(parts_of(point, limit.metric) for point in points_of(judged.runs)):
            if any(run.status == "ok" for run in runs):
                yield limit, series, next(iter(nights_of([runs], options.metrics_read.index(limit.metric))), None)


def subjects_of(history: History, judged: Sequence[Judged], options: Options) -> list[Subject]:
    """Long histories are read a few points at a time, and only their cases are kept."""
    points = [point for each in judged for point in points_of(each.runs)]
    subjects, metrics = [], list(dict.fromkeys(options.metrics))
    for start in range(0, len(points), POINTS_AT_ONCE):
        batch = points[start : start + POINTS_AT_ONCE]
        sources = {s.id: replace(s, track=options.against or s.track).id for point in batch for s, _ in point}
        chosen = Filters().where(series=sources.values())
        past = {series.id: samples for series, samples in history.samples(chosen, metrics)}
        for column, metric in enumerate(metrics):
            for series, runs in chain.from_iterable(parts_of(point, metric) for point in batch):
                for tonight in nights_of([runs], column):
                    earlier = _merged([past.get(sources[each.id], []) for each in series])
                    subjects.append(_subject(series, column, earlier, tonight, options))
    return subjects


def decided(history: History, subjects: list[Subject], noise: SweepNoise) -> Iterator[tuple[Verdict, Evidence | None]]:
    """Each subject's verdict. Whole records are read only for those that seem to have moved."""
    moved = [(subject, decide(subject.case, noise)) for subject in subjects]
    records = records_of(history, (run for s, v in moved if v.nights for run in runs_needed(s.case, v.nights)))
    for subject, verdict in moved:
        evidence = evidence_of(subject.case, verdict.nights, records) if verdict.nights else None
        final = decide(subject.case, noise, evidence) if evidence else verdict
        yield replace(final, series=subject.series, metric=subject.metric), evidence


def _subject(
    series: tuple[Series, ...], column: int, samples: list[Sample], tonight: Night, options: Options
) -> Subject:
    sweep, metric = tonight.sweep, options.metrics_read[column]
    sweeps = list(takewhile(lambda runs: runs[0].sweep != sweep, by_sweep(samples).values()))
    past = nights_of(sweeps, column)
    sign = 1 if metric_named(metric).better == "lower" else -1
    other_track = options.against not in (None, series[0].track)
    previous = next((run for runs in reversed(sweeps) for run in runs if run.status == "ok" and not run.excluded), None)
    case = case_of(past, tonight, sign, options.min_change_pct / 100, other_track=other_track)
    return Subject(series, metric, column, case, other_track, len(past), previous)


def _merged(lists: list[list[Sample]]) -> list[Sample]:
    return lists[0] if len(lists) == 1 else sorted(chain.from_iterable(lists), key=attrgetter("started_at"))
