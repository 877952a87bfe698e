"""The gate, from a history to explained verdicts."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from axsweep.analysis.labels import labels
from axsweep.analysis.nights import Night, value_of
from axsweep.analysis.units import changes_between, metric_named, reason_between
from axsweep.formatting import figure
from axsweep.gate import explain, scope
from axsweep.gate.evidence import decide_all
from axsweep.gate.gated import OUTPUT, SPEED_METRICS, metrics_read
from axsweep.gate.scope import Judged
from axsweep.gate.shift import SweepNoise
from axsweep.gate.subjects import Subject, Subjects, is_serial, limited
from axsweep.gate.verdicts import KINDS, Findings, Limit, Options, Verdict
from axsweep.groups import batches
from axsweep.queries.lookup import records_of
from axsweep.records.schema import metrics_of
from axsweep.records.series import Series
from axsweep.records.tails import LEAST_FOR_P99, SAMPLE_COUNTS, too_few
from axsweep.records.user_metrics import short_name
from axsweep.store import History

CASES_AT_ONCE = 100  # so that memory holds the records behind only a few alerts
TOGETHER = 4  # so many verdicts, and most of them, suggest one shared cause


def check(history: History, options: Options) -> Findings:
    """Judge the newest sweeps. It only reads."""
    track, tracks, _, judged = chosen = scope.scope_of(history, options)
    known, filters = history.series(), options.filters.where(track=track)
    found, columns = Subjects(history, judged, options), metrics_read(history, options)
    subjects = found.numbers
    new_units = _user_units_changes(found)
    unmeasured = [each for each in found.unmeasured if (each[0][0].id, each[1]) not in new_units]
    verdicts = [
        *_on_subjects(history, subjects, known, options),
        *_on_outputs(history, found),
        *(explain.unmeasured(*each) for each in unmeasured),
        *(_on_limit(*on, columns, each.sweep.id) for each in judged for on in limited(each, options.limits, columns)),
        *(verdict for each in judged for verdict in scope.faults(history, each, options)),
        *scope.failed_attempts(history, chosen, options),
    ]
    verdicts = list(_named(verdicts, judged, track))
    verdicts = [verdict for index, verdict in enumerate(verdicts) if verdict.series or verdict not in verdicts[:index]]
    verdicts.sort(key=lambda verdict: (KINDS.index(verdict.kind), -abs(verdict.change_pct or 0) * bool(verdict.since)))
    notes = [
        *dict.fromkeys(f"Units change. {reason_between(old, new)}" for (_, old), new in new_units.items()),
        *_units_notes(history, subjects),
        *_shared_cause(verdicts),
        *_renamed(verdicts, known),
        *_absences(judged, found, options),
        *(f"The newer sweep {each.passed_over} is excluded or retired." for each in judged if each.passed_over),
    ]
    if not verdicts and not judged:
        notes.append(f"No sweep matches {filters}, or all are excluded. Tracks: {', '.join(sorted(tracks)) or 'none'}.")
    sweeps = list({each.sweep.id: each.sweep for each in judged}.values())
    return Findings(track, sweeps, verdicts, notes)


def _named(verdicts: list[Verdict], judged: list[Judged], track: str) -> Iterator[Verdict]:
    """With series and metrics named as people know them. A series that another track has is named as this one's."""
    own = {series.id: replace(series, track=track) for each in judged for series, _ in (*each.runs, *each.missed)}
    names, serial_names = labels(own.values()), labels(own.values(), cores=False)
    for verdict in verdicts:
        known = serial_names if is_serial(verdict.metric or "") else names
        label = known[own[verdict.series[0].id].id] if verdict.series else verdict.label
        yield replace(verdict, label=label, metric=verdict.metric and short_name(verdict.metric))


def _on_subjects(history: History, subjects: list[Subject], known: list[Series], options: Options) -> Iterator[Verdict]:
    cases = [subject.case for subject in subjects]
    noise, read_records = SweepNoise(cases), partial(records_of, history)
    decided = [each for batch in batches(cases, CASES_AT_ONCE) for each in decide_all(batch, noise, read_records)]
    slow_sweeps = {each.verdict.sweep for each in decided if explain.shows_slow_host(each)}
    swept = {(subject.case.tonight.sweep, series.id) for subject in subjects for series in subject.series}
    for subject, each in zip(subjects, decided, strict=True):
        series = subject.series[0]
        verdict = replace(each.verdict, series=subject.series)
        if each.causes:
            yield explain.explained(each._replace(verdict=verdict), subject, host_was_slow=verdict.sweep in slow_sweeps)
        elif verdict.kind == "no baseline":
            track = options.against or series.track
            family = [s for s in known if (s.track, s.model, s.video) == (track, series.model, series.video)]
            older = family[: family.index(series)] if series in family else family
            others = [other for other in older if (verdict.sweep, other.id) not in swept]
            yield replace(verdict, explanation=explain.why_no_baseline(subject, others, track))
        else:
            yield replace(verdict, explanation=("This level was accepted.",) if subject.case.tonight.accepted else ())


