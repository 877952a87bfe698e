"""A git repository with a real detector, whose last step can be given a known share of extra work."""

import hashlib
import os
import statistics
import subprocess
import time
from pathlib import Path

from axsweep.runtime.video.source import Footage
from axsweep.worker.recipe import load_recipe

SLOWED_STAGE = "track"
RECIPE = """\
import hashlib

import settings
from axsweep.runtime import op

WORK = bytes(4096 + settings.EXTRA_BYTES)


def track(detections):
    hashlib.sha512(WORK)
    return detections


def build_pipeline(model_path):
    model = op.load("model.onnx")
    return op.seq(op.resize({size}), op.to_tensor(), model, op.decode_boxes(), op.nms(), track)
"""
POINT = ["model=detector.py", "video=clip.mp4"]


def git(*words: str) -> str:
    command = ["git", "-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.com", *words]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()


def commit(subject: str, extra_bytes: int = 0, *, runs: bool = True) -> str:
    Path("settings.py").write_text(
        f"# {subject}\nEXTRA_BYTES = {extra_bytes}\n{'' if runs else 'import not_written_yet'}\n"
    )
    git("add", "settings.py", "detector.py")
    git("commit", "-m", subject)
    return git("rev-parse", "HEAD")


def start(model: Path, video: Path, size: str) -> str:
    """In the working directory. The model and the video are untracked. Returns the first commit."""
    git("init", "-b", "main")
    Path("detector.py").write_text(RECIPE.format(size=size.replace("x", ", ")))
    os.symlink(model, "model.onnx")
    os.symlink(video, "clip.mp4")
    return commit("Add the detector")


def bytes_for_one_percent() -> float:
    """Of the time that one frame takes by itself. A stream's frame also needs decoding, so fps loses a little less."""
    pipeline, work, ratios = load_recipe("detector.py", {})(None).optimized(), bytes(100_000), []
    frame = Footage("clip.mp4", pipeline.takes_frames).first()
    for _ in range(500):
        started = time.perf_counter()
        pipeline(frame)
        between = time.perf_counter()
        hashlib.sha512(work)
        ratios.append((between - started) / (time.perf_counter() - between))
    return len(work) * statistics.median(ratios) / 100
