"""Run frames from all over the clip one at a time: for the device pass's inputs, and to see if the first is typical."""

import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from statistics import fmean
from time import perf_counter
from typing import Any, NamedTuple

from axsweep.bench.lazy import LazyWork, lazy_parts
from axsweep.runtime.context import FrameContext, run_steps
from axsweep.runtime.ops.base import Operator
from axsweep.runtime.threads import batch_scheduling
from axsweep.runtime.video.source import Footage

DeviceCall = Callable[[], Any]
ATYPICAL_RATIO, ATYPICAL_MS = 1.25, 0.5  # the first frame's time must differ from the others' mean by both
TIMINGS = 3  # a frame's least time of so many counts, so that a hiccup isn't taken for a difference
_SPREAD_ORDER = (4, 2, 6, 0, 5, 1, 7, 3)  # however few of these a short pass gets to, they lie far apart


class Walk(NamedTuple):
    """One frame's way through a pipeline."""

    time_ms: float
    device_inputs: dict[int, tuple[Any, FrameContext]]  # by step number; empty if a device step cannot run alone


def walk(pipeline: Operator, value: Any) -> Walk:
    """Raises BenchmarkRefused if a step's work is left undone."""
    context, lazy = FrameContext(value), LazyWork()
    time_s, device_inputs, runs_alone = 0.0, {}, True
    for number, step in enumerate(pipeline.steps):
        given = value
        if step.kind == "device":
            device_inputs[number] = given, replace(context)
        start = perf_counter()
        value = run_steps([step], given, context)
        time_s += perf_counter() - start
        value = lazy.watch(step.name, value)
        if step.kind == "device" and (lazy_parts(given) or lazy_parts(value)):
            runs_alone = False
    lazy.refuse_if_undone(pipeline.steps[-1].name, value)
    return Walk(1e3 * time_s, device_inputs if runs_alone else {})


@batch_scheduling()
def study(
    pipeline: Operator, footage: Footage, sample: Callable[[], Iterator[Any]], most: int | None
) -> tuple[list[list[DeviceCall]], float | None]:
    """The device calls of up to `most` sampled frames, and their mean time in ms if the first frame's is unlike it."""

    def walk_sample() -> list[Walk]:
        frames = list(sample())
        return [walk(pipeline, frames[n]) for n in islice((n for n in _SPREAD_ORDER if n < len(frames)), most)]

    walks = walk_sample()
    locks = {number: threading.Lock() for number, step in enumerate(pipeline.steps) if step.in_order}
    runs_alone = all(each.device_inputs for each in walks)
    calls = [_device_calls(pipeline.steps, each, locks) for each in walks if runs_alone]
    if footage.is_image:
        return calls, None
    times_ms, first_ms = [each.time_ms for each in walks], walk(pipeline, footage.first()).time_ms
    for _ in range(TIMINGS - 1):
        if _differ(first_ms, fmean(times_ms)):
            times_ms = [min(least, each.time_ms) for least, each in zip(times_ms, walk_sample(), strict=False)]
            first_ms = min(first_ms, walk(pipeline, footage.first()).time_ms)
    return calls, fmean(times_ms) if _differ(first_ms, fmean(times_ms)) else None


def _differ(*times_ms: float) -> bool:
    return max(times_ms) > max(ATYPICAL_RATIO * min(times_ms), min(times_ms) + ATYPICAL_MS)


def _device_calls(steps: Sequence[Operator], walked: Walk, locks: Mapping[int, Any]) -> list[DeviceCall]:
    """Each device step, bound to the input and the context that it got for this frame."""
    calls: list[DeviceCall] = []
    for number, (value, context) in walked.device_inputs.items():
        call = partial(run_steps, [steps[number]], value, context)
        calls.append(partial(_locked, locks[number], call) if number in locks else call)
    return calls


def _locked(lock: Any, call: DeviceCall) -> Any:
    with lock:
        return call()
