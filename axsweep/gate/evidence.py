"""What the stored runs say about a change: its steps, where in the pipeline, what else changed, and the host."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from statistics import median
from typing import NamedTuple

from axsweep.analysis.causes import Difference, HostState, differences, facts_of, host_state
from axsweep.analysis.layers import layer_moves
from axsweep.analysis.nights import Night
from axsweep.analysis.stages import StageMove, least_cpu_rise, stage_moves, stage_that_slowed
from axsweep.gate.baseline import FAR_SIGMAS
from axsweep.gate.decide import Evidence, decide
from axsweep.gate.shift import MEMORY, USUAL_NIGHTS, Case, SweepNoise
from axsweep.gate.verdicts import Verdict
from axsweep.records.run import RunRecord

SHOWN_STEPS = 4
UNLUCKY_NIGHTS = 2  # so many slow nights just before a loss may be chance; more are a creep


class Step(NamedTuple):
    """One move of a change. The first begins it."""

    before: Sequence[Night]  # the last nights at the earlier level
    after: Sequence[Night]  # the nights at the new one


class StepCause(NamedTuple):
    step: Step
    moves: list[StageMove] | None  # the stage to blame first; None where the stages can't be compared
    changed: tuple[Difference, ...]  # between the last night before the step and the first after it, or the last
    first_run: RunRecord  # after the step
    layers: Sequence[StageMove] = ()
    blamed: str | None = None  # the stage that slowed beside the others, even if a faster host hides it


class Decided(NamedTuple):
    verdict: Verdict
    causes: Sequence[StepCause] = ()  # empty where nothing moved
    host: HostState | None = None  # during the judged sweep


def decide_all(
    cases: Sequence[Case], noise: SweepNoise, read_records: Callable[[Iterable[str]], dict[str, RunRecord]]
) -> Iterator[Decided]:
    """Each case's verdict. Whole records are read only for those that seem to have moved, and all at once."""
    verdicts = [decide(case, noise) for case in cases]
    inquiries = {index: _Inquiry(cases[index], each.nights) for index, each in enumerate(verdicts) if each.nights}
    records = read_records(run for inquiry in inquiries.values() for run in inquiry.runs_needed())
    for index, verdict in enumerate(verdicts):
        if inquiry := inquiries.get(index):
            evidence, by_figures = inquiry.evidence(records), verdict.kind == "regressed"
            verdict = decide(cases[index], noise, evidence)
            blames_a_stage = verdict.kind in ("regressed", "in doubt") and evidence.in_one_stage
            if blames_a_stage and (nights := inquiry.since_a_stage_slowed(records, by_figures=by_figures)):
                verdict, inquiry = replace(verdict, nights=nights), _Inquiry(cases[index], nights)
                records = records | read_records(inquiry.runs_needed())
            if verdict.kind != "unchanged":
                yield Decided(
                    verdict, inquiry.causes(records, is_dated=verdict.is_dated), evidence.hosts[verdict.sweep]
                )
                continue
        yield Decided(verdict)


