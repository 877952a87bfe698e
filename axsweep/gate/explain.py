"""Turn judgements into verdicts that say how much, since when, where in the pipeline, and what else changed."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from statistics import median

from axsweep.analysis.causes import HostState, differences, facts_of, host_state
from axsweep.analysis.labels import fields_of, spelt
from axsweep.analysis.nights import Night
from axsweep.analysis.stages import StageMove, slowed_where, stage_moves
from axsweep.analysis.units import changes_between, metric_named
from axsweep.formatting import figure
from axsweep.gate.baseline import FEWEST_SWEEPS, Baseline
from axsweep.gate.decide import Judgement
from axsweep.gate.subjects import Subject, is_serial
from axsweep.gate.verdicts import Verdict
from axsweep.records.run import RunRecord
from axsweep.records.series import Series

USUAL_NIGHTS = 8  # of the baseline, for its stages and its host
SLOW_HOST_NIGHTS = 2  # a slow host excuses so many nights; after that, it is itself the regression
SLOW_HOST_SPELL = timedelta(hours=36)  # or any number of sweeps within this time, which share one spell of it
SHOWN_STAGES = 3
NEIGHBOURS_LOSS = 0.15  # the most that a slow host is blamed for on the evidence of the stages alone


def plain_verdict(subject: Subject, judgement: Judgement, label: str) -> Verdict:
    tonight, baseline = subject.tonight, subject.case.baseline
    return Verdict(
        judgement.kind,
        label,
        tonight.sweep,
        subject.series,
        tonight.samples[0].run,
        subject.metric,
        tonight.value,
        baseline and baseline.value,
        baseline and 100 * baseline.noise,
        confirmations=len(tonight.draws) - 1,
        explanation=("This level was accepted.",) if baseline and tonight.accepted else (),
    )


def runs_needed(subject: Subject, judgement: Judgement) -> Iterator[str]:
    """The records that `explained` reads."""
    if baseline := subject.case.baseline if judgement.nights else None:
        nights = (*_usual(baseline), _night_before(subject, judgement), judgement.nights[0])
        yield from (run for night in nights for run in _planned(night))
        yield from (sample.run for night in judgement.nights[-SLOW_HOST_NIGHTS:] for sample in night.samples)


def explained(verdict: Verdict, subject: Subject, judgement: Judgement, records: dict[str, RunRecord]) -> Verdict:
    """For a judgement with nights. A fresh regression that the host's state accounts for becomes inconclusive."""
    baseline, nights = subject.case.baseline, judgement.nights
    assert baseline
    usual = [records[run] for night in _usual(baseline) for run in _planned(night)]
    lately = [[records[sample.run] for sample in night.samples] for night in nights[-SLOW_HOST_NIGHTS:]]
    level = median(night.value for night in nights[-5:])
    worse = subject.case.sign * (level - baseline.value) > 0

    loss = 1 - min(level, baseline.value) / (max(level, baseline.value) or 1)
    before = _night_before(subject, judgement)
    facts_before, *facts_after = (facts_of(records[_planned(night)[0]]) for night in (before, nights[0], nights[-1]))
    changed, changed_since = (tuple(differences(facts_before, facts)) for facts in facts_after)
    moves = stage_moves(*_at_one_window(usual, lately[-1]))
    stages = tuple(move for move in moves or () if (move.change_ms > 0) == worse)[:SHOWN_STAGES]
    blame = not changed and not changed_since and loss <= NEIGHBOURS_LOSS
    hosts = [_host(usual, runs, loss, blame=blame) for runs in lately]
    excused = worse and _is_fresh(nights) and all((host.slowdown or 0) >= loss / 2 for host in hosts)

    lines = [_how_much(verdict, baseline)]
    if verdict.kind == "inconclusive":
        again = " Measure it again with --confirm." if judgement.measure_again else ""
        lines.append(f"Noise has moved measurements this far before, or could.{again}")
    else:
        lines.append(_since(nights, before, level, baseline))
    if subject.apart and abs(before.value - baseline.value) > abs(before.value - level):
        lines.append(f"The other track's latest sweep is already at {figure(before.value)}.")
    if stages:
        lines.append(f"Stages that moved, per frame: {'; '.join(map(_stage_words, stages))}.")
    elif moves is not None:
        lines.append("No single stage moved clearly.")
    elif changes_between(subject.series[0].producer, usual[-1].schema_version, _version(subject)):
        lines.append("Its stages can't be compared with the baseline's, which lie before a units change.")
    if changed:
        lines.append(f"Also changed with that sweep: {'; '.join(map(str, changed))}.")
    if worse:
        lines.append(_host_words(hosts[-1], excused))
    kind = "inconclusive" if excused else verdict.kind
    host_slow = None if hosts[-1].slowdown is None else bool(hosts[-1].signs)
    found = replace(verdict, kind=kind, since=nights[0].started_at, stages=stages, differences=changed)
    return replace(found, host_slow=host_slow, explanation=tuple(lines))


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


def _is_fresh(nights: Sequence[Night]) -> bool:
    first, last = (datetime.fromisoformat(night.started_at) for night in (nights[0], nights[-1]))
    return len(nights) <= SLOW_HOST_NIGHTS or last - first < SLOW_HOST_SPELL


def _at_one_window(usual: list[RunRecord], runs: list[RunRecord]) -> tuple[list[RunRecord], list[RunRecord]]:
    """Stage times grow with the window, so only runs at one are compared: the smallest, as the most serial."""
    window = min((run.cores for run in runs), key=lambda cores: (cores is None, cores))
    return [run for run in usual if run.cores == window], [run for run in runs if run.cores == window]


def _host(usual: list[RunRecord], runs: list[RunRecord], loss: float, *, blame: bool) -> HostState:
    """A neighbour on a shared host takes cache and memory bandwidth, which no reading shows, but the stages do.

    They also clear a slow host of blame, where one of them alone took the time.
    """
    state, (before, after) = host_state(usual, runs), _at_one_window(usual, runs)
    if state.slowdown is None or stage_moves(before, after) is None or not (where := slowed_where(before, after, loss)):
        return state
    if where == "one":
        return state._replace(slowdown=0.0)
    return HostState(max(state.slowdown, loss * blame), (*state.signs, "every stage took more CPU time"))


def _version(subject: Subject) -> int | None:
    return subject.tonight.samples[0].schema_version


def _setting(value: object) -> str:
    return "unset" if value is None else spelt(value)


def _usual(baseline: Baseline) -> list[Night]:
    return baseline.nights[-USUAL_NIGHTS:]


def _planned(night: Night) -> list[str]:
    return [sample.run for sample in night.samples if not sample.confirmation] or [night.samples[0].run]


def _night_before(subject: Subject, judgement: Judgement) -> Night:
    case = subject.case
    earlier = case.recent[: len(case.recent) - len(judgement.nights)]
    assert case.before
    return earlier[-1] if earlier else case.before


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
