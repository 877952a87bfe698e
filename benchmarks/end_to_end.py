"""End-to-end fps beside the plain OpenCV script, and beside the limit that decoding and inference set.

python -m benchmarks.end_to_end MODEL:VIDEO...
"""

import statistics
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from time import perf_counter

import av

from axsweep.cpus import usable_cpus
from axsweep.runtime.op import Operator
from benchmarks.paired import geometric_mean, interleave, ratio
from benchmarks.workloads import Workload, first_feed, parser, streamed


def plain_script(workload: Workload, plays: int) -> float:
    """In a process of its own, as people run it: in this one it would inherit a heap that our pipeline has grown."""
    return float(subprocess.check_output([sys.executable, "-m", "benchmarks.plain_script", *workload, str(plays)]))


def decode(workload: Workload) -> tuple[int, float]:
    """The clip's frames, and the seconds that each takes on one thread."""
    with av.open(workload.video) as container:
        container.streams.video[0].thread_count = 1
        start = perf_counter()
        frames = sum(1 for _ in container.decode(video=0))
        return frames, (perf_counter() - start) / frames


def limit(workload: Workload) -> Callable[[], float]:
    """Usable CPUs / (decoding + inference), each timed alone on one thread."""
    import onnxruntime  # after axsweep, which turns its telemetry off

    options = onnxruntime.SessionOptions()
    options.log_severity_level, options.intra_op_num_threads = 3, 1
    session = onnxruntime.InferenceSession(str(workload.model), options)
    feed = first_feed(workload, session)

    def fps() -> float:
        session.run(None, feed)
        runs, start = 0, perf_counter()
        while (elapsed := perf_counter() - start) < 0.3:
            session.run(None, feed)
            runs += 1
        return usable_cpus() / (elapsed / runs + decode(workload)[1])

    return fps


def ours(pipeline: Operator, workload: Workload, window: int, frames: int) -> float:
    return float(streamed(pipeline, workload.video, cores=window, frames=frames).throughput["fps"])


def main() -> None:
    arguments = parser(__doc__, rounds=6)
    arguments.add_argument("--windows", type=int, nargs="+", default=[2, 3, 4])
    arguments.add_argument("--frames", type=int, default=370, help="at least; always whole plays of the clip")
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
