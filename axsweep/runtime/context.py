"""The context that a frame carries through a pipeline, and the one loop that takes it from step to step."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from axsweep.runtime.ops.base import Operator


class Placement(NamedTuple):
    """Where a frame, once resized to `width` by `height`, lies on the output. A negative corner crops it."""

    left: float
    top: float
    width: float
    height: float
    frame_size: tuple[int, int]  # both sizes are a width and a height
    output_size: tuple[int, int]

    def then(self, later: "Placement") -> "Placement":
        """Where the frame lies once this output has been placed in its turn."""
        across, down = later.width / self.output_size[0], later.height / self.output_size[1]
        left, top = later.left + self.left * across, later.top + self.top * down
        return Placement(left, top, self.width * across, self.height * down, self.frame_size, later.output_size)


@dataclass(slots=True, eq=False)
class FrameContext:
    """Belongs to one frame on one way through a pipeline. A pipeline that a step calls itself gets another."""

    picture: Any  # at full size, as the source gave it: a decoded `Frame`, an array or any other item
    index: int = 0  # its place in the stream
    placement: Placement | None = None  # None until a step has resized it
    camera: int = 0
    camera_index: int = 0  # its place among its camera's frames in the stream
    due_s: float | None = None  # when its camera was due to give it, by `perf_counter`; None unless it is live


def run_steps(steps: Iterable["Operator"], value: Any, context: FrameContext) -> Any:
    for step in steps:
        run, placed = step.run, context.placement
        if step.takes_context:
            value = run(value, context)
        elif placed and step.kind == "host" and _size_of(value) == placed.output_size:
            if _size_of(value := run(value)) not in (None, placed.output_size):
                context.placement = None  # the step resized the picture, and nothing tells how
        else:
            value = run(value)
    return value


def _size_of(value: Any) -> tuple[int, int] | None:
    """The width and height of an image, or of a batch of one colour image. None for any other value."""
    match getattr(value, "shape", None):
        case (1, 3, height, width) | (1, height, width, 3) | (height, width, 3):
            return width, height
        case (height, width) if getattr(value, "dtype", None) == "uint8":
            return width, height
    return None
