"""Whether `agreement_pct` tells a well from a badly calibrated int8 classifier, and a sound from a damaged detector.

python -m benchmarks.agreement CLASSIFIER DETECTOR --calibrate-on VIDEO... --videos VIDEO...

The classifier takes ImageNet's normalisation. It is quantized twice: on frames as it will get them, and on frames that
were not normalised. The sound detector runs on OpenVINO at bf16 where the CPU has it, and the damaged one has noise in
the weights of its middle convolution.
"""

import argparse
import sys
import tempfile
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import numpy_helper

import axsweep
from axsweep.records.agreement import GOOD_AGREEMENT_PCT
from axsweep.runtime import op
from benchmarks.workloads import MEAN, STD

BRIEF = {"budget": {"warmup": 1, "iterations": 1, "frames": 2, "device_frames": 1}}


def quantize(model: Path, output: Path, videos: list[Path], normalised: bool) -> Path:
    from onnxruntime import quantization  # after axsweep, which turns its telemetry off

    to_tensor = op.to_tensor(MEAN, STD) if normalised else op.to_tensor(scale=1)
    prepare, name = op.seq(op.resize(224, 224), to_tensor), onnx.load(model).graph.input[0].name
    tensors = (tensor for video in videos for tensor in islice(prepare.stream(video), 0, 360, 12))

    class Frames(quantization.CalibrationDataReader):
        def get_next(self) -> dict[str, Any] | None:
            return next(({name: tensor} for tensor in tensors), None)

    quantization.quantize_static(
        model, output, Frames(), per_channel=True, activation_type=quantization.QuantType.QUInt8
    )
    return output


def damage(model: Path, output: Path) -> Path:
    loaded = onnx.load(model)
    kernels = [node.input[1] for node in loaded.graph.node if node.op_type == "Conv"]
    kernel = next(each for each in loaded.graph.initializer if each.name == kernels[len(kernels) // 2])
    weights = numpy_helper.to_array(kernel)
    noise = np.random.default_rng(0).normal(0, weights.std(), weights.shape).astype(weights.dtype)
    kernel.CopyFrom(numpy_helper.from_array(weights + noise, kernel.name))
    onnx.save(loaded, output)
    return output


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    arguments.add_argument("classifier", type=Path)
    arguments.add_argument("detector", type=Path)
    arguments.add_argument("--calibrate-on", type=Path, nargs="+", required=True, metavar="VIDEO")
    arguments.add_argument("--videos", type=Path, nargs="+", required=True, metavar="VIDEO")
    options = arguments.parse_args()
    classifier = {"model.preprocess": {"mean": MEAN, "std": STD}, "model.postprocess.kind": "top_k"}
    detector = {"model.preprocess.fit": "letterbox", "model.postprocess.kind": "boxes"}
    bf16 = {"backend.precision": "bf16"} if "bf16" in Path("/proc/cpuinfo").read_text() else {}
    missed = []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)

        def agreement(reference: Path, model: Path, keys: dict[str, Any]) -> list[float | None]:
            given = {"model": model, "reference": reference, "video": options.videos, "db": folder / "history.db"}
            return [row["agreement_pct"] for row in axsweep.run(given, keys, BRIEF, quiet=True)]

        well, badly = (
            quantize(options.classifier, folder / f"{normalised}.onnx", options.calibrate_on, normalised)
            for normalised in (True, False)
        )
        damaged = damage(options.detector, folder / "damaged.onnx")
        cases = {
            "int8 classifier": [agreement(options.classifier, model, classifier) for model in (well, badly)],
            "detector": [
                agreement(options.detector, options.detector, detector | {"backend": "openvino"} | bf16),
                agreement(options.detector, damaged, detector),
            ],
        }
    for case, sides in cases.items():
        for video, good, bad in zip(options.videos, *sides, strict=True):
            print(f"{case} on {video.stem}: the good one agrees {good}%, and the bad one {bad}%")
            if good is not None and not (bad < GOOD_AGREEMENT_PCT and good - bad >= 20):
                missed.append(f"{case} on {video.stem}")
    sys.exit(f"Not told apart by 20 points: {'; '.join(missed)}" if missed else 0)


if __name__ == "__main__":
    main()
