"""The OpenVINO engine's device fps beside `benchmark_app`'s, at one precision, with a request per frame in flight.

python -m benchmarks.openvino_app MODEL:VIDEO...
"""

import re
import statistics
import subprocess
import sys
from functools import partial
from pathlib import Path

from axsweep.records.point import Backend
from axsweep.runtime import engines
from benchmarks.paired import interleave, ratio
from benchmarks.workloads import device_fps, parser

# Its own entry point, imported our way so that it sends no telemetry.
_APP = """
import sys
from axsweep.runtime.engines.ov import import_openvino
import_openvino()
sys.modules["openvino_telemetry"] = None
from openvino.tools.benchmark.main import main
main()
"""


def benchmark_app(model: Path, precision: str, window: int, seconds: float) -> float:
    words = f"-d CPU -hint throughput -nireq {window} -infer_precision {precision} -ip f32 -t {seconds:.0f}".split()
    done = subprocess.run([sys.executable, "-c", _APP, "-m", model, *words], capture_output=True, text=True, check=True)
    return float(re.findall(r"Throughput:\s+([\d.]+)", done.stdout)[-1])


def main() -> None:
    arguments = parser(__doc__, rounds=9, seconds=1)
    arguments.add_argument("--precision", default="f32")
    arguments.add_argument("--window", type=int, default=4)
    options = arguments.parse_args()
    for workload in options.workloads:
        with engines.using(Backend("openvino", precision=options.precision), options.window):
            pipeline = workload.pipeline()
        ours = partial(device_fps, pipeline, workload.video, options.window, options.seconds)
        theirs = partial(benchmark_app, workload.model, options.precision, options.window, options.seconds)
        fps = interleave({"axsweep": ours, "benchmark_app": theirs, "control": theirs}, options.rounds)
        print(
            f"{workload.model.stem}:",
            *(f"{name} {statistics.median(fps[name]):.0f} fps;" for name in ("axsweep", "benchmark_app")),
            f"ratio {ratio(fps['axsweep'], fps['benchmark_app'])};",
            f"control {ratio(fps['control'], fps['benchmark_app'])}",
        )


if __name__ == "__main__":
    main()
