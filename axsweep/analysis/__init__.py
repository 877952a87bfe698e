"""Intervals, change detection, searches and bottlenecks: plain values in and out, with no I/O."""

from collections.abc import Sequence


def find_changes(values: Sequence[float | None]) -> list[int]:
    """The index of the first value at each new level. Missing and non-finite values are passed over."""
    from axsweep.analysis import changes  # loads NumPy, which a sweep's table and `show` do without

    return changes.find_changes(values)
