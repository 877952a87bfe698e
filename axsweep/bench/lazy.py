"""Find a step that gives a promise of work in place of its result, which would leave that work off the clock."""

import dataclasses
import inspect
import io
import threading
from collections.abc import AsyncIterator, Awaitable, Iterator, Mapping
from functools import partial
from itertools import islice
from typing import Any

from axsweep.bench.result import BenchmarkRefused

_MOST_DEPTH, _MOST_ITEMS = 3, 16  # searched within a step's output


class LazyWork:
    """Follows the lazy values that one frame's steps give."""

    def __init__(self) -> None:
        self._found: dict[int, tuple[str, str, Any]] = {}  # by id: the step, the value's type, and the value

    def watch(self, step: str, value: Any) -> Any:
        """The value to pass on. A `map` or its like goes inside a generator, which shows whether it was used."""
        kind = type(value)
        if (
            isinstance(value, Iterator)
            and kind.__module__ in ("builtins", "itertools")
            and not inspect.isgenerator(value)
        ):
            value = (item for item in value)
        for part in lazy_parts(value):
            self._found.setdefault(id(part), (step, kind.__name__ if part is value else type(part).__name__, part))
        return value

    def refuse_if_undone(self, last_step: str, result: Any) -> None:
        if inspect.isfunction(result) or isinstance(result, partial):
            raise _refusal(last_step, "function")
        in_result = set(map(id, lazy_parts(result)))
        for key, (step, kind, value) in self._found.items():
            if key in in_result or _was_dropped(value):
                raise _refusal(step, kind)


def lazy_parts(value: Any, depth: int = 0) -> list[Any]:
    """The value if it is lazy, or else the lazy values in it."""
    if _is_future(value) or (
        isinstance(value, Iterator | AsyncIterator | Awaitable) and not isinstance(value, io.IOBase)
    ):
        return [value]
    if depth == _MOST_DEPTH:
        return []
    if dataclasses.is_dataclass(value):
        value = [getattr(value, field.name, None) for field in dataclasses.fields(value)]
    parts = value.values() if isinstance(value, Mapping) else value if isinstance(value, list | tuple | set) else ()
    return [found for part in islice(parts, _MOST_ITEMS) for found in lazy_parts(part, depth + 1)]


def _is_future(value: Any) -> bool:
    """Those of `concurrent.futures`, `asyncio` and `multiprocessing`, others like them, and threads."""
    kind = type(value)
    return isinstance(value, threading.Thread) or any(
        all(callable(getattr(kind, name, None)) for name in names) for names in (("done", "result"), ("ready", "get"))
    )


def _was_dropped(value: Any) -> bool:
    """No later step began it, or waited for it. False where nothing tells."""
    if inspect.isgenerator(value):
        return inspect.getgeneratorstate(value) == inspect.GEN_CREATED
    if inspect.iscoroutine(value):
        return inspect.getcoroutinestate(value) == inspect.CORO_CREATED
    if inspect.isasyncgen(value):
        return value.ag_frame is not None and value.ag_frame.f_lineno == value.ag_code.co_firstlineno
    if isinstance(value, threading.Thread):
        return value.is_alive()
    return _is_future(value) and not (value.done() if hasattr(value, "done") else value.ready())


def _refusal(step: str, kind: str) -> BenchmarkRefused:
    return BenchmarkRefused(
        f"step {step} gives unfinished work ({kind}) that no later step finishes, so its time would not be counted; "
        "make it return its result, such as with list(...), asyncio.run(...) or future.result()"
    )
