"""Word a verdict: how much, since when, where in the pipeline, and what else changed. Nothing here decides."""

from collections.abc import Sequence
from dataclasses import replace

from axsweep.analysis.causes import HostState
from axsweep.analysis.labels import fields_of, spelt
from axsweep.analysis.nights import Night
from axsweep.analysis.stages import StageMove
from axsweep.analysis.units import changes_between, metric_named
from axsweep.formatting import figure
from axsweep.gate.baseline import FEWEST_SWEEPS, Baseline
from axsweep.gate.evidence import Evidence
from axsweep.gate.subjects import Subject, is_serial
from axsweep.gate.verdicts import Verdict
from axsweep.records.series import Series

SHOWN_STAGES = 3


def explained(verdict: Verdict, subject: Subject, evidence: Evidence) -> Verdict:
    baseline, nights = subject.case.baseline, verdict.nights
    assert baseline
    level, worse, before, moves, changed, host, host_accounts_for_it = evidence
    stages = tuple(move for move in moves or () if (move.change_ms > 0) == worse)[:SHOWN_STAGES]
    excused = host_accounts_for_it and verdict.kind == "inconclusive"
    lines = [_how_much(verdict, baseline)]
    if verdict.kind == "inconclusive" and not excused:
        again = " Measure it again with --confirm." if verdict.measure_again else ""
        lines.append(f"Noise has moved measurements this far before, or could.{again}")
    else:
        lines.append(_since(nights, before, level, baseline))
    if subject.other_track and abs(before.value - baseline.value) > abs(before.value - level):
        lines.append(f"The other track's latest sweep is already at {figure(before.value)}.")
    if stages:
        lines.append(f"Stages that moved, per frame: {'; '.join(map(_stage_words, stages))}.")
    elif moves is not None:
        lines.append("No single stage moved clearly.")
    elif changes_between(subject.series[0].producer, baseline.nights[-1].samples[0].schema_version, _version(subject)):
        lines.append("Its stages can't be compared with the baseline's, which lie before a units change.")
    if changed:
        lines.append(f"Also changed with that sweep: {'; '.join(map(str, changed))}.")
    if worse:
        lines.append(_host_words(host, excused))
    found = replace(verdict, since=nights[0].started_at, stages=stages, differences=changed, explanation=tuple(lines))
    return replace(found, host_slow=None if host.slowdown is None else bool(host.signs))


def why_no_baseline(subject: Subject, others: Sequence[Series], track: str) -> tuple[str, ...]:
    """`others` are series of the baseline's track, with this model and video, that aren't being judged."""
    series, previous = subject.series[0], subject.previous
    lines = [f"A baseline needs {FEWEST_SWEEPS} earlier sweeps in track {track}; it has {subject.sweeps_before}."]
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
    return subject.tonight.samples[0].schema_version


def _setting(value: object) -> str:
    return "unset" if value is None else spelt(value)


def _how_much(verdict: Verdict, baseline: Baseline) -> str:
    unit = metric_named(str(verdict.metric)).unit
    change = "" if verdict.change_pct is None else f" ({verdict.change_pct:+.1f}%)"
    measured = f", in {verdict.confirmations + 1} measurements" if verdict.confirmations else ""
    return (
        f"{figure(verdict.baseline)} -> {figure(verdict.value)} {unit}{change}{measured}. The baseline dates from "
        f"{baseline.nights[0].started_at[:10]}, and sweeps vary by {verdict.noise_pct:.1f}%."
    )


def _since(nights: Sequence[Night], before: Night, level: float, baseline: Baseline) -> str:
    first = nights[0]
    if len(nights) == 1:
        return "It is new in this sweep."
    step, whole = abs(first.value - before.value), abs(level - baseline.value)
    gradually = ", and built up in more than one step" if step < whole / 2 else ""
    return f"It began on {first.started_at[:10]} with sweep {first.sweep}{gradually}."


def _stage_words(move: StageMove) -> str:
    if move.before_ms is None:
        return f"{move.name} is new, at {figure(move.after_ms)} ms"
    if move.after_ms is None:
        return f"{move.name} is gone, from {figure(move.before_ms)} ms"
    return f"{move.name} {figure(move.before_ms)} -> {figure(move.after_ms)} ms"


def _host_words(host: HostState, excused: bool) -> str:
    if host.slowdown is None:
        return "There are no readings to say whether the host was slow."
    if not host.signs:
        return "The host was as fast as usual."
    outcome = " That may be the whole cause, so it is no alarm yet." if excused else ""
    return f"The host seems to have been slow: {'; '.join(host.signs)}.{outcome}"
