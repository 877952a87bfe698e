"""Whole commands on a long history: wall time and peak memory, beside a command that only opens it.

python -m benchmarks.make_history big.db --series 300 --nights 365
python -m benchmarks.long_history big.db
"""

import argparse
import os
import shlex
import statistics
import subprocess
import sys
import time
from functools import partial

from benchmarks.paired import interleave

ONE_SERIES = "model=model-03 video=lobby cores=4"
COMMANDS = (
    "sql 'select 1'",
    "check",
    f"history fps {ONE_SERIES}",
    "history fps",
    "show",
    "show {run}",
    "compare last~1 last",
    f"compare tags.sdk=1.10 tags.sdk=1.11 {ONE_SERIES}",
    "compare tags.sdk=1.10 tags.sdk=1.11",
    "best --max-p99-ms 30",
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("db")
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()
    os.environ["AXSWEEP_DB"] = args.db
    program, peak_mb = [sys.executable, "-m", "axsweep"], {}
    run = subprocess.check_output([*program, "sql", "select max(id) from runs", "--format", "csv"], text=True).split()[
        -1
    ]

    def seconds(command: str) -> float:
        started = time.perf_counter()
        child = subprocess.Popen([*program, *shlex.split(command.format(run=run))], stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode == 2:
            sys.exit(f"axsweep {command} failed")
        peak_mb[command] = usage.ru_maxrss / 1024
        return time.perf_counter() - started

    for command, times in interleave({command: partial(seconds, command) for command in COMMANDS}, args.rounds).items():
        print(f"{statistics.median(times):6.2f} s  {peak_mb[command]:4.0f} MiB  axsweep {command}")


if __name__ == "__main__":
    main()
