"""What the gate gives one verdict on, with its history reduced to a case."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, takewhile
from operator import attrgetter

from axsweep.analysis.nights import Night, by_sweep, comparable, counts, newest_sensors, nights_of
from axsweep.gate.gated import OUTPUT, gated_metrics, gates_output
from axsweep.gate.missing import Runs
from axsweep.gate.output import FINGERPRINTS, changed_outputs
from axsweep.gate.scope import Judged
from axsweep.gate.shift import Case, case_of
from axsweep.gate.verdicts import Limit, Options
from axsweep.groups import batches, grouped
from axsweep.queries.lookup import records_of
from axsweep.records.energy import ENERGY_METRICS
from axsweep.records.fingerprint import kind_of
from axsweep.records.series import Sample, Series
from axsweep.store import Filters, History

POINTS_AT_ONCE = 12


@dataclass(frozen=True)
class Subject:
    """One metric of one series. Serial latency ignores `cores`, so for it all windows of a point are one subject."""

    series: tuple[Series, ...]
    column: int  # of the metric in the samples' values
    case: Case
    previous: Sample | None  # the last `ok` run before this sweep, with or without the metric

    @property
    def metric(self) -> str:
        return self.case.metric.name

    def with_runs(self, runs: dict[str, list[Sample]]) -> "Subject":
        """After more runs of the judged sweep, which are by series id."""
        samples = _merged([runs[series.id] for series in self.series])
        if not self.case.tonight.accepted:  # a later `accept` of another night may have overruled its own
            samples = [sample._replace(accepted=False) for sample in samples]
        return replace(self, case=replace(self.case, tonight=nights_of([samples], self.column)[0]))


def is_serial(metric: str) -> bool:
    return metric.startswith("latency_")


def points_of(runs: Runs) -> list[Runs]:
    """Series that differ only in their window, together."""
    return list(grouped(runs, lambda pair: pair[0].family_id).values())


def parts_of(point: Runs, metric: str) -> Iterator[tuple[tuple[Series, ...], list[Sample]]]:
    """The series and the runs of each subject of a metric."""
    for part in [point] if is_serial(metric) else [[pair] for pair in point]:
        yield tuple(series for series, _ in part), _merged([samples for _, samples in part])


def limited(
    judged: Judged, limits: Sequence[Limit], columns: list[str]
) -> Iterator[tuple[Limit, tuple[Series, ...], Night | None]]:
    """Each limit on each of its subjects that has an `ok` run."""
    for limit in limits:
        for series, runs in chain.from_iterable(parts_of(point, limit.metric) for point in points_of(judged.runs)):
            if any(run.status == "ok" for run in runs):
                yield limit, series, next(iter(nights_of([runs], columns.index(limit.metric))), None)


class Subjects:
    """All that the judged sweeps are compared on. Long histories are read a few points at a time."""

    def __init__(self, history: History, judged: Sequence[Judged], options: Options) -> None:
        self.numbers: list[Subject] = []
        # A series, its last run with the stable output, and its runs since, with another. The judged sweep's is last.
        self.changed_outputs: list[tuple[Series, Sample, list[Sample]]] = []
        # Only if the output was asked for by name: a series, and its judged run, which has the stable output.
        self.same_outputs: list[tuple[Series, Sample]] = []
        # Series, a metric that they had and now lack, its last night, and the run that lacks it.
        self.unmeasured: list[tuple[tuple[Series, ...], str, Night, Sample]] = []
        self._history, self._options, self._metrics = history, options, gated_metrics(history, options)
        # These sweeps came before the judged one, although they are dated later.
        self._made_before = {sweep.id for each in judged if each.sweep.clock_behind_s for sweep in each.dated_later}
        self._fingerprints = history.facts_by_series(FINGERPRINTS) if gates_output(options) else {}
        self._continuing = set(history.ended_series().values())
        for batch in batches((point for each in judged for point in points_of(each.runs)), POINTS_AT_ONCE):
            pasts, fingerprints = self._read_pasts(list(chain(*batch)))
            for point in batch:
                self._add(point, pasts, fingerprints)

    def _read_pasts(self, runs: Runs) -> tuple[dict[str, list[Sample]], dict[str, dict[str, str]]]:
        """By series id, the samples of the sweeps before the judged one; and by run id, the output's fingerprints."""
        sources = {series.id: replace(series, track=self._options.against or series.track).id for series, _ in runs}
        names = [metric.name for metric in self._metrics]
        found = self._history.samples(Filters().where(series=sources.values()), names)
        stored = {series.id: samples for series, samples in found}
        pasts = {}
        for series, (first, *_) in runs:
            sweeps = by_sweep(stored.get(sources[series.id], []))
            earlier = [*takewhile(first.sweep.__ne__, sweeps), *filter(self._made_before.__contains__, sweeps)]
            pasts[series.id] = [sample for sweep in dict.fromkeys(earlier) for sample in sweeps[sweep]]
        varied = {each for pair in sources.items() if self._needs_fingerprints(*pair) for each in pair}
        return pasts, self._history.provenance(Filters().where(series=varied), [FINGERPRINTS]) if varied else {}

    def _needs_fingerprints(self, *ids: str) -> bool:
        """Most series have only ever had one fingerprint of a kind, and reading each run's is slow."""
        seen = {fact for each in ids for fact in self._fingerprints.get(each, ())}
        several = len({(name, kind_of(value)) for name, value in seen}) < len(seen)
        is_named = OUTPUT in self._options.metrics
        return is_named or (gates_output(self._options) and (several or not self._continuing.isdisjoint(ids)))

    def _add(self, point: Runs, pasts: dict[str, list[Sample]], fingerprints: dict[str, dict[str, str]]) -> None:
        other_track = self._options.against not in (None, point[0][0].track)
        sweeps: dict[tuple[str, ...], list[list[Sample]]] = {}  # by the ids of a subject's series; tonight's are last
        even_disturbed: dict[str, list[list[Sample]]] = {}  # for metrics that a busy host doesn't move
        for series, runs in point:
            own = _with_one_accept(self._history, list(by_sweep(pasts[series.id] + runs).values()))
            stable, changed = changed_outputs(own, fingerprints, present=other_track)
            if stable and changed and changed[-1].sweep == runs[0].sweep:
                later = [run for run in changed if run.started_at > stable.started_at]
                self.changed_outputs.append((series, stable, later or changed[-1:]))
            elif stable and stable.sweep == runs[0].sweep and OUTPUT in self._options.metrics:
                self.same_outputs.append((series, stable))
            wrong = {sample.sweep for sample in changed}
            kept = [samples for samples in own[:-1] if samples[0].sweep not in wrong]
            sweeps[series.id,], even_disturbed[series.id] = [*_quiet_sweeps(kept), own[-1]], [*kept, own[-1]]
        if len(point) > 1:
            windows = list(sweeps.values())
            past = by_sweep(_merged([list(chain.from_iterable(window[:-1])) for window in windows])).values()
            together = [*past, _merged([window[-1] for window in windows])]
            sweeps[tuple(series.id for series, _ in point)] = _with_one_accept(self._history, together)

        for column, metric in enumerate(self._metrics):
            for part, _ in parts_of(point, metric.name):
                ids = tuple(series.id for series in part)
                *earlier, runs = sweeps[ids] if metric.is_timed or len(ids) > 1 else even_disturbed[ids[0]]
                sensors = newest_sensors(runs, metric.name)
                alike = (comparable(samples, metric.name, sensors) for samples in earlier)
                nights = nights_of(alike if metric.name in ENERGY_METRICS else earlier, column)
                for tonight in (measured := nights_of([comparable(runs, metric.name, sensors)], column)):
                    previous = next((run for samples in reversed(earlier) for run in samples if counts(run)), None)
                    case = case_of(nights, tonight, metric, other_track=other_track)
                    self.numbers.append(Subject(part, column, case, previous))
                if nights and not measured and not self._options.metrics and (run := next(filter(counts, runs), None)):
                    since = (each for samples in (*earlier, runs) for each in samples if each.accepted)
                    if all(each.started_at <= nights[-1].samples[-1].started_at for each in since):
                        self.unmeasured.append((part, metric.name, nights[-1], run))