def _on_outputs(history: History, found: Subjects) -> Iterator[Verdict]:
    records = records_of(history, (each.run for _, before, runs in found.changed_outputs for each in (before, runs[0])))
    for series, before, runs in found.changed_outputs:
        yield explain.changed_output(series, runs, records[before.run], records[runs[0].run])
    for series, run in found.same_outputs:
        yield Verdict("unchanged", "", run.sweep, (series,), run.run, OUTPUT)


def _on_limit(limit: Limit, series: tuple[Series, ...], night: Night | None, columns: list[str], sweep: str) -> Verdict:
    verdict = Verdict("limit unmeasured", "", sweep, series, metric=limit.metric, limit=limit)
    if night is None:
        return replace(verdict, explanation=(f"Its runs have no {limit.metric}; filter this series out.",))
    verdict = replace(verdict, run=night.samples[0].run, value=night.value, confirmations=len(night.draws) - 1)
    if limit.holds(night.value):
        if (count := SAMPLE_COUNTS.get(limit.metric)) and too_few(
            frames := value_of(night.samples, columns.index(count))
        ):
            words = f"Its p99 is from too few frames: {frames:g}, where it needs {LEAST_FOR_P99}; raise the budget."
            return replace(verdict, explanation=(words,))
        return replace(verdict, kind="limit met")
    measured = f"{figure(night.value)} {metric_named(limit.metric).unit}"
    words = f"{measured} breaks --{limit.side} {limit.metric}={limit.value:g}."
    return replace(verdict, kind="limit broken", explanation=(words,))


def _units_notes(history: History, subjects: list[Subject]) -> Iterator[str]:
    """One note for each pair of schema versions that this sweep crosses, with one series' figures."""
    crossings: dict[tuple[str, int | None, int | None], tuple[str, str]] = {}
    for subject in subjects:
        if len(subject.series) == 1 and (old := subject.previous):
            new = subject.case.tonight.samples[0]
            crossings.setdefault(
                (subject.series[0].producer, old.schema_version, new.schema_version), (old.run, new.run)
            )
    for crossing, runs in crossings.items():
        if changes := changes_between(*crossing):
            before, after = (history.run(run) for run in runs)
            values = metrics_of(before), metrics_of(after)
            steps = []
            for change in changes:
                sides = [side.get(change.new_metric, side.get(change.old_metric)) for side in values]
                if change.new_metric.endswith("_ms") and None not in sides:
                    steps.append(f"{change.new_metric} {figure(sides[0])} -> {figure(sides[1])}")
            example = f" ({after.model}: {', '.join(steps)})" if steps else ""
            reasons = " ".join(dict.fromkeys(change.reason for change in changes))
            yield f"Units change from schema {crossing[1]} to {crossing[2]}{example}. {reasons}"


def _user_units_changes(found: Subjects) -> dict[tuple[str, str], str]:
    """By a series' id and a user metric that it no longer has, the same metric in the unit that it has now."""
    now = {(each.series[0].id, short_name(each.metric)): each.metric for each in found.numbers}
    lost = ((series[0].id, metric) for series, metric, *_ in found.unmeasured)
    return {(series, old): new for series, old in lost if (new := now.get((series, short_name(old))))}


def _shared_cause(verdicts: list[Verdict]) -> Iterator[str]:
    compared = [verdict for verdict in verdicts if verdict.baseline is not None and verdict.metric in SPEED_METRICS]
    regressed = [verdict for verdict in compared if verdict.kind == "regressed"]
    models = {verdict.series[0].model for verdict in regressed}
    if len(models) > 1 and len(regressed) >= max(TOGETHER, 0.75 * len(compared)):
        yield "Most series regressed together: suspect what they share, such as the host, a driver or the SDK."


def _renamed(verdicts: list[Verdict], known: list[Series]) -> Iterator[str]:
    machines: dict[tuple[str, str], set[str]] = {}
    for series in known:
        machines.setdefault((series.track, series.point_id), set()).add(series.machine)
    fresh = [verdict.series[0] for verdict in verdicts if verdict.kind == "no baseline"]
    if any(len(machines.get((series.track, series.point_id), ())) > 1 for series in fresh):
        yield (
            "A point with no baseline was also measured under another machine name. If a host gets a new name each "
            "time, as a CI runner does, sweep with a fixed machine=NAME."
        )


def _absences(judged: list[Judged], found: Subjects, options: Options) -> Iterator[str]:
    """A gated metric that `ok` runs lack gets no verdict, which must not pass for a good one."""
    measured = {series.id for each in judged for series, runs in each.runs if any(run.status == "ok" for run in runs)}
    for metric in (name for name in options.metrics or SPEED_METRICS if name != OUTPUT):
        having = {series.id for each in found.numbers if short_name(each.metric) == metric for series in each.series}
        if lacking := len(measured - having):
            yield f"{metric} wasn't judged for {lacking} series, whose runs don't have it."
    with_output = {each[0].id for each in found.same_outputs} | {each[0].id for each in found.changed_outputs}
    if OUTPUT in options.metrics and (lacking := len(measured - with_output)):
        yield f"{OUTPUT} wasn't judged for {lacking} series, whose output hasn't been stable."
