"""What measuring costs: the device pass beside a bare loop of threads, and the profiled pass beside the unprofiled.

python -m benchmarks.harness --pass device|profiled MODEL:VIDEO...
"""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, nullcontext
from functools import partial
from time import perf_counter
from typing import Any

from axsweep.bench import passes
from axsweep.bench.limits import Limit
from axsweep.runtime import scheduler
from axsweep.runtime.op import Operator
from axsweep.runtime.video.source import Footage
from benchmarks.paired import interleave, ratio
from benchmarks.workloads import Workload, device_fps, first_feed, parser

WINDOW = 4


def bare_loop(session: Any, feed: dict[str, Any], seconds: float, window: int = WINDOW) -> float:
    def loop(_: int) -> int:
        runs = 0
        while perf_counter() < start + seconds:
            session.run(None, feed)
            runs += 1
        return runs

    with ThreadPoolExecutor(window) as pool:
        start = perf_counter()
        return sum(pool.map(loop, range(window))) / (perf_counter() - start)


def streamed_pass(pipeline: Operator, workload: Workload, seconds: float, profiled: bool) -> float:
    with closing(Footage(workload.video, takes_frames=True)) as footage:
        footage.rewind()
        with scheduler.profiling() if profiled else nullcontext():
            return float(passes.streamed(pipeline, footage, WINDOW, Limit(seconds=seconds)).rate()["fps"])


def main() -> None:
    arguments = parser(__doc__, rounds=40, seconds=0.25)
    arguments.add_argument("--pass", dest="which", choices=["device", "profiled"], required=True)
    options = arguments.parse_args()
    for workload in options.workloads:
        pipeline = workload.pipeline()
        if options.which == "device":
            session = pipeline.steps[1]._engine._session  # the very same one: two can differ by their memory layout
            measured = partial(device_fps, pipeline, workload.video, WINDOW, options.seconds)
            baseline = partial(bare_loop, session, first_feed(workload, session), options.seconds)
        else:
            measured = partial(streamed_pass, pipeline, workload, options.seconds, True)
            baseline = partial(streamed_pass, pipeline, workload, options.seconds, False)
        fps = interleave({"measured": measured, "baseline": baseline, "control": baseline}, options.rounds)
        print(
            f"{workload}: {options.which} pass {ratio(fps['measured'], fps['baseline'])} of its baseline; "
            f"control {ratio(fps['control'], fps['baseline'])}"
        )


if __name__ == "__main__":
    main()
