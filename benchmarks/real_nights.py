"""The gate on real sweeps of a real model: unchanged nights must be green, and a slowed stage red and named.

    python -m benchmarks.real_nights FOLDER MODEL.onnx VIDEO [--unchanged 60] [--slowed 10] [--minutes 31] [OVERRIDES]
    python -m benchmarks.real_nights FOLDER

A night is one sweep in the track `nightly`, with default settings, and then a plain `check`. After five nights of
history, the slowed nights come evenly among the others, and all stay in the history. On those, the recipe's last stage
computes for long enough to cost a tenth of the fps; no file that axsweep knows of changes. The nights are spread over
`--minutes`, so that they meet the host's slow spells. With only a FOLDER, the nights kept there are judged again.
"""

import argparse
import json
import statistics
import subprocess
import sys
import time
from pathlib import Path

from axsweep.gate.baseline import FEWEST_SWEEPS
from benchmarks.commands import AXSWEEP

LOSS = 0.10
STAGE = "track_objects"
RECIPE = """
import hashlib
import time
from pathlib import Path

import onnxruntime

from axsweep.runtime import op

DELAY_S = float(Path("delay_s").read_text())
WORK = bytes(8192)


def track_objects(found):
    until = time.thread_time() + DELAY_S
    while DELAY_S and time.thread_time() < until:
        hashlib.sha512(WORK * 4)  # as compiled code does, this lets other threads run
    return found


def build_pipeline(model_path):
    *_, height, width = onnxruntime.InferenceSession(model_path).get_inputs()[0].shape
    return op.seq(op.letterbox(width, height), op.to_tensor(), op.load(model_path), track_objects)
"""


def axsweep(folder: Path, *words: str) -> tuple[int, list[dict]]:
    command = [*AXSWEEP, *words, "--format", "json", "--db", "nights.db"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if done.returncode not in (0, 1, 4):
        sys.exit(done.stdout + done.stderr)
    return done.returncode, json.loads(done.stdout)


def delay_for_loss_s(folder: Path) -> float:
    """Work that is added to each frame is shared among the CPUs that the window keeps busy."""
    query = """select fps, (select value from metrics where metrics.run = runs.id and name = 'cpu_cores') as busy,
        (select value from metrics where metrics.run = runs.id and name = 'in_flight') as in_flight from runs"""
    runs = axsweep(folder, "sql", query)[1]
    return statistics.median((1 / (1 - LOSS) - 1) * min(run["busy"], run["in_flight"]) / run["fps"] for run in runs)


def judge(folder: Path, number: int, slowed: bool, *sweep: str) -> dict:
    code, verdicts = axsweep(folder, "check", *sweep)
    red = [row for row in verdicts if row["verdict"] == "regressed"]
    told = (
        f"{row['metric']} {row['verdict']} {row['change_pct'] or 0:+.1f}%{' (slow host)' * bool(row['host_slow'])}"
        + (f" in {row['stage']}" if row in red else "")
        for row in verdicts
        if row["metric"] == "fps" or row["verdict"] not in ("unchanged", "no baseline")
    )
    again = max(row["confirmations"] for row in verdicts)
    kind = "history" if number < FEWEST_SWEEPS else "slowed" if slowed else "unchanged"
    print(f"{number + 1:3} {kind:9} exit {code}, {again} more runs: {'; '.join(sorted(told))}", flush=True)
    (fps,) = (row for row in verdicts if row["metric"] == "fps")
    night = {"kind": kind, "sweep": fps["sweep"], "exit": code, "again": again, "fps_pct": fps["change_pct"]}
    return night | {"named": any(row["stage"] == STAGE for row in red)}


def measure(folder: Path, words: list[str], unchanged: int, slowed: int, minutes: float) -> list[dict]:
    folder.mkdir(parents=True)
    (folder / "recipe.py").write_text(RECIPE)
    judged = unchanged + slowed
    plan = [False] * FEWEST_SWEEPS + [(n + 1) * slowed // judged > n * slowed // judged for n in range(judged)]
    nights, began, delay_s = [], time.monotonic(), 0.0
    for number, is_slowed in enumerate(plan):
        time.sleep(max(0, began + 60 * minutes * number / len(plan) - time.monotonic()))
        if number == FEWEST_SWEEPS:
            delay_s = delay_for_loss_s(folder)
        (folder / "delay_s").write_text(str(delay_s * is_slowed))
        axsweep(folder, "model.recipe=recipe.py", "track=nightly", *words)
        nights.append(judge(folder, number, is_slowed))
        (folder / "nights.json").write_text(json.dumps(nights))
    print(f"It took {(time.monotonic() - began) / 60:.1f} minutes.")
    return nights


def summary(nights: list[dict]) -> bool:
    """Whether none of the unchanged nights is red, at most 1 in 20 isn't green, and 9 slowed in 10 are named."""
    unchanged, slowed = ([night for night in nights if night["kind"] == kind] for kind in ("unchanged", "slowed"))
    red, not_green = (sum(night["exit"] in codes for night in unchanged) for codes in ((1,), (1, 4)))
    again, named = sum(night["again"] for night in unchanged), sum(night["named"] for night in slowed)
    print(f"{len(unchanged)} unchanged nights: {red} red, {not_green} not green, {again} runs to confirm.")
    if slowed:
        change_pct = statistics.median(night["fps_pct"] for night in slowed)
        print(f"{len(slowed)} slowed nights, at a median of {change_pct:+.1f}% fps: {named} red and named.")
    return not red and not_green <= len(unchanged) / 20 and named >= 0.9 * len(slowed)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, help="a new folder for the history, or one to judge again")
    parser.add_argument("model", type=Path, nargs="?", help="an ONNX model with one NCHW input of a fixed size")
    parser.add_argument("video", type=Path, nargs="?")
    parser.add_argument("overrides", nargs="*")
    parser.add_argument("--unchanged", type=int, default=60)
    parser.add_argument("--slowed", type=int, default=10)
    parser.add_argument("--minutes", type=float, default=31)
    args = parser.parse_intermixed_args()
    if args.model and not args.video:
        parser.error("give a video after the model")
    if args.model:
        words = [f"model={args.model.resolve()}", f"video={args.video.resolve()}", *args.overrides]
        nights = measure(args.folder, words, args.unchanged, args.slowed, args.minutes)
    else:
        kept = enumerate(json.loads((args.folder / "nights.json").read_text()))
        nights = [judge(args.folder, number, night["kind"] == "slowed", night["sweep"]) for number, night in kept]
    sys.exit(not summary(nights))


if __name__ == "__main__":
    main()
