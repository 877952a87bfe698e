"""Time storing runs: `axsweep import` as a whole command, and one run a transaction, as a sweep stores them.

    python -m benchmarks.storing [--runs 3000] [--mlflow-python VENV/bin/python] [--postgresql]

MLflow on SQLite is the baseline, given an interpreter that has it. `--postgresql` starts a private server.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from functools import partial
from itertools import count
from pathlib import Path

from axsweep.records.schema import metrics_of
from axsweep.records.typed import plain
from axsweep.store import locate, open_history
from benchmarks.make_history import nightly_runs
from benchmarks.paired import interleave, ratio
from benchmarks.postgresql import Server, find_programs

SINGLE_RUNS = 100
# MLflow at its quickest: one batch a run, with fewer numbers than we store, and its start-up left out.
MLFLOW = """
import json, sys, time
from mlflow import MlflowClient
from mlflow.entities import Metric, Param

client = MlflowClient("sqlite:///" + sys.argv[1])
runs = json.load(sys.stdin)
start = time.perf_counter()
for metrics, params in runs:
    run = client.create_run("0").info.run_id
    client.log_batch(run, [Metric(*pair, 0, 0) for pair in metrics], [Param(*pair) for pair in params])
    client.set_terminated(run)
print((time.perf_counter() - start) / len(runs) * 1000)
"""


def import_ms(new_db, file, runs):
    command = [sys.executable, "-m", "axsweep", "import", file, "--db", new_db()]
    start = time.perf_counter()
    subprocess.run(command, check=True, capture_output=True)
    return (time.perf_counter() - start) / runs * 1000


def one_by_one_ms(new_db, runs):
    location = locate(new_db())
    with open_history(location, create=True):
        start = time.perf_counter()
    for run in runs:
        with open_history(location) as history:
            history.add_runs([run])
    return (time.perf_counter() - start) / len(runs) * 1000


def mlflow_ms(python, new_db, runs):
    given = json.dumps([(list(metrics_of(run).items())[:40], list(run.provenance.items())[:10]) for run in runs])
    env = os.environ | {"MLFLOW_DISABLE_TELEMETRY": "true", "DO_NOT_TRACK": "true"}
    command, folder = [python, "-c", MLFLOW, db := new_db()], Path(db).parent
    return float(subprocess.check_output(command, input=given, text=True, env=env, cwd=folder, stderr=subprocess.PIPE))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--runs", type=int, default=3000)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--mlflow-python", type=os.path.abspath)
    parser.add_argument("--postgresql", action="store_true")
    args = parser.parse_args()
    runs = list(nightly_runs(300, -(-args.runs // 300)))[: args.runs]
    with ExitStack() as stack:
        folder, names = Path(stack.enter_context(tempfile.TemporaryDirectory())), count()
        (file := folder / "runs.jsonl").write_text("".join(json.dumps(plain(run)) + "\n" for run in runs))
        databases = {"SQLite": lambda: str(folder / f"{next(names)}.db")}
        if args.postgresql:
            server = Server(find_programs(), fsync=True)
            stack.callback(shutil.rmtree, server.folder)
            server.start()
            stack.callback(server.stop)
            databases["PostgreSQL"] = server.new_database
        contenders = {}
        for name, new_db in databases.items():
            contenders[f"import, {name}"] = partial(import_ms, new_db, file, len(runs))
            contenders[f"open and store one run, {name}"] = partial(one_by_one_ms, new_db, runs[:SINGLE_RUNS])
        if args.mlflow_python:
            contenders["MLflow"] = partial(mlflow_ms, args.mlflow_python, databases["SQLite"], runs[:SINGLE_RUNS])
        figures = interleave(contenders, args.rounds)
    for name, values in figures.items():
        print(f"{name:36}{statistics.median(values):6.2f} ms a run  ({min(values):.2f} to {max(values):.2f})")
    if args.mlflow_python:
        print(f"MLflow's time over import's: {ratio(figures['MLflow'], figures['import, SQLite'])}")


if __name__ == "__main__":
    main()
