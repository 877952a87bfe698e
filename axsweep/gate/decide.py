"""The gate's one decision on a number, from plain values."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from axsweep.analysis.causes import HostState
from axsweep.analysis.nights import Night
from axsweep.analysis.stages import LEAST_MOVE
from axsweep.gate.baseline import FAR_SIGMAS, FEWEST_SWEEPS, HUGE_LOSS, LARGE_LOSS, Baseline
from axsweep.gate.gated import SPEED_METRICS, GatedMetric
from axsweep.gate.shift import Case, Shift, SweepNoise
from axsweep.gate.verdicts import Excuse, Verdict

SUSPECT_SIGMAS = 2.25
# How many measurements a night gets, where more can be had.
HUGE_LOSS_DRAWS = 5
ALARM_DRAWS = 7  # also where the host may be the cause
SUSPECT_DRAWS = 10
DOUBT_DRAWS = 16
HIDDEN_LOSS = 0.21  # one run must be within this of the series' peak to rule out a huge loss
EVEN_LOSS = 0.15  # the most that the host is suspected of because every stage slowed
DISTURBED_TIMES = 10  # a disturbed host is suspected of making a run up to so many times slower
SHARED_CORE_TIMES = 2  # and a measurably slower one so many times, as when another machine works on the same cores


class Evidence(NamedTuple):
    """What the stored runs say about a loss."""

    hosts: Mapping[str, HostState]  # by sweep, for the last nights of the loss
    in_one_stage: bool  # one stage took the time, at whatever speed the host ran the others
    inputs_changed: bool  # a file, commit, library or tag differs from before the loss


def decide(case: Case, sweep: SweepNoise, evidence: Evidence | None = None) -> Verdict:
    """Evidence is dear to gather, so it is only needed where a first call without it gives a verdict with `nights`."""
    tonight, baseline, metric = case.tonight, case.baseline, case.metric
    draws, young = len(tonight.draws), len(case.past) < FEWEST_SWEEPS
    verdict = Verdict("no baseline", "", tonight.sweep, (), tonight.samples[0].run, metric.name, tonight.value)
    verdict = replace(verdict, confirmations=draws - 1) if draws > 1 else verdict
    if baseline is None or (young and (tonight.accepted or not _loses(case, baseline, LARGE_LOSS))):
        return verdict
    verdict = replace(
        verdict, kind="unchanged", baseline=baseline.value, noise_pct=None if young else 100 * baseline.noise
    )
    if tonight.accepted:
        return verdict

    open_nights = case.open_nights
    worse = Shift(case, open_nights, sweep, 1)
    lasting, below_best = worse.lasting_nights(), _below_best(case, baseline, open_nights)
    excuses = _excuses(case, baseline, evidence) if evidence else {}
    nights, excuse = lasting or below_best or [tonight], excuses.get(tonight.sweep)
    if lasting and any(excuses.values()):
        # The loss must stand without the host's nights. Older ones than the evidence covers may have been its too.
        left_out = {night.sweep for night in lasting if excuses.get(night.sweep, True)}
        others = [night for night in open_nights if night.sweep not in left_out]
        is_red = bool(Shift(case, others, sweep, 1).lasting_nights())
    else:
        is_red = bool(lasting or (below_best and evidence and evidence.in_one_stage and not excuse))
    if is_red:
        # If tonight looks fixed, the earlier nights' measurements say nothing of it.
        behind = max(draws, worse.draws_in_a_row()) if worse.is_beyond(FAR_SIGMAS) else draws
        return replace(
            verdict, kind="regressed", nights=nights, measure_again=behind < _draws_for_alarm(case, baseline)
        )

    accounted_for = excuse == "slow host"
    if not accounted_for and _is_in_doubt(case, baseline):
        again = draws < (ALARM_DRAWS if excuse else DOUBT_DRAWS)
        return replace(verdict, kind="in doubt", nights=nights, excuse=excuse, measure_again=again)
    if lasting or worse.is_beyond(SUSPECT_SIGMAS) or _may_hide_a_huge_loss(case, baseline):
        wanted = DOUBT_DRAWS if worse.draws_in_a_row() >= draws else SUSPECT_DRAWS
        again = draws < (ALARM_DRAWS if excuse else wanted) and not accounted_for
        return replace(verdict, kind="inconclusive", nights=nights, excuse=excuse, measure_again=again)
    if draws < HUGE_LOSS_DRAWS and _follows_an_alarm(case, baseline, sweep):
        verdict = replace(verdict, measure_again=True)  # one lucky run must not pass for a repair
    if below_best:
        return replace(verdict, nights=below_best)
    better = Shift(case, open_nights, sweep, -1)
    if gained := better.lasting_nights():
        return replace(verdict, kind="improved", nights=gained)
    return replace(verdict, kind="inconclusive", nights=[tonight]) if better.is_beyond(FAR_SIGMAS) else verdict


def _loses(case: Case, baseline: Baseline, share: float) -> bool:
    return baseline.size(case.tonight.value) >= case.metric.size_of_loss(share)


def _draws_for_alarm(case: Case, baseline: Baseline) -> int:
    """Runs that differ among themselves by half of the loss may be a string of spikes, which more runs would break."""
    sizes = [baseline.size(draw) for draw in case.tonight.draws]
    if max(sizes) - min(sizes) > baseline.size(case.tonight.value) / 2:
        return SUSPECT_DRAWS
    return HUGE_LOSS_DRAWS if _loses(case, baseline, HUGE_LOSS) else ALARM_DRAWS


def _is_in_doubt(case: Case, baseline: Baseline) -> bool:
    if case.metric.name not in SPEED_METRICS:
        return False
    least, sizes = case.metric.size_of(case.metric.min_change), [baseline.size(draw) for draw in case.tonight.draws]
    if len(sizes) >= SUSPECT_DRAWS and (baseline.size(case.tonight.value) >= least or _is_wild(baseline)):
        # A series with two speeds can lose much and still look usual, but it no longer has good runs.
        lost_good_runs = min(sizes) >= max(least, baseline.best + case.metric.size_of_loss(LARGE_LOSS))
        if lost_good_runs or _may_hide_a_huge_loss(case, baseline):
            return True
    return _loses(case, baseline, LARGE_LOSS) and not _is_cleared(case, baseline)


def _is_cleared(case: Case, baseline: Baseline) -> bool:
    """Noise slows some runs and a regression slows all, so runs at the baseline clear a loss that isn't huge.

    That takes two, or one if no more are made and the loss is within the series' ordinary noise.
    """
    least, draws = case.metric.size_of(case.metric.min_change), case.tonight.draws
    loss = baseline.size(case.tonight.value)
    needed = 1 if loss < SUSPECT_SIGMAS * baseline.noise and len(draws) >= DOUBT_DRAWS else 2
    at_baseline = sum(baseline.size(draw) < least for draw in draws)
    return at_baseline >= needed and not _loses(case, baseline, HUGE_LOSS)


def _follows_an_alarm(case: Case, baseline: Baseline, sweep: SweepNoise) -> bool:
    """Or a night that was in doubt to the end."""
    earlier, huge = case.open_nights[:-1], case.metric.size_of_loss(HUGE_LOSS)
    was_in_doubt = any(len(night.draws) >= DOUBT_DRAWS or baseline.size(night.value) >= huge for night in earlier[-1:])
    return (was_in_doubt and case.metric.name in SPEED_METRICS) or bool(Shift(case, earlier, sweep, 1).lasting_nights())


def _may_hide_a_huge_loss(case: Case, baseline: Baseline) -> bool:
    """In a series with two speeds, a fast run that has lost a quarter looks like a usual one."""
    bar = baseline.peak + case.metric.size_of_loss(HIDDEN_LOSS)
    bar = bar if _is_wild(baseline) else max(bar, 0.0)
    return case.metric.name in SPEED_METRICS and min(map(baseline.size, case.tonight.draws)) > bar


def _is_wild(baseline: Baseline) -> bool:
    """So noisy that the baseline may be its slower speed, and then a run at the baseline proves nothing."""
    return baseline.noise >= HIDDEN_LOSS


def _below_best(case: Case, baseline: Baseline, nights: Sequence[Night]) -> Sequence[Night]:
    """The last nights in a row that were slower than the baseline's good ones. A fast host may hide a loss in them."""
    bar, start = baseline.best + case.metric.size_of(case.metric.min_change), len(nights)
    while start and case.metric.name in SPEED_METRICS and baseline.size(nights[start - 1].value) >= bar:
        start -= 1
    return nights[start:]


