"""Word a verdict: how much, since when, where in the pipeline, and what else changed. Nothing here decides."""

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import median

from axsweep.analysis.causes import HostState, differences, facts_of
from axsweep.analysis.labels import fields_of, spelt
from axsweep.analysis.nights import Night
from axsweep.analysis.paired_stages import stage_words
from axsweep.analysis.stages import LEAST_MOVE, StageMove
from axsweep.analysis.units import changes_between
from axsweep.formatting import counted, figure
from axsweep.gate.baseline import FEWEST_SWEEPS
from axsweep.gate.bisect_command import bisect_advice
from axsweep.gate.evidence import Decided, Step, StepCause
from axsweep.gate.gated import OUTPUT
from axsweep.gate.output import FINGERPRINTS
from axsweep.gate.shift import Case
from axsweep.gate.subjects import Subject, is_serial
from axsweep.gate.verdicts import Verdict
from axsweep.records.run import RunRecord
from axsweep.records.series import Sample, Series

SHOWN_STAGES = 3
_EXCUSES = {
    "slow host": " That may be the whole cause, so it is no alarm.",
    "slow host, larger loss": " So large a loss must be measured again on a host at its usual speed.",
    "disturbed": " Runs that were so disturbed prove nothing either way; sweep again when the host is quiet.",
    "busy host": " That may be the whole cause.",
    "every stage slowed": " Nothing else changed, so that may be the whole cause.",
    None: "",
}


def explained(decided: Decided, subject: Subject, *, host_was_slow: bool) -> Verdict:
    """`host_was_slow` says that some run of the sweep, this series' or another's, met a slow host."""
    verdict, causes, host = decided
    case, nights = subject.case, verdict.nights
    assert case.baseline
    assert host
    worse = verdict.kind != "improved" and (verdict.kind == "regressed" or case.baseline.size(case.tonight.value) > 0)
    lines = [_how_much(verdict, case)]
    if verdict.is_dated:
        lines.append(_since(verdict, case, causes))
    elif not verdict.excuse:
        lines.append(_why_unsure(verdict))
    stages = [_moves_to_show(cause, worse) for cause in causes]
    for cause, moves in zip(causes, stages, strict=True):
        words = list(_cause_words(cause, moves, subject, verdict.is_dated))
        lines += [" ".join([_step_words(cause.step, case), *words])] if len(causes) > 1 else words
    if verdict.kind == "regressed" and causes[-1].blamed and _is_hidden(case):
        lines.append(f"A faster host seems to hide the loss: {causes[-1].blamed} slowed beside the other stages.")
    elif worse and case.metric.is_timed:
        lines.append(_host_words(host, verdict, host_was_slow))
    for cause in causes if verdict.kind == "regressed" else ():
        lines += bisect_advice(cause.changed, cause.first_run, case.metric.name)
    return replace(
        verdict,
        since=nights[0].started_at,
        stages=tuple(move for moves in stages for move in moves),
        differences=tuple(difference for cause in causes for difference in cause.changed),
        host_slow=None if host.slowdown is None and not host.signs else shows_slow_host(decided),
        explanation=tuple(lines),
    )


def shows_slow_host(decided: Decided) -> bool:
    return bool(decided.host and _signs(decided.host, decided.verdict))


def changed_output(series: Series, runs: list[Sample], before: RunRecord, after: RunRecord) -> Verdict:
    """`runs` have the changed output, one a sweep. The records are of the run before them, and of the first."""
    first, last = runs[0], runs[-1]
    changed = tuple(differences(facts_of(before), facts_of(after)))
    lines = [f"The output differs from that of sweep {before.sweep} by more than rounding.", _began(first, len(runs))]
    if others := [str(each) for each in changed if not each.name.startswith(FINGERPRINTS)]:
        lines.append(f"Also changed with that sweep: {'; '.join(others)}.")
    lines += bisect_advice(changed, after, OUTPUT)
    lines.append(f"If that is intended: axsweep accept {shlex.quote(last.run)} --reason TEXT")
    found = Verdict("output changed", "", last.sweep, (series,), last.run, OUTPUT, since=first.started_at)
    return replace(found, differences=changed, explanation=tuple(lines))


def unmeasured(series: tuple[Series, ...], metric: str, last: Night, run: Sample) -> Verdict:
    words = (
        f"Its runs had {metric} until {last.started_at[:10]}, in sweep {last.sweep}, and this sweep's don't.",
        f"If that is intended: axsweep accept {shlex.quote(run.run)} --reason TEXT",
    )
    return Verdict("unmeasured", "", run.sweep, series, run.run, metric, explanation=words)


