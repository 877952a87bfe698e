"""Let frames through a stateful step one at a time, in order."""

import threading
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from axsweep.runtime.context import FrameContext, run_steps

if TYPE_CHECKING:
    from axsweep.runtime.ops.base import Operator


class _Line:
    """The frames that wait for one step."""

    def __init__(self) -> None:
        self.changed = threading.Condition()
        self.next = 0


class Turns:
    """Its `steps` are the given ones, but at an ordered step a frame waits until all earlier frames have passed.

    At a step of `op.per_camera`, it waits only for its own camera's frames.
    """

    def __init__(self, steps: Sequence["Operator"]) -> None:
        self._lines: dict[tuple[int, int], _Line] = {}  # by the step's number and the camera
        self._closed = False
        self.steps = [
            step.changed(run=partial(self._take, number, step), takes_context=True) if step.in_order else step
            for number, step in enumerate(steps)
        ]

    def close(self) -> None:
        """Frames that wait, or come later, raise RuntimeError."""
        self._closed = True
        for line in list(self._lines.values()):
            with line.changed:
                line.changed.notify_all()

    def _take(self, number: int, step: "Operator", value: Any, context: FrameContext) -> Any:
        camera, turn = (context.camera, context.camera_index) if step.per_camera else (0, context.index)
        line = self._lines.get((number, camera)) or self._lines.setdefault((number, camera), _Line())
        with line.changed:
            line.changed.wait_for(lambda: line.next == turn or self._closed)
            if self._closed:
                raise RuntimeError("the stream was closed")
            value = run_steps([step], value, context)
            line.next += 1
            line.changed.notify_all()
            return value
