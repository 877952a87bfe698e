"""Whole commands on a long history: wall time and peak memory, beside a command that only opens it.

python -m benchmarks.make_history big.db --series 300 --nights 365
python -m benchmarks.long_history big.db
"""

import argparse
import os
import shlex
import statistics
import subprocess
from functools import partial

from benchmarks.commands import AXSWEEP, cost_of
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
    newest = [*AXSWEEP, "sql", "select max(id) from runs", "--format", "csv"]
    run, peak_mb = subprocess.check_output(newest, text=True).split()[-1], {}

    def seconds(command: str) -> float:
        taken, peak_mb[command] = cost_of(*AXSWEEP, *shlex.split(command.format(run=run)), expect=(0, 1, 3, 4))
        return taken

    for command, times in interleave({command: partial(seconds, command) for command in COMMANDS}, args.rounds).items():
        print(f"{statistics.median(times):6.2f} s  {peak_mb[command]:4.0f} MiB  axsweep {command}")


if __name__ == "__main__":
    main()
