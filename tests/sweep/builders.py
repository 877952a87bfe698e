"""Small inputs for sweeps, and ways to watch one."""

import sqlite3
import subprocess
import sys
import textwrap
import time
from contextlib import closing, suppress
from pathlib import Path

import psutil

from axsweep.config.reading import resolve_configs
from axsweep.config.sources import ConfigSources
from axsweep.errors import Faults
from axsweep.report.progress import Progress
from axsweep.store import locate
from axsweep.sweep.confirmation import Confirmation
from axsweep.sweep.loop import RunLoop
from axsweep.sweep.planner import plan_sweep

BRIEF = ["budget.warmup=1", "budget.iterations=2", "budget.frames=3", "budget.device_frames=2"]
DB = "results/axsweep.db"
GOOD = "return op.seq(op.device(lambda frame: frame.mean()))"


def write(path, text):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else textwrap.dedent(text).encode())
    return path


def recipe(path, body=GOOD):
    imports = "import ctypes, logging, os, pathlib, subprocess, sys, time\nfrom axsweep.runtime import op\n"
    return write(path, f"{imports}def build_pipeline(model_path):\n{textwrap.indent(textwrap.dedent(body), '    ')}\n")


def gated_recipe(path):
    """Says that it has started in NAME.started, then waits for as long as NAME.hold exists."""
    stem = Path(path).stem
    write(f"{stem}.hold", "")
    body = f"""\
        pathlib.Path("{stem}.started").write_text(str(os.getpid()))
        while os.path.exists("{stem}.hold"):
            time.sleep(0.02)
        {GOOD}"""
    return recipe(path, body)


def configs(*words):
    faults = []
    found = resolve_configs(words, ConfigSources(), faults)
    if faults:
        raise Faults(faults)
    return found


def planned(*words):
    faults = []
    result = plan_sweep(resolve_configs(words, ConfigSources(), faults), faults, print)
    if result.faults:
        raise Faults(result.faults)
    return result.plan


def confirm(*runs):
    return RunLoop(locate(), Progress(print)).run(Confirmation([runs], locate(), print))


def rows(query, db=DB):
    with closing(sqlite3.connect(db, timeout=30)) as connection:
        return connection.execute(query).fetchall()


def provenance(name):
    query = f"select value from provenance join runs on run = id where name = '{name}' order by started_at"
    return [value for (value,) in rows(query)]


def start(*words, **options):
    command = [sys.executable, "-m", "axsweep", *map(str, words)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options)


def wait_until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)


def processes_here():
    """The living processes, other than the test's own, whose working directory is the test's folder."""
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.pid != psutil.Process().pid and process.cwd() == str(Path.cwd()):
                found.append(process)
    return found
