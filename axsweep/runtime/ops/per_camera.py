"""A stateful step of which each camera has its own."""

import inspect
import threading
from collections.abc import Callable, Sequence
from typing import Any

from axsweep.runtime.context import FrameContext, run_steps
from axsweep.runtime.ops.base import Operator, Seq, as_operator

MakeStep = Callable[[], Callable[[Any], Any]]
_TAKES = "op.per_camera takes a class or a function that makes a step"


def steps_per_camera(make_step: MakeStep) -> Seq:
    """The first camera's is made at once, which gives the steps their names and kinds."""
    try:
        inspect.signature(make_step).bind()
    except TypeError as error:
        raise TypeError(f"{_TAKES}, as in op.per_camera(lambda: Tracker(age)); calling this gives: {error}") from None
    except ValueError:  # compiled code may have no signature
        pass
    made = _StepsByCamera(make_step)
    return Seq(PerCamera(made, place) for place in range(len(made.of(0))))


class _StepsByCamera:
    def __init__(self, make_step: MakeStep) -> None:
        self._make_step, self._making = make_step, threading.Lock()
        self._made: dict[int, Sequence[Operator]] = {}

    def of(self, camera: int) -> Sequence[Operator]:
        if camera not in self._made:
            with self._making:
                if camera not in self._made:
                    self._made[camera] = self._make()
        return self._made[camera]

    def _make(self) -> Sequence[Operator]:
        step = self._make_step()
        if not callable(step):
            raise TypeError(f"{_TAKES}, but this made {step!r}")
        return as_operator(step).optimized().steps


class PerCamera(Operator):
    """Runs one step of those that were made for the frame's camera."""

    takes_context = in_order = per_camera = True

    def __init__(self, made: _StepsByCamera, place: int) -> None:
        self._made, self._place = made, place
        first = made.of(0)[place]
        self.name, self.kind = first.name, first.kind
        self.takes_frames, self.releases_gil = first.takes_frames, first.releases_gil

    def run(self, value: Any, context: FrameContext) -> Any:
        return run_steps([self._made.of(context.camera)[self._place]], value, context)
