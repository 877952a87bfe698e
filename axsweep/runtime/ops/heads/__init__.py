"""The detection heads that are understood, and the search for the ones that a model's outputs fit."""

from axsweep.runtime.ops.heads import dense, pairs, rows, yunet
from axsweep.runtime.ops.heads.base import Head, Mismatch, Outputs

HEADS: list[type[Head]] = [
    dense.ClassScores,
    dense.Objectness,
    rows.EndToEnd,
    rows.OrientedEndToEnd,
    rows.RtDetrRows,
    rows.RtDetrQueries,
    rows.YoloV7Rows,
    rows.SsdRows,
    pairs.ScoresAndCorners,
    pairs.LogitsAndCentres,
    pairs.LabelsBoxesScores,
    yunet.YuNet,
]


def heads_that_fit(outputs: Outputs) -> tuple[list[Head], list[str]]:
    """The heads that could have given these outputs, and why others of the right shape could not."""
    fitting: list[Head] = []
    reasons: dict[str, str] = {}
    for head in HEADS:
        if outputs.flavor in (None, *head.FLAVORS):
            try:
                fitting.append(head(outputs))
            except Mismatch as mismatch:
                if str(mismatch):
                    reasons.setdefault(str(mismatch), f"as {outputs.flavor or head.FLAVORS[0]}, {mismatch}")
    return [head for head in fitting if head.conclusive] or fitting, list(reasons.values())
