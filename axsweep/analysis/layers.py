"""Which of a model's layers moved between two sets of runs."""

from collections.abc import Sequence
from statistics import median

from axsweep.analysis.stages import StageMove, moves_between
from axsweep.records.run import RunRecord

SHOWN_LAYERS = 3
LEAST_EXCESS = 0.1  # of the layer's own time, beyond what the pace of the other layers explains
HOST_PACES = (0.8, 1.25)  # a change of most layers that is larger than this is taken to be the model's


def layer_moves(before: Sequence[RunRecord], after: Sequence[RunRecord]) -> list[StageMove]:
    """The largest moves, the largest first. None where a side has no layers, or two engines named them.

    A slow host slows all layers alike, so a layer counts only if it moved otherwise than most.
    """
    sides = [[run for run in runs if run.layers] for runs in (before, after)]
    if not all(sides) or len({run.provenance.get("engine.name") for side in sides for run in side}) > 1:
        return []
    old, new = ([{layer.name: layer.mean_ms for layer in run.layers} for run in side] for side in sides)
    paces = [
        median(times.get(name, 0.0) for times in new) / usual_ms
        for name in old[-1].keys() & new[-1].keys()
        if (usual_ms := median(times.get(name, 0.0) for times in old)) > 0
    ]
    pace = median([*HOST_PACES, median(paces or [1.0])])

    def stands_out(move: StageMove) -> bool:
        expected_ms = pace * (move.before_ms or 0.0)
        excess_ms = (move.after_ms or 0.0) - expected_ms
        return abs(excess_ms) > LEAST_EXCESS * expected_ms and excess_ms * move.change_ms > 0

    return list(filter(stands_out, moves_between(old, new)))[:SHOWN_LAYERS]
