"""Real pipelines, each built to have one bottleneck: is the verdict right? Needs an otherwise idle host.

python -m benchmarks.bottlenecks
"""

import hashlib
import sys
import threading
import time
from dataclasses import asdict

from axsweep.analysis.bottleneck import Bottleneck, bottleneck
from axsweep.bench import benchmark_pipeline
from axsweep.cpus import usable_cpus
from axsweep.records.run import RunRecord, timestamp
from axsweep.runtime import op

_BLOCK = bytes(4 << 20)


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


def verdict_on(label: str, seconds: float) -> Bottleneck | None:
    runnable, source, cores = BUILT[label]
    budget = {"warmup": 1, "iterations": 5, "seconds": seconds, "device_seconds": seconds / 2}
    result = asdict(benchmark_pipeline(runnable, source, cores=cores, **budget))
    return bottleneck(
        RunRecord("run", "sweep", timestamp(), "here", label, "none", cores, schema_version=2, result=result)
    )


def main() -> None:
    wrong = 0
    for label in BUILT:
        verdict = verdict_on(label, seconds=0.6)
        wrong += verdict.label != label
        print(f"built for {label}: {verdict.label}", *verdict.evidence, sep="\n  ")
    sys.exit(wrong)


if __name__ == "__main__":
    main()
