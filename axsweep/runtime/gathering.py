"""Gather the items that several threads bring into batches, without ever waiting for more to come."""

import threading
from collections import deque
from collections.abc import Callable, Sequence
from queue import SimpleQueue
from typing import Any

# A full batch gains nothing by waiting, and its stacking and copying can overlap the device's work on another.
EXTRA_FULL_BATCHES = 3

RunBatch = Callable[[list[Any]], Sequence[Any]]  # gives a result for each item


class _Request:
    """One caller's items, which stay together."""

    def __init__(self, items: Sequence[Any]) -> None:
        self.items = items
        self.results: Sequence[Any] | None = None
        self.leads: list[_Request] = []  # the batch that this caller is to run, itself first
        self.wake: SimpleQueue[None] = SimpleQueue()


class Gatherer:
    """Items wait only while `parallel_runs` batches are under way. It has no thread: one of the callers runs each."""

    def __init__(self, most_items: int, parallel_runs: int) -> None:
        self._most_items, self._parallel_runs = most_items, parallel_runs
        self.most_running = parallel_runs + EXTRA_FULL_BATCHES
        self._lock = threading.Lock()
        self._waiting: deque[_Request] = deque()
        self._running = 0

    def run(self, items: Sequence[Any], run_batch: RunBatch) -> list[Any]:
        """A result for each item. If a batch fails, the caller that ran it gets the error, and the others try again."""
        starts = range(0, len(items), self._most_items)
        return [each for at in starts for each in self._serve(_Request(items[at : at + self._most_items]), run_batch)]

    def _serve(self, request: _Request, run_batch: RunBatch) -> Sequence[Any]:
        try:
            with self._lock:
                self._waiting.append(request)
                self._start_batches()
            request.wake.get()
            if request.leads:
                results = iter(run_batch([item for member in request.leads for item in member.items]))
                for member in request.leads:
                    member.results = [next(results) for _ in member.items]
                    member.wake.put(None)
        finally:
            if request.leads or request.results is None:
                self._leave(request)
        assert request.results is not None
        return request.results

    def _leave(self, request: _Request) -> None:
        """Also after an error or Ctrl-C, which must leave no other caller waiting for this one."""
        with self._lock:
            if request.leads:
                self._running -= 1
                self._waiting.extendleft(member for member in request.leads[:0:-1] if member.results is None)
                request.leads = []
                self._start_batches()
            elif request in self._waiting:
                self._waiting.remove(request)

    def _start_batches(self) -> None:
        waiting = self._waiting
        while waiting and self._running < self.most_running:
            if self._running >= self._parallel_runs and sum(len(each.items) for each in waiting) < self._most_items:
                return
            batch, room = [], self._most_items
            while waiting and len(waiting[0].items) <= room:
                batch.append(waiting.popleft())
                room -= len(batch[-1].items)
            self._running += 1
            batch[0].leads = batch
            batch[0].wake.put(None)
