"""The gate's one decision on a number, from plain values."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from axsweep.analysis.causes import HostState
from axsweep.analysis.nights import Night
from axsweep.gate.baseline import FAR_SIGMAS, FEWEST_SWEEPS, LARGE_LOSS
from axsweep.gate.gated import SPEED_METRICS
from axsweep.gate.shift import Case, Shift, SweepNoise
from axsweep.gate.verdicts import Excuse, Verdict

SUSPECT_SIGMAS = 1.75
FEWEST_DRAWS = 5  # behind an alarm, where more can be had
MOST_CONFIRMATIONS = 6
HUGE_LOSS = 0.25  # never green, whatever the host did
EVEN_LOSS = 0.15  # the most that the host is suspected of because every stage slowed
DISTURBED_TIMES = 10  # a disturbed host is suspected of making a run up to so many times slower


class Evidence(NamedTuple):
    """What the stored runs say about a loss."""

    hosts: Mapping[str, HostState]  # by sweep, for the last nights of the loss
    in_one_stage: bool  # one stage took the time, at whatever speed the host ran the others
    inputs_changed: bool  # a file, commit, library or tag differs from before the loss


def decide(case: Case, sweep: SweepNoise, evidence: Evidence | None = None) -> Verdict:
    """Evidence is dear to gather, so it is only needed where a first call without it gives a verdict with `nights`."""
    tonight, baseline, metric = case.tonight, case.baseline, case.metric
    run, again = tonight.samples[0].run, len(tonight.draws) - 1
    unjudged = Verdict("no baseline", "", tonight.sweep, (), run, metric.name, tonight.value, confirmations=again)
    if baseline is None:
        return unjudged
    loss, young = baseline.size(tonight.value), len(case.past) < FEWEST_SWEEPS
    is_large = loss >= metric.size_of(max(LARGE_LOSS, metric.min_change))
    if young and (tonight.accepted or not is_large):
        return unjudged
    verdict = replace(unjudged, baseline=baseline.value, noise_pct=None if young else 100 * baseline.noise)
    if tonight.accepted:
        return replace(verdict, kind="unchanged")

    open_nights, room = case.open_nights, again < MOST_CONFIRMATIONS
    worse = Shift(case, open_nights, sweep, 1)
    lasting = worse.lasting_nights()
    below_best = _below_best(case, open_nights)
    excuses = _excuses(case, evidence) if evidence else {}
    if lasting and any(excuses.values()):
        # The loss must stand without the host's nights. Older ones than the evidence covers may have been its too.
        left_out = {night.sweep for night in lasting if excuses.get(night.sweep, True)}
        others = [night for night in open_nights if night.sweep not in left_out]
        is_red = bool(Shift(case, others, sweep, 1).lasting_nights())
    else:
        is_red = bool(lasting or (below_best and evidence and evidence.in_one_stage))
    nights, excuse = lasting or below_best or [tonight], excuses.get(tonight.sweep)
    if is_red:
        # If tonight looks fixed, the earlier nights' measurements say nothing of it.
        behind = nights if worse.is_beyond(FAR_SIGMAS) else [tonight]
        too_few = sum(len(night.draws) for night in behind) < FEWEST_DRAWS
        return replace(verdict, kind="regressed", nights=nights, measure_again=room and too_few)

    accounted_for = excuse == "slow host" and loss < metric.size_of(max(HUGE_LOSS, metric.min_change))
    suspect = replace(verdict, nights=nights, excuse=excuse, measure_again=room and not accounted_for)
    if is_large and metric.name in SPEED_METRICS and not accounted_for:
        return replace(suspect, kind="in doubt")
    if lasting or worse.is_beyond(SUSPECT_SIGMAS):
        return replace(suspect, kind="inconclusive")
    better = Shift(case, open_nights, sweep, -1)
    if below_best:
        return replace(verdict, kind="unchanged", nights=below_best)
    if gained := better.lasting_nights():
        return replace(verdict, kind="improved", nights=gained)
    if better.is_beyond(FAR_SIGMAS):
        return replace(verdict, kind="inconclusive", nights=[tonight])
    return replace(verdict, kind="unchanged")


def _below_best(case: Case, nights: Sequence[Night]) -> Sequence[Night]:
    """The last nights in a row that were slower than the baseline's good ones. A fast host may hide a loss in them."""
    assert case.baseline
    bar = case.baseline.best + case.metric.size_of(case.metric.min_change)
    start = len(nights)
    while start and case.metric.name in SPEED_METRICS and case.baseline.size(nights[start - 1].value) >= bar:
        start -= 1
    return nights[start:]


def _excuses(case: Case, evidence: Evidence) -> dict[str, Excuse | None]:
    """By sweep: why the host may be the cause of that night's loss."""
    assert case.baseline
    size_of, excuses = case.metric.size_of, dict[str, Excuse | None]()
    for night in case.open_nights[-len(evidence.hosts) :] if case.metric.is_timed and not evidence.in_one_stage else ():
        host, loss = evidence.hosts[night.sweep], case.baseline.size(night.value)
        is_modest = loss <= size_of(max(EVEN_LOSS, 2 * case.metric.min_change))
        excuses[night.sweep] = None
        if host.disturbed:
            excuses[night.sweep] = "disturbed" if loss <= math.log(DISTURBED_TIMES) else None
        elif host.slowdown and host.slowdown >= loss / 2:
            excuses[night.sweep] = "slow host"
        elif host.every_stage_slower >= loss / 4 > 0 and is_modest and not evidence.inputs_changed:
            excuses[night.sweep] = "every stage slowed"
    return excuses
