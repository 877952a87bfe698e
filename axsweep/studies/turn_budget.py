"""Whether two sides can take short turns, and the budgets of their runs."""

import math
from collections.abc import Sequence
from dataclasses import replace

from axsweep.analysis.paired import Pair
from axsweep.backends import EngineBackend
from axsweep.gate.gated import OUTPUT, SPEED_METRICS
from axsweep.memory import free_bytes
from axsweep.records.point import Budget, Counters
from axsweep.records.schema import metrics_of
from axsweep.records.spec import RunSpec
from axsweep.records.user_metrics import USER_PREFIX

# Turns give these, but for the output, which comes from trial runs as a recipe's own metrics do.
_MEASURED_IN_TURNS = (*SPEED_METRICS, "loaded_p50_ms", "loaded_p99_ms", "peak_mem_mb", "device_ms", "host_ms", OUTPUT)
TURN_S = 0.02  # a virtual machine's speed changes within a tenth of a second
LONGEST_TURN_S = 1.0
PASS_S, LONGEST_PASS_S = 0.3, 2.0  # of each side's throughput turns together
PASS_FRAMES = 200  # or as many as fit
LATENCY_FRAMES = 3  # a turn; the first finds cold caches
# Filling and draining a turn costs up to the frames that a pipeline needs in flight, and a turn has so many times
# those. Sides that overlap their frames alike pay alike. Others need long turns, or the wider one would lose.
FILLS_A_TURN, FILLS_A_TURN_IF_UNLIKE = 7, 40
_GOLDEN_RATIO = 0.618034  # its multiples spread evenly from 0 to 1, however many are taken
MOST_OF_THE_MEMORY = 0.8


def reason_against_turns(sides: Sequence[RunSpec], metrics: Sequence[str]) -> str | None:
    for spec in sides:
        if not isinstance(spec.point.backend, EngineBackend):
            return f"backend={spec.point.backend.kind} measures by itself"
        if spec.point.cameras:
            return "the live pass needs a whole run"
        if not spec.launcher.TAKES_TURNS:
            return f"launcher={spec.launcher.kind} makes one run at a time"
    others = (name for name in metrics if name not in _MEASURED_IN_TURNS)
    name = next((name for name in others if not name.startswith(USER_PREFIX)), None)
    return name and f"{name} needs a whole run"


def lack_of_memory(trial: Pair) -> str | None:
    free_mib = free_bytes() / 2**20
    needed_mib = sum(metrics_of(run).get("peak_mem_mb") or 0.0 for run in trial)
    if needed_mib > MOST_OF_THE_MEMORY * free_mib:
        return f"the two sides need {needed_mib:,.0f} MiB together, and {free_mib:,.0f} MiB is free"
    return None


def trial_spec(spec: RunSpec) -> RunSpec:
    """A brief run, which shows that the side works, how fast it roughly is, and its output."""
    warmup = spec.point.budget.warmup
    budget = Budget("trial", warmup, iterations=5, latency_seconds=0.05, seconds=0.05, device_frames=1)
    return replace(spec, point=replace(spec.point, budget=budget))


def turn_specs(sides: Sequence[RunSpec], trial: Pair, earlier_pairs: int) -> list[RunSpec]:
    """Both play the same frames, from a place that earlier pairs haven't. `budget.frames` asks for at least so many."""
    seen = [metrics_of(run) for run in trial]
    fps, window = min(each["fps"] or 1.0 for each in seen), max(int(each["in_flight"] or 1) for each in seen)
    needed_in_flight = max((each["fps"] or 0.0) * (each["latency_min_ms"] or 0.0) / 1e3 for each in seen)
    alike = len({repr((spec.point.cores, replace(spec.point.backend, name=None, python=None))) for spec in sides}) == 1
    fills = FILLS_A_TURN if alike else FILLS_A_TURN_IF_UNLIKE
    wanted = min(max(TURN_S * fps, 3 * window, fills * needed_in_flight), LONGEST_TURN_S * fps)
    frames = window * max(1, round(wanted / window))
    in_all = max(
        PASS_S * fps, min(PASS_FRAMES, LONGEST_PASS_S * fps), *(spec.point.budget.frames or 0 for spec in sides)
    )
    turns = max(2, math.ceil(in_all / frames))
    budget = Budget("turns", iterations=turns * LATENCY_FRAMES, frames=turns * frames, turns=turns)
    budget = replace(budget, turns_from=earlier_pairs * _GOLDEN_RATIO % 1)

    def in_turns(spec: RunSpec) -> RunSpec:
        own_budget = replace(budget, warmup=spec.point.budget.warmup)
        return replace(spec, point=replace(spec.point, budget=own_budget, counters=Counters()))

    return list(map(in_turns, sides))
