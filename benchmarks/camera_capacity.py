"""Does `capacity` answer within 60 s? Does its count hold in a run ten times as long, and do 25% more cameras fail?

python -m benchmarks.camera_capacity MODEL:VIDEO...
"""

import math
import sys
import tempfile
import time
from typing import Any

import axsweep
from benchmarks.workloads import Workload, parser

MOST_SECONDS = 60
MAX_P99_MS, MAX_DROPPED_PCT = 100, 1


def holds(keys: dict[str, Any], cameras: int, seconds: float, db: str) -> bool:
    budget = {"budget.live_seconds": seconds, "budget.live_only": True}
    (run,) = axsweep.run(keys | budget, cameras=cameras, db=db, quiet=True)
    figures = f"p99 {run['live_p99_ms']:.0f} ms, {run['dropped_pct']:.1f}% dropped"
    print(
        f"  {cameras} cameras, {run['live_frames']:.0f} frames each: {figures}{', disturbed' * run['disturbed']}",
        flush=True,
    )
    return bool(run["live_p99_ms"] <= MAX_P99_MS and run["dropped_pct"] <= MAX_DROPPED_PCT)


def meets_targets(workload: Workload, rate: float, times: float, db: str) -> bool:
    keys, started = workload.overrides() | {"video.rate": rate}, time.perf_counter()
    (found,) = axsweep.capacity(keys, db=db, quiet=True)
    took_s, count = time.perf_counter() - started, found["cameras"]
    print(f"{workload}: {count} cameras, found in {took_s:.0f} s; {found['runs_out']} run out first", flush=True)
    if not count:
        return False
    seconds = times * found["live_frames"] / rate
    own = holds(keys, count, seconds, db)
    ending_early = {"budget.live_max_p99_ms": MAX_P99_MS, "budget.live_max_dropped_pct": MAX_DROPPED_PCT}
    more = holds(keys | ending_early, math.ceil(1.25 * count), seconds, db)
    return took_s <= MOST_SECONDS and own and not more


def main() -> None:
    arguments = parser(__doc__, rounds=1)
    arguments.add_argument("--rate", type=float, default=25)
    arguments.add_argument("--times", type=float, default=10, help="the length of the long run, in trials")
    options = arguments.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        met = [
            meets_targets(workload, options.rate, options.times, f"{folder}/axsweep.db")
            for _ in range(options.rounds)
            for workload in options.workloads
        ]
    print(f"{sum(met)} of {len(met)} met all three targets")
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
