"""Known answers of the live pass: capacity by arithmetic, drops under overload, a stall, and the pace of 64 cameras.

python -m benchmarks.camera_answers [capacity] [drops] [stall] [pace]
"""

import argparse
import itertools
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

import axsweep
from axsweep.bench import benchmark_pipeline
from axsweep.runtime import op
from benchmarks.serial_device import SerialDevice

SERVICE_MS = 9.0
RECIPE = """
import sys
sys.path.append({root!r})
from axsweep.runtime import op
from benchmarks.serial_device import SerialDevice

def build_pipeline(model_path):
    return op.seq(op.resize(16, 16), op.device(SerialDevice({service_ms})))
"""
Findings = Iterator[tuple[bool, str]]


def write_small_clip(path: Path) -> None:
    """Four seconds of a moving gradient, 160x120, with a key frame each second."""
    import av

    ramp = np.add.outer(np.arange(120), np.arange(160)).astype(np.uint8)
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", rate=25, width=160, height=120, options={"g": "25"})
        for number in range(100):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.roll(ramp, number, 1), format="gray")))
        container.mux(stream.encode())


def played(step: Callable[[Any], Any], clip: Path, seconds: float, **options: Any) -> dict[str, Any]:
    pipeline = op.seq(op.resize(16, 16), step)
    return benchmark_pipeline(pipeline, clip, warmup=0, live_only=True, live_seconds=seconds, **options).live


def capacity(clip: Path, seconds: float) -> Findings:
    recipe = clip.with_name("device.py")
    recipe.write_text(RECIPE.format(root=str(Path(__file__).resolve().parents[1]), service_ms=SERVICE_MS))
    keys = {"model": recipe, "video": clip, "video.rate": [15, 25, 30], "budget.live_seconds": seconds}
    for row in axsweep.capacity(keys, db=clip.with_name("axsweep.db"), quiet=True):
        theory = 1000 / SERVICE_MS / row["video.rate"]
        words = f"{row['cameras']} cameras at {row['video.rate']:g} fps, against {theory:.2f}; {row['runs_out']}"
        yield row["cameras"] == int(theory), words


def drops(clip: Path, seconds: float) -> Findings:
    for cameras in (5, 8, 16):
        found = played(SerialDevice(SERVICE_MS), clip, seconds, cameras=cameras)["dropped_pct"]
        theory = 100 * (1 - 1000 / SERVICE_MS / (25 * cameras))
        yield abs(found - theory) <= 2, f"{cameras} cameras drop {found:.1f}%, against {theory:.1f}%"


def stall(clip: Path, seconds: float) -> Findings:
    """One in each 100 frames of a camera, so that the stalled frames are the slowest 1%."""
    for cores in (1, 4):
        calls = itertools.count(1)
        step = op.ordered(lambda _, calls=calls: next(calls) % 100 == 0 and time.sleep(0.5))
        found = played(step, clip, seconds, cameras=2, cores=cores)["p99_ms"]
        yield 500 - 40 <= found <= 500 + 40, f"stalls of 500 ms at a window of {cores} give a p99 of {found:.0f} ms"


def pace(clip: Path, seconds: float) -> Findings:
    found = played(len, clip, seconds, cameras=64)
    words = f"64 cameras begin to decode {found['pace_ms']:.2f} ms late, with results after {found['p50_ms']:.2f} ms"
    yield found["p50_ms"] <= 2, f"{words}; {found['dropped_pct']:.1f}% dropped"


def main() -> None:
    checks = {check.__name__: check for check in (capacity, drops, stall, pace)}
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("names", nargs="*", metavar="CHECK", default=list(checks))
    arguments.add_argument("--seconds", type=float, default=10, help="of each live pass")
    options, missed = arguments.parse_args(), False
    with tempfile.TemporaryDirectory() as folder:
        write_small_clip(clip := Path(folder, "small.mp4"))
        for name in options.names:
            for met, words in checks[name](clip, options.seconds):
                print(f"{name}: {words}{'' if met else '  MISSED'}", flush=True)
                missed |= not met
    sys.exit(missed)


if __name__ == "__main__":
    main()
