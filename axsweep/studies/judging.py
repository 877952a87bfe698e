"""From a comparison's runs to its result. It reads only their records, so the history gives the same answer later."""

import json
import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import groupby
from statistics import median
from typing import Literal

from axsweep.analysis.causes import FINGERPRINT
from axsweep.analysis.intervals import Interval
from axsweep.analysis.paired import MetricChange, Pair, PairedComparison, Question, Verdict
from axsweep.analysis.paired_stages import paired_stage_moves
from axsweep.analysis.sequential import judge_losses
from axsweep.analysis.units import metric_named
from axsweep.gate.gated import OUTPUT, OWN_LEAST_CHANGE_PCT, SPEED_METRICS, GatedMetric, gated
from axsweep.gate.verdicts import Options
from axsweep.records.fingerprint import same_output
from axsweep.records.run import RunRecord
from axsweep.records.schema import metrics_of
from axsweep.records.tails import SAMPLE_COUNTS, too_few
from axsweep.records.typed import build, plain
from axsweep.records.user_metrics import USER_PREFIX, full_name, short_name

# How a pair is made: each side briefly by itself, both in short turns, or each on the point's own budget.
Method = Literal["trial", "turns", "whole"]
_COMPARISON, _QUESTION, _PAIR, _SIDE, _METHOD, _WHY_WHOLE = (
    f"ab.{name}" for name in ("comparison", "question", "pair", "side", "method", "why_whole_runs")
)


def run_facts(
    name: str, question: Question, pair: int, side: str, method: Method, why_whole: str | None
) -> dict[str, str]:
    """The provenance that gives a run its place in a comparison."""
    facts = {_COMPARISON: name, _QUESTION: json.dumps(plain(question)), _PAIR: str(pair), _SIDE: side, _METHOD: method}
    return facts | ({_WHY_WHOLE: why_whole} if why_whole else {})


def comparisons_in(runs: Iterable[RunRecord]) -> list[PairedComparison]:
    """Of stored runs, in the order in which they were made. Runs that belong to none are passed over."""
    groups: dict[tuple[str, str], list[RunRecord]] = {}
    for run in sorted(runs, key=lambda run: run.started_at):
        if _COMPARISON in run.provenance:
            groups.setdefault((run.sweep, run.provenance[_COMPARISON]), []).append(run)
    return list(map(judge, groups.values()))


def judge(runs: Sequence[RunRecord]) -> PairedComparison:
    """`runs` are all those of one comparison so far."""
    runs = sorted(runs, key=lambda run: (int(run.provenance[_PAIR]), run.provenance[_SIDE]))
    question, why_whole = (
        build(Question, json.loads(runs[-1].provenance[_QUESTION])),
        runs[-1].provenance.get(_WHY_WHOLE),
    )
    found = PairedComparison(question, why_whole_runs=why_whole, sweep=runs[0].sweep)
    if why_whole:  # turns that failed are the reason for whole runs, and no fault of a side
        runs = [run for run in runs if run.provenance[_METHOD] != "turns"]
    if broken := next((run for run in runs if run.status != "ok"), None):
        side: Literal["A", "B"] = "A" if broken.provenance[_SIDE] == "A" else "B"
        return replace(found, broken=broken, broken_side=side, fault=f"{broken.status}: {broken.error}")
    together = (list(pair) for _, pair in groupby(runs, lambda run: run.provenance[_PAIR]))
    pairs = [(pair[0], pair[1]) for pair in together if len(pair) == 2]
    if not pairs:
        return found
    timed, alone = ([pair for pair in pairs if pair[0].provenance[_METHOD] != not_] for not_ in ("trial", "turns"))
    metrics, output = _metrics(question, (timed or alone)[0], alone[0]), _output(alone)
    changes = [
        _change(metric, alone if metric.name.startswith(USER_PREFIX) else timed, question.points * len(metrics))
        for metric in metrics
    ]
    if OUTPUT in question.metrics:
        changes.append(MetricChange(OUTPUT, _OUTPUT_VERDICTS.get(output, "unmeasured"), pairs=len(alone)))
    return replace(found, changes=changes, stages=paired_stage_moves(timed), output=output, pairs=timed)


_OUTPUT_VERDICTS: dict[str | None, Verdict] = {"same": "no worse", "changed": "worse", "unconfirmed": "undecided"}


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


def _change(metric: GatedMetric, pairs: Sequence[Pair], tests: int) -> MetricChange:
    change = MetricChange(short_name(metric.name), "undecided", metric.unit, min_change_pct=100 * metric.min_change)
    if not pairs:
        return change._replace(settled=False)
    both = ((_values(a).get(metric.name), _values(b).get(metric.name)) for a, b in pairs)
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
