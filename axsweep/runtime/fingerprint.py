"""Sketch a pipeline's output on the first frame, so that a change shows and rounding doesn't."""

import dataclasses
import hashlib
from collections.abc import Callable, Mapping
from contextlib import closing
from numbers import Real
from typing import Any

import numpy as np

from axsweep.records.fingerprint import sketch_word
from axsweep.runtime.context import FrameContext, run_steps
from axsweep.runtime.ops.base import as_operator
from axsweep.runtime.video.frame import Array
from axsweep.runtime.video.source import Footage, Playable

MAX_ARRAYS = 16  # of one output; any more are sketched together
MAX_DEPTH = 8
_PROJECTIONS = 6


def fingerprint(runnable: Callable[[Any], Any], video: Playable) -> str:
    """Covers each device step's output as well as the result, since no detections look the same from any model."""
    pipeline = as_operator(runnable)
    with closing(Footage(video, pipeline.takes_frames)) as footage:
        context = FrameContext(value := footage.first())
    words = []
    for index, step in enumerate(pipeline.steps, 1):
        value = run_steps([step], value, context)
        if step.kind == "device" or index == len(pipeline.steps):
            words += _Contents(value).words()
    return " ".join(words)


class _Contents:
    """The arrays, loose numbers and text in any value. An opaque object gives only its type."""

    def __init__(self, value: Any) -> None:
        self._arrays: list[Array] = []
        self._numbers: list[float] = []
        self._texts: list[str] = []
        self._seen: dict[int, Any] = {}
        self._add(value, 0)

    def words(self) -> list[str]:
        words = [_sketch(array) for array in self._arrays[:MAX_ARRAYS]]
        if self._numbers or self._arrays[MAX_ARRAYS:]:
            words.append(_sketch(np.concatenate([self._numbers, *self._arrays[MAX_ARRAYS:]], axis=None)))
        if self._texts or not words:
            digest = hashlib.sha256(ascii(self._texts).encode()).hexdigest()
            words.append(sketch_word(f"text-{digest[:8]}", 0, [0]))
        return words

    def _add(self, value: Any, depth: int) -> None:
        if isinstance(value, Real):
            self._numbers.append(float(value))
        elif value is None or isinstance(value, str | bytes):
            self._texts.append(ascii(value))
        elif isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "biuf":
            self._arrays.append(np.asarray(value))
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


def _sketch(array: Array) -> str:
    """The mean, the spread, and projections on fixed random signs, each of which moves by about the RMS change."""
    label = "x".join(map(str, array.shape)) or "scalar"
    values = array.astype(np.float64).ravel()
    finite = np.isfinite(values)
    if not finite.all():
        label += f"-nonfinite{values.size - finite.sum()}"
        values[~finite] = 0
    if not values.size:
        return sketch_word(label, 0, [0])
    values = values.clip(-1e100, 1e100)  # so that the squares stay finite
    mean = float(values.mean())
    values -= mean
    spread = float(np.sqrt(np.square(values).mean()))
    bits = np.frombuffer(hashlib.shake_128(b"axsweep").digest(values.size), np.uint8)
    projections = [2 * float((values * (bits >> bit & 1)).sum()) / values.size**0.5 for bit in range(_PROJECTIONS)]
    # Rounding errors grow with the values, so an array that barely varies still needs some room. So do
    # probabilities near 0, which are computed to the precision of 1.
    return sketch_word(label, max(spread + 0.05 * abs(mean), 1e-5), [mean, spread, *projections])