def _excuses(case: Case, baseline: Baseline, evidence: Evidence) -> dict[str, Excuse | None]:
    """By sweep: why the host may be the cause of that night's loss. A sign must explain half of it."""
    if not case.metric.is_timed:
        return {}
    nights = case.open_nights[-len(evidence.hosts) :]
    return {night.sweep: _excuse(night, case.metric, baseline, evidence) for night in nights}


def _excuse(night: Night, metric: GatedMetric, baseline: Baseline, evidence: Evidence) -> Excuse | None:
    host, loss = evidence.hosts[night.sweep], baseline.size(night.value)
    if host.disturbed:  # which can slow one stage alone, such as one that waits and wakes late
        return "disturbed" if loss <= math.log(DISTURBED_TIMES) else None
    if evidence.in_one_stage:
        return None
    if host.slowdown:
        every_stage = host.every_stage_slower >= LEAST_MOVE
        explained = min(2 * host.slowdown, metric.size_of_loss(HUGE_LOSS))
        if every_stage and not evidence.inputs_changed:  # the readings say that the host slowed, and the stages how far
            explained = max(explained, math.log1p(host.every_stage_slower) + metric.size_of(LARGE_LOSS))
        # A slow host is unsteady too, and a regression slows every run, so the two best runs count.
        if min(loss, max(sorted(map(baseline.size, night.draws))[:2])) < explained:
            return "slow host"
        if host.slowdown >= loss / 2 or (every_stage and loss <= math.log(SHARED_CORE_TIMES)):
            return "slow host, larger loss"
    is_tail = "_p9" in metric.name  # a few stalls can double a tail
    if host.load and (is_tail or host.load + (host.slowdown or 0) >= loss / 2):
        return "busy host"
    is_even = host.every_stage_slower >= loss / 4 > 0 and loss <= metric.size_of(EVEN_LOSS)
    return "every stage slowed" if is_even and not evidence.inputs_changed else None
