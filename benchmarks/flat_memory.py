"""Peak memory of a stream, and of one ten times as long, each in a new process.

python -m benchmarks.flat_memory MODEL:VIDEO...
"""

import multiprocessing
import statistics
from functools import partial

from benchmarks.paired import interleave
from benchmarks.workloads import Workload, parser, streamed


def _measure(workload: Workload, frames: int) -> float:
    return float(streamed(workload.pipeline(), workload.video, cores=4, frames=frames).resources["peak_mem_mb"])


def peak_mem_mb(workload: Workload, frames: int) -> float:
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(_measure, (workload, frames))


def main() -> None:
    arguments = parser(__doc__, rounds=3)
    arguments.add_argument("--frames", type=int, default=1000)
    options = arguments.parse_args()
    for workload in options.workloads:
        lengths = options.frames, 10 * options.frames
        peaks = interleave({f"{n} frames": partial(peak_mem_mb, workload, n) for n in lengths}, options.rounds)
        print(f"{workload}:", "; ".join(f"{name} {statistics.median(mb):.1f} MiB" for name, mb in peaks.items()))


if __name__ == "__main__":
    main()
