"""The gate on real sweeps: no alarm on unchanged nights, then a slowed stage caught the same night, by name.

    python -m benchmarks.real_nights [--history 10] [--unchanged 20] [--keep FOLDER] [OVERRIDES]

Each night is one `axsweep` sweep of a recipe around the demo model, then `axsweep check --confirm`. On the last, the
recipe's `track_objects` stage computes for long enough to cost 10% of fps. OVERRIDES go to each sweep (cores=1).
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from axsweep.runtime.demo import write_demo_model

COST = 0.10
RECIPE = """
import time

from axsweep.runtime import op


def track_objects(found):
    until = time.thread_time() + {delay_s}
    while time.thread_time() < until:
        pass
    return found


def build_pipeline(model_path):
    return op.seq(op.resize(224, 224), op.to_tensor(), op.load(model_path), op.top_k(), track_objects)
"""


def axsweep(folder: Path, *words: str) -> tuple[int, list[dict]]:
    command = [sys.executable, "-m", "axsweep", *words, "--format", "json", "--db", "nights.db"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if done.returncode not in (0, 1):
        sys.exit(done.stdout + done.stderr)
    return done.returncode, json.loads(done.stdout)


def sweep(folder: Path, overrides: list[str], delay_s: float = 0.0) -> list[dict]:
    (folder / "recipe.py").write_text(RECIPE.format(delay_s=delay_s))
    return axsweep(folder, "model=recipe.py", "model.path=demo.onnx", "track=nightly", *overrides)[1]


def judge(folder: Path, name: str) -> tuple[int, list[dict]]:
    code, verdicts = axsweep(folder, "check", "--confirm")
    told = (
        f"{row['metric']} {row['verdict']} {row['change_pct']:+.1f}% (noise {row['noise_pct']:.1f}%, "
        f"{row['confirmations']} more)"
        for row in verdicts
    )
    print(f"{name}: exit {code}: {'; '.join(told)}", flush=True)
    return code, verdicts


def nights(folder: Path, history: int, unchanged: int, overrides: list[str]) -> bool:
    write_demo_model(folder / "demo.onnx")
    fps = statistics.median(sweep(folder, overrides)[0]["fps"] for _ in range(history))
    alarms = 0
    for night in range(unchanged):
        sweep(folder, overrides)
        alarms += judge(folder, f"unchanged night {night + 1}")[0]
    sweep(folder, overrides, delay_s=(1 / (1 - COST) - 1) / fps)
    _, verdicts = judge(folder, "slowed night")
    caught = [row for row in verdicts if (row["metric"], row["verdict"]) == ("fps", "regressed")]
    named = any(row["stage"] == "track_objects" for row in caught)
    print(*(row["explanation"] for row in verdicts if row["explanation"]), sep="\n")
    print(f"{alarms} false alarms in {unchanged} nights; caught: {bool(caught)}; by name: {named}")
    return not alarms and named


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("overrides", nargs="*")
    parser.add_argument("--history", type=int, default=10)
    parser.add_argument("--unchanged", type=int, default=20)
    parser.add_argument("--keep", type=Path, help="a new folder in which to leave the history")
    args = parser.parse_args()
    # The delay is worked out for the first point, at a window of 1, where it adds to every frame's time.
    overrides = args.overrides + ([] if any(word.startswith("cores=") for word in args.overrides) else ["cores=1"])
    with tempfile.TemporaryDirectory() as scratch:
        if args.keep:
            args.keep.mkdir(parents=True)
        sys.exit(not nights(args.keep or Path(scratch), args.history, args.unchanged, overrides))


if __name__ == "__main__":
    main()
