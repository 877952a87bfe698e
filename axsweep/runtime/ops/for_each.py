"""Run steps on the crop of each detection. Each of them stays a step of the pipeline, and takes all a frame's crops."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from axsweep.errors import UserError
from axsweep.runtime.context import FrameContext
from axsweep.runtime.ops.base import Operator, Seq
from axsweep.runtime.ops.postprocess import frame_boxes
from axsweep.runtime.profiler import Observe
from axsweep.runtime.video.crop import crop
from axsweep.runtime.video.frame import Frame

PREFIX = "for_each."
BoxOf = Callable[[Any], Sequence[float]]


class Found(NamedTuple):
    detection: Any
    result: Any  # of the steps on its crop


def steps_for_each(steps: Iterable[Callable[[Any], Any]], box: BoxOf | None) -> Seq:
    inner = Seq(steps)
    return Seq([Crop(box, inner.takes_frames), *map(Each, inner.steps)])


class Crop(Operator):
    """Takes detections, and gives a `Found` with the crop of each. Every crop gets a context of its own."""

    name = f"{PREFIX}crop"
    takes_context = True
    after_decoder = False  # so the boxes are known to be in the model's pixels
    _observe: Observe | None = None

    def __init__(self, box: BoxOf | None, gives_frames: bool) -> None:
        self._box, self._gives_frames = box, gives_frames

    def observed(self, observe: Observe) -> Operator:
        return self.changed(_observe=observe)

    def run(self, detections: Any, context: FrameContext) -> list[Found]:
        if not self._box:
            detections = self._in_the_frame(detections, context)
        if not isinstance(detections, Iterable):
            raise UserError(f"for_each takes detections, such as rows of x1, y1, x2, y2, not {detections!r}")
        found = []
        for detection in detections:
            part = crop(context.picture, (self._box or box_of)(detection))
            found.append(Found(detection, part.rgb() if isinstance(part, Frame) and not self._gives_frames else part))
        context.crops = [context.for_crop(each.result) for each in found]
        if self._observe:
            self._observe(crops_mean=len(found))
        return found

    def _in_the_frame(self, detections: Any, context: FrameContext) -> Any:
        if (placed := context.placement) is None:
            return detections
        if placed.frame_size != context.size:
            raise UserError(
                "for_each crops the full-size frame, but the boxes were found in a picture that a step of yours had "
                "cropped or resized; give it box=, a function from a detection to its box in the frame"
            )
        if self.after_decoder:
            return frame_boxes(detections, context)
        if placed.undone or placed[:4] == (0, 0, *context.size):
            return detections
        raise UserError(
            "for_each cannot tell whether these boxes are in the model's pixels or the frame's. If the model's, put "
            "op.frame_boxes() before it; otherwise give it box=, such as box=lambda row: row[:4]"
        )


def box_of(detection: Any) -> Any:
    """What one `for_each` found can go into another."""
    return box_of(detection.detection) if isinstance(detection, Found) else detection


class Each(Operator):
    """One step, run on every crop of a frame. So its row and its turn are per frame, and the crops can be a batch."""

    takes_context = True

    def __init__(self, step: Operator) -> None:
        self._step, self.name = step, PREFIX + step.name
        self.kind, self.in_order, self.per_camera = step.kind, step.in_order, step.per_camera
        self.releases_gil = step.releases_gil

    def observed(self, observe: Observe) -> Operator:
        return self.changed(_step=self._step.observed(observe))

    def reserve(self, window: int) -> None:
        self._step.reserve(window)

    def run(self, found: list[Found], context: FrameContext) -> list[Found]:
        results = self._step.run_all([each.result for each in found], context.crops)
        return [Found(each.detection, result) for each, result in zip(found, results, strict=True)]

    def own_output(self, result: list[Found]) -> Any:
        if self.kind != "device":  # the last step's output is all that shows the boxes
            return result
        return [self._step.own_output(each.result) for each in result]

    def fused(self, before: list[Operator]) -> list[Operator]:
        kept, inner = list(before), list[Operator]()
        while isinstance(last := kept[-1], Each):
            inner.insert(0, last.marked_step())
            kept.pop()
        return [*kept, *map(Each, self.marked_step().fused(inner))]

    def marked_step(self) -> Operator:
        """With any marks that `op.device` or `op.ordered` has put on the whole `for_each`."""
        return self._step.changed(kind=self.kind, in_order=self.in_order, per_camera=self.per_camera)
