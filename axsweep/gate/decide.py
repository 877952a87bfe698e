"""The gate's one decision, from plain values."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from axsweep.analysis.nights import Night
from axsweep.gate.evidence import SLOW_HOST_NIGHTS, Evidence
from axsweep.gate.shift import FAR_SIGMAS, SUSPECT_SIGMAS, Case, Shift, SweepNoise
from axsweep.gate.verdicts import Verdict

FEWEST_DRAWS = 5  # behind an alarm, where more can be had
MOST_CONFIRMATIONS = 6
SLOW_HOST_SPELL = timedelta(hours=36)  # a slow host excuses any number of sweeps within this time


def decide(case: Case, sweep: SweepNoise, evidence: Evidence | None = None) -> Verdict:
    """Evidence is dear to gather, so it is only needed where a first call without it gives a verdict with `nights`."""
    tonight, baseline = case.recent[-1], case.baseline
    verdict = Verdict("no baseline", "", tonight.sweep, run=tonight.samples[0].run, value=tonight.value)
    verdict = replace(verdict, confirmations=len(tonight.draws) - 1)
    if baseline is None:
        return verdict
    verdict = replace(verdict, kind="unchanged", baseline=baseline.value, noise_pct=100 * baseline.noise)
    if tonight.accepted:
        return verdict
    worse, better = (Shift(sweep, case, baseline, side) for side in (1, -1))
    room = len(tonight.draws) <= MOST_CONFIRMATIONS
    if nights := worse.lasting_nights():
        # If tonight looks fixed, the earlier nights' measurements say nothing of it.
        behind = nights if worse.is_suspect(FAR_SIGMAS) else [tonight]
        again = room and sum(len(night.draws) for night in behind) < FEWEST_DRAWS
        excused = evidence and evidence.host_accounts_for_it and _is_fresh(nights)
        return replace(verdict, kind="inconclusive" if excused else "regressed", nights=nights, measure_again=again)
    if worse.is_suspect(SUSPECT_SIGMAS):
        return replace(verdict, kind="inconclusive", nights=[tonight], measure_again=room)
    if nights := better.lasting_nights():
        return replace(verdict, kind="improved", nights=nights)
    return replace(verdict, kind="inconclusive", nights=[tonight]) if better.is_suspect(FAR_SIGMAS) else verdict


def _is_fresh(nights: Sequence[Night]) -> bool:
    first, last = (datetime.fromisoformat(night.started_at) for night in (nights[0], nights[-1]))
    return len(nights) <= SLOW_HOST_NIGHTS or last - first < SLOW_HOST_SPELL
