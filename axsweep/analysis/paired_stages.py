"""Which stages moved between two sides that were measured in pairs."""

from collections.abc import Iterator, Sequence
from statistics import median

from axsweep.analysis.intervals import median_interval
from axsweep.analysis.paired import Pair, PairedStageMove
from axsweep.analysis.stages import LEAST_SHARE, SOURCE_PULL, WAITING_SHARE, StageMove, stage_times
from axsweep.formatting import figure
from axsweep.records.schema import metrics_of, schema_of

LEAST_MOVE = 0.02  # of the stage's own time; pairs see less than nights do
_Times = dict[str, float]


def paired_stage_moves(pairs: Sequence[Pair]) -> list[PairedStageMove]:
    """Those whose change has a 95% interval clear of nothing. The one that is sure to be largest comes first.

    A stage that computes is judged by its CPU time, since a busy neighbour or a slower stage makes every stage wait
    longer. It is named for its wall time alone only if no other moved more.
    """
    if not pairs or len({schema_of(run.producer, run.schema_version).stage_table for run in pairs[0]}) > 1:
        return []
    sides = [[stage_times(run) for run in side] for side in zip(*pairs, strict=True)]
    wall = [[{time.name: time.wall_ms for time in run} for run in side] for side in sides]
    cpu = [[{time.name: time.cpu_ms or 0.0 for time in run} for run in side] for side in sides]
    floor_ms = LEAST_SHARE * median(metrics_of(a).get("latency_p50_ms") or 0.0 for a, _ in pairs)
    found = {
        move.name: (sure_ms, PairedStageMove(move, "CPU")) for sure_ms, move in _clear_moves(cpu[0], cpu[1], floor_ms)
    }
    computing = {time.name for time in sides[1][0] if (time.cpu_ms or 0.0) >= WAITING_SHARE * time.wall_ms}
    for sure_ms, move in _clear_moves(wall[0], wall[1], floor_ms):
        if move.name not in found or move.name not in computing:
            found[move.name] = sure_ms, PairedStageMove(move, "wall")
    ranked = sorted(found.values(), key=lambda each: (each[1].move.name == SOURCE_PULL, -each[0]))
    moves = [move for _, move in ranked]
    return moves[:1] + [each for each in moves[1:] if each.clock == "CPU" or each.move.name not in computing]


def _clear_moves(old: Sequence[_Times], new: Sequence[_Times], floor_ms: float) -> Iterator[tuple[float, StageMove]]:
    """Each with the size in ms that it has at least."""
    for name in dict.fromkeys(name for times in (*old, *new) for name in times):
        before_ms = median(times.get(name, 0.0) for times in old)
        change = median_interval([b.get(name, 0.0) - a.get(name, 0.0) for a, b in zip(old, new, strict=True)])
        sure_ms = max(change.low or 0.0, -(change.high or 0.0))
        if sure_ms > 0 and abs(change.value) > max(floor_ms, LEAST_MOVE * before_ms):
            after_ms = before_ms + change.value if name in new[0] else None
            yield sure_ms, StageMove(name, before_ms if name in old[0] else None, after_ms)


def stage_words(move: StageMove) -> str:
    if move.before_ms is None:
        return f"{move.name} is new, at {figure(move.after_ms)} ms"
    if move.after_ms is None:
        return f"{move.name} is gone, from {figure(move.before_ms)} ms"
    return f"{move.name} {figure(move.before_ms)} -> {figure(move.after_ms)} ms"