def _quiet_sweeps(sweeps: list[list[Sample]]) -> list[list[Sample]]:
    """A disturbed sweep sets no level, unless it was accepted or the host is busy more often than not."""
    noisy = {run.sweep for runs in sweeps for run in runs if run.disturbed and not run.excluded}
    if not noisy:
        return sweeps
    quiet = [runs for runs in sweeps if runs[0].sweep not in noisy or _is_usable(runs)]
    measured_quietly = sum(any(map(counts, runs)) for runs in quiet)
    return quiet if measured_quietly >= len(sweeps) - len(quiet) else sweeps


def _is_usable(runs: list[Sample]) -> bool:
    disturbed = [run.disturbed for run in runs if counts(run)]
    return any(run.accepted for run in runs) or 2 * sum(disturbed) < len(disturbed)


def _with_one_accept(history: History, sweeps: list[list[Sample]]) -> list[list[Sample]]:
    """The `accept` that was made last holds, even if it is on an earlier night than another."""
    accepted = [sample for samples in sweeps for sample in samples if sample.accepted and counts(sample)]
    if len({sample.sweep for sample in accepted}) < 2:
        return sweeps
    records = records_of(history, (sample.run for sample in accepted))
    made_at = {run: max(mark.at for mark in record.marks if mark.kind == "accept") for run, record in records.items()}
    last = max(reversed(accepted), key=lambda sample: made_at[sample.run])
    overruled = {sample.sweep for sample in accepted} - {last.sweep}
    return [
        [sample._replace(accepted=False) for sample in samples] if samples[0].sweep in overruled else samples
        for samples in sweeps
    ]


def _merged(lists: list[list[Sample]]) -> list[Sample]:
    return lists[0] if len(lists) == 1 else sorted(chain.from_iterable(lists), key=attrgetter("started_at"))
