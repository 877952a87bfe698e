"""axsweep's device fps beside a bare ONNX Runtime loop of threads, on one provider, at several windows.

python -m benchmarks.gpu [--device cuda] [--precision f32] [--windows 1,2,4,8] MODEL...
"""

import argparse
import statistics
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from axsweep.bench import benchmark_pipeline
from axsweep.records.point import Backend
from axsweep.runtime import engines, op
from benchmarks.harness import bare_loop
from benchmarks.paired import interleave, ratio


def bare_session(model: Path, in_effect: dict[str, str]) -> Any:
    """As a user would open it, with only the settings that decide the threads and the precision."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    same = {key: in_effect[key] for key in ("device_id", "use_tf32") if key in in_effect}
    same |= {key: "True" for key in ("trt_fp16_enable", "trt_int8_enable") if in_effect.get(key) == "1"}
    providers = [(in_effect["device"], same), *["CUDAExecutionProvider"] * ("tensorrt" in in_effect)]
    session = onnxruntime.InferenceSession(str(model), options, providers)
    assert session.get_providers()[0] == in_effect["device"]
    return session


def device_fps(inference: op.Operator, tensor: Any, window: int, seconds: float) -> float:
    pipeline = op.seq(lambda _: tensor, inference)
    frames = [np.zeros((8, 8, 3), np.uint8)]
    result = benchmark_pipeline(pipeline, frames, iterations=1, frames=1, cores=window, device_seconds=seconds)
    return float(result.device_throughput["fps"])


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("models", nargs="+", type=Path, metavar="MODEL", help="with one f32 input of a fixed size")
    arguments.add_argument("--device", default="cuda")
    arguments.add_argument("--precision")
    arguments.add_argument("--windows", default="1,2,4,8")
    arguments.add_argument("--rounds", type=int, default=9)
    arguments.add_argument("--seconds", type=float, default=0.3, help="of each contender in each round")
    options = arguments.parse_args()
    for model in options.models:
        with engines.using(Backend(device=options.device, precision=options.precision)) as scope:
            inference = op.load(model)
        in_effect = scope.settings()
        session = bare_session(model, in_effect)
        put = session.get_inputs()[0]
        tensor = np.random.default_rng(0).random(put.shape, np.float32)
        print(f"{model.stem} on {in_effect.get('device_name', in_effect['device'])}, at {in_effect['precision']}")
        print(f"{'window':>6} {'axsweep':>9} {'bare loop':>9}  {'ratio':<24} control")
        for window in map(int, options.windows.split(",")):
            bare = partial(bare_loop, session, {put.name: tensor}, options.seconds, window)
            bare()  # warms it up
            ours = partial(device_fps, inference, tensor, window, options.seconds)
            fps = interleave({"axsweep": ours, "bare": bare, "control": bare}, options.rounds)
            medians = " ".join(f"{statistics.median(fps[name]):9.1f}" for name in ("axsweep", "bare"))
            against, control = (ratio(fps[name], fps["bare"]) for name in ("axsweep", "control"))
            print(f"{window:6} {medians}  {against!s:<24} {control}")


if __name__ == "__main__":
    main()
