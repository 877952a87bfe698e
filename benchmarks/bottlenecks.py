"""Real pipelines, each built to have one bottleneck: is the verdict right? Needs an otherwise idle host.

python -m benchmarks.bottlenecks [--neighbour] [--quiet-runs N MODEL VIDEO]

Beside the neighbour, which wants every CPU twice over, `busy host` is right too. `--quiet-runs` sweeps a real model
that many times, and counts the runs that were called disturbed.
"""

import argparse
import hashlib
import shlex
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import contextmanager, nullcontext
from dataclasses import asdict, replace

import axsweep
from axsweep.analysis.bottleneck import Bottleneck, bottleneck
from axsweep.bench import benchmark_pipeline
from axsweep.cpus import allowed_cpus, usable_cpus
from axsweep.records.run import RunRecord, timestamp
from axsweep.runtime import op
from axsweep.worker.contention import ContentionWatch

_BLOCK = bytes(4 << 20)
_SPIN_UNTIL_INPUT_ENDS = "import select\nwhile not select.select([0], [], [], 0)[0]: sum(range(100_000))"


def wait(name, milliseconds, at_once=1000):
    """A step that waits without computing, as for an accelerator, for so many frames at once."""
    slots = threading.Semaphore(at_once)

    def step(frame):
        with slots:
            time.sleep(milliseconds / 1000)
        return frame

    step.__name__ = name
    return step


def compute(frame):
    hashlib.sha512(_BLOCK)
    return frame


class Source:
    def __init__(self, milliseconds=0):
        self._decode = wait("decode", milliseconds)

    def __iter__(self):
        return map(self._decode, range(1000))


def pipeline(host, device):
    return op.seq(host, op.device(device)).optimized()


# The label expected, and the pipeline, source and window built to have it.
BUILT = {
    "decode": (pipeline(wait("prepare", 2), wait("infer", 4)), Source(30), 4),
    "host stage prepare": (pipeline(op.ordered(wait("prepare", 10)), wait("infer", 15)), Source(), 8),
    "device": (pipeline(wait("prepare", 2), wait("infer", 20, at_once=1)), Source(), 4),
    "window too small": (pipeline(wait("prepare", 20), wait("infer", 20, at_once=4)), Source(), 2),
    "saturated CPUs": (pipeline(compute, wait("infer", 1)), Source(), 3 * round(usable_cpus())),
}


@contextmanager
def neighbours():
    """Processes that want every CPU twice over. A shell starts them and ends, so they don't count as our own."""
    spinner = shlex.join([sys.executable, "-c", _SPIN_UNTIL_INPUT_ENDS])
    script = "exec 3<&0; " + f"{spinner} <&3 & " * 2 * len(allowed_cpus())
    with subprocess.Popen(script, shell=True, stdin=subprocess.PIPE) as shell:
        shell.wait()
        yield


def verdict_on(label: str, seconds: float, on_a_watched_host: bool = False) -> Bottleneck | None:
    runnable, source, cores = BUILT[label]
    budget = {"warmup": 1, "iterations": 5, "seconds": seconds, "device_seconds": seconds / 2}
    watch = ContentionWatch()
    result = asdict(benchmark_pipeline(runnable, source, cores=cores, on_pass=watch.on_pass, **budget))
    run = RunRecord("run", "sweep", timestamp(), "here", label, "none", cores, schema_version=2, result=result)
    return bottleneck(replace(run, disturbance=watch.disturbance()) if on_a_watched_host else run)


def disturbed_runs(count: str, model: str, video: str) -> int:
    with tempfile.TemporaryDirectory() as folder:
        db = f"{folder}/history.db"
        axsweep.run(model=model, video=video, repeats=count, db=db, quiet=True)
        return axsweep.sql("select sum(disturbed) as runs from runs", db=db)[0]["runs"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--neighbour", action="store_true")
    parser.add_argument("--quiet-runs", nargs=3)
    options, wrong = parser.parse_args(), 0
    with neighbours() if options.neighbour else nullcontext():
        for label in BUILT:
            verdict = verdict_on(label, seconds=0.6, on_a_watched_host=True)
            wrong += verdict.label not in (label, options.neighbour and "busy host")
            print(f"built for {label}: {verdict.label}", *verdict.evidence, sep="\n  ")
    if options.quiet_runs:
        wrong += (disturbed := disturbed_runs(*options.quiet_runs))
        print(f"{disturbed} of {options.quiet_runs[0]} runs were disturbed")
    sys.exit(wrong)


if __name__ == "__main__":
    main()
