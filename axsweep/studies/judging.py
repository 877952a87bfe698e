"""From a comparison's runs to its result. It reads only their records, so the history gives the same answer later."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import groupby
from statistics import median
from typing import Literal

from axsweep.analysis.causes import FINGERPRINT
from axsweep.analysis.intervals import Interval
from axsweep.analysis.layers import layer_moves
from axsweep.analysis.paired import MetricChange, Pair, PairedComparison, Verdict
from axsweep.analysis.paired_stages import paired_stage_moves
from axsweep.analysis.sequential import judge_losses
from axsweep.analysis.units import metric_named
from axsweep.gate.gated import OUTPUT, OWN_LEAST_CHANGE_PCT, SPEED_METRICS, GatedMetric, gated
from axsweep.gate.verdicts import Options
from axsweep.records.fingerprint import same_output
from axsweep.records.pairing import LATENCY_RATIO, Pairing, Question
from axsweep.records.run import RunRecord
from axsweep.records.schema import metrics_of
from axsweep.records.tails import SAMPLE_COUNTS, too_few
from axsweep.records.typed import build
from axsweep.records.user_metrics import USER_PREFIX, full_name, short_name

_OUTPUT_VERDICTS: dict[str | None, Verdict] = {"same": "no worse", "changed": "worse", "unconfirmed": "undecided"}
# Pairs in turns start at different places in the clip, and fewer would leave long stretches unseen.
LEAST_PAIRS_IN_TURNS = 6


def pairing_of(run: RunRecord) -> Pairing:
    return build(Pairing, (run.spec or {})["pairing"])


def comparisons_in(runs: Iterable[RunRecord]) -> list[PairedComparison]:
    """Of stored runs, in the order in which they were made. Runs that belong to none are passed over."""
    groups: dict[tuple[str, str], list[RunRecord]] = {}
    for run in sorted(runs, key=lambda run: run.started_at):
        if run.spec and run.spec.get("pairing"):
            groups.setdefault((run.sweep, pairing_of(run).comparison), []).append(run)
    return list(map(judge, groups.values()))


def judge(runs: Sequence[RunRecord]) -> PairedComparison:
    """`runs` are all those of one comparison so far."""
    placed = sorted(((pairing_of(run), run) for run in runs), key=lambda each: (each[0].pair, each[0].side))
    question, why_whole = placed[-1][0].question, placed[-1][0].why_whole_runs
    found = PairedComparison(question, why_whole_runs=why_whole, sweep=runs[0].sweep)
    timed, alone = list[Pair](), list[Pair]()
    for (_, method), together in groupby(placed, lambda each: (each[0].pair, each[0].method)):
        sides = {pairing.side: run for pairing, run in together}
        if why_whole and method == "turns":  # its failure is the reason for whole runs, and no fault of a side
            continue
        for side, run in sides.items():
            if run.status != "ok":
                return replace(found, broken=run, broken_side=side, fault=f"{run.status}: {run.error}")
        if len(sides) == 2:
            timed += [(sides["a"], sides["b"])] if method != "trial" else []
            alone += [(sides["a"], sides["b"])] if method != "turns" else []
    if not alone:
        return found
    metrics, output = _metrics(question, (timed or alone)[0], alone[0]), _output(alone)
    changes = []
    for metric in metrics:
        is_own = metric.name.startswith(USER_PREFIX)
        change = _change(metric, alone if is_own else timed, question.points * len(metrics))
        saw_too_little = not (is_own or why_whole) and len(timed) < LEAST_PAIRS_IN_TURNS
        changes.append(change._replace(settled=False) if saw_too_little and change.verdict != "unmeasured" else change)
    if OUTPUT in question.metrics:
        changes.append(MetricChange(OUTPUT, _OUTPUT_VERDICTS.get(output, "unmeasured"), pairs=len(alone)))
    moved = any(change.verdict in ("worse", "better") and change.unit in ("fps", "ms") for change in changes)
    layers = layer_moves(*zip(*alone, strict=True)) if moved else []
    return replace(found, changes=changes, stages=paired_stage_moves(timed), layers=layers, output=output, pairs=timed)


def gated_metric(name: str, question: Question) -> GatedMetric:
    """With the least change that `check` gives it. Raises UserError for one that is unknown or has no direction."""
    return gated(metric_named(name), Options(metrics=question.metrics, min_change_pct=question.min_change_pct))


def _metrics(question: Question, timed: Pair, alone: Pair) -> list[GatedMetric]:
    """Those named, or else those of `check`'s defaults that A has."""
    values = _values(timed[0])
    own = [name for name in _values(alone[0]) if name.startswith(USER_PREFIX) and metric_named(name).better]
    if not question.metrics:
        measured = (name for name in OWN_LEAST_CHANGE_PCT if values.get(name) is not None)
        others = [name for name in measured if not too_few(values.get(SAMPLE_COUNTS.get(name, "")))]
        return [gated_metric(name, question) for name in (*SPEED_METRICS, *others, *own)]
    full_names = {short_name(name): name for name in own}
    return [
        GatedMetric(name, "", 1, 0.0)  # no run has a metric of this name, so it stays unmeasured
        if name.startswith(USER_PREFIX) and name not in full_names
        else gated_metric(full_names.get(name, name), question)
        for name in dict.fromkeys(question.metrics)
        if name != OUTPUT
    ]


