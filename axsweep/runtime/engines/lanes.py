"""A pool of things that serve one inference at a time, such as requests or sessions."""

from collections.abc import Callable
from typing import Generic, TypeVar

T = TypeVar("T")


class Lanes(Generic[T]):
    """The lane used last is taken first, since its memory is warmest. A list's pop and append are atomic."""

    def __init__(self, create: Callable[[], T]) -> None:
        self._create = create
        self._idle: list[T] = []
        self.give_back = self._idle.append

    def reserve(self, count: int) -> None:
        self._idle[:0] = [self._create() for _ in range(count - len(self._idle))]

    def take(self) -> T:
        try:
            return self._idle.pop()
        except IndexError:
            return self._create()
