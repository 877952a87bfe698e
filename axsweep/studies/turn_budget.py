"""Whether two sides can take short turns, and the budgets of their runs."""

import math
from collections.abc import Sequence
from dataclasses import replace

from axsweep.analysis.paired import Pair
from axsweep.backends import EngineBackend
from axsweep.gate.gated import OUTPUT
from axsweep.memory import free_bytes
from axsweep.records.point import Budget, Counters
from axsweep.records.schema import metrics_of
from axsweep.records.spec import RunSpec
from axsweep.records.tails import LEAST_FOR_P99
from axsweep.records.user_metrics import USER_PREFIX

# Turns give these, and those that begin with `latency_`. Trial runs give the output and a recipe's own metrics.
_MEASURED_IN_TURNS = ("fps", "loaded_p50_ms", "loaded_p99_ms", "peak_mem_mb", "device_ms", "host_ms", OUTPUT)
TURN_S = 0.03
LONGEST_TURN_S = 1.0
PASS_S = 0.3  # of each side's throughput turns together
LATENCY_SHARE = 0.3  # of a throughput turn, for a latency turn
# A turn fills and drains its window. That costs sides of one window alike, but a wider window more than a narrow one.
WINDOWS_A_TURN, WINDOWS_A_TURN_IF_UNLIKE = 5, 50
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
    name = next((name for name in others if not name.startswith(("latency_", USER_PREFIX))), None)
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


def turn_specs(sides: Sequence[RunSpec], trial: Pair) -> list[RunSpec]:
    """Both play the same frames, as many as suit the slower. `budget.frames` asks for at least so many."""
    seen = [metrics_of(run) for run in trial]
    fps, latency_s = min(each["fps"] or 1.0 for each in seen), max(each["latency_min_ms"] or 1.0 for each in seen) / 1e3
    windows = {int(each["in_flight"] or 1) for each in seen}
    filled = max(windows) * (WINDOWS_A_TURN if len(windows) == 1 else WINDOWS_A_TURN_IF_UNLIKE)
    frames = max(round(min(max(TURN_S * fps, filled), LONGEST_TURN_S * fps)), max(windows))
    wanted = max(PASS_S * fps, min(LEAST_FOR_P99, 2 * fps), *(spec.point.budget.frames or 0 for spec in sides))
    turns = 2 * math.ceil(wanted / frames / 2)
    iterations = max(3, round(LATENCY_SHARE * min(frames / fps, 2 * TURN_S) / latency_s))

    def in_turns(spec: RunSpec) -> RunSpec:
        budget = Budget("turns", spec.point.budget.warmup, turns * iterations, frames=turns * frames, turns=turns)
        return replace(spec, point=replace(spec.point, budget=budget, counters=Counters()))

    return list(map(in_turns, sides))
