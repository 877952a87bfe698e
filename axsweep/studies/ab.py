"""Compare two sides in pairs of runs, until it is decided whether the second is worse."""

import secrets
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import datetime

from axsweep.analysis.paired import MetricChange, PairedComparison
from axsweep.gate.gated import OUTPUT
from axsweep.launchers import Job
from axsweep.records.pairing import Method, Pairing, Question, Side
from axsweep.records.run import RunRecord, timestamp
from axsweep.records.spec import RunSpec
from axsweep.records.user_metrics import USER_PREFIX
from axsweep.studies.judging import judge
from axsweep.studies.turn_budget import lack_of_memory, reason_against_turns, trial_spec, turn_specs
from axsweep.sweep.loop import RunLoop
from axsweep.sweep.plan import Plan

MAX_SECONDS = 120.0


def compare_sides(
    loop: RunLoop,
    plan: Plan,
    a: RunSpec,
    b: RunSpec,
    question: Question,
    *,
    max_seconds: float = MAX_SECONDS,
    whole_runs: bool = False,
) -> PairedComparison:
    """The specs may differ in anything, and `plan` must have the files of both. No pair starts after `max_seconds`."""
    why_whole = "that was asked for" if whole_runs else reason_against_turns([a, b], question.metrics)
    return judge(loop.run(Pairs(plan, [a, b], question, max_seconds, why_whole, loop.listener.say)))


class Pairs:
    """The strategy. Each round is one pair of fresh workers, since two processes of equal code differ a little."""

    def __init__(
        self,
        plan: Plan,
        sides: Sequence[RunSpec],
        question: Question,
        max_seconds: float,
        why_whole: str | None,
        say: Callable[[str], None],
    ) -> None:
        self._plan, self._sides, self._question, self._why_whole, self._say = plan, sides, question, why_whole, say
        self._name, self._seconds_left, self._counted_to = secrets.token_hex(3), max_seconds, timestamp()
        self._runs: list[RunRecord] = []
        self._methods: list[Method] = []  # of each pair so far

    def ask(self) -> Sequence[Job]:
        if not (method := self._next_method()):
            return ()
        self._methods.append(method)
        if method == "turns":
            specs = turn_specs(self._sides, (self._runs[0], self._runs[1]), self._methods.count("turns") - 1)
        else:
            specs = [trial_spec(spec) if method == "trial" else spec for spec in self._sides]
        jobs = [self._job("a", specs[0]), self._job("b", specs[1])]
        return jobs if len(self._methods) % 2 else jobs[::-1]

    def tell(self, record: RunRecord) -> None:
        self._runs.append(record)
        # A run starts once it has the machine's lock, so waiting for another sweep costs none of the time.
        since, self._counted_to = max(self._counted_to, record.started_at), timestamp()
        self._seconds_left -= (datetime.fromisoformat(self._counted_to) - datetime.fromisoformat(since)).total_seconds()

    def _job(self, side: Side, spec: RunSpec) -> Job:
        pair, method = len(self._methods), self._methods[-1]
        pairing = Pairing(self._name, self._question, pair, side, method, self._why_whole)
        job = self._plan.job(f"{self._name}-{pair}{side}", replace(spec, pairing=pairing), repeat=pair - 1)
        facts = {"ab.comparison": self._name, "ab.pair": str(pair), "ab.side": side}
        return replace(job, provenance=facts, takes_turns=method == "turns")

    def _next_method(self) -> Method | None:
        if not self._runs:
            return "whole" if self._why_whole else "trial"
        found = judge(self._runs)
        if found.fault and self._methods[-1] == "turns" and self._methods.count("turns") == 1:
            # Each worked by itself, so they may compete for a device, a port or memory.
            return self._fall_back(f"a side broke while both were alive ({found.fault.splitlines()[0]})")
        if found.fault or self._seconds_left <= 0:
            return None
        waiting = [] if found.worst else [change for change in found.changes if not change.settled]
        if found.output == "unconfirmed" or (waiting and all(map(_is_from_trials, waiting))):
            return "whole" if self._why_whole else "trial"
        if not waiting:
            return None
        if self._why_whole:
            return "whole"
        if "turns" not in self._methods and (lack := lack_of_memory((self._runs[0], self._runs[1]))):
            return self._fall_back(lack)
        # A timed metric that is slow to settle must not use up the time in which a recipe's own could be judged.
        return "trial" if any(map(_is_from_trials, waiting)) and self._methods[-1] == "turns" else "turns"

    def _fall_back(self, reason: str) -> Method:
        self._why_whole = reason
        self._say(f"Measuring in whole runs, since {reason}.")
        return "whole"


def _is_from_trials(change: MetricChange) -> bool:
    return change.name == OUTPUT or change.name.startswith(USER_PREFIX)
