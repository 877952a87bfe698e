"""The benchmark. $STAND_IN_FPS_KEY spells one of the keys that the vendor hasn't published."""

import logging
import os
from dataclasses import make_dataclass

from axelera.runtime import scheduler
from axelera.runtime.release import HOST_MS

SECTIONS = "latency per_operator host_device throughput source device_throughput resources occupancy"
BenchmarkResult = make_dataclass("BenchmarkResult", SECTIONS.split())


class BenchmarkRefused(Exception):
    pass


def _row(operator_class, mean_ms):
    times = {"count": 200, "total_ms": 200 * mean_ms, "mean_ms": mean_ms}
    return {"kind": "operator", "operator_class": operator_class, "scope": ("net",), "blocked": "", **times}


def benchmark_pipeline(
    runnable,
    video,
    *,
    warmup=10,
    iterations=1000,
    cores=None,
    frames=None,
    seconds=None,
    device_frames=None,
    device_seconds=None,
):
    asked = dict(locals())
    if logging.getLogger("axelera.runtime2").isEnabledFor(logging.DEBUG):
        raise BenchmarkRefused("DEBUG logging is on")
    scheduler.log("benchmark", policy=asked.pop("runnable").policy, **asked)
    print(f"opening {video}")
    if "unreachable" in video:
        raise ValueError(f"no frames decoded from {video}")
    window = cores or 16
    return BenchmarkResult(
        latency={"count": iterations, "min": 24.0, "mean": 25.0, "p50": 24.5, "p99": 28.5, "p99_9": float("nan")},
        per_operator={
            "net/postamble": _row("OnnxModel", 4.0),
            "net/AxRuntimeModel": _row("AxRuntimeModel", 6.5),
            "source_pull": _row("source_pull", 0.1) | {"kind": "stage", "scope": (), "blocked": "BLOCKED"},
        },
        host_device={"device_ms": 6.5, "host_ms": HOST_MS},
        throughput={os.environ.get("STAND_IN_FPS_KEY", "fps"): 160.0, "frames": 200, "in_flight": window},
        source={"queue_mean": 28.0, "queue_min": 0, "queue_max": 29, "name": video},
        device_throughput={"fps": 560.0, "frames": 200, "in_flight": window},
        resources={"cpu_pct": 650.0, "cpu_cores": 6.5, "cpu_count": 128, "peak_mem_mb": 400.0},
        occupancy={"device_pct": 2.5, "device_cores": 48, "host_cores_used": 6.5, "in_flight_depth": 3.5},
    )
