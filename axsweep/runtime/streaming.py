"""Run steps over a stream of items, with a window of them in flight, and yield the results in order."""

import logging
import threading
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from functools import partial
from itertools import count
from queue import SimpleQueue
from typing import TYPE_CHECKING, Any

from axsweep.runtime.context import FrameContext, run_steps
from axsweep.runtime.profiler import LOGGER, SOURCE_PULL, OperatorProfiler
from axsweep.runtime.threads import batch_scheduling, start_thread
from axsweep.runtime.turns import Turns

if TYPE_CHECKING:
    from axsweep.runtime.ops.base import Operator

CLOSE_WAIT_S = 1.0  # for a pull that is under way, so that the owner of the source can then close it


def stream_steps(
    steps: Sequence["Operator"], source: Iterable[Any], window: int, profiler: OperatorProfiler | None
) -> Generator[Any, None, None]:
    """One thread pulls an item from the source, and takes it through all the steps. A camera gives a `FrameContext`."""
    pull: Callable[[Iterator[Any]], Any] = next
    if profiler:
        pull = profiler.timed(SOURCE_PULL, "stage", next)
        steps = [step.observed(partial(profiler.observe, step.name)) for step in steps]
        steps = [step.changed(run=profiler.timed(step.name, step.kind, step.run, step.releases_gil)) for step in steps]
    if LOGGER.isEnabledFor(logging.DEBUG):
        steps = [step.changed(run=partial(_log_and_run, step)) for step in steps]
    return _Window(steps, window, partial(pull, iter(source))).results()


def _log_and_run(step: "Operator", *arguments: Any) -> Any:
    LOGGER.debug("%s takes a %s", step.name, type(arguments[0]).__name__)
    return step.run(*arguments)


class _Window:
    """A thread for each place in the window, so a frame that waits for its turn never starves an earlier one.

    The threads take turns to pull. The caller pulls only the frame whose result it needs next, so a slow source never
    holds up a finished result.
    """

    def __init__(self, steps: Sequence["Operator"], size: int, next_item: Callable[[], Any]) -> None:
        self._size, self._next_item = size, next_item
        self._turns = Turns(steps)
        self._steps = self._turns.steps
        # Making a context is a quarter of a frame's cost here, so if no step takes one, all frames share a blank one.
        self._blank = None if any(step.takes_context for step in self._steps) else FrameContext(None)
        self._threads: list[threading.Thread] = []
        self._wake: SimpleQueue[bool] = SimpleQueue()
        # Nobody waits for the right to pull: whoever gives it up wakes a worker, if there is room for another frame.
        self._right_to_pull = threading.Lock()
        self._puller: threading.Thread | None = None  # None for the caller
        self._pulled = 0
        self._room_for = 0  # frames that may have been pulled by now
        self._ended = False
        self._closed = False
        # A worker puts a frame's result or error in the outbox of its place, which is its index modulo the size.
        self._outboxes: list[SimpleQueue[tuple[Any, BaseException | None]]] = [SimpleQueue()]

    def results(self) -> Generator[Any, None, None]:
        steps, size, runs_frames = self._steps, self._size, False
        with ExitStack() as policy, closing(self):
            for oldest in count():
                self._room_for = oldest + size
                if self._pulled != oldest:
                    self._wake_worker()
                elif frame := self._pull(oldest + 1, None):
                    if not runs_frames:
                        policy.enter_context(batch_scheduling())
                        runs_frames = True
                    yield run_steps(steps, frame[1], frame[2])
                    continue
                if runs_frames:  # while it only hands on results, the caller must wake at once
                    policy.close()
                    runs_frames = False
                result, error = self._outboxes[oldest % size].get()
                if isinstance(error, StopIteration) and self._ended and oldest == self._pulled:
                    return
                if error:
                    raise error
                yield result

    def close(self) -> None:
        """A worker that the source keeps waiting is left behind, and ends when its pull does."""
        self._closed = True
        self._turns.close()
        waiting = None if self._right_to_pull.acquire(timeout=CLOSE_WAIT_S) else self._puller
        for _ in self._threads:
            self._wake.put(False)
        for thread in self._threads:
            if thread is not waiting:
                thread.join()

    def _pull(self, room_for: int, puller: threading.Thread | None) -> tuple[int, Any, FrameContext] | None:
        """The next frame's index, item and context. None if another thread is pulling, or there is no room.

        The source's end or error goes to its outbox.
        """
        if not self._right_to_pull.acquire(False):
            return None
        index, frame = self._pulled, None
        try:
            if index < room_for and not self._ended and not self._closed:
                self._puller = puller
                if index < self._size > 1:  # at a window of 1, the caller runs every frame
                    self._outboxes.append(SimpleQueue())
                    self._threads.append(start_thread("worker", self._work))
                if type(item := self._next_item()) is FrameContext:
                    frame, item.index = (index, item.picture, item), index
                else:
                    frame = index, item, self._blank or FrameContext(item, index, None, 0, index)
                self._pulled = index + 1
        except BaseException as end:
            self._ended = True
            self._outboxes[index % self._size].put((None, end))
        finally:
            self._right_to_pull.release()
        if self._wake.empty():
            self._wake_worker()
        return frame

    def _wake_worker(self) -> None:
        if self._wake.empty() and self._pulled < self._room_for and not self._ended and not self._closed:
            self._wake.put(True)

    def _work(self) -> None:
        this_thread = threading.current_thread()
        while self._wake.get():
            if (frame := self._pull(self._room_for, this_thread)) and not self._closed:
                outbox = self._outboxes[frame[0] % self._size]
                try:
                    outbox.put((run_steps(self._steps, frame[1], frame[2]), None))
                except BaseException as error:
                    outbox.put((None, error))
