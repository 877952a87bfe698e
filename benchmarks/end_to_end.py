"""End-to-end fps beside the plain OpenCV script, and beside the limit that decoding and inference set.

python -m benchmarks.end_to_end MODEL:VIDEO...
"""

import itertools
import statistics
from collections.abc import Callable
from functools import partial
from time import perf_counter

import av
import cv2
import numpy as np

from axsweep.cpus import usable_cpus
from axsweep.runtime.op import Operator
from benchmarks.paired import geometric_mean, interleave, ratio
from benchmarks.workloads import MEAN, STD, Workload, first_feed, ort_session, parser, streamed


def plain_script(workload: Workload, plays: int) -> float:
    session = ort_session(workload.model)
    name, (_, _, height, width) = session.get_inputs()[0].name, session.get_inputs()[0].shape
    mean, std = np.array(MEAN, np.float32), np.array(STD, np.float32)
    session.run(None, {name: np.zeros((1, 3, height, width), np.float32)})
    frames, elapsed = 0, 0.0
    for _ in range(plays):
        capture = cv2.VideoCapture(str(workload.video))
        start = perf_counter()
        while (image := capture.read()[1]) is not None:
            image = cv2.resize(cv2.cvtColor(image, cv2.COLOR_BGR2RGB), (width, height))
            tensor = (image.astype(np.float32) / 255 - mean) / std
            session.run(None, {name: np.ascontiguousarray(tensor.transpose(2, 0, 1)[None])})
            frames += 1
        elapsed += perf_counter() - start
    return frames / elapsed


def decode(workload: Workload) -> tuple[int, float]:
    """The clip's frames, and the seconds that each takes on one thread."""
    with av.open(workload.video) as container:
        container.streams.video[0].thread_count = 1
        start = perf_counter()
        frames = sum(1 for _ in container.decode(video=0))
        return frames, (perf_counter() - start) / frames


def limit(workload: Workload) -> Callable[[], float]:
    session = ort_session(workload.model, threads=1)
    feed = first_feed(workload, session)

    def fps() -> float:
        session.run(None, feed)
        start = perf_counter()
        for runs in itertools.count(1):
            session.run(None, feed)
            if (elapsed := perf_counter() - start) > 0.3:
                return usable_cpus() / (elapsed / runs + decode(workload)[1])
        raise AssertionError

    return fps


def ours(pipeline: Operator, workload: Workload, window: int, frames: int) -> float:
    return float(streamed(pipeline, workload.video, cores=window, frames=frames).throughput["fps"])


def main() -> None:
    arguments = parser(__doc__, rounds=7)
    arguments.add_argument("--windows", type=int, nargs="+", default=[4, 8])
    arguments.add_argument("--frames", type=int, default=300, help="at least; always whole plays of the clip")
    options = arguments.parse_args()
    to_plain, to_limit = [], []
    for workload in options.workloads:
        length, pipeline = decode(workload)[0], workload.pipeline()
        plays = -(-options.frames // length)
        windows = {str(window): partial(ours, pipeline, workload, window, plays * length) for window in options.windows}
        fps = interleave(
            {"plain": partial(plain_script, workload, plays), "limit": limit(workload), **windows}, options.rounds
        )
        medians = {name: round(statistics.median(figures)) for name, figures in fps.items()}
        best = max(windows, key=medians.__getitem__)
        to_plain.append(ratio(fps[best], fps["plain"]))
        to_limit.append(ratio(fps[best], fps["limit"]))
        print(f"{workload}: fps {medians}; window {best} is {to_plain[-1]} of plain, {to_limit[-1]} of the limit")
    print(f"geometric mean: {geometric_mean(to_plain):.2f} of plain, {geometric_mean(to_limit):.3f} of the limit")


if __name__ == "__main__":
    main()
