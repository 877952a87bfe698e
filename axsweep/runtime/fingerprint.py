"""Sketch a pipeline's output on frames from all over a clip, so that a change shows and rounding doesn't."""

import dataclasses
import hashlib
from collections import defaultdict
from collections.abc import Callable, Mapping
from contextlib import closing
from itertools import chain
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from axsweep.records.fingerprint import WHOLE_CLIP, sketch_word
from axsweep.runtime.context import FrameContext, run_steps
from axsweep.runtime.finite import FiniteCount
from axsweep.runtime.ops.base import as_operator
from axsweep.runtime.video.frame import Array
from axsweep.runtime.video.sampling import sample
from axsweep.runtime.video.source import Footage, Playable

MAX_ARRAYS = 16  # of one output; any more are sketched together
MAX_DEPTH = 8
_PROJECTIONS = 6


class Outputs(NamedTuple):
    fingerprint: str
    fault: str | None  # why the output is no use, if it is mostly not finite
    sums: list[float]  # unrounded, so that they show even a small effect of a step's state


def sketch_outputs(runnable: Callable[[Any], Any], video: Playable) -> Outputs:
    """Runs the first frame, then the sampled ones in order.

    Covers each device step's output as well as the result, since no detections look the same from any model.
    """
    pipeline = as_operator(runnable)
    steps = pipeline.steps
    watched = {n: _StepOutput() for n, step in enumerate(steps) if step.kind == "device" or n == len(steps) - 1}
    with closing(Footage(video, pipeline.takes_frames)) as footage:
        later = () if footage.is_image else sample(video, footage, pipeline.takes_frames)
        for index, value in enumerate(chain([footage.first()], later)):
            context = FrameContext(value, index)
            for number, step in enumerate(steps):
                value = run_steps([step], value, context)
                if number in watched:
                    # After a model, a loose NaN is usually a statistic of nothing, such as the mean of no scores.
                    watched[number].add(_Contents(step.own_output(value)), step.kind == "device" or len(watched) == 1)
    words = (word for output in watched.values() for word in output.words())
    faults = (fault for number, output in watched.items() if (fault := output.finite.fault(steps[number].name)))
    sums = [float(blend.total.sum()) for output in watched.values() for blend in output.blends.values()]
    return Outputs(" ".join([WHOLE_CLIP, *words]), next(faults, None), sums)


class _StepOutput:
    """One step's outputs over the frames."""

    def __init__(self) -> None:
        self.finite = FiniteCount()
        self.blends: dict[int, _Blend] = defaultdict(_Blend)  # by the array's place in the output
        self._texts: list[list[str]] = []

    def add(self, contents: "_Contents", numbers_must_be_finite: bool) -> None:
        arrays, frame = contents.arrays, len(self._texts)
        for place, array in enumerate(arrays[:MAX_ARRAYS]):
            self.blends[place].add(array, frame)
        if contents.numbers or arrays[MAX_ARRAYS:]:
            self.blends[MAX_ARRAYS].add(np.concatenate([contents.numbers, *arrays[MAX_ARRAYS:]], axis=None), frame)
        self.finite.add([*arrays, np.array(contents.numbers if numbers_must_be_finite else [])])
        self._texts.append(contents.texts)

    def words(self) -> list[str]:
        words = [blend.word() for _, blend in sorted(self.blends.items())]
        if any(self._texts) or not words:
            words.append(sketch_word(f"text-{_digest(self._texts)}", 0, [0]))
        return words


class _Blend:
    """One array's weighted mean over the frames, which costs one sketch. Each frame has a weight of its own."""

    def __init__(self) -> None:
        self.total = np.zeros(0)
        self._weight = 0.0
        self._labels: list[str] = []

    def add(self, array: Array, frame: int) -> None:
        label = "x".join(map(str, array.shape)) or "scalar"
        values, finite = array.astype(np.float64).ravel(), np.isfinite(array).ravel()
        if not finite.all():
            label += f"-nonfinite{values.size - finite.sum()}"
            values[~finite] = 0
        if array.dtype.itemsize > 4:
            values = values.clip(-1e100, 1e100)  # so that the squares stay finite
        if values.size > self.total.size:
            self.total = np.concatenate([self.total, np.zeros(values.size - self.total.size)])
        weight = 1 + frame / 8
        values *= weight
        self.total[: values.size] += values
        self._weight += weight
        self._labels.append(label)

    def word(self) -> str:
        label = self._labels[0] if len(set(self._labels)) == 1 else f"shapes-{_digest(self._labels)}"
        return _sketch(label, self.total / self._weight)


def _digest(texts: list[Any]) -> str:
    return hashlib.sha256(ascii(texts).encode()).hexdigest()[:8]


def arrays_in(value: Any) -> list[Array]:
    """Its arrays, and then its loose numbers as one more."""
    contents = _Contents(value)
    return [*contents.arrays, np.array(contents.numbers)] if contents.numbers else contents.arrays


class _Contents:
    """The arrays, loose numbers and text in any value. An opaque object gives only its type."""

    def __init__(self, value: Any) -> None:
        self.arrays: list[Array] = []
        self.numbers: list[float] = []
        self.texts: list[str] = []
        self._seen: dict[int, Any] = {}
        self._add(value, 0)

    def _add(self, value: Any, depth: int) -> None:
        if isinstance(value, Real):
            self.numbers.append(float(value))
        elif value is None or isinstance(value, str | bytes):
            self.texts.append(ascii(value))
        elif isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "biuf":
            self.arrays.append(np.asarray(value))
        elif depth < MAX_DEPTH and id(value) not in self._seen:
            self._seen[id(value)] = value
            for part in _parts(value):
                self._add(part, depth + 1)


def _parts(value: Any) -> list[Any]:
    if isinstance(value, Mapping):
        return [part for key in sorted(value, key=str) for part in (key, value[key])]
    if isinstance(value, list | tuple):
        return list(value)
    if isinstance(value, set | frozenset):
        return sorted(value, key=str)
    if hasattr(value, "tolist"):  # tensors of other libraries
        return [value.tolist()]
    if dataclasses.is_dataclass(value):
        return [getattr(value, field.name) for field in dataclasses.fields(value)]
    return [type(value).__name__]


def _sketch(label: str, values: Array) -> str:
    """The mean, the spread, and projections on fixed random signs, each of which moves by about the RMS change."""
    if not values.size:
        return sketch_word(label, 0, [0])
    mean = float(values.mean())
    values -= mean
    spread = float(np.sqrt(np.square(values).mean()))
    bits = np.frombuffer(hashlib.shake_128(b"axsweep").digest(values.size), np.uint8)
    projections = [2 * float((values * (bits >> bit & 1)).sum()) / values.size**0.5 for bit in range(_PROJECTIONS)]
    # Rounding errors grow with the values, so an array that barely varies still needs some room. So do
    # probabilities near 0, which are computed to the precision of 1.
    return sketch_word(label, max(spread + 0.05 * abs(mean), 1e-5), [mean, spread, *projections])
