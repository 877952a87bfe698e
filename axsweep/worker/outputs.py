"""Sketch a run's output at a moment when the pipeline's state is the same in every run."""

from collections.abc import Callable

from axsweep.errors import UserError
from axsweep.records.point import Point
from axsweep.runtime.fingerprint import Outputs, sketch_outputs
from axsweep.runtime.ops.base import Operator
from axsweep.runtime.video.clip import Clip


def fingerprint_before(point: Point, pipeline: Operator) -> str | None:
    """A recipe's, while its steps are fresh, unless it is wanted cold. Raises UserError if the output is no use."""
    if not (point.model.recipe and point.budget.warmup and point.video.path):
        return None
    # From the file and not the run's clip, which would keep the sampled frames in memory during the passes.
    return _checked(sketch_outputs(pipeline, point.video.path))


def fingerprint_after(point: Point, pipeline: Operator, clip: Clip, build_again: Callable[[], Operator]) -> str:
    """A recipe that keeps state is built again, since its state now depends on how many frames the passes ran."""
    outputs = sketch_outputs(pipeline, clip)
    if point.model.recipe and (any(s.in_order for s in pipeline.steps) or outputs != sketch_outputs(pipeline, clip)):
        outputs = sketch_outputs(build_again(), clip)
    return _checked(outputs)


def _checked(outputs: Outputs) -> str:
    if outputs.fault:
        raise UserError(outputs.fault)
    return outputs.fingerprint
