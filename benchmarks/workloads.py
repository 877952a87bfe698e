"""The models and videos that the runtime's benchmarks take as arguments, and the pipeline built for them."""

import argparse
from pathlib import Path
from typing import Any, NamedTuple

from axsweep.bench import BenchmarkResult, benchmark_pipeline
from axsweep.records.model import Model, Preprocess
from axsweep.runtime.assemble import pipeline_for
from axsweep.runtime.op import Operator

MEAN, STD = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
_ONE_FRAME = {"iterations": 1, "device_frames": 1}


class Workload(NamedTuple):
    model: Path
    video: Path

    def __str__(self) -> str:
        return f"{self.model.stem}, {self.video.stem}"

    def overrides(self) -> dict[str, Any]:
        """The same pipeline as the keys of a sweep."""
        normalised = {"model.preprocess.mean": str(MEAN), "model.preprocess.std": str(STD)}
        return {"model": self.model, "video": self.video, **normalised}

    def pipeline(self) -> Operator:
        return pipeline_for(Model(path=str(self.model), preprocess=Preprocess(mean=MEAN, std=STD))).optimized()


def parser(description: str | None, rounds: int, seconds: float | None = None) -> argparse.ArgumentParser:
    made = argparse.ArgumentParser(description=description)
    made.add_argument(
        "workloads", nargs="+", metavar="MODEL:VIDEO", type=lambda text: Workload(*map(Path, text.split(":")))
    )
    made.add_argument("--rounds", type=int, default=rounds)
    if seconds:
        made.add_argument("--seconds", type=float, default=seconds, help="of each contender in each round")
    return made


def streamed(pipeline: Operator, video: Path, **bounds: Any) -> BenchmarkResult:
    """A benchmark that spends its time on the streamed passes."""
    return benchmark_pipeline(pipeline, video, **_ONE_FRAME, **bounds)


def device_fps(pipeline: Operator, video: Path, window: int, seconds: float) -> float:
    result = benchmark_pipeline(pipeline, video, iterations=1, frames=1, cores=window, device_seconds=seconds)
    return float(result.device_throughput["fps"])


def first_feed(workload: Workload, session: Any) -> dict[str, Any]:
    """The first frame's tensor, as the pipeline would feed it."""
    prepare = workload.pipeline().steps[0]
    return {session.get_inputs()[0].name: next(prepare.stream(workload.video, max_in_flight=1))}