def _values(run: RunRecord) -> dict[str, float | None]:
    own = {full_name(USER_PREFIX + name, each.unit, each.better): each.value for name, each in run.user_metrics.items()}
    return metrics_of(run) | own


def _paired_values(name: str, pair: Pair) -> tuple[float | None, float | None]:
    """In turns, B's serial latency is A's, times the median ratio between their frames."""
    old, new = (_values(run).get(name) for run in pair)
    ratio = name == "latency_p50_ms" and (pair[1].result or {}).get("latency", {}).get(LATENCY_RATIO)
    return old, old * ratio if old and ratio else new


def _change(metric: GatedMetric, pairs: Sequence[Pair], tests: int) -> MetricChange:
    change = MetricChange(short_name(metric.name), "undecided", metric.unit, min_change_pct=100 * metric.min_change)
    if not pairs:
        return change._replace(settled=False)
    both = (_paired_values(metric.name, pair) for pair in pairs)
    if not (values := [(a, b) for a, b in both if a is not None and b is not None]):
        return change._replace(verdict="unmeasured")
    a, b = (median(side) for side in zip(*values, strict=True))
    change = change._replace(a=a, b=b, pairs=len(values))
    if metric.name.startswith(USER_PREFIX) and all(old == new for old, new in values):
        return change._replace(verdict="no worse", change_pct=Interval(0.0))  # an evaluation that has no noise
    losses = [metric.sign * _log_ratio(old, new) for old, new in values]
    least_loss, least_gain = (metric.size_of(metric.min_change, side) for side in (1, -1))
    verdict, loss, settled = judge_losses(losses, least_loss, least_gain, tests)
    value, *ends = (100 * math.expm1(min(metric.sign * each, 700)) for each in loss if each is not None)
    b = a * (1 + value / 100) if min(a, b) > 0 else b
    return change._replace(verdict=verdict, b=b, change_pct=Interval(value, *sorted(ends)), settled=settled)


def _log_ratio(old: float, new: float) -> float:
    """A user's metric may be 0 or negative, and then the change is taken as a share of the larger value."""
    if min(old, new) > 0:
        return math.log(new / old)
    return (new - old) / max(abs(old), abs(new)) if new != old else 0.0


def _output(pairs: Sequence[Pair]) -> Literal["same", "changed", "varies", "unconfirmed"] | None:
    """A difference is a change only once A has given the same output twice."""
    old, new = ([run.provenance.get(FINGERPRINT, "") for run in side] for side in zip(*pairs, strict=True))
    if not all((*old, *new)):
        return None
    if not all(same_output(old[0], each) for each in old):
        return "varies"
    if all(same_output(old[0], each) for each in new):
        return "same"
    return "changed" if len(old) > 1 else "unconfirmed"
