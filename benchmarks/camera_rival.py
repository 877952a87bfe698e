"""Does axsweep hold 1.5 times the cameras of benchmarks/camera_script.py, under the same limits? They take turns.

Neither keeps a reserve.

python -m benchmarks.camera_rival MODEL:VIDEO...
"""

import json
import math
import subprocess
import sys
import tempfile
from statistics import median

import axsweep
from axsweep.analysis.capacity import Trial, bracket, next_count
from axsweep.studies.capacity import LEAST_FRAMES_IN_ALL, TRIAL_SECONDS
from benchmarks.workloads import Workload, parser

TARGET = 1.5
MAX_P99_MS, MAX_DROPPED_PCT = 100, 1


def script_trial(workload: Workload, cameras: int, rate: float, seconds: float) -> dict[str, float]:
    command = [sys.executable, "-m", "benchmarks.camera_script", *map(str, [*workload, cameras, rate, seconds])]
    found: dict[str, float] = json.loads(subprocess.check_output(command, timeout=600))
    print(f"  script, {cameras} cameras: p99 {found['p99_ms']:.0f} ms, {found['dropped_pct']:.1f}% dropped", flush=True)
    return found


def meets_limits(found: dict[str, float]) -> bool:
    return found["p99_ms"] <= MAX_P99_MS and found["dropped_pct"] <= MAX_DROPPED_PCT


def script_capacity(workload: Workload, rate: float, seconds: float, guess: float) -> int:
    """By the search that `capacity` makes, with trials as long."""
    trials: list[Trial] = []
    while count := next_count(guess, trials):
        length_s = max(seconds, LEAST_FRAMES_IN_ALL / count / rate)
        found = script_trial(workload, count, rate, length_s)
        if found["dropped_pct"] <= 2 * MAX_DROPPED_PCT and found["p98_ms"] <= MAX_P99_MS and not meets_limits(found):
            found = script_trial(workload, count, rate, 2 * length_s)  # a near miss
        trials.append(Trial(count, meets_limits(found), found["served"]))
    return bracket(trials)[0]


def main() -> None:
    arguments = parser(__doc__, rounds=3, seconds=TRIAL_SECONDS)
    arguments.add_argument("--rate", type=float, default=25)
    options, ratios = arguments.parse_args(), []
    for workload in options.workloads:
        keys = workload.overrides() | {"video.rate": options.rate, "budget.live_seconds": options.seconds}
        ours, theirs = [], []
        for _ in range(options.rounds):
            with tempfile.TemporaryDirectory() as folder:
                ours.append(axsweep.capacity(keys, reserve_pct=0, db=f"{folder}/axsweep.db", quiet=True)[0]["cameras"])
            theirs.append(script_capacity(workload, options.rate, options.seconds, ours[-1] / 2))
            print(f"  axsweep holds {ours[-1]}, and the script {theirs[-1]}", flush=True)
        times = median(ours) / median(theirs) if median(theirs) else math.inf
        print(f"{workload}: {median(ours):g} cameras against {median(theirs):g}, {times:.2f} times", flush=True)
        ratios.append(times if median(ours) else 0.0)
    mean = math.prod(ratios) ** (1 / len(ratios))
    print(f"Geometric mean: {mean:.2f} times; {sum(each < TARGET for each in ratios)} pairs are under {TARGET}")
    sys.exit(not mean >= TARGET)


if __name__ == "__main__":
    main()
