"""Whether each engine's layers add up to its device step, and whether `ab` names a layer that was widened.

python -m benchmarks.layers MODEL:VIDEO...
"""

import statistics
import sys
import tempfile
from itertools import product
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper

import axsweep
from benchmarks.workloads import parser

ENGINES = ("onnxruntime", "openvino")
SUMS = "select (select sum(mean_ms) from layers where run = id) / device_ms as share from runs where sweep = '{}'"


def write_convolutions(path: Path, widened: int | None = None, side: int = 112) -> Path:
    """Six convolutions, `conv1` to `conv6`. The widened one has a kernel of 7, where the others have 3."""
    random, nodes, weights, value, channels = np.random.default_rng(0), [], [], "image", 3
    for layer in range(1, 7):
        size = 7 if layer == widened else 3
        kernel = random.normal(0, (2 / channels) ** 0.5 / size, (32, channels, size, size)).astype(np.float32)
        weights.append(numpy_helper.from_array(kernel, f"w{layer}"))
        nodes.append(
            helper.make_node("Conv", [value, f"w{layer}"], [f"{layer}0"], f"conv{layer}", pads=[size // 2] * 4)
        )
        nodes.append(helper.make_node("Relu", [f"{layer}0"], [value := f"{layer}1"], f"relu{layer}"))
        channels = 32
    nodes.append(helper.make_node("GlobalAveragePool", [value], ["features"], "pool"))
    image = helper.make_tensor_value_info("image", onnx.TensorProto.FLOAT, [1, 3, side, side])
    features = helper.make_tensor_value_info("features", onnx.TensorProto.FLOAT, [1, 32, 1, 1])
    graph = helper.make_graph(nodes, "convolutions", [image], [features], weights)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8), path)
    return path


def main() -> None:
    options, missed = parser(__doc__, rounds=3, seconds=0.5).parse_args(), []
    budget = {"seconds": options.seconds, "iterations": 1, "device_frames": 1}
    with tempfile.TemporaryDirectory() as name:
        common = {"cores": 1, "layers": True, "db": Path(name, "history.db"), "quiet": True}
        for workload, engine in product(options.workloads, ENGINES):
            keys = {**workload._asdict(), "backend": engine, "repeats": options.rounds}
            sweep = axsweep.run(keys, {"budget": budget}, **common)[0]["run"].partition(".")[0]
            share = statistics.median(row["share"] for row in axsweep.sql(SUMS.format(sweep), db=common["db"]))
            print(f"{workload} on {engine}: the layers add up to {share:.2f} of the device step", flush=True)
            missed += [f"{workload} on {engine}"] if abs(share - 1) > 0.2 else []
        models = [write_convolutions(Path(name, "plain.onnx")), write_convolutions(Path(name, "wide.onnx"), 4)]
        for engine in ENGINES:
            row = axsweep.ab(model=models, backend=engine, **common)[0]
            print(f"With conv4 widened, ab on {engine} says: {row['explanation']}", flush=True)
            missed += [] if row["layer"] == "conv4" else [f"ab on {engine}"]
    sys.exit(f"Missed: {'; '.join(missed)}" if missed else 0)


if __name__ == "__main__":
    main()
