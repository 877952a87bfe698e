"""The cost per frame of `stream` over empty steps at a window of 4, beside a ThreadPoolExecutor.

python -m benchmarks.stream_cost
"""

import statistics
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from time import perf_counter

from axsweep.runtime import op
from benchmarks.paired import interleave, ratio

WINDOW, FRAMES, ROUNDS = 4, 10_000, 15


def empty(value: int) -> int:
    return value


def ours() -> Iterator[int]:
    return op.seq(empty, op.device(empty), empty).stream(range(FRAMES), max_in_flight=WINDOW)


def executor() -> Iterator[int]:
    in_flight: deque[Future[int]] = deque()
    with ThreadPoolExecutor(WINDOW) as pool:
        for frame in range(FRAMES):
            in_flight.append(pool.submit(lambda value: empty(empty(empty(value))), frame))
            if len(in_flight) == WINDOW:
                yield in_flight.popleft().result()
        yield from (future.result() for future in in_flight)


def cost_us(results: Callable[[], Iterator[int]]) -> float:
    start = perf_counter()
    assert list(results()) == list(range(FRAMES))
    return (perf_counter() - start) / FRAMES * 1e6


def main() -> None:
    costs = interleave({"stream": partial(cost_us, ours), "executor": partial(cost_us, executor)}, ROUNDS)
    print(*(f"{name} {statistics.median(figures):.1f} us a frame;" for name, figures in costs.items()), end=" ")
    print(f"ratio {ratio(costs['stream'], costs['executor'])}")


if __name__ == "__main__":
    main()
