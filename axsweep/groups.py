"""Put items into groups: by a key, or into batches of a size."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

K = TypeVar("K")
T = TypeVar("T")


def grouped(items: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    """In the order of each group's first item. Unlike `itertools.groupby`, it needs no sorted input."""
    groups: dict[K, list[T]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def batches(items: Iterable[T], size: float, size_of: Callable[[T], float] = lambda item: 1) -> Iterator[list[T]]:
    """A batch ends with the item that brings it up to `size`."""
    batch, filled = [], 0.0
    for item in items:
        batch.append(item)
        if (filled := filled + size_of(item)) >= size:
            yield batch
            batch, filled = [], 0
    if batch:
        yield batch
