"""Kill a sweep at random moments, resume it each time, and count what the history holds.

python -m benchmarks.survival [--kills 50]
"""

import argparse
import os
import random
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import chdir

from benchmarks.commands import AXSWEEP

BRIEF = ["budget.warmup=1", "budget.iterations=2", "budget.frames=3", "budget.device_frames=2"]


def survive(kills: int) -> None:
    chance, quiet = random.Random(0), {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    # Enough runs that every kill meets a sweep with work left.
    sweep = subprocess.Popen([*AXSWEEP, "cores=1,2,3,4", f"repeats={kills}", *BRIEF], **quiet)
    sweep.stderr.readline()
    struck = 0
    for _ in range(kills):
        time.sleep(chance.uniform(0, 1.2))
        struck += sweep.poll() is None
        sweep.kill()
        sweep.communicate()
        sweep = subprocess.Popen([*AXSWEEP, "resume"], **quiet)
    sweep.communicate()
    history = sqlite3.connect("results/axsweep.db")
    runs, ok, distinct = history.execute(
        "select count(*), sum(status = 'ok'), count(distinct cores || '/' || repeat) from runs"
    ).fetchone()
    (integrity,) = history.execute("pragma integrity_check").fetchone()
    print(
        f"{struck} kills; {4 * kills} runs planned, {runs} stored, {distinct} distinct, {ok} ok; integrity: {integrity}"
    )
    sys.exit(0 if 4 * kills == runs == distinct == ok and integrity == "ok" else 1)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=50)
    os.environ.pop("AXSWEEP_DB", None)
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        survive(parser.parse_args().kills)