def why_no_baseline(subject: Subject, others: Sequence[Series], track: str) -> tuple[str, ...]:
    """`others` are series of the baseline's track, with this model and video, that aren't being judged."""
    series, previous = subject.series[0], subject.previous
    lines = [f"A baseline needs {FEWEST_SWEEPS} earlier sweeps in track {track}; it has {len(subject.case.past)}."]
    crossed = changes_between(series.producer, previous and previous.schema_version, _version(subject))
    if reasons := [change.reason for change in crossed if subject.metric in (change.old_metric, change.new_metric)]:
        return (*lines, f"This is a units change. {reasons[0]}")
    ignored = {"track", "cores"} if is_serial(subject.metric) else {"track"}
    own = fields_of(series)
    gaps = []
    for fields in map(fields_of, reversed(others)):
        names = [name for name in {**own, **fields} if name not in ignored and own.get(name) != fields.get(name)]
        if names and "cores" not in names:
            gaps.append({name: fields.get(name) for name in names})
    if gap := min(gaps, key=lambda gap: ("machine" in gap, len(gap)), default=None):
        told = "; ".join(f"{name} was {_setting(old)} and is {_setting(own.get(name))}" for name, old in gap.items())
        lines.append(f"It is a new series: {told}.")
    return tuple(lines)


def _version(subject: Subject) -> int | None:
    return subject.case.tonight.samples[0].schema_version


def _setting(value: object) -> str:
    return "unset" if value is None else spelt(value)


def _how_much(verdict: Verdict, case: Case) -> str:
    assert case.baseline
    change = "" if verdict.change_pct is None else f" ({verdict.change_pct:+.1f}%)"
    measured = f", in {verdict.confirmations + 1} measurements" if verdict.confirmations else ""
    noise = (
        f"sweeps vary by {verdict.noise_pct:.1f}%"
        if verdict.noise_pct
        else f"has only {counted(len(case.past), 'sweep')}"
    )
    return (
        f"{figure(verdict.baseline)} -> {figure(verdict.value)} {case.metric.unit}".rstrip()
        + f"{change}{measured}. The baseline dates from {case.baseline.nights[0].started_at[:10]}, and {noise}."
    )


def _moves_to_show(cause: StepCause, worse: bool) -> list[StageMove]:
    moves = (move for move in cause.moves or () if (move.change_ms > 0 or move.name == cause.blamed) == worse)
    return list(moves)[:SHOWN_STAGES]


def _is_hidden(case: Case) -> bool:
    assert case.baseline
    return case.baseline.size(case.tonight.value) < case.metric.size_of(case.metric.min_change)


def _why_unsure(verdict: Verdict) -> str:
    again = " Measure it again: axsweep check --confirm" if verdict.measure_again else ""
    if verdict.kind == "in doubt":
        return f"Noise could do that, but a loss this large can't pass unless measuring again clears it.{again}"
    return f"Noise has moved measurements this far before, or could.{again}"


def _began(first: Sample, sweeps: int) -> str:
    return (
        "It is new in this sweep." if sweeps == 1 else f"It began on {first.started_at[:10]} with sweep {first.sweep}."
    )


def _since(verdict: Verdict, case: Case, causes: Sequence[StepCause]) -> str:
    assert case.baseline
    nights = verdict.nights
    step = abs(nights[0].value - causes[0].step.before[-1].value)
    whole = abs(median(night.value for night in nights[-5:]) - case.baseline.value)
    began = _began(nights[0].samples[0], len(nights))
    gradual = len(causes) > 1 or (len(nights) > 1 and step < whole / 2)
    return f"{began[:-1]}, and built up in more than one step." if gradual else began


def _step_words(step: Step, case: Case) -> str:
    old, new = (figure(median(night.value for night in side)) for side in (step.before[-3:], step.after[:3]))
    first, change = step.after[0], f"{old} -> {new} {case.metric.unit}".rstrip()
    return f"On {first.started_at[:10]}, in sweep {first.sweep}: {change}."


def _cause_words(cause: StepCause, moves: list[StageMove], subject: Subject, is_dated: bool) -> Iterator[str]:
    versions = (side[-1].samples[0].schema_version for side in cause.step)
    if moves:
        yield f"Stages that moved, per frame: {'; '.join(map(stage_words, moves))}."
    elif cause.moves is not None and subject.case.metric.is_timed:
        yield "No single stage moved clearly."
    elif cause.moves is None and changes_between(subject.series[0].producer, *versions):
        yield "Its stages can't be compared with the baseline's, which lie before a units change."
    if cause.layers:
        yield f"Layers that moved, per frame: {'; '.join(map(stage_words, cause.layers))}."
    if cause.changed:
        before, after = cause.step
        when = "with that sweep" if is_dated or len(after) == 1 else f"since sweep {before[-1].sweep}"
        yield f"Also changed {when}: {'; '.join(map(str, cause.changed))}."


def _signs(host: HostState, verdict: Verdict) -> tuple[str, ...]:
    every_stage = host.every_stage_slower >= LEAST_MOVE or verdict.excuse == "every stage slowed"
    return (*host.signs, "every stage took more CPU time") if every_stage else host.signs


def _host_words(host: HostState, verdict: Verdict, host_was_slow: bool) -> str:
    if signs := _signs(host, verdict):
        outcome = " That doesn't explain this loss." if verdict.kind == "regressed" else _EXCUSES[verdict.excuse]
        return f"The host seems to have been slow: {'; '.join(signs)}.{outcome}"
    if host_was_slow:
        return "The host seems to have been slow at times in this sweep."
    return (
        "There are no readings to say whether the host was slow."
        if host.slowdown is None
        else "The host was as fast as usual."
    )
