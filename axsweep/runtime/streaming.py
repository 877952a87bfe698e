"""Run steps over a stream of items, with a window of them in flight, and yield the results in order."""

import logging
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from queue import SimpleQueue
from typing import Any, NamedTuple

from axsweep.runtime.profiler import LOGGER, SOURCE_PULL, OperatorProfiler
from axsweep.runtime.threads import start_thread

Call = Callable[[Any], Any]
_Job = tuple[int, Any, SimpleQueue[tuple[Any, BaseException | None]]]  # index, item, and a box for result or error


class Step(NamedTuple):
    name: str
    kind: str
    in_order: bool
    releases_gil: bool
    run: Call


def stream_steps(
    steps: Sequence[Step], source: Iterable[Any], window: int, profiler: OperatorProfiler | None
) -> Generator[Any, None, None]:
    """The calling thread pulls from the source. One thread takes an item through all the steps."""
    pull: Call = next
    if profiler:
        pull = profiler.timed(SOURCE_PULL, "stage", next)
        steps = [step._replace(run=profiler.timed(step.name, step.kind, step.run, step.releases_gil)) for step in steps]
    if LOGGER.isEnabledFor(logging.DEBUG):
        steps = [step._replace(run=_logged(step)) for step in steps]
    if window == 1:
        return _serially([step.run for step in steps], pull, iter(source))
    return _concurrently(_Workers(steps), pull, iter(source), window)


def _logged(step: Step) -> Call:
    def call(value: Any) -> Any:
        LOGGER.debug("%s takes a %s", step.name, type(value).__name__)
        return step.run(value)

    return call


def _serially(calls: list[Call], pull: Call, items: Iterator[Any]) -> Generator[Any, None, None]:
    while True:
        try:
            value = pull(items)
        except StopIteration:
            return
        for call in calls:
            value = call(value)
        yield value


def _concurrently(workers: "_Workers", pull: Call, items: Iterator[Any], window: int) -> Generator[Any, None, None]:
    in_flight: deque[_Job] = deque()
    index = 0
    source_error: Exception | None = None
    try:
        while in_flight or not source_error:
            # A finished result goes out before the next pull, which may block on a slow source.
            if in_flight and (source_error or len(in_flight) == window or not in_flight[0][2].empty()):
                yield workers.result(in_flight.popleft())
                continue
            if index < window:
                workers.start_one()
            try:
                item = pull(items)
            except Exception as ended:
                source_error = ended
                continue
            in_flight.append(workers.submit(index, item))
            index += 1
        if not isinstance(source_error, StopIteration):
            raise source_error
    finally:
        workers.close()


class _Turns:
    """Lets items through a step one at a time, by index."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._next = 0
        self._closed = False

    def take(self, index: int, call: Call, value: Any) -> Any:
        with self._changed:
            self._changed.wait_for(lambda: self._next == index or self._closed)
            if self._closed:
                raise RuntimeError("the stream was closed")
            value = call(value)
            self._next += 1
            self._changed.notify_all()
            return value

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()


class _Workers:
    """One thread per place in the window, so an item that waits for its turn never starves an earlier one."""

    def __init__(self, steps: Sequence[Step]) -> None:
        self._steps = [(step.run, _Turns() if step.in_order else None) for step in steps]
        self._threads: list[threading.Thread] = []
        self._unclaimed: deque[_Job] = deque()  # a job is claimed by removing it, which is atomic
        self._wake: SimpleQueue[bool] = SimpleQueue()

    def start_one(self) -> None:
        self._threads.append(start_thread("worker", self._work))

    def submit(self, index: int, item: Any) -> _Job:
        job: _Job = index, item, SimpleQueue()
        self._unclaimed.append(job)
        if self._wake.qsize() < len(self._unclaimed):
            self._wake.put(True)
        return job

    def result(self, oldest: _Job) -> Any:
        """Nothing can be yielded before the oldest job, so the caller runs it itself if no worker has begun it."""
        index, item, outbox = oldest
        try:
            self._unclaimed.remove(oldest)
        except ValueError:
            pass
        else:
            return self._run(index, item)
        result, error = outbox.get()
        if error:
            raise error
        return result

    def close(self) -> None:
        self._unclaimed.clear()
        for _, turns in self._steps:
            if turns:
                turns.close()
        for _ in self._threads:
            self._wake.put(False)
        for thread in self._threads:
            thread.join()

    def _run(self, index: int, value: Any) -> Any:
        for call, turns in self._steps:
            value = call(value) if turns is None else turns.take(index, call, value)
        return value

    def _work(self) -> None:
        while self._wake.get():
            try:
                index, item, outbox = self._unclaimed.popleft()
            except IndexError:
                continue
            try:
                outbox.put((self._run(index, item), None))
            except BaseException as error:
                outbox.put((None, error))
