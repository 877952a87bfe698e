"""What a sweep spends on anything but measuring: planning, each run's fixed cost, the parent's CPU, and `--help`.

python -m benchmarks.sweeping MODEL VIDEO [planning|run|parent|help ...]
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import chdir
from pathlib import Path

import psutil

from benchmarks.commands import AXSWEEP, cost_of
from benchmarks.paired import interleave, ratio

ONE_FRAME = ["budget.warmup=0", "budget.iterations=1", "budget.frames=1", "budget.device_frames=1", "cores=1"]
BARE = "import sys, av, onnxruntime; onnxruntime.InferenceSession(sys.argv[1])"
STOCK = """\
import hydra

@hydra.main(config_path="conf", config_name="stock", version_base="1.3")
def task(config):
    pass

task()
"""
RUNS = 10


def seconds(*command: str | Path, expect: int = 0) -> float:
    return cost_of(*command, expect=(expect,)).seconds


def planning(model: Path, video: Path) -> None:
    """10 model configs x 10 video configs x 10 windows, each model and video a file of its own."""
    for group, source in (("model", model), ("video", video)):
        Path("conf", group).mkdir(parents=True)
        for number in range(10):
            copy = shutil.copy(source, f"{group}{number}{source.suffix}")
            Path("conf", group, f"n{number}.yaml").write_text(f"path: {copy}")
    Path("conf/stock.yaml").write_text("defaults: [model: n0, video: n0, _self_]\ncores: 1")
    Path("stock.py").write_text(STOCK)
    matrix = ["-m", "model=glob(n*)", "video=glob(n*)", "cores=range(1,11)"]
    figures = interleave(
        {
            "ours": lambda: seconds(*AXSWEEP, "plan", *matrix),
            "stock": lambda: seconds(sys.executable, "stock.py", *matrix),
        },
        1,
    )
    ours, stock = figures["ours"][0], figures["stock"][0]
    print(f"1000 points: axsweep plan {ours:.2f} s, stock hydra -m {stock:.1f} s, {stock / ours:.0f}x")
    for number in range(999):
        os.link(f"video0{video.suffix}", f"many{number}{video.suffix}")
    missing = seconds(*AXSWEEP, f"video=many*,missing{video.suffix}", expect=2)
    print(f"a missing file after 999 others: reported in {missing:.2f} s")


def run(model: Path, video: Path) -> None:
    """What one more run adds to a sweep: its process, checks, evidence and commit."""

    def sweep(repeats: int) -> float:
        return seconds(*AXSWEEP, f"model={model}", f"video={video}", *ONE_FRAME, f"repeats={repeats}")

    def bare() -> float:
        return statistics.fmean(seconds(sys.executable, "-c", BARE, model) for _ in range(RUNS))

    sweep(1)
    figures = interleave({"one": lambda: sweep(1), "many": lambda: sweep(1 + RUNS), "bare": bare}, 7)
    each = [(many - one) / RUNS for one, many in zip(figures["one"], figures["many"], strict=True)]
    ours, baseline, whole = (1000 * statistics.median(values) for values in (each, figures["bare"], figures["one"]))
    print(f"a one-frame run: {ours:.0f} ms, bare interpreter {baseline:.0f} ms, ratio {ratio(each, figures['bare'])}")
    print(f"a whole command of one such run, with its start, planning and table: {whole:.0f} ms")


def parent(model: Path, video: Path) -> None:
    command = [*AXSWEEP, f"model={model}", f"video={video}", "cores=4", "budget.seconds=5"]
    with psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as sweep:
        sweep.stderr.readline()
        time.sleep(1)
        print(f"the parent's CPU use over 8 s of a run: {sweep.cpu_percent(interval=8):.2f}% of a core")
        sweep.communicate()


def help_(model: Path, video: Path) -> None:
    figures = interleave(
        {"help": lambda: seconds(*AXSWEEP, "--help"), "none": lambda: seconds(sys.executable, "-c", "")}, 20
    )
    ours, empty = (1000 * statistics.median(figures[name]) for name in ("help", "none"))
    print(f"axsweep --help: {ours:.0f} ms (an empty interpreter: {empty:.0f} ms)")


if __name__ == "__main__":
    parts = {"planning": planning, "run": run, "parent": parent, "help": help_}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("video", type=Path)
    parser.add_argument("parts", nargs="*", help=", ".join(parts))
    arguments = parser.parse_args()
    files = arguments.model.absolute(), arguments.video.absolute()
    os.environ.pop("AXSWEEP_DB", None)
    for name in arguments.parts or parts:
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            parts[name](*files)
