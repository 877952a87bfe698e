"""Operators, and sequences of them."""

import os
from collections.abc import Callable, Generator, Iterable, Sequence
from functools import partial
from itertools import pairwise
from typing import TYPE_CHECKING, Any, Literal

from axsweep.runtime import scheduler
from axsweep.runtime.context import FrameContext, run_and_watch_size, run_steps
from axsweep.runtime.profiler import SOURCE_PULL, Observe
from axsweep.runtime.streaming import stream_steps
from axsweep.runtime.video.source import play

if TYPE_CHECKING:  # a worker may run on Python 3.10
    from typing import Self


class Operator:
    """A step that turns one value into the next. Several threads may run it at once, unless it is `in_order`."""

    name: str
    run: Callable[..., Any]  # takes the value, and then the `FrameContext` if `takes_context`
    takes_context = False
    kind: Literal["host", "device"] = "host"
    in_order = False
    per_camera = False  # the order that it needs is that of each camera's own frames
    batch = 1  # the most frames that it gathers into one inference
    takes_frames = False  # it accepts a decoded `Frame`, so the source need not convert to RGB
    releases_gil = False  # its work is done in native code
    keeps_input = True  # its result, or its state, may refer to its input

    def __call__(self, value: Any) -> Any:
        return run_steps(self.steps_to_run, value, FrameContext(value))

    def __repr__(self) -> str:
        return f"seq({', '.join(_named(self.steps))})"

    @property
    def steps(self) -> Sequence["Operator"]:
        return (self,)

    @property
    def steps_to_run(self) -> Sequence["Operator"]:
        """The same steps, each in its `lending` form where the next one allows that."""
        return (self,)

    def run_all(self, values: Sequence[Any], contexts: Sequence[FrameContext]) -> list[Any]:
        """The result for each of one frame's crops."""
        return [run_steps([self], value, context) for value, context in zip(values, contexts, strict=True)]

    def own_output(self, result: Any) -> Any:
        """The part of a result that this step computed, without what it only passed along."""
        return result

    def lending(self) -> "Self":
        """The same step, but a result may be overwritten by the same thread's next call."""
        return self

    def changed(self, **attributes: Any) -> "Self":
        """A copy with other attributes. Python reads those of a `copy.copy` more slowly, which a stream would show."""
        other = object.__new__(type(self))
        for name, value in (vars(self) | attributes).items():
            setattr(other, name, value)
        return other

    def observed(self, observe: Observe) -> "Operator":
        """The same step, which tells the profiler of any figures that it has besides its time."""
        return self

    def window(self, max_in_flight: int | None) -> int:
        """The window that `stream` gets for this request. Raises ValueError."""
        return scheduler.current().window(max_in_flight, max(step.batch for step in self.steps))

    def reserve(self, window: int) -> None:
        """Set up what `window` concurrent calls need, so that no frame pays for it."""

    def placed_before(self, following: "Operator") -> tuple["Operator", "Operator"]:
        """The pair that a sequence runs where this step is followed by that one."""
        return self, following

    def fused(self, before: list["Operator"]) -> list["Operator"]:
        """Steps that do the work of `before` and then of this one, faster where possible."""
        return [*before, self]

    def optimized(self) -> "Operator":
        """An equivalent pipeline in which conversion, resizing and normalisation are one step."""
        steps: list[Operator] = []
        for step in self.steps:
            steps = step.fused(steps)
        return Seq(steps)

    def stream(
        self, source: str | os.PathLike[str] | Iterable[Any], max_in_flight: int | None = None
    ) -> Generator[Any, None, None]:
        """Yield the result of each frame of a video file, or each item of an iterable, in order.

        At most `max_in_flight` items are between being pulled and being yielded. An error is raised at its item's
        turn. The threads end when the stream does, or when it is closed or dropped.
        """
        window = self.window(max_in_flight)
        self.reserve(window)
        # Python reads a step's own attribute faster than its class's, and `takes_context` is read for each frame.
        named = _named(self.steps_to_run).items()
        steps = [step.changed(name=name, takes_context=step.takes_context) for name, step in named]
        streamed = partial(stream_steps, steps, window=window, profiler=scheduler.current().profiler)
        if isinstance(source, str | os.PathLike):
            return play(source, self.takes_frames, window, streamed)
        return streamed(source)


class Function(Operator):
    """A plain callable, named after itself."""

    def __init__(self, function: Callable[..., Any], takes_context: bool = False) -> None:
        if not callable(function):
            raise TypeError(f"a pipeline's step must be an operator or a callable, not {function!r}")
        named = getattr(function, "func", function)  # functools.partial
        self.name = str(getattr(named, "__name__", type(named).__name__))
        self.run, self.takes_context = function, takes_context


class WithFrame(Function):
    """A user's callable that also takes the frame's context."""

    def __init__(self, function: Callable[[Any, FrameContext], Any]) -> None:
        super().__init__(function, takes_context=True)
        self.run = lambda value, frame: run_and_watch_size(lambda value: function(value, frame), value, frame)


class Seq(Operator):
    """Operators run one after another. Nested sequences are flattened."""

    name = "seq"
    steps: Sequence[Operator] = ()
    steps_to_run: Sequence[Operator] = ()

    def __init__(self, parts: Iterable[Callable[[Any], Any]]) -> None:
        steps = [step for part in parts for step in as_operator(part).steps]
        if not steps:
            raise ValueError("a pipeline needs at least one step")
        for index in range(len(steps) - 1):
            steps[index : index + 2] = steps[index].placed_before(steps[index + 1])
        self.steps = tuple(steps)
        lent = [step if following.keeps_input else step.lending() for step, following in pairwise(steps)]
        self.steps_to_run = (*lent, steps[-1])
        self.takes_frames = steps[0].takes_frames

    def reserve(self, window: int) -> None:
        for step in self.steps:
            step.reserve(window)


def as_operator(step: Callable[[Any], Any]) -> Operator:
    return step if isinstance(step, Operator) else Function(step)


def _named(steps: Sequence[Operator]) -> dict[str, Operator]:
    """Each step under a name of its own: a second `blur` is `blur_2`."""
    named: dict[str, Operator] = {}
    for step in steps:
        name, number = step.name, 1
        while name in named or name == SOURCE_PULL:
            number += 1
            name = f"{step.name}_{number}"
        named[name] = step
    return named
