"""Tell an output that is mostly not finite from one that only masks or pads with such values."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from axsweep.runtime.video.frame import Array


class FiniteCount:
    """Counts one step's floating-point values over several frames, by each array's place in the output."""

    def __init__(self) -> None:
        self._values = 0
        self._finite = 0
        self._broken: Counter[int] = Counter()  # NaN and +inf; -inf is how logits are masked
        self._padded: set[int] = set()

    def add(self, arrays: Sequence[Array]) -> None:
        for place, array in enumerate(arrays):
            if array.dtype.kind != "f":
                continue
            finite = np.isfinite(array)
            count = int(np.count_nonzero(finite))
            self._values, self._finite = self._values + array.size, self._finite + count
            if count < array.size:
                self._broken[place] += array.size - count - int(np.count_nonzero(np.isneginf(array)))
                if _is_padded_table(finite.squeeze()):
                    self._padded.add(place)

    def fault(self, step: str) -> str | None:
        broken = sum(count for place, count in self._broken.items() if place not in self._padded)
        if not self._values or (self._finite and 2 * broken <= self._values):
            return None
        return (
            f"the output of step {step} is mostly not finite: {1 - self._finite / self._values:.0%} of its values are "
            "NaN or infinite; check the model's weights, its precision and the preprocessing"
        )


def _is_padded_table(finite: Array) -> bool:
    """Whole rows of numbers, such as detections, followed by whole rows of filler."""
    if finite.ndim != 2:
        return False
    rows = int(finite.all(axis=1).sum())
    return rows > 0 and bool(finite[:rows].all()) and not finite[rows:].any()
