"""From the runs of `tune` to its result. It reads only their records, so the history gives the same answer later."""

import json
import math
from collections.abc import Sequence
from typing import NamedTuple

from axsweep.analysis.causes import FINGERPRINT
from axsweep.analysis.paired import PairedComparison
from axsweep.analysis.tradeoff import PickLimits
from axsweep.analysis.tuning import Trial, Tuned, shows_gain
from axsweep.records.agreement import AGREEMENT
from axsweep.records.fingerprint import same_output
from axsweep.records.run import RunRecord
from axsweep.records.schema import metrics_of
from axsweep.records.tails import too_few
from axsweep.studies.judging import comparisons_in

_PURPOSE = "tune.purpose"  # in provenance


class Purpose(NamedTuple):
    """What a run of the search keeps of the question, since its spec doesn't say."""

    max_p99_ms: float | None
    min_agreement_pct: float
    default_may_win: bool  # False if the default settings lie outside the user's lists
    is_last_check: bool = False  # the search ends if the point still meets the limits after this run

    def as_provenance(self) -> dict[str, str]:
        return {_PURPOSE: json.dumps(self._asdict())}


def learn(trial: Trial, run: RunRecord, first_runs: dict[Trial, RunRecord]) -> None:
    """Add a run to its trial. `first_runs` gains each trial's first good run, and starts with the default settings'."""
    if run.status != "ok":
        trial.cannot_run = f"run {run.id} ended as {run.status}: {run.error}"
        return
    first_runs.setdefault(trial, run)
    metrics = metrics_of(run)
    if run.replaces:  # the disturbed run was this trial's last
        del trial.fps_of_runs[-1:], trial.p99_ms_of_runs[-1:]
    trial.fps_of_runs.append(metrics.get("fps") or 0.0)
    trial.p99_ms_of_runs.append(metrics.get("loaded_p99_ms") or math.inf)
    trial.run, trial.disturbed = run.id, bool(run.disturbance)
    trial.p99_too_few_frames = too_few(metrics.get("frames"))
    if (run.spec or {}).get("reference"):
        trial.agreement_pct = metrics.get(AGREEMENT)
        trial.answers_differ = not _agrees(trial, first_runs, _purpose_of(run).min_agreement_pct)


def winner_of(
    fastest: Trial | None, default: Trial, confirmation: PairedComparison | None, purpose: Purpose
) -> Trial | None:
    """The default settings win, if they may, unless the fastest point was shown to beat them."""
    keeps_default = purpose.default_may_win and default.meets(purpose.max_p99_ms) and not shows_gain(confirmation)
    return default if fastest and keeps_default else fastest


def tuned_in(runs: Sequence[RunRecord]) -> tuple[Tuned, PickLimits] | None:
    """Of one stored sweep, oldest run first. None if it was cut off, or its default settings broke."""
    searched = [run for run in runs if _PURPOSE in run.provenance]
    if not searched or searched[0].status != "ok":
        return None
    trials: dict[str, Trial] = {}
    first_runs: dict[Trial, RunRecord] = {}
    for run in searched:
        fields = {key: value for key, value in run.point_fields.items() if not key.startswith("budget.")}
        learn(last := trials.setdefault(repr(sorted(fields.items())), Trial(fields, {})), run, first_runs)
    default, purpose = next(iter(first_runs)), _purpose_of(searched[-1])
    confirmation = next(iter(comparisons_in(runs)), None)
    contenders = [trial for trial in trials.values() if trial is not default or purpose.default_may_win]
    within_limits = [trial for trial in contenders if trial.meets(purpose.max_p99_ms)]
    fastest = last if purpose.is_last_check and last in within_limits else None
    if within_limits and not (fastest is default or (fastest and confirmation)):
        return None
    winner = winner_of(fastest, default, confirmation, purpose)
    tuned = Tuned(list(trials.values()), default, fastest, winner, confirmation, [], first_runs[default])
    return tuned, PickLimits(purpose.max_p99_ms, purpose.min_agreement_pct)


def _purpose_of(run: RunRecord) -> Purpose:
    return Purpose(**json.loads(run.provenance[_PURPOSE]))


def _agrees(trial: Trial, first_runs: dict[Trial, RunRecord], min_agreement_pct: float) -> bool:
    """Where the reference finds nothing, only the default settings' own precision and output are trusted."""
    if trial.agreement_pct is not None or not min_agreement_pct:
        return (trial.agreement_pct or 0.0) >= min_agreement_pct
    own, default = first_runs[trial].provenance, next(iter(first_runs.values())).provenance
    same_precision = own.get("engine.precision") == default.get("engine.precision")
    return same_precision and same_output(own[FINGERPRINT], default[FINGERPRINT])