class _Inquiry:
    """About the change that `nights` show."""

    def __init__(self, case: Case, nights: Sequence[Night]) -> None:
        assert case.baseline
        self._case, self._nights, level = case, nights, case.baseline.nights
        self._usual = level[:: -(-len(level) // USUAL_NIGHTS)]
        self._lately = case.open_nights[-min(len(nights), MEMORY + 1) :]
        self._before = case.past[: len(case.past) + 1 - len(nights)][-USUAL_NIGHTS:]
        if case.first_open == len(case.past):  # another track's past may have moved on from the level's nights
            self._before = [night for night in self._before if night.started_at >= level[0].started_at]
        self._steps = self._find_steps()

    def runs_needed(self) -> list[str]:
        at_steps = [night for step in self._steps for night in (*step.before, step.after[0], step.after[-1])]
        planned = [run for night in (*self._usual, *at_steps) for run in _planned(night)]
        return planned + [sample.run for night in self._lately for sample in night.samples]

    def evidence(self, records: dict[str, RunRecord]) -> Evidence:
        usual, before = (_runs(nights, records) for nights in (self._usual, self._before))
        changed = any(_changed(self._before[-1], night, records) for night in (self._nights[0], self._nights[-1]))
        hosts: dict[str, HostState] = {}
        for night in self._lately:
            runs = [records[sample.run] for sample in night.samples]
            host = host_state(usual, runs)
            matters = night is self._case.tonight or host.slowdown or not changed
            rise = least_cpu_rise(*_at_one_window(usual, runs)) if matters else 0.0
            hosts[night.sweep] = host._replace(every_stage_slower=rise)
        return Evidence(hosts, stage_that_slowed(*_at_one_window(before, runs)) is not None, changed)

    def since_a_stage_slowed(self, records: dict[str, RunRecord], *, by_figures: bool) -> Sequence[Night]:
        """The nights without the first ones, which were slow in no one stage. Empty if there are no such to drop.

        Where the figures alone show the loss, only a few nights that are within the noise are dropped.
        """
        baseline, before = self._case.baseline, _runs(self._before, records)
        assert baseline
        for index, night in enumerate(self._lately):
            if stage_that_slowed(*_at_one_window(before, [records[sample.run] for sample in night.samples])):
                kept = self._lately[index:]
                dropped = [baseline.size(each.value) for each in self._nights[: -len(kept)]]
                is_chance = len(dropped) <= UNLUCKY_NIGHTS and all(s < FAR_SIGMAS * baseline.noise for s in dropped)
                return kept if index and (is_chance or not by_figures) else ()
        return ()

    def causes(self, records: dict[str, RunRecord], *, is_dated: bool) -> list[StepCause]:
        """A change that isn't clear has no sure first night, so what changed on any of its nights counts."""
        causes = []
        for step in self._steps:
            last = step.after[-1]
            after = [sample.run for sample in last.samples] if last is self._case.tonight else _planned(last)
            sides = _at_one_window(_runs(step.before, records), [records[run] for run in after])
            blamed = stage_that_slowed(*sides) if self._case.metric.is_timed else None
            moves = stage_moves(*sides, first=blamed) if self._case.metric.is_timed else []
            changed = _changed(step.before[-1], step.after[0] if is_dated else last, records)
            layers = layer_moves(*sides) if self._case.metric.is_timed else []
            causes.append(StepCause(step, moves, changed, records[_planned(step.after[0])[0]], layers, blamed))
        return causes

    def _find_steps(self) -> list[Step]:
        """A further step is a night that is clearly beyond the three before it, as the two after it are."""
        baseline, metric, nights = self._case.baseline, self._case.metric, self._nights
        assert baseline
        side = 1 if baseline.size(median(night.value for night in nights)) > 0 else -1
        sizes = [side * baseline.size(night.value) for night in nights]
        clear = max(metric.size_of(metric.min_change), 1.5 * FAR_SIGMAS * baseline.noise)
        starts = [0]
        for index in range(1, len(nights)):
            if sizes[index] - sizes[index - 1] >= clear:
                earlier = median(sizes[max(starts[-1], index - 3) : index])
                starts += [index] if min(sizes[index : index + 3]) - earlier >= clear else []
        levels = [nights[start:end] for start, end in zip(starts, [*starts[1:], len(nights)], strict=True)]
        steps = [Step(old[-USUAL_NIGHTS:], new) for old, new in zip([self._before, *levels], levels, strict=False)]
        return steps[:1] + steps[1:][1 - SHOWN_STEPS :]


def _changed(before: Night, after: Night, records: dict[str, RunRecord]) -> tuple[Difference, ...]:
    return tuple(differences(*(facts_of(records[_planned(night)[0]]) for night in (before, after))))


def _at_one_window(usual: list[RunRecord], runs: list[RunRecord]) -> tuple[list[RunRecord], list[RunRecord]]:
    """Stage times grow with the window, so only runs at one are compared: the smallest, as the most serial."""
    window = min((run.cores for run in runs), key=lambda cores: (cores is None, cores))
    return [run for run in usual if run.cores == window], [run for run in runs if run.cores == window]


def _runs(nights: Sequence[Night], records: dict[str, RunRecord]) -> list[RunRecord]:
    return [records[run] for night in nights for run in _planned(night)]


def _planned(night: Night) -> list[str]:
    return [sample.run for sample in night.samples if not sample.confirmation] or [night.samples[0].run]
