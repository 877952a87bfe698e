"""`budget=auto` beside `budget=standard`: the time that a benchmark takes, and how close their fps are.

python -m benchmarks.auto_budget MODEL:VIDEO...
"""

import statistics
from functools import partial
from time import perf_counter
from typing import Any

import yaml

from axsweep.bench import benchmark_pipeline
from axsweep.runtime.op import Operator
from axsweep.shipped import shipped_folder
from benchmarks.harness import WINDOW, streamed_pass
from benchmarks.paired import interleave
from benchmarks.workloads import Workload, parser


def budget(name: str) -> dict[str, Any]:
    return dict(yaml.safe_load((shipped_folder("conf") / "budget" / f"{name}.yaml").read_bytes()))


def whole(pipeline: Operator, workload: Workload, name: str, times_s: list[float]) -> float:
    start = perf_counter()
    result = benchmark_pipeline(pipeline, workload.video, cores=WINDOW, **budget(name))
    times_s.append(perf_counter() - start)
    return float(result.throughput["fps"])


def gap_pct(figures: list[float], baseline: list[float]) -> float:
    return statistics.fmean(100 * abs(figure / base - 1) for figure, base in zip(figures, baseline, strict=True))


def main() -> None:
    options = parser(__doc__, rounds=10).parse_args()
    for workload in options.workloads:
        pipeline = workload.pipeline()
        standard_s: list[float] = []
        auto_s: list[float] = []
        # A standard run's length is set by its budget, so one is timed, and the rest run only the pass that gives fps.
        interleave({"standard": partial(whole, pipeline, workload, "standard", standard_s)}, 1)
        standard = partial(streamed_pass, pipeline, workload, budget("standard")["seconds"], False)
        auto = partial(whole, pipeline, workload, "auto", auto_s)
        fps = interleave({"auto": auto, "standard": standard, "control": standard}, options.rounds)
        to_standard = gap_pct(fps["auto"] * 2, fps["standard"] + fps["control"])
        print(
            f"{workload}: auto {statistics.fmean(auto_s):.1f} s, standard {standard_s[0]:.1f} s; mean gap in fps: "
            f"auto to standard {to_standard:.1f}%, standard to standard {gap_pct(fps['control'], fps['standard']):.1f}%"
        )


if __name__ == "__main__":
    main()
