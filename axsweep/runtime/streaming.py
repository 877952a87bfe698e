"""Run steps over a stream of items, with a window of them in flight, and yield the results in order."""

import logging
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from functools import partial
from queue import SimpleQueue
from typing import TYPE_CHECKING, Any

from axsweep.runtime.context import FrameContext, run_steps
from axsweep.runtime.profiler import LOGGER, SOURCE_PULL, OperatorProfiler
from axsweep.runtime.threads import batch_scheduling, start_thread

if TYPE_CHECKING:
    from axsweep.runtime.ops.base import Operator


def stream_steps(
    steps: Sequence["Operator"], source: Iterable[Any], window: int, profiler: OperatorProfiler | None
) -> Generator[Any, None, None]:
    """The calling thread pulls from the source. One thread takes an item through all the steps."""
    pull: Callable[[Iterator[Any]], Any] = next
    if profiler:
        pull = profiler.timed(SOURCE_PULL, "stage", next)
        steps = [step.changed(run=profiler.timed(step.name, step.kind, step.run, step.releases_gil)) for step in steps]
    if LOGGER.isEnabledFor(logging.DEBUG):
        steps = [step.changed(run=partial(_log_and_run, step)) for step in steps]
    return _Window(steps, window).results(pull, iter(source))


def _log_and_run(step: "Operator", *arguments: Any) -> Any:
    LOGGER.debug("%s takes a %s", step.name, type(arguments[0]).__name__)
    return step.run(*arguments)


class _Turns:
    """Lets items through a step one at a time, by index."""

    def __init__(self, step: "Operator") -> None:
        self._step = step
        self._changed = threading.Condition()
        self._next = 0
        self._closed = False

    def take(self, value: Any, context: FrameContext) -> Any:
        with self._changed:
            self._changed.wait_for(lambda: self._next == context.index or self._closed)
            if self._closed:
                raise RuntimeError("the stream was closed")
            value = run_steps([self._step], value, context)
            self._next += 1
            self._changed.notify_all()
            return value

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()


class _Window:
    """A thread for each place in the window, so a frame that waits for its turn never starves an earlier one."""

    def __init__(self, steps: Sequence["Operator"], size: int) -> None:
        self._size = size
        self._turns = {step.name: _Turns(step) for step in steps if step.in_order}
        self._steps = [
            step.changed(run=self._turns[step.name].take, takes_context=True) if step.in_order else step
            for step in steps
        ]
        self._threads: list[threading.Thread] = []
        self._unclaimed: deque[FrameContext] = deque()  # a frame is claimed by removing it, which is atomic
        self._wake: SimpleQueue[bool] = SimpleQueue()
        # A worker puts a frame's result or error in the outbox of its place, which is its index modulo the size.
        self._outboxes: list[SimpleQueue[tuple[Any, BaseException | None]]] = []

    def results(self, pull: Callable[[Iterator[Any]], Any], items: Iterator[Any]) -> Generator[Any, None, None]:
        size, unclaimed, outboxes, wake = self._size, self._unclaimed, self._outboxes, self._wake
        in_flight: deque[FrameContext] = deque()
        index = 0
        source_error: Exception | None = None
        with batch_scheduling(), closing(self):
            while in_flight or not source_error:
                # A finished result goes out before the next pull, which may block on a slow source.
                if in_flight and (
                    source_error or len(in_flight) == size or not outboxes[in_flight[0].index % size].empty()
                ):
                    yield self._result(in_flight.popleft())
                    continue
                if index < size:
                    outboxes.append(SimpleQueue())
                    if size > 1:  # else the calling thread runs every frame
                        self._threads.append(start_thread("worker", self._work))
                try:
                    context = FrameContext(pull(items), index)
                except Exception as ended:
                    source_error = ended
                    continue
                in_flight.append(context)
                unclaimed.append(context)
                if wake.qsize() < len(unclaimed):
                    wake.put(True)
                index += 1
            if not isinstance(source_error, StopIteration):
                raise source_error

    def close(self) -> None:
        self._unclaimed.clear()
        for turns in self._turns.values():
            turns.close()
        for _ in self._threads:
            self._wake.put(False)
        for thread in self._threads:
            thread.join()

    def _result(self, oldest: FrameContext) -> Any:
        """Nothing can be yielded before the oldest frame, so the caller runs it itself if no worker has begun it."""
        try:
            self._unclaimed.remove(oldest)
        except ValueError:
            pass
        else:
            return run_steps(self._steps, oldest.picture, oldest)
        result, error = self._outboxes[oldest.index % self._size].get()
        if error:
            raise error
        return result

    def _work(self) -> None:
        while self._wake.get():
            try:
                context = self._unclaimed.popleft()
            except IndexError:
                continue
            outbox = self._outboxes[context.index % self._size]
            try:
                outbox.put((run_steps(self._steps, context.picture, context), None))
            except BaseException as error:
                outbox.put((None, error))
