"""What the stored runs say about a change: where in the pipeline, what else changed, and the state of the host."""

from collections.abc import Sequence
from statistics import median
from typing import NamedTuple

from axsweep.analysis.causes import Difference, HostState, differences, facts_of, host_state
from axsweep.analysis.nights import Night
from axsweep.analysis.stages import StageMove, slowed_where, stage_moves
from axsweep.gate.shift import Case
from axsweep.records.run import RunRecord

USUAL_NIGHTS = 8  # of the baseline, for its stages and its host
SLOW_HOST_NIGHTS = 2  # a slow host excuses so many nights; after that, it is itself the regression
NEIGHBOURS_LOSS = 0.15  # the most that a slow host is blamed for on the evidence of the stages alone


class Evidence(NamedTuple):
    level: float  # of the last nights
    worse: bool
    before: Night  # the last night without the change
    moves: list[StageMove] | None  # None where the stages can't be compared
    changed: tuple[Difference, ...]  # with the first night of the change
    host: HostState  # tonight
    host_accounts_for_it: bool


def runs_needed(case: Case, nights: Sequence[Night]) -> list[str]:
    """The records that `evidence_of` reads."""
    assert case.baseline
    earlier = (*case.baseline.nights[-USUAL_NIGHTS:], _night_before(case, nights), nights[0])
    lately = [sample.run for night in nights[-SLOW_HOST_NIGHTS:] for sample in night.samples]
    return [run for night in earlier for run in _planned(night)] + lately


def evidence_of(case: Case, nights: Sequence[Night], records: dict[str, RunRecord]) -> Evidence:
    """About the change that `nights` show."""
    baseline = case.baseline
    assert baseline
    usual = [records[run] for night in baseline.nights[-USUAL_NIGHTS:] for run in _planned(night)]
    lately = [[records[sample.run] for sample in night.samples] for night in nights[-SLOW_HOST_NIGHTS:]]
    level, before = median(night.value for night in nights[-5:]), _night_before(case, nights)
    worse = case.sign * (level - baseline.value) > 0
    loss = 1 - min(level, baseline.value) / (max(level, baseline.value) or 1)
    facts_before, *facts_after = (facts_of(records[_planned(night)[0]]) for night in (before, nights[0], nights[-1]))
    changed, changed_since = (tuple(differences(facts_before, facts)) for facts in facts_after)
    blame = not changed and not changed_since and loss <= NEIGHBOURS_LOSS
    hosts = [_host(usual, runs, loss, blame=blame) for runs in lately]
    accounts = worse and all((host.slowdown or 0) >= loss / 2 for host in hosts)
    return Evidence(level, worse, before, stage_moves(*_at_one_window(usual, lately[-1])), changed, hosts[-1], accounts)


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


def _planned(night: Night) -> list[str]:
    return [sample.run for sample in night.samples if not sample.confirmation] or [night.samples[0].run]


def _night_before(case: Case, nights: Sequence[Night]) -> Night:
    assert case.before
    return [case.before, *case.recent][-len(nights) - 1]
