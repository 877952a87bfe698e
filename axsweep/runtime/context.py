"""The context that a frame carries through a pipeline, and the one loop that takes it from step to step."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from axsweep.runtime.video.crop import crop, size_of
from axsweep.runtime.video.frame import Array, Frame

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
    undone: bool = False  # the boxes have been moved back to the frame's pixels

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
    crops: "Sequence[FrameContext]" = ()  # the contexts of the crops that `op.for_each` is working on

    @property
    def size(self) -> tuple[int, int]:
        """The picture's width and height."""
        return size_of(self.picture)

    def image(self, box: Sequence[float] | None = None) -> Array:
        """The picture, or only the part within x1, y1, x2, y2, as an RGB array that belongs to the caller."""
        part = crop(self.picture, (0, 0, *self.size) if box is None else box)
        return part.rgb() if isinstance(part, Frame) else part

    def for_crop(self, picture: Any) -> "FrameContext":
        return FrameContext(picture, self.index, None, self.camera, self.camera_index, self.due_s)


def run_steps(steps: Iterable["Operator"], value: Any, context: FrameContext) -> Any:
    for step in steps:
        run = step.run
        if step.takes_context:
            value = run(value, context)
        elif context.placement is not None and step.kind == "host":
            value = run_and_watch_size(run, value, context)
        else:
            value = run(value)
    return value


def run_and_watch_size(run: Callable[[Any], Any], value: Any, context: FrameContext) -> Any:
    """If the step resizes the placed picture, nothing tells how, so the placement is forgotten."""
    placed = context.placement
    if placed is None or _size_of(value) != placed.output_size:
        return run(value)
    if _size_of(result := run(value)) not in (None, placed.output_size):
        context.placement = None
    return result


def _size_of(value: Any) -> tuple[int, int] | None:
    """The width and height of an image, or of a batch of one colour image. None for any other value."""
    match getattr(value, "shape", None):
        case (1, 3, height, width) | (1, height, width, 3) | (height, width, 3):
            return width, height
        case (height, width) if getattr(value, "dtype", None) == "uint8":
            return width, height
    return None
